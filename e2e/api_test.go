package e2e

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"example.com/drover/coordinator/api"
	"example.com/drover/infra/testenv"
)

// fetch sends one plain request, with a token unless that is empty.
func fetch(method, url, token, body string) (status int, answer string, err error) {
	req, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return 0, "", err
	}
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return 0, "", err
	}
	defer func() { _ = resp.Body.Close() }()
	data, err := io.ReadAll(resp.Body)
	return resp.StatusCode, string(data), err
}

// request sends a request that must succeed, and returns the answer.
func (s service) request(method, path, body string) string {
	s.t.Helper()
	status, answer, err := fetch(method, s.url+path, token, body)
	if err != nil || status >= 300 {
		s.t.Fatalf("%s %s: %d %s %v", method, path, status, answer, err)
	}
	return answer
}

// TestEveryRouteAgainstEveryToken has the routes of the API.
func TestPagesNeedTheToken(t *testing.T) {
	t.Parallel()
	const readToken = "only-reads"
	s, _ := serve(t, "DROVER_READ_TOKEN="+readToken+"\r\n") // as a file would give it
	for path, found := range map[string]int{"/": http.StatusOK, "/ui/app.js": http.StatusOK, "/openapi.json": http.StatusOK, "/no/such/route": http.StatusNotFound} {
		for key, want := range map[string]int{"": http.StatusUnauthorized, token + "x": http.StatusUnauthorized, readToken: found} {
			for _, method := range []string{"GET", "HEAD"} {
				if status, _, err := fetch(method, s.url+path, key, ""); status != want {
					t.Errorf("%s %s with the token %q: %d, want %d: %v", method, path, key, status, want, err)
				}
			}
		}
	}
	s.with("DROVER_TOKEN=other").exits(1, "wrong token", "job", "ls")
}

func TestPlainCurl(t *testing.T) {
	t.Parallel()
	program := testenv.Need(t, "curl")
	s, _ := serve(t)
	curl := func(path string, args ...string) string {
		t.Helper()
		r := s.command(append([]string{program, "-sS", "-H", "Authorization: Bearer " + token, s.url + path}, args...)...).begin().wait()
		if r.code != 0 {
			t.Fatal(r.stderr)
		}
		return r.stdout
	}
	text := prose(1, 3<<20) // enough for curl to wait for 100 Continue
	s.write("book.txt", text)
	s.write("job.yaml", "function: wordcount\ninput: [dfs:///books]\noutput: dfs:///counts\nreducers: 1\n")
	curl("/v1/files/books/", "-f", "-T", "book.txt")
	same(t, curl("/v1/files/books/book.txt", "-r", "100-199"), text[100:200])

	submit := []string{"--data-binary", "@job.yaml", "-H", "Idempotency-Key: once"}
	job := decodeJSON[api.Job](t, curl("/v1/jobs", submit...))
	if events := curl("/v1/jobs/" + job.ID + "/events"); !strings.HasPrefix(events, "event: status\n") || !strings.Contains(events, `"state":"succeeded"`) {
		t.Fatalf("events: %s", events)
	}
	if again := decodeJSON[api.Job](t, curl("/v1/jobs?wait=true", submit...)); again.ID != job.ID || again.State != api.Succeeded {
		t.Fatalf("the same key gave %+v", again)
	}
	same(t, sortedLines(curl("/v1/files/counts/part-r-00000")), wordCounts(text))
	if metrics := curl("/metrics"); !strings.Contains(metrics, `drover_jobs_total{state="succeeded"} 1`) {
		t.Errorf("metrics: %s", metrics)
	}

	for spec, want := range map[string]string{
		`{"function": "sort", "input": ["dfs:///books"], "output": "dfs:///counts"}`:                         `"status":409`,
		`{"function": "sort", "input": ["dfs:///books"], "output": "dfs:///o", "reducer": 2}`:                `"location":"reducer"`,
		`{"function": "sort", "input": ["` + s.path("book.txt") + `"], "output": "dfs:///o"}`:                `"location":"input"`,
		`{"function": "grep", "input": ["dfs:///books"], "output": "dfs:///o", "options": {"pattern": "("}}`: `"status":400`,
	} {
		if got := curl("/v1/jobs", "-d", spec); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", spec, got, want)
		}
	}
}

