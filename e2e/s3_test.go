package e2e

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"example.com/drover/infra/testenv"
)

// grant returns a policy's statement for the bucket "shop". The action "list TEST" puts that test on s3:prefix.
func grant(actions, keys string) string {
	if test, ok := strings.CutPrefix(actions, "list "); ok {
		return fmt.Sprintf(`{"Effect":"Allow","Action":["s3:ListBucket"],"Resource":["arn:aws:s3:::shop"],"Condition":{%q:{"s3:prefix":[%q]}}}`, test, keys)
	}
	return fmt.Sprintf(`{"Effect":"Allow","Action":["s3:%s"],"Resource":["arn:aws:s3:::shop/%s"]}`, strings.ReplaceAll(actions, " ", `","s3:`), keys)
}

func policy(statements ...string) string {
	return `{"Version":"2012-10-17","Statement":[` + strings.Join(statements, ",") + `]}`
}

// shop starts MinIO with the bucket "shop".
func shop(t *testing.T, settings ...string) (*testenv.S3Server, testenv.TestBucket) {
	server := testenv.MinIO(t, 1, settings...)
	bucket := server.NewBucket(t, "shop", false)
	bucket.Put(map[string]string{
		"team/in/a1.txt": "a\n", "team/in/b.txt": "b\n", "team/in/d/a2.txt": "c\n", "team/in/empty": "", "team/index": "no\n", "other/x": "no\n",
	})
	return server, bucket
}

// reads checks the lines that a job finds at each location of "shop", and that fs put takes the same.
func (u *user) reads(lines map[string]string) {
	u.t.Helper()
	for key, want := range lines {
		same(u.t, u.ok("run", "sort", "s3://shop/"+key, "-o", "-").stdout, want)
		copied := u.with("DROVER_DATA_DIR=" + u.t.TempDir())
		copied.ok("fs", "put", "s3://shop/"+key, "dfs:///copy/")
		same(u.t, copied.ok("fs", "cat", "/copy").stdout, want)
	}
}

func TestS3Permissions(t *testing.T) {
	t.Parallel()
	server, bucket := shop(t)
	under := func(name, policy string, test func(*testing.T, *user)) {
		t.Run(name, func(t *testing.T) { test(t, newUser(t).with(server.Limited(t, policy)...)) })
	}
	documented := regexp.MustCompile("(?s)```json\n(.*?)```").FindStringSubmatch(pages(t)["../docs/stores.md"])[1]
	under("the policy in the docs", documented, func(t *testing.T, u *user) {
		u.reads(map[string]string{
			"team/in": "a\nb\nc\n", "team/in/": "a\nb\nc\n", "team/in/b.txt": "b\n", "team/in/*.txt": "a\nb\n", "team/in/**/a*": "a\nc\n",
		})
		job := []string{"run", "stream", "s3://shop/team/in/b.txt", "-o", "s3://shop/team/out", "--mapper", "cat - a1.txt in/d/a2.txt other",
			"--file", "s3://shop/team/in/a1.txt", "--file", "s3://shop/team/in", "--file", "s3://shop/team/in/b.txt#other"}
		u.ok(job...)
		u.exits(2, "is not empty", job...)
		u.ok(append(job, "--overwrite")...)
		same(t, u.ok("run", "sort", "s3://shop/team/out", "-o", "-").stdout, "a\nb\nb\nc\n")
		u.write("scans/a.tif", grayScan(10))
		u.ok("run", "tiff2pdf", "scans", "-o", "s3://shop/team/out/pdf")
		u.write("scans/b.tif", grayScan(20))
		u.ok("run", "tiff2pdf", "scans", "-o", "s3://shop/team/out/pdf", "--update")

		u.exits(2, "s3://shop/team/in/none does not exist", "run", "sort", "s3://shop/team/in/none", "-o", "-")
		for _, key := range []string{"other", "other/x", "team", "team/*/b.txt"} {
			u.exits(2, "s3:ListBucket", "run", "sort", "s3://shop/"+key, "-o", "-")
			u.exits(2, "s3:ListBucket", "fs", "put", "s3://shop/"+key, "dfs:///x")
		}
		u.exits(2, "needs s3:PutObject", "run", "sort", "s3://shop/team/in/d", "-o", "s3://shop/team/in/new")
	})
	under("reading without listing", policy(grant("GetObject", "team/in/b.txt"), grant("GetObject", "team/in/empty")), func(t *testing.T, u *user) {
		u.reads(map[string]string{"team/in/b.txt": "b\n", "team/in/empty": ""})
		same(t, u.ok("run", "stream", "s3://shop/team/in/b.txt", "-o", "-", "--mapper", "cat - n", "--file", "s3://shop/team/in/b.txt#n").stdout, "b\nb\n")
	})
	under("listing without reading", policy(grant("list StringLike", "team/*")), func(t *testing.T, u *user) {
		for _, key := range []string{"team/in", "team/in/b.txt"} {
			u.exits(2, "needs s3:GetObject", "run", "sort", "s3://shop/"+key, "-o", "-")
		}
	})
	under("one exact prefix", policy(grant("list StringEquals", "team/in/"), grant("GetObject", "team/in/*")), func(t *testing.T, u *user) {
		u.reads(map[string]string{"team/in": "a\nb\nc\n", "team/in/a*": "a\n", "team/in/*/a2.txt": "c\n"})
	})
	under("part of a name", policy(grant("list StringLike", "team/in/a*"), grant("GetObject", "team/in/a*")), func(t *testing.T, u *user) {
		u.reads(map[string]string{"team/in/a*.txt": "a\n"})
	})
	under("writing without reading", policy(grant("list StringLike", "drop/*"), grant("PutObject AbortMultipartUpload", "drop/*")), func(t *testing.T, u *user) {
		u.write("in", "b\na\n")
		u.ok("run", "sort", "in", "-o", "s3://shop/drop", "--reducers", "1")
		got, _ := bucket.Get("drop/part-r-00000")
		same(t, got, "a\nb\n")
		bucket.Get("drop/_SUCCESS")
	})
}

