package store_test

import (
	"strings"
	"testing"

	"example.com/drover/blocks/object"
	"example.com/drover/blocks/object/objecttest"
	"example.com/drover/infra/store"
	"example.com/drover/infra/store/awss3"
	"example.com/drover/infra/testenv"
)

func open(t *testing.T, entry string) object.Store {
	t.Helper()
	sites, err := store.Parse(entry)
	if err != nil {
		t.Fatal(err)
	}
	return sites[0].Store
}

func TestFolderContract(t *testing.T) {
	t.Parallel()
	objecttest.Store(t, open(t, "file://"+t.TempDir()+"/new"))
}

func TestServerContracts(t *testing.T) {
	for name, start := range map[string]func(testenv.T) *testenv.S3Server{
		"minio":     func(t testenv.T) *testenv.S3Server { return testenv.MinIO(t, 1) },
		"versitygw": testenv.Versity,
	} {
		t.Run(name, func(t *testing.T) {
			server := start(t)
			server.Setenv(t)
			t.Run("minio-go", func(t *testing.T) {
				t.Parallel()
				objecttest.Store(t, open(t, server.Store("h1", "r1")))
				objecttest.Presigner(t, open(t, strings.Replace(server.Store("h1", "r1"), "/drover?", "/unmade?", 1)))
			})
			t.Run("aws", func(t *testing.T) {
				t.Parallel()
				bucket := awss3.New(awss3.Options{}).Bucket(testenv.Bucket)
				objecttest.Store(t, bucket)
				objecttest.Bucket(t, bucket, awss3.New(awss3.Options{}).Bucket(testenv.Bucket))
			})
		})
	}
}
