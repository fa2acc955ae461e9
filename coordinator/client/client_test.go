package client

import (
	"context"
	"encoding/pem"
	"errors"
	"iter"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/server"
	"example.com/drover/infra/testenv"
)

var aSpec = api.Spec{Step: api.Step{Function: "wordcount", Input: []string{"dfs:///in"}, Output: "dfs:///out"}}

// A stub has one job, "j", and fails as it is told to.
type stub struct {
	api.Service
	err     error
	watch   func(yield func(api.Job, error) bool)
	mu      sync.Mutex
	keys    []string
	cancels int
}

func (s *stub) Job(_ context.Context, id string) (api.Job, error) {
	if id != "j" {
		return api.Job{}, api.Errorf(api.NotFound, "", "no job %s", id)
	}
	return api.Job{ID: id}, s.err
}

func (s *stub) Submit(_ context.Context, _ api.Spec, key string) (api.Job, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.keys = append(s.keys, key)
	return api.Job{ID: "j"}, s.err
}

func (s *stub) Cancel(context.Context, string) (api.Job, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cancels++; s.cancels > 1 {
		return api.Job{}, api.Errorf(api.Conflict, "", "it has ended")
	}
	return api.Job{ID: "j"}, nil
}

func (s *stub) Watch(context.Context, string) iter.Seq2[api.Job, error] { return s.watch }

func handler(s *stub) http.Handler { return server.New(server.Config{Service: s, Token: "secret"}) }

func serve(t *testing.T, h http.Handler) *httptest.Server {
	srv := httptest.NewServer(h)
	t.Cleanup(srv.Close)
	return srv
}

func connect(t *testing.T, cfg Config) *Client {
	cfg.Token = "secret"
	c, err := New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

func TestErrorsKeepTheirKindAndField(t *testing.T) {
	for _, want := range []error{
		api.Errorf(api.Invalid, "steps[1].options.pattern", "missing )"),
		api.Errorf(api.Conflict, "", "the output exists"),
		errors.New("disk full"),
	} {
		_, got := connect(t, Config{URL: serve(t, handler(&stub{err: want})).URL}).Submit(t.Context(), aSpec, "")
		if got == nil || got.Error() != want.Error() || api.KindOf(got) != api.KindOf(want) {
			t.Errorf("got %v (%s), want %v", got, api.KindOf(got), want)
		}
	}
}

func TestAnIDNamesNoOtherRoute(t *testing.T) {
	c := connect(t, Config{URL: serve(t, handler(&stub{})).URL})
	for _, id := range []string{"", "..", "j/../../cluster", "j?x", "j#"} {
		if job, err := c.Job(t.Context(), id); api.KindOf(err) != api.NotFound {
			t.Errorf("%q: got %+v, %v", id, job, err)
		}
	}
}

func TestFirstContactFailsWithoutWaiting(t *testing.T) {
	addr := testenv.Addr(t)
	c := connect(t, Config{URL: "http://" + addr, Waiting: func(error) { t.Error("it waited") }})
	_, err := c.Job(t.Context(), "j")
	if want := "cannot reach the Drover server at " + addr + ": connect: connection refused"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestBadAddressesAreNotQuoted(t *testing.T) {
	for _, url := range []string{"localhost:7070", "http://u:hush@localhost", "http://localhost/#token=hush", "http://localhost,"} {
		if _, err := New(Config{URL: url}); err == nil || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s: got %v", url, err)
		}
	}
}

func TestFindsTheLeader(t *testing.T) {
	frozen := serve(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	standby := serve(t, handler(&stub{err: api.Errorf(api.Unavailable, "", "standing by")}))
	urls := []string{"http://" + testenv.Addr(t), standby.URL, frozen.URL, serve(t, handler(&stub{})).URL}
	c := connect(t, Config{URL: strings.Join(urls, ", ")})
	c.probeEvery, c.probeLimit = 10*time.Millisecond, 300*time.Millisecond
	if _, err := c.Job(t.Context(), "j"); err != nil {
		t.Error(err)
	}
	_, err := connect(t, Config{URL: standby.URL, Patience: 50 * time.Millisecond}).Job(t.Context(), "j")
	if api.KindOf(err) != api.Unavailable {
		t.Errorf("with no leader: got %v", err)
	}
}

func TestAFirstCallOutlastsALeaderThatDiesAndTellsWhyItWaits(t *testing.T) {
	var calls atomic.Int64
	standby, leader := handler(&stub{err: api.Errorf(api.Unavailable, "", "NATS is down")}), handler(&stub{})
	url := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch calls.Add(1) {
		case 1:
			panic(http.ErrAbortHandler)
		case 2, 3:
			standby.ServeHTTP(w, r)
		default:
			leader.ServeHTTP(w, r)
		}
	})).URL
	var said []string
	c := connect(t, Config{URL: url + ",http://" + testenv.Addr(t), Waiting: func(err error) { said = append(said, err.Error()) }})
	if _, err := c.Submit(t.Context(), aSpec, ""); err != nil || len(said) != 2 || said[1] != "NATS is down" {
		t.Errorf("it said %q: %v", said, err)
	}
}