func TestS3Credentials(t *testing.T) {
	t.Parallel()
	server, bucket := shop(t)
	nobody := newUser(t).with(server.Env()...).with("AWS_ACCESS_KEY_ID=", "AWS_SECRET_ACCESS_KEY=", "AWS_REGION=")
	t.Run("a role with no region", func(t *testing.T) {
		u := nobody.in(t).with("AWS_CONFIG_FILE="+nobody.path("config"), "AWS_PROFILE=job")
		const config = "[profile me]\naws_access_key_id = %s\naws_secret_access_key = %s\n[profile job]\nrole_arn = arn:aws:iam::123456789012:role/job\nsource_profile = me\n"
		u.write("config", fmt.Sprintf(config, testenv.AccessKey, testenv.SecretKey))
		u.reads(map[string]string{"team/in": "a\nb\nc\n"})
		u.write("config", fmt.Sprintf(config, testenv.AccessKey, "wrong"))
		u.exits(2, "cannot get the AWS credentials", "run", "sort", "s3://shop/team/in", "-o", "-")
	})
	t.Run("none", func(t *testing.T) {
		u := nobody.in(t)
		public := policy(grant("list StringLike", "team/in/*"), grant("GetObject", "team/in/*"))
		bucket.SetPolicy(strings.ReplaceAll(public, `"Effect"`, `"Principal":{"AWS":["*"]},"Effect"`))
		u.reads(map[string]string{"team/in": "a\nb\nc\n", "team/in/b.txt": "b\n"})
		u.exits(2, "not public, and there are no AWS credentials", "run", "sort", "s3://shop/other/x", "-o", "-")
		u.exits(2, "not public, and there are no AWS credentials", "run", "sort", "s3://shop/team/in/d", "-o", "s3://shop/team/in/out")
	})
	t.Run("wrong", func(t *testing.T) {
		u := nobody.in(t).with("AWS_ACCESS_KEY_ID="+testenv.AccessKey, "AWS_SECRET_ACCESS_KEY=wrong")
		u.exits(2, "(SignatureDoesNotMatch): check the key, the secret", "run", "sort", "s3://shop/team/in/b.txt", "-o", "-")
	})
}

func TestS3Encryption(t *testing.T) {
	t.Parallel()
	server, bucket := shop(t, "MINIO_KMS_SECRET_KEY=ours:"+base64.StdEncoding.EncodeToString(make([]byte, 32)))
	u := newUser(t).with(server.Env()...)
	for flag, want := range map[string]string{"--s3-encryption=AES256": "AES256", "--s3-kms-key=ours": "aws:kms"} {
		out := strings.ReplaceAll(want, ":", "-")
		u.ok("run", "sort", "s3://shop/team/in", "-o", "s3://shop/"+out, "--reducers", "1", flag)
		for _, name := range []string{"/part-r-00000", "/_SUCCESS"} {
			_, header := bucket.Get(out + name)
			same(t, header.Get("X-Amz-Server-Side-Encryption"), want)
		}
		u.reads(map[string]string{out: "a\nb\nc\n"})
	}
	u.with("DROVER_S3_KMS_KEY=theirs").exits(2, "refused by KMS", "run", "sort", "s3://shop/team/in", "-o", "s3://shop/out")
	u.exits(2, "is not AES256, aws:kms or aws:kms:dsse", "run", "sort", "s3://shop/team/in", "-o", "-", "--s3-encryption", "yes")
}
