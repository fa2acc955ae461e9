package autoscale

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"example.com/drover/coordinator/api"
)

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never happened: " + what)
		}
	}
}

// shellFleet runs workers that leave ID.up and ID.drained in dir.
func shellFleet(t *testing.T, script string) (*Local, func(suffix string) []string) {
	dir := t.TempDir()
	f := &Local{Args: []string{"sh", "-c", script}, Env: append(os.Environ(), "DIR="+dir), Grace: time.Minute}
	t.Cleanup(f.Close)
	return f, func(suffix string) (ids []string) {
		names, _ := filepath.Glob(dir + "/*" + suffix)
		for _, name := range names {
			ids = append(ids, strings.TrimSuffix(filepath.Base(name), suffix))
		}
		return ids
	}
}

func TestLocalDrainsTheIdleWorker(t *testing.T) {
	f, marked := shellFleet(t, `m=$DIR/$DROVER_WORKER_ID; trap ': >"$m.drained"; exit' TERM; : >"$m.up"; while :; do sleep 0.05; done`)
	if err := f.Resize(t.Context(), 3, api.Cluster{}); err != nil {
		t.Fatal(err)
	}
	eventually(t, "three workers", func() bool { return len(marked(".up")) == 3 })
	ids := marked(".up")
	c := api.Cluster{Workers: []api.Worker{{ID: ids[0], Running: 1}, {ID: ids[1]}, {ID: ids[2], Running: 2}}}
	if !f.Has(c, c.Workers[0]) || f.Has(c, api.Worker{ID: "other"}) {
		t.Error("the fleet does not know its own workers")
	}
	if err := errors.Join(f.Resize(t.Context(), 2, c), f.Resize(t.Context(), 2, c)); err != nil {
		t.Fatal(err)
	}
	eventually(t, "a drained worker", func() bool { return len(marked(".drained")) > 0 })
	if got := marked(".drained"); len(got) != 1 || got[0] != ids[1] {
		t.Errorf("drained %v, want only %s", got, ids[1])
	}
	f.Close()
	if up, drained := marked(".up"), marked(".drained"); len(up) != 3 || len(drained) != 3 {
		t.Errorf("started %v and drained %v", up, drained)
	}
}

func TestLocalKillsAWorkerThatWillNotDrain(t *testing.T) {
	f, marked := shellFleet(t, `trap '' TERM; : >"$DIR/w.up"; sleep 3600`)
	f.Grace = 10 * time.Millisecond
	if err := f.Resize(t.Context(), 1, api.Cluster{}); err != nil {
		t.Fatal(err)
	}
	eventually(t, "a worker", func() bool { return len(marked(".up")) == 1 })
	f.Close()
	if err := f.children[0].err; err == nil {
		t.Error("the worker was not killed")
	}
}

func TestLocalReplacesADeadWorker(t *testing.T) {
	f, marked := shellFleet(t, `: >"$DIR/$DROVER_WORKER_ID.up"; echo no stores >&2; exit 2`)
	var reported error
	eventually(t, "a second worker", func() bool {
		reported = errors.Join(reported, f.Resize(t.Context(), 1, api.Cluster{}))
		return len(marked(".up")) > 1
	})
	if reported == nil || !strings.Contains(reported.Error(), "no stores") {
		t.Errorf("reported %v, want the worker's last words", reported)
	}
}

func TestScalerRunsTheCommandAtEachChange(t *testing.T) {
	dir := t.TempDir()
	var waiting atomic.Int64
	waiting.Store(3)
	s := Scaler{
		Cluster: func(context.Context) (api.Cluster, error) {
			n := int(waiting.Load())
			return api.Cluster{Queue: api.Queue{Jobs: n, Waiting: n}}, nil
		},
		Pool: Pool{Slots: 1}, Governor: Governor{Max: 2}, Log: slog.New(slog.DiscardHandler),
		// The first run fails, and must be repeated.
		Fleet: &Command{Line: `cd "` + dir + `"; echo {n}/$DROVER_WORKERS >>calls; ! mkdir once`},
	}
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- s.Run(ctx) }()
	called := func(want string) func() bool {
		return func() bool { got, _ := os.ReadFile(dir + "/calls"); return string(got) == want }
	}
	eventually(t, "scaling up", called("2/2\n2/2\n"))
	waiting.Store(0)
	eventually(t, "scaling down", called("2/2\n2/2\n0/0\n"))
	cancel()
	if err := <-done; err != nil {
		t.Error(err)
	}
}
