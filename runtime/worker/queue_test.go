package worker

import (
	"context"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/drover/functions/builtin"
	"example.com/drover/functions/mr"
	"example.com/drover/infra/testenv/places"
	"example.com/drover/runtime/task"
)

// A rig is a worker and a queue that a test drives by hand.
type rig struct {
	*places.Place
	t       testing.TB
	config  Config
	tasks   chan *delivery
	reports chan *task.Report
	started chan task.Attempt
	orders  chan task.Order
	beats   chan task.Heartbeat // the newest
	stop    func()
	stopped func()
	code    sync.Map // of functions with one stage, by name
}

type delivery struct {
	task                      *task.Task
	extended, acked, returned atomic.Bool
}

func (d *delivery) Task() *task.Task { return d.task }
func (d *delivery) InProgress()      { d.extended.Store(true) }
func (d *delivery) Ack()             { d.acked.Store(true) }

func (d *delivery) Return() { d.returned.Store(true) }

func (r *rig) Pull(ctx context.Context, n int, take func(task.Delivery)) {
	for range n {
		select {
		case d := <-r.tasks:
			take(d)
		case <-ctx.Done():
			return
		}
	}
}

func (r *rig) Started(a task.Attempt) {
	select {
	case r.started <- a:
	default:
	}
}

func (r *rig) Report(ctx context.Context, report *task.Report) error {
	var decoded task.Report
	r.Must(task.Decode(task.Encode(report), &decoded))
	select {
	case r.reports <- &decoded:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (r *rig) Beat(h task.Heartbeat) {
	for {
		select {
		case r.beats <- h:
			return
		case <-r.beats:
		}
	}
}

func (r *rig) Orders() <-chan task.Order { return r.orders }

func newRig(t testing.TB, p *places.Place, change func(*Config)) *rig {
	r := &rig{Place: p, t: t, tasks: make(chan *delivery, 100), reports: make(chan *task.Report),
		started: make(chan task.Attempt, 100), orders: make(chan task.Order), beats: make(chan task.Heartbeat, 1)}
	r.config = Config{ID: "w", Host: "h0", Slots: 2, Memory: 64 << 20, Dir: t.TempDir(), Heartbeat: 5 * time.Millisecond,
		DrainTimeout: time.Minute, Queue: r, Access: p.Access, Lookup: r.lookup}
	if change != nil {
		change(&r.config)
	}
	ctx, stop := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- Run(ctx, r.config) }()
	r.stop, r.stopped = stop, sync.OnceFunc(func() { p.Must(receive(t, done)) })
	t.Cleanup(func() {
		stop()
		r.stopped()
		if left, _ := os.ReadDir(r.config.Dir); len(left) > 0 {
			t.Errorf("the worker left %v", left)
		}
	})
	return r
}

func (r *rig) lookup(name string) (mr.Function, bool) {
	for _, fn := range builtin.All() {
		if fn.Name == name {
			return *fn, true
		}
	}
	run, ok := r.code.Load(name)
	return mr.Function{Plan: func(mr.Setup) (*mr.Plan, error) {
		return &mr.Plan{Stages: []mr.Stage{{Name: "only", Read: &mr.Read{}, Run: run.(func(*mr.Task) error)}}}, nil
	}}, ok
}

// task returns a task that runs the given code.
func (r *rig) task(name string, run func(*mr.Task) error) *task.Task {
	r.code.Store(name, run)
	return &task.Task{ID: task.ID{Job: name}, Stage: &task.Stage{Function: name, Name: "only", Tasks: 1, Inline: 1000}}
}

func (r *rig) send(t *task.Task) *delivery {
	d := &delivery{task: t}
	r.tasks <- d
	return d
}

func (r *rig) report(want task.Outcome) *task.Report {
	r.t.Helper()
	report := receive(r.t, r.reports)
	if report.Outcome != want {
		r.t.Fatalf("task %v is %s, not %s: %s", report.Attempt.Task, report.Outcome, want, report.Error)
	}
	return report
}

func (r *rig) run(t *task.Task, want task.Outcome) *task.Report {
	r.t.Helper()
	r.send(t)
	return r.report(want)
}

// awaitBeat returns the first heartbeat that passes a test.
func (r *rig) awaitBeat(ok func(task.Heartbeat) bool) task.Heartbeat {
	r.t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); {
		if h := receive(r.t, r.beats); ok(h) {
			return h
		}
	}
	r.t.Fatal("no such heartbeat")
	return task.Heartbeat{}
}

// awaitRunning waits until heartbeats list just these jobs.
func (r *rig) awaitRunning(jobs ...string) {
	r.t.Helper()
	r.awaitBeat(func(h task.Heartbeat) bool {
		var running []string
		for _, a := range h.Running {
			running = append(running, a.Task.Job)
		}
		slices.Sort(running)
		return slices.Equal(running, jobs)
	})
}

func receive[T any](t testing.TB, c <-chan T) (v T) {
	t.Helper()
	select {
	case v = <-c:
	case <-time.After(time.Minute):
		t.Fatalf("no %T came", v)
	}
	return v
}

func await(t testing.TB, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("it never came about")
		}
	}
}

// until returns code that runs until a gate opens or it is stopped.
func until(gate <-chan struct{}) func(*mr.Task) error {
	return func(t *mr.Task) error {
		select {
		case <-gate:
			return nil
		case <-t.Context().Done():
			return t.Context().Err()
		}
	}
}
