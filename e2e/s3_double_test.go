package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/drover/infra/testenv"
)

// A quirk is what a service that cannot run here does otherwise than MinIO.
type quirk func(w http.ResponseWriter, r *http.Request, minio http.Handler)

// double returns a user whose s3:// requests pass through a quirk. MinIO still checks their signatures.
func double(t *testing.T, server *testenv.S3Server, q quirk) (u *user, address string) {
	target, err := url.Parse(server.URL)
	must(t, err)
	minio := httputil.NewSingleHostReverseProxy(target)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { q(w, r, minio) }))
	t.Cleanup(proxy.Close)
	return newUser(t).with((&testenv.S3Server{URL: proxy.URL}).Env()...), proxy.URL
}

// s3Refuse answers with an error, which for HEAD has no body.
func s3Refuse(w http.ResponseWriter, r *http.Request, status int, code, message string) {
	_, _ = io.Copy(io.Discard, r.Body)
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code><Message>%s</Message></Error>", code, message)
}

// relisted passes a listing on with changes.
func relisted(w http.ResponseWriter, r *http.Request, minio http.Handler, change func(string) string) {
	answer := httptest.NewRecorder()
	minio.ServeHTTP(answer, r)
	w.WriteHeader(answer.Code)
	_, _ = io.WriteString(w, change(answer.Body.String()))
}

