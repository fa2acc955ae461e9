package server

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/internal/access"
)

// A stub's jobs succeed after a pause.
type stub struct {
	api.Service
	standby bool
	pause   time.Duration
}

func (stub) Submit(_ context.Context, spec api.Spec, key string) (api.Job, error) {
	return api.Job{ID: key, Name: spec.Function, State: api.Queued}, nil
}

func (stub) Jobs(context.Context, api.Page) (api.List[api.Job], error) {
	return api.List[api.Job]{}, nil
}

func (s stub) Watch(_ context.Context, id string) iter.Seq2[api.Job, error] {
	return func(yield func(api.Job, error) bool) {
		if yield(api.Job{ID: id, State: api.Running}, nil) {
			time.Sleep(s.pause)
			yield(api.Job{ID: id, State: api.Succeeded}, nil)
		}
	}
}

func (s stub) Cluster(context.Context) (api.Cluster, error) {
	if s.standby {
		return api.Cluster{}, api.Errorf(api.Unavailable, "", "standing by")
	}
	return api.Cluster{Queue: api.Queue{Jobs: 1, Waiting: 10}, Stores: []api.Store{{Name: `a"b`, Alive: true}}}, nil
}

func (stub) Job(context.Context, string) (api.Job, error) { return api.Job{}, errors.New("disk full") }

func request(h http.Handler, method, target, token, body string, header ...string) *httptest.ResponseRecorder {
	r := httptest.NewRequest(method, target, strings.NewReader(body))
	if token != "" {
		r.Header.Set("Authorization", "Bearer "+token)
	}
	for i := 0; i < len(header); i += 2 {
		r.Header.Set(header[i], header[i+1])
	}
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	return w
}

func expect(t *testing.T, w *httptest.ResponseRecorder, status int, text string) {
	t.Helper()
	if w.Code != status || !strings.Contains(w.Body.String(), text) {
		t.Errorf("got %d %.600s, want %d with %s", w.Code, w.Body, status, text)
	}
}

const goodSpec = "function: sort\ninput: [dfs:///a]\noutput: dfs:///b\n"

func TestTokens(t *testing.T) {
	h := New(Config{Service: stub{}, Token: "all", ReadToken: "read"})
	expect(t, request(h, "GET", "/v1/jobs", "", ""), 401, "no token")
	expect(t, request(h, "GET", "/v1/jobs", "al", ""), 401, "wrong token")
	expect(t, request(h, "GET", "/no/such/route", "", ""), 401, "no token")
	expect(t, request(h, "GET", "/v1/jobs", "read", ""), 200, `"items":[]`)
	expect(t, request(h, "POST", "/v1/jobs", "read", goodSpec), 403, "only read")
	expect(t, request(h, "POST", "/v1/jobs", "all", goodSpec), 201, "queued")
	expect(t, request(New(Config{Service: stub{}}), "GET", "/v1/jobs", "", ""), 401, "no token")
}

func TestSubmit(t *testing.T) {
	h := New(Config{Service: stub{}, Private: true})
	submit := func(target, body string) *httptest.ResponseRecorder {
		return request(h, "POST", target, "", body, "Content-Type", "application/x-www-form-urlencoded", "Idempotency-Key", "k1")
	}
	expect(t, submit("/v1/jobs", goodSpec), 201, `"id":"k1","name":"sort"`)
	expect(t, submit("/v1/jobs", `{"function": "sort", "input": ["dfs:///a"], "output": "dfs:///b"}`), 201, `"name":"sort"`)
	expect(t, submit("/v1/jobs?wait=true", goodSpec), 201, "succeeded")
	expect(t, submit("/v1/jobs", goodSpec+"reducer: 2\n"), 400, "reducers")
	expect(t, submit("/v1/jobs", strings.Replace(goodSpec, "dfs:///a", "own.txt", 1)), 400, `"location":"input`)
	expect(t, submit("/v1/jobs", goodSpec+"#"+strings.Repeat("x", maxSpec)), 413, "too large")
	expect(t, submit("/v1/jobs", ""), 400, "required")
}

func TestLeaderAndStandby(t *testing.T) {
	leader, standby := New(Config{Service: stub{}, Token: "t"}), New(Config{Service: stub{standby: true}, Token: "t"})
	expect(t, request(leader, "GET", "/readyz", "", ""), 200, "ok")
	expect(t, request(leader, "GET", "/v1/scale?slots=2", "t", ""), 200, `"wanted":5`)
	for _, line := range []string{"drover_leader 1", "drover_workers_wanted 3", `store="a\"b"} 1`, `drover_http_requests_total{code="200"}`} {
		expect(t, request(leader, "GET", "/metrics", "t", ""), 200, line)
	}
	expect(t, request(standby, "GET", "/healthz", "", ""), 200, "ok")
	expect(t, request(standby, "GET", "/readyz", "", ""), 503, "standing by")
	expect(t, request(standby, "GET", "/v1/scale", "t", ""), 503, "standing by")
	expect(t, request(standby, "GET", "/metrics", "t", ""), 200, "drover_leader 0")
}