func TestALostAnswerDoesNothingTwice(t *testing.T) {
	s := &stub{}
	h := handler(s)
	var lose atomic.Bool
	c := connect(t, Config{URL: serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost && lose.Swap(false) {
			h.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}
		h.ServeHTTP(w, r)
	})).URL})
	if _, err := c.Job(t.Context(), "j"); err != nil {
		t.Fatal(err)
	}
	lose.Store(true)
	if _, err := c.Submit(t.Context(), aSpec, ""); err != nil || len(s.keys) != 2 || s.keys[0] == "" || s.keys[0] != s.keys[1] {
		t.Errorf("submitted with keys %q: %v", s.keys, err)
	}
	lose.Store(true)
	if _, err := c.Cancel(t.Context(), "j"); err != nil || s.cancels != 2 {
		t.Errorf("after %d cancels: %v", s.cancels, err)
	}
}

func TestWatchRidesThroughBreaks(t *testing.T) {
	var calls atomic.Int64
	s := &stub{watch: func(yield func(api.Job, error) bool) {
		switch calls.Add(1) {
		case 1:
			yield(api.Job{State: api.Queued}, nil)
		case 2:
			_ = yield(api.Job{State: api.Running}, nil) && yield(api.Job{}, api.Errorf(api.Unavailable, "", "deposed"))
		case 3:
			yield(api.Job{}, api.Errorf(api.Unavailable, "", "standing by"))
		case 4:
			yield(api.Job{State: api.Succeeded, Name: "a\nevent: error\n"}, nil)
		default:
			yield(api.Job{}, api.Errorf(api.NotFound, "", "expired"))
		}
	}}
	c := connect(t, Config{URL: serve(t, handler(s)).URL})
	var states string
	for job, err := range c.Watch(t.Context(), "j") {
		if err != nil {
			t.Fatal(err)
		}
		states += string(job.State) + " "
	}
	if states != "queued running succeeded " {
		t.Errorf("saw %s", states)
	}
	if _, err := api.Wait(t.Context(), c, "j"); api.KindOf(err) != api.NotFound {
		t.Errorf("got %v for an expired job", err)
	}
}

func TestCustomAuthority(t *testing.T) {
	srv := httptest.NewTLSServer(handler(&stub{}))
	defer srv.Close()
	if _, err := connect(t, Config{URL: srv.URL}).Job(t.Context(), "j"); err == nil || !strings.Contains(err.Error(), "certificate") {
		t.Errorf("an unknown certificate gave %v", err)
	}
	ca := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: srv.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := connect(t, Config{URL: srv.URL, CAFile: ca}).Job(t.Context(), "j"); err != nil {
		t.Error(err)
	}
}

func TestUnixSocket(t *testing.T) {
	t.Chdir(t.TempDir()) // a socket's path must be short
	listener, err := net.Listen("unix", "api")
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- server.Serve(ctx, listener, server.Config{Service: &stub{}, Private: true}) }()
	c := connect(t, Config{URL: "unix://api", Waiting: func(error) { t.Error("it waited for a run that has ended") }})
	_, err = c.Job(t.Context(), "j")
	stop()
	if err := errors.Join(err, <-done); err != nil {
		t.Fatal(err)
	}
	if _, err := c.Job(t.Context(), "j"); err == nil {
		t.Error("a closed socket answered")
	}
}