func TestOtherS3Services(t *testing.T) {
	t.Parallel()
	server, bucket := shop(t)
	sorting := func(key string, more ...string) []string {
		return append([]string{"run", "sort", "s3://shop/" + key, "-o", "-"}, more...)
	}
	// copies checks a job that reads from and writes to the service.
	copies := func(u *user, out string) {
		u.t.Helper()
		u.ok("run", "sort", "s3://shop/team/in", "-o", "s3://"+out)
		same(u.t, u.ok("run", "sort", "s3://"+out, "-o", "-").stdout, "a\nb\nc\n")
	}

	t.Run("Amazon refuses a missing key under a prefix condition", func(t *testing.T) {
		u, _ := double(t, server, func(w http.ResponseWriter, r *http.Request, minio http.Handler) {
			if r.Method == http.MethodHead || r.Method == http.MethodGet {
				answer := httptest.NewRecorder()
				if minio.ServeHTTP(answer, r); answer.Code == http.StatusNotFound {
					s3Refuse(w, r, http.StatusForbidden, "AccessDenied", "Access Denied")
					return
				}
			}
			minio.ServeHTTP(w, r)
		})
		copies(u, "shop/conditional")
		u.exits(2, "does not exist", sorting("team/in/none")...)
	})

	t.Run("a service has no conditional writes", func(t *testing.T) {
		u, _ := double(t, server, func(w http.ResponseWriter, r *http.Request, minio http.Handler) {
			if r.Header.Get("If-None-Match") != "" {
				s3Refuse(w, r, http.StatusNotImplemented, "NotImplemented", "A header you provided implies functionality that is not implemented")
				return
			}
			minio.ServeHTTP(w, r)
		})
		copies(u, "shop/unconditional")
	})

	text := prose(3, 200_000)
	packed := gzipText(text)
	bucket.Put(map[string]string{"web/page.gz": packed})
	_, stored := bucket.Get("web/page.gz")
	for name, header := range map[string]http.Header{
		"Google": {"X-Goog-Stored-Content-Encoding": {"gzip"}, "X-Goog-Stored-Content-Length": {fmt.Sprint(len(packed))}},
		"R2":     {"Etag": {"W/" + stored.Get("ETag")}},
	} {
		t.Run(name+" changes Accept-Encoding and decompresses", func(t *testing.T) {
			u, _ := double(t, server, func(w http.ResponseWriter, r *http.Request, minio http.Handler) {
				switch accepted := r.Header.Get("Accept-Encoding"); {
				case r.URL.Path != "/shop/web/page.gz":
					r.Header.Set("Accept-Encoding", accepted+",gfe")
					minio.ServeHTTP(w, r)
				case accepted == "gzip":
					w.Header()["Content-Encoding"], w.Header()["Etag"] = []string{"gzip"}, stored["Etag"]
					w.Header().Set("Content-Length", fmt.Sprint(len(packed)))
					http.ServeContent(w, r, "", time.Time{}, strings.NewReader(packed))
				default:
					for name, values := range header {
						w.Header()[name] = values
					}
					w.(http.Flusher).Flush() // so that no length is given
					_, _ = io.WriteString(w, text)
				}
			})
			copies(u, "shop/"+name)
			for _, key := range []string{"web", "web/page.gz"} {
				same(t, sortedLines(u.ok("run", "wordcount", "s3://shop/"+key, "-o", "-").stdout), wordCounts(text))
			}
			u.ok("fs", "put", "s3://shop/web/page.gz", "dfs:///page.gz")
			same(t, u.ok("fs", "cat", "/page.gz").stdout, packed)
		})
	}

	t.Run("R2 gets parts that need never grow", func(t *testing.T) {
		var mu sync.Mutex
		var sizes []int64
		u, _ := double(t, server, func(w http.ResponseWriter, r *http.Request, minio http.Handler) {
			if r.URL.Query().Has("partNumber") {
				mu.Lock()
				sizes = append(sizes, r.ContentLength)
				mu.Unlock()
			}
			r.Header.Del("Expect") // which would cost this answer its header
			answer := httptest.NewRecorder()
			minio.ServeHTTP(answer, r)
			for name, values := range answer.Header() {
				w.Header()[name] = values
			}
			w.Header().Set("Server", "cloudflare")
			w.WriteHeader(answer.Code)
			_, _ = answer.Body.WriteTo(w)
		})
		line := strings.Repeat("x", 1023) + "\n"
		u.write("in", "one\n")
		u.write("big", strings.Repeat(line, 65<<10))
		u.ok("run", "stream", "in", "-o", "s3://shop/equal", "--mapper", "cat "+u.path("big"), "--no-cache")
		got, _ := bucket.Get("equal/part-m-00000")
		same(t, got, u.read("big"))
		mu.Lock()
		defer mu.Unlock()
		if !slices.Equal(sizes, []int64{32 << 20, 32 << 20, 1 << 20}) {
			t.Errorf("parts of %v bytes", sizes)
		}
	})

	t.Run("Object Lock wants a checksum", func(t *testing.T) {
		locked := server.NewBucket(t, "locked", true)
		u, _ := double(t, server, func(w http.ResponseWriter, r *http.Request, minio http.Handler) {
			if r.Method == http.MethodPut && r.Header.Get("Content-MD5") == "" {
				s3Refuse(w, r, http.StatusBadRequest, "InvalidRequest", "Content-MD5 is required with Object Lock parameters")
				return
			}
			minio.ServeHTTP(w, r)
		})
		copies(u, "locked/out")
		_, header := locked.Get("out/part-r-00000")
		same(t, header.Get("X-Amz-Object-Lock-Mode"), "COMPLIANCE")
		u.ok("run", "sort", "s3://shop/team/in", "-o", "s3://locked/out", "--overwrite")
	})

	t.Run("Glacier", func(t *testing.T) {
		bucket.Put(map[string]string{"scans/a.tif": grayScan(10), "scans/z.txt": "a note\n"})
		var archived atomic.Value
		var restored atomic.Bool
		var probes atomic.Int64
		u, _ := double(t, server, func(w http.ResponseWriter, r *http.Request, minio http.Handler) {
			key := archived.Load().(string)
			if r.URL.Query().Has("list-type") {
				class := "<StorageClass>DEEP_ARCHIVE</StorageClass>"
				if restored.Load() && r.Header.Get("X-Amz-Optional-Object-Attributes") == "RestoreStatus" {
					class += "<RestoreStatus><IsRestoreInProgress>false</IsRestoreInProgress><RestoreExpiryDate>2100-01-01T00:00:00Z</RestoreExpiryDate></RestoreStatus>"
				}
				relisted(w, r, minio, func(list string) string {
					return regexp.MustCompile("(<Key>"+key+"</Key>.*?)<StorageClass>STANDARD</StorageClass>").ReplaceAllString(list, "${1}"+class)
				})
				return
			}
			if r.Method == http.MethodGet && r.URL.Path == "/shop/"+key {
				if probes.Add(1); !restored.Load() {
					s3Refuse(w, r, http.StatusForbidden, "InvalidObjectState", "The operation is not valid for the object's storage class")
					return
				}
			}
			minio.ServeHTTP(w, r)
		})
		archived.Store("team/in/d/a2.txt")
		const says = "s3://shop/team/in/d/a2.txt: the object is archived: restore it first"
		if r := u.run("run", "stream", "s3://shop/team/in", "-o", "out", "--mapper", "touch "+u.path("ran")); r.code == 0 || !strings.Contains(r.stderr, says) || u.exists("ran") {
			t.Errorf("not refused before any work: %+v", r)
		}
		u.exits(2, says, sorting("team/in/d/a2.txt")...)
		u.exits(2, says, "fs", "put", "s3://shop/team/in/d", "dfs:///in")
		same(t, u.ok(sorting("team/in/*.txt")...).stdout, "a\nb\n")

		// What a step does not read may stay archived.
		archived.Store("scans/z.txt")
		u.ok("run", "tiff2pdf", "s3://shop/scans", "-o", "pdf")
		archived.Store("scans/a.tif")
		u.ok("run", "tiff2pdf", "s3://shop/scans", "-o", "pdf", "--update")

		archived.Store("team/in/d/a2.txt")
		restored.Store(true)
		probes.Store(0)
		same(t, u.ok("run", "linecount", "s3://shop/team/in", "-o", "-").stdout, "3\n")
		if probes.Load() != 1 {
			t.Errorf("a restored object was asked for %d times", probes.Load())
		}
	})

	t.Run("refusals name their cause", func(t *testing.T) {
		for _, c := range []struct {
			status              int
			code, message, says string
		}{
			{400, "ExpiredToken", "The provided token has expired.", "the session token has expired"},
			{403, "RequestTimeTooSkewed", "The difference is too large.", "this machine's clock"},
			{403, "AccessDenied", "User: u is not authorized to perform: kms:Decrypt on resource: k", "refused by KMS"},
			{400, "KMS.DisabledException", "k is disabled.", "refused by KMS"},
		} {
			u, _ := double(t, server, func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
				s3Refuse(w, r, c.status, c.code, c.message)
			})
			u = u.with("AWS_MAX_ATTEMPTS=1")
			u.write("in", "a\n")
			for _, args := range [][]string{sorting("team/in/b.txt"), {"run", "sort", "in", "-o", "s3://shop/out"}, {"fs", "put", "s3://shop/team/in", "dfs:///x"}} {
				if r := u.exits(2, c.says, args...); strings.Contains(r.stderr, "the secret") {
					t.Errorf("%s is blamed on the key: %s", c.code, r.stderr)
				}
			}
		}
	})

	t.Run("a token that expires in a job is read anew", func(t *testing.T) {
		var u *user
		profile := func(env []string) string {
			return "[default]\n" + regexp.MustCompile(`AWS_\w+`).ReplaceAllStringFunc(strings.Join(env[len(env)-3:], "\n"), strings.ToLower) + "\n"
		}
		first := server.Limited(t, "")
		ready := make(chan struct{})
		u, _ = double(t, server, func(w http.ResponseWriter, r *http.Request, minio http.Handler) {
			if <-ready; slices.Contains(first, "AWS_SESSION_TOKEN="+r.Header.Get("X-Amz-Security-Token")) && !u.exists("renewed") {
				s3Refuse(w, r, http.StatusBadRequest, "ExpiredToken", "The provided token has expired.")
				return
			}
			minio.ServeHTTP(w, r)
		})
		u.write("keys", profile(first))
		u.write("renewed", profile(server.Limited(t, "")))
		close(ready)
		u.with("AWS_ACCESS_KEY_ID=", "AWS_SECRET_ACCESS_KEY=", "AWS_SHARED_CREDENTIALS_FILE="+u.path("keys")).ok(
			"run", "stream", "s3://shop/team/in/b.txt", "-o", "s3://shop/renewed", "--max-attempts", "1", "--mapper", "mv "+u.path("renewed")+" "+u.path("keys")+"; cat")
		got, _ := bucket.Get("renewed/part-m-00000")
		same(t, got, "b\n")
	})

	t.Run("requester pays", func(t *testing.T) {
		u, _ := double(t, server, func(w http.ResponseWriter, r *http.Request, minio http.Handler) {
			if r.Header.Get("X-Amz-Request-Payer") != "requester" || !strings.Contains(r.Header.Get("Authorization"), "x-amz-request-payer") {
				s3Refuse(w, r, http.StatusForbidden, "AccessDenied", "Access Denied")
				return
			}
			minio.ServeHTTP(w, r)
		})
		u.exits(2, "DROVER_S3_REQUESTER_PAYS=true", sorting("team/in")...)
		u.ok(sorting("team/in", "--s3-requester-pays")...)
		copies(u.with("DROVER_S3_REQUESTER_PAYS=true"), "shop/paid")
	})

	t.Run("addressing", func(t *testing.T) {
		// As an HTTP proxy, the double gets requests for a name that is never looked up.
		u, address := double(t, server, func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
			s3Refuse(w, r, http.StatusForbidden, "AccessDenied", "asked at "+r.Host+r.URL.Path)
		})
		u = u.with("HTTP_PROXY="+address, "http_proxy="+address, "NO_PROXY=", "no_proxy=", "AWS_ENDPOINT_URL_S3=http://s3.invalid")
		u.exits(2, "asked at s3.invalid/shop/k", sorting("k")...)
		u.exits(2, "asked at shop.s3.invalid/k", sorting("k", "--s3-addressing", "virtual")...)
	})
}
