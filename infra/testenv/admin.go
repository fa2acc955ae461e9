package testenv

import (
	"context"
	"io"
	"net/http"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// A TestBucket is a bucket as its owner sees it, through a client that is not Drover's.
type TestBucket struct {
	t      T
	client *minio.Client
	name   string
}

// NewBucket makes a bucket. A locked one keeps each new object for a day.
func (s *S3Server) NewBucket(t T, name string, locked bool) TestBucket {
	t.Helper()
	client, err := minio.New(s.Addr, &minio.Options{Creds: credentials.NewStaticV4(AccessKey, SecretKey, ""), Region: "us-east-1"})
	must(t, err)
	must(t, client.MakeBucket(context.Background(), name, minio.MakeBucketOptions{ObjectLocking: locked}))
	if locked {
		must(t, client.SetObjectLockConfig(context.Background(), name, new(minio.Compliance), new(uint(1)), new(minio.Days)))
	}
	return TestBucket{t, client, name}
}

// Put stores texts by their keys.
func (b TestBucket) Put(objects map[string]string) {
	b.t.Helper()
	for key, text := range objects {
		_, err := b.client.PutObject(context.Background(), b.name, key, strings.NewReader(text), int64(len(text)), minio.PutObjectOptions{SendContentMd5: true})
		must(b.t, err)
	}
}

// Get returns an object and its headers.
func (b TestBucket) Get(key string) (string, http.Header) {
	b.t.Helper()
	body, _, header, err := minio.Core{Client: b.client}.GetObject(context.Background(), b.name, key, minio.GetObjectOptions{})
	must(b.t, err)
	defer func() { _ = body.Close() }()
	data, err := io.ReadAll(body)
	must(b.t, err)
	return string(data), header
}

// SetPolicy sets the bucket's own policy.
func (b TestBucket) SetPolicy(policy string) {
	b.t.Helper()
	must(b.t, b.client.SetBucketPolicy(context.Background(), b.name, policy))
}

// Limited is [S3Server.Env] with credentials of MinIO's that have only what a policy allows.
func (s *S3Server) Limited(t T, policy string) []string {
	t.Helper()
	role, err := credentials.NewSTSAssumeRole(s.URL, credentials.STSAssumeRoleOptions{AccessKey: AccessKey, SecretKey: SecretKey, Policy: policy})
	must(t, err)
	keys, err := role.GetWithContext(nil)
	must(t, err)
	return append(s.Env(), "AWS_ACCESS_KEY_ID="+keys.AccessKeyID, "AWS_SECRET_ACCESS_KEY="+keys.SecretAccessKey, "AWS_SESSION_TOKEN="+keys.SessionToken)
}