func TestOpenAPI(t *testing.T) {
	h := New(Config{Service: stub{}, Private: true, Routes: func(routes huma.API) {
		huma.Get(routes, "/v1/more/{path...}", func(_ context.Context, in *struct {
			Path string `path:"path"`
		}) (*reply[string], error) {
			return answer(in.Path, nil)
		})
	}})
	expect(t, request(h, "GET", "/v1/more/a/b%20c", "", ""), 200, `"a/b c"`)
	var doc struct {
		Paths      map[string]json.RawMessage
		Components struct {
			Schemas map[string]struct{ Properties map[string]any }
		}
	}
	if err := json.Unmarshal(request(h, "GET", "/openapi.json", "", "").Body.Bytes(), &doc); err != nil {
		t.Fatal(err)
	}
	if doc.Paths["/v1/more/{path}"] == nil || !strings.Contains(string(doc.Paths["/v1/jobs"]), "schemas/Spec") || doc.Components.Schemas["Spec"].Properties["function"] == nil {
		t.Errorf("the document lacks the added route or the spec: %s", doc.Paths["/v1/jobs"])
	}
}

func TestOnlyStalledClientsAreDropped(t *testing.T) {
	defer func(limit time.Duration) { stallLimit = limit }(stallLimit)
	stallLimit = time.Second
	srv := httptest.NewServer(New(Config{Service: stub{pause: 2 * stallLimit}, Token: "t"}))
	defer srv.Close()
	for _, tc := range []struct {
		token  string
		length int
		want   string
	}{{"t", len(goodSpec), "succeeded"}, {"t", 1000, "timeout"}, {"wrong", 1000, "wrong token"}} {
		conn, err := net.Dial("tcp", srv.Listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		_ = conn.SetDeadline(time.Now().Add(time.Minute))
		_, _ = fmt.Fprintf(conn, "POST /v1/jobs?wait=true HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s", tc.token, tc.length, goodSpec)
		resp, err := http.ReadResponse(bufio.NewReader(conn), nil)
		if err != nil {
			t.Fatal(err)
		}
		if body, _ := io.ReadAll(resp.Body); !strings.Contains(string(body), tc.want) {
			t.Errorf("got %s, want %s", body, tc.want)
		}
		_ = conn.Close()
	}
}

func TestBrowserPassesAreNarrow(t *testing.T) {
	const filesPath = "/v1/files/"
	s := newServer(Config{Service: stub{}, Token: "all", ReadToken: "read", Routes: func(routes huma.API) {
		huma.Register(routes, access.AnyToken.On(get("file", filesPath+"{path...}", "")), func(context.Context, *struct{}) (*reply[string], error) { return answer("data", nil) })
	}})
	h := s.handler()
	expect(t, request(h, "GET", "/", "", "", "Accept", "text/html"), 401, "<title>Sign in")
	expect(t, request(h, "GET", "/v1/session", "all", ""), 200, `"read_only":false`)
	session := request(h, "GET", "/v1/session", "read", "")
	expect(t, session, 200, `"read_only":true`)
	cookie, _, _ := strings.Cut(session.Header().Get("Set-Cookie"), ";")
	expect(t, request(h, "GET", "/", "", "", "Cookie", cookie), 200, "/ui/app.js")
	expect(t, request(h, "GET", "/ui/app.js", "", "", "Cookie", cookie+"x"), 401, "no token")
	expect(t, request(h, "GET", "/v1/jobs", "", "", "Cookie", cookie), 401, "no token")
	expect(t, request(h, "POST", "/v1/jobs", "", goodSpec, "Cookie", cookie), 401, "no token")

	var link downloadLink
	if err := json.Unmarshal(request(h, "GET", "/v1/link?path=a/q%3F", "read", "").Body.Bytes(), &link); err != nil {
		t.Fatal(err)
	}
	expect(t, request(h, "GET", link.URL, "", ""), 200, "data")
	expect(t, request(h, "DELETE", link.URL, "", ""), 401, "no token")
	expect(t, request(h, "GET", strings.Replace(link.URL, "/a/", "/b/", 1), "", ""), 401, "no token")
	expect(t, request(h, "GET", filesPath+"a?signature="+s.signature(filesPath+"a", time.Now().Add(-time.Second), access.TheReader), "", ""), 401, "no token")
}

func TestTheLogGivesTheCauseButNoSecret(t *testing.T) {
	var log strings.Builder
	h := New(Config{Service: stub{}, Token: "hush", Log: slog.New(slog.NewTextHandler(&log, nil))})
	expect(t, request(h, "GET", "/v1/jobs/j?signature=hush", "hush", ""), 500, "disk full")
	if got := log.String(); !strings.Contains(got, `error="disk full"`) || strings.Contains(got, "hush") {
		t.Errorf("logged %s", got)
	}
}