func TestTwoHundredJobsAtOnce(t *testing.T) {
	t.Parallel()
	c := startCluster(t, shape{folders: true, env: []string{"DROVER_SLOTS=2"}})
	texts := make([]string, 200)
	for i := range texts {
		texts[i] = prose(uint64(i), 2000)
		c.write(fmt.Sprint("in/", i), texts[i])
	}
	c.ok("fs", "put", "in", "dfs:///in")

	var posts errgroup.Group
	answers := make([]string, len(texts))
	for i := range texts {
		posts.Go(func() (err error) {
			spec := fmt.Sprintf(`{"function": "wordcount", "input": ["dfs:///in/%d"], "output": "dfs:///out/%[1]d", "reducers": 1}`, i)
			_, answers[i], err = fetch("POST", c.url+"/v1/jobs?wait=true", token, spec)
			return err
		})
	}
	must(t, posts.Wait())
	for i, text := range texts {
		if decodeJSON[api.Job](t, answers[i]).State != api.Succeeded {
			t.Fatalf("job %d: %s", i, answers[i])
		}
		same(t, sortedLines(c.request("GET", fmt.Sprintf("/v1/files/out/%d/part-r-00000", i), "")), wordCounts(text))
	}

	listed := map[string]bool{}
	for page := (api.Page{Limit: 64}); len(listed) == 0 || page.After != ""; {
		list, err := c.api.Jobs(t.Context(), page)
		if err != nil || len(list.Items) == 0 || len(list.Items) > page.Limit {
			t.Fatalf("a page of %d jobs: %v", len(list.Items), err)
		}
		for _, job := range list.Items {
			listed[job.ID] = true
		}
		page.After = list.Next
	}
	if len(listed) != len(texts) {
		t.Errorf("the pages list %d jobs", len(listed))
	}
}

func TestTLS(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	lender := httptest.NewTLSServer(nil) // of its certificate, which is for 127.0.0.1
	lender.Close()
	cert := lender.TLS.Certificates[0]
	key, err := x509.MarshalPKCS8PrivateKey(cert.PrivateKey)
	must(t, err)
	u.write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert.Certificate[0]})))
	u.write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))

	addr := testenv.Addr(t)
	u.exits(1, "both a certificate and a key", "serve", "--listen", addr, "--tls-cert", "cert.pem")
	server := u.start("serve", "--listen", addr, "--tls-cert", "cert.pem", "--tls-key", "key.pem")
	eventually(t, "serve prints its address", func() bool { return strings.Contains(server.stdout.String(), "export DROVER_URL=https://"+addr) })

	u.with("DROVER_URL=http://"+addr).exits(2, "HTTPS", "job", "ls")
	u = u.with("DROVER_URL=https://" + addr) // the token is found in the data folder
	u.exits(1, "unknown authority", "job", "ls")
	u = u.with("DROVER_TLS_CA=cert.pem")
	u.write("a.txt", "b\na\n")
	u.ok("fs", "put", "a.txt", "dfs:///a.txt")
	u.ok("run", "sort", "dfs:///a.txt", "-o", "dfs:///out")
	same(t, u.parts("dfs:///out"), "a\nb\n")
}

func TestNoSecretIsShown(t *testing.T) {
	t.Parallel()
	const readToken, awsSecret = "a-reading-token", "an-aws-secret"
	c := startCluster(t, shape{stores: 1, env: []string{
		"DROVER_LOG_LEVEL=debug", "DROVER_TOKEN=" + token, "DROVER_READ_TOKEN=" + readToken, "AWS_SECRET_ACCESS_KEY=" + awsSecret,
	}})
	c.request("PUT", "/v1/files/a.txt", "a\n")
	job := c.job("run", "stream", "--mapper", "env; env >&2", "--env", "MINE=given", "dfs:///a.txt", "-o", "dfs:///env")
	shown := map[string]string{"a function's environment": c.parts("dfs:///env")}
	if !strings.Contains(shown["a function's environment"], "MINE=given") {
		t.Fatalf("the mapper printed %v", shown)
	}
	jobPath := "/v1/jobs/" + job.ID
	for _, path := range []string{jobPath, jobPath + "/logs", jobPath + "/attempts", "/v1/cluster", "/v1/stat/a.txt", "/v1/dfs/health", "/metrics"} {
		shown[path] = c.request("GET", path, "")
	}

	c.stores[0].Kill()
	_, shown["a dead store's error"], _ = fetch("GET", c.url+"/v1/files/a.txt", token, "")
	operator := c.with(c.settings...)
	for _, args := range [][]string{
		{"cluster"}, {"fs", "fsck"}, {"worker", "--help"}, {"help", "settings"},
		{"worker", "--stores", c.stores[0].Store("h1", "r1") + "&colour=red"},
		{"worker", "--stores", "ftp://key:" + testenv.SecretKey + "@127.0.0.1:port/b"},
		{"worker", "--nats-url", "nats://user:" + token + "@127.0.0.1:port"},
		{"worker", "--nats-url", "nats://" + token + "@" + testenv.Addr(t)},
	} {
		r := operator.run(args...)
		shown[fmt.Sprint(args)] = r.stdout + r.stderr
	}
	shown["the coordinator's log"], shown["the worker's log"] = c.coordinators[0].Log(), c.workers[0].Log()
	for where, text := range shown {
		for _, secret := range []string{token, readToken, awsSecret, testenv.SecretKey} {
			if strings.Contains(text, secret) {
				t.Errorf("%s shows %s: %.500s", where, secret, text)
			}
		}
	}
}
