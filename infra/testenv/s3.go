package testenv

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// The credentials of every S3 server.
const (
	AccessKey = "drover-test"
	SecretKey = "not-a-real-secret"
)

// Bucket is a bucket that every S3 server has from the start.
const Bucket = "test"

// An S3Server is a running S3 server.
type S3Server struct {
	*Process
	Addr   string   // 127.0.0.1:PORT
	URL    string   // http://127.0.0.1:PORT
	Drives []string // the folders that hold its data
}

// S3 starts MinIO on one drive or, where that is not installed, versitygw.
func S3(t T) *S3Server {
	t.Helper()
	if Find("minio") != "" {
		return MinIO(t, 1)
	}
	return Versity(t)
}

// MinIO starts a MinIO server with one erasure set of 1 or 4 drives, and more settings, as K=V or --FLAG.
func MinIO(t T, drives int, settings ...string) *S3Server {
	t.Helper()
	return startMinIO(t, newS3Server(t, t.TempDir(), drives), settings...)
}

// MinIOOn starts a MinIO server with one drive, inside a given folder.
func MinIOOn(t T, dir string) *S3Server {
	t.Helper()
	return startMinIO(t, newS3Server(t, dir, 1))
}

func startMinIO(t T, s *S3Server, settings ...string) *S3Server {
	t.Helper()
	env, argv := s.minIO(t)
	for _, setting := range settings {
		if strings.HasPrefix(setting, "--") {
			argv = slices.Insert(argv, 2, setting)
		} else {
			env = append(env, setting)
		}
	}
	s.Process = Run(t, Answers(s.URL+"/minio/health/cluster"), env, argv...)
	s.makeBucket()
	return s
}

func (s *S3Server) minIO(t T) (env, argv []string) {
	return []string{
		"MINIO_ROOT_USER=" + AccessKey, "MINIO_ROOT_PASSWORD=" + SecretKey,
		"MINIO_UPDATE=off", "MINIO_BROWSER=off", "MINIO_CI_CD=1", "HOME=" + t.TempDir(),
	}, append([]string{Need(t, "minio"), "server", "--quiet", "--address", s.Addr}, s.Drives...)
}

// Versity starts versitygw over a folder.
func Versity(t T) *S3Server {
	t.Helper()
	program := Need(t, "versitygw")
	s := newS3Server(t, t.TempDir(), 1)
	env := []string{"ROOT_ACCESS_KEY=" + AccessKey, "ROOT_SECRET_KEY=" + SecretKey}
	s.Process = Run(t, Answers(s.URL+"/health"), env,
		program, "--quiet", "--port", s.Addr, "--health", "/health", "posix", s.Drives[0])
	s.makeBucket()
	return s
}

func newS3Server(t T, root string, drives int) *S3Server {
	s := &S3Server{Addr: Addr(t)}
	s.URL = "http://" + s.Addr
	for i := range drives {
		s.Drives = append(s.Drives, filepath.Join(root, "drive"+strconv.Itoa(i)))
		must(t, os.Mkdir(s.Drives[i], 0o700))
	}
	return s
}

// makeBucket needs no S3 client, as both servers keep a bucket as a folder.
func (s *S3Server) makeBucket() {
	for _, drive := range s.Drives {
		must(s.t, os.Mkdir(filepath.Join(drive, Bucket), 0o700))
	}
}

// Store returns the server's entry for DROVER_STORES, with the bucket "drover".
func (s *S3Server) Store(host, rack string) string {
	return "http://" + AccessKey + ":" + SecretKey + "@" + s.Addr + "/drover?host=" + host + "&rack=" + rack
}

// Env returns the settings, as K=V, that point s3:// locations at the server
// and at nothing else.
func (s *S3Server) Env() []string {
	return []string{
		"AWS_ENDPOINT_URL=" + s.URL, "AWS_ENDPOINT_URL_S3=" + s.URL, "AWS_ENDPOINT_URL_STS=" + s.URL, "AWS_REGION=us-east-1",
		"AWS_ACCESS_KEY_ID=" + AccessKey, "AWS_SECRET_ACCESS_KEY=" + SecretKey, "AWS_SESSION_TOKEN=",
		"AWS_PROFILE=", "AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
		"AWS_EC2_METADATA_DISABLED=true",
	}
}

// Setenv applies [S3Server.Env] to this process until the test ends.
func (s *S3Server) Setenv(t testing.TB) {
	for _, setting := range s.Env() {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
}
