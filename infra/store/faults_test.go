package store_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/drover/blocks/object"
	"example.com/drover/infra/internal/folder"
	"example.com/drover/infra/store/awss3"
	"example.com/drover/infra/store/internal/minio"
	"example.com/drover/infra/testenv"
)

// expectFailures checks that every kind of request fails with one line that has want in it.
func expectFailures(t *testing.T, s object.Store, want string) {
	t.Helper()
	errs := map[string]error{"Put": s.Put(t.Context(), "a", make([]byte, 16<<20)), "Delete": s.Delete(t.Context(), "a"), "List": nil}
	_, errs["Get"] = s.Get(t.Context(), "a", object.Range{})
	for _, err := range s.List(t.Context(), "") {
		errs["List"] = err
	}
	for call, err := range errs {
		text := fmt.Sprint(err)
		if !strings.Contains(text, want) || errors.Is(err, object.ErrNotFound) || strings.Contains(text, "\n") || strings.Contains(text, testenv.SecretKey) {
			t.Errorf("%s: got %v, want %q", call, err, want)
		}
	}
}

func TestClusterStoreFaults(t *testing.T) {
	server := testenv.S3(t)
	expectFailures(t, open(t, strings.Replace(server.Store("h", "r"), testenv.SecretKey, testenv.SecretKey+"x", 1)), "access refused")

	s := open(t, server.Store("h", "r"))
	if err := s.Put(t.Context(), "large", make([]byte, 48<<20)); err != nil {
		t.Fatal(err)
	}
	endpoint, _ := url.Parse(server.URL)
	impatient, err := minio.New(minio.Config{Endpoint: endpoint, Bucket: "drover", Key: testenv.AccessKey, Secret: testenv.SecretKey, Stall: 200 * time.Millisecond})
	if err != nil {
		t.Fatal(err)
	}
	var body io.ReadCloser
	for deadline := time.Now().Add(time.Minute); body == nil; {
		if body, err = impatient.Get(t.Context(), "large", object.Range{}); time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
	server.Signal(syscall.SIGSTOP)
	if _, err := io.Copy(io.Discard, body); err == nil || !strings.Contains(err.Error(), "/drover/large: cannot reach the server: it stopped answering") {
		t.Errorf("in the middle of a body: %v", err)
	}
	expectFailures(t, impatient, "it stopped answering")

	server.Kill()
	expectFailures(t, s, server.URL+"/drover/")
	expectFailures(t, s, "connection refused")

	if err := os.RemoveAll(filepath.Join(server.Drives[0], "drover")); err != nil {
		t.Fatal(err)
	}
	server.Start()
	if err := s.Put(t.Context(), "a", nil); err != nil {
		t.Errorf("after the bucket was lost: %v", err)
	}
}

func TestBucketFaults(t *testing.T) {
	server := testenv.S3(t)
	server.Setenv(t)
	t.Setenv("AWS_MAX_ATTEMPTS", "1")
	expectFailures(t, awss3.New(awss3.Options{}).Bucket("absent"), "s3://absent/")
	expectFailures(t, awss3.New(awss3.Options{}).Bucket("absent"), "no such bucket")

	t.Setenv("AWS_SECRET_ACCESS_KEY", "wrong")
	expectFailures(t, awss3.New(awss3.Options{}).Bucket(testenv.Bucket), "access refused")

	t.Setenv("AWS_ACCESS_KEY_ID", "")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "")
	expectFailures(t, awss3.New(awss3.Options{}).Bucket(testenv.Bucket), "there are no AWS credentials")

	t.Setenv("AWS_PROFILE", "work")
	expectFailures(t, awss3.New(awss3.Options{}).Bucket(testenv.Bucket), "the AWS settings")

	file := filepath.Join(t.TempDir(), "config")
	profile := fmt.Sprintf("[profile work]\naws_access_key_id = %s\naws_secret_access_key = %s\n", testenv.AccessKey, testenv.SecretKey)
	t.Setenv("AWS_CONFIG_FILE", file)
	bucket := awss3.New(awss3.Options{}).Bucket(testenv.Bucket) // before the file exists: settings are read late
	if err := errors.Join(os.WriteFile(file, []byte(profile), 0o600), bucket.Put(t.Context(), "a", nil)); err != nil {
		t.Errorf("with a profile: %v", err)
	}
	server.Kill()
	expectFailures(t, bucket, "cannot reach the server: ") // its spare connections may not have heard yet
	expectFailures(t, awss3.New(awss3.Options{}).Bucket(testenv.Bucket), "cannot reach the server: connection refused")
}

func TestBucketInAnotherRegion(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(r.Header.Get("Authorization"), "/eu-west-1/") {
			w.Header().Set("X-Amz-Bucket-Region", "eu-west-1")
			w.WriteHeader(http.StatusMovedPermanently)
		} else if r.URL.Query().Has("list-type") { // and HEAD gives no size
			_, _ = io.WriteString(w, "<ListBucketResult><Contents><Key>a</Key><Size>7</Size></Contents></ListBucketResult>")
		}
	}))
	defer server.Close()
	(&testenv.S3Server{URL: server.URL}).Setenv(t)
	if info, err := awss3.New(awss3.Options{}).Bucket("far").Stat(t.Context(), "a"); err != nil || info.Size != 7 {
		t.Error(info, err)
	}
}

func TestBucketErrorsThatWaitingCannotMend(t *testing.T) {
	answer := func(status int, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { http.Error(w, body, status) }
	}
	for want, server := range map[string]*httptest.Server{
		"certificate":  httptest.NewTLSServer(answer(http.StatusOK, "")),
		"whole object": httptest.NewServer(answer(http.StatusOK, "whatever the range")),
		"is archived":  httptest.NewServer(answer(http.StatusForbidden, "<Error><Code>InvalidObjectState</Code></Error>")),
		"has expired":  httptest.NewServer(answer(http.StatusBadRequest, "<Error><Code>ExpiredToken</Code></Error>")),
		"s3:GetObject": httptest.NewServer(answer(http.StatusForbidden, "<Error><Code>AccessDenied</Code></Error>")),
	} {
		t.Cleanup(server.Close)
		(&testenv.S3Server{URL: server.URL}).Setenv(t)
		t.Setenv("AWS_MAX_ATTEMPTS", "1")
		_, err := awss3.New(awss3.Options{}).Bucket("b").Get(t.Context(), "a", object.Range{Offset: 1})
		if !strings.Contains(fmt.Sprint(err), want) || errors.Is(err, object.ErrUnavailable) {
			t.Errorf("got %v, want %q and no outage", err, want)
		}
	}
}

func TestFolderKeysStayInside(t *testing.T) {
	s := folder.New(filepath.Join(t.TempDir(), "store"))
	for _, key := range []string{"", ".", "../a", "/a", "a//b", ".tmp/a"} {
		if s.Put(t.Context(), key, nil) == nil || s.Delete(t.Context(), key) == nil {
			t.Errorf("took the key %q", key)
		}
	}
}

func TestFolderWritesRaceDeletesOfTheirFolder(t *testing.T) {
	s := folder.New(t.TempDir())
	var group errgroup.Group
	for i := range 4 {
		group.Go(func() (err error) {
			key := fmt.Sprint("a/b/c/", i)
			for n := 0; n < 300 && err == nil; n++ {
				var w object.Writer
				if w, err = s.Create(t.Context(), key); err == nil {
					err = errors.Join(w.Commit(), s.Delete(t.Context(), key))
				}
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		t.Error(err)
	}
}
