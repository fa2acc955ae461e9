// Package worker takes tasks from a queue and runs them.
//
// A worker gives each task a slot's share of its budget, or what its stage asks for, and starts it when
// that is free. The block or the parts that it writes come out of that, up to a quarter. A broadcast comes
// out of its loader's budget, then out of free slots or the budgets of the tasks that follow.
//
// A worker keeps a stock of ranges of remote Parquet for a job's tasks, in a sixteenth of its memory and at
// most 256 MiB: the ends of files, and the columns of the next pieces. If it is the only worker, it begins
// on the columns of all scans as soon as the query is planned, since scans wait for one another's keys.
package worker

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"example.com/drover/blocks/files"
	"example.com/drover/functions/mr"
	"example.com/drover/runtime/task"
)

// Config describes a worker.
type Config struct {
	ID     string // unique
	Host   string
	Lane   string // for heartbeats
	Build  string // likewise, and for reports
	Slots  int
	Memory int64  // shared by the tasks
	Dir    string // for scratch files; workers may share it

	Heartbeat    time.Duration
	DrainTimeout time.Duration // how long tasks may go on once the context has ended
	ExitIdle     time.Duration // if set, leave after this long without a task

	Queue  task.Queue
	Access *files.Access
	Lookup func(name string) (mr.Function, bool) // finds a built-in
	// Secrets returns the values of some, by name.
	Secrets func(ctx context.Context, names []string) ([]string, error)
	// Misfit, if set, says why the worker's stores are not the cluster's.
	Misfit func(context.Context) error
	Logger *slog.Logger
}

// graceTime is how long a stopped attempt may take to end, and a leaving worker
// to store its last reports.
const graceTime = 3 * time.Second

var (
	errCancelled = errors.New("the attempt was cancelled")
	errDrained   = errors.New("the worker is shutting down")
	errResting   = errors.New("the worker has been set aside")
)

type worker struct {
	Config
	runner *runner
	share  int64               // a slot's memory
	total  int64               // that of all slots
	memory *semaphore.Weighted // no task takes less than a share, so this bounds the slots too
	turn   *semaphore.Weighted // held by the one attempt that waits for memory
	freed  chan struct{}       // has a value if there may be room for more tasks
	ledger *ledger
	ended  sync.WaitGroup // attempts, until they are acked

	mu        sync.Mutex
	running   map[string]*attempt
	claimed   int64 // the memory that they have or wait for
	asked     int   // tasks that pulls may yet bring
	ahead     int   // the task.Task.Ahead in force
	draining  bool
	restUntil time.Time
	idleSince time.Time
	refusedAt time.Time
	misfit    string
}

// Run works until ctx ends or the worker has been idle for ExitIdle, and then
// drains. When it returns, no process or scratch file of its tasks is left.
func Run(ctx context.Context, c Config) error {
	if c.Slots < 1 || c.Memory < int64(c.Slots) || c.Heartbeat <= 0 {
		return errors.New("a worker needs slots, memory and a heartbeat interval")
	}
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	runner, err := newRunner(c)
	if err != nil {
		return err
	}
	w := &worker{Config: c, runner: runner, share: c.Memory / int64(c.Slots), running: map[string]*attempt{}, idleSince: time.Now()}
	w.total, w.freed = w.share*int64(c.Slots), make(chan struct{}, 1)
	w.memory, w.turn, w.ledger = semaphore.NewWeighted(w.total), semaphore.NewWeighted(1), newLedger(w.total)

	pulling, stopPulling := context.WithCancel(ctx)
	defer stopPulling()
	// Reports outlive attempts, and attempts outlive ctx.
	reporting, stopReporting := context.WithCancel(context.WithoutCancel(ctx))
	defer stopReporting()
	working, stopWorking := context.WithCancelCause(reporting)
	defer stopWorking(nil)

	w.checkFitness(ctx)
	w.beat(false)
	var watcher sync.WaitGroup
	watcher.Go(func() { w.watchFitness(pulling) })
	watcher.Go(func() { w.watch(reporting, stopPulling) })
	w.pull(pulling, working, reporting)

	w.mu.Lock()
	w.draining = true
	w.mu.Unlock()
	w.beat(false)
	defer time.AfterFunc(c.DrainTimeout, func() { stopWorking(errDrained) }).Stop()
	defer time.AfterFunc(c.DrainTimeout+graceTime+time.Second, stopReporting).Stop()
	w.ended.Wait()
	stopReporting()
	watcher.Wait()
	w.beat(true)
	return runner.close()
}

func (w *worker) restLeft() time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.misfit != "" {
		return w.Heartbeat / 4
	}
	return time.Until(w.restUntil)
}

// rest waits out a Rest order, and reports whether ctx is still live.
func (w *worker) rest(ctx context.Context) bool {
	if left := w.restLeft(); left > 0 {
		select {
		case <-time.After(left):
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}

func (w *worker) newAttempt(ctx context.Context, d task.Delivery) *attempt {
	t := d.Task()
	a := &attempt{task: t, delivery: d, budget: min(max(t.Stage.Memory, w.share), w.total), began: time.Now()}
	if a.need = a.budget; t.Alone {
		a.need = w.total
	}
	a.Attempt = task.Attempt{ID: strings.ToLower(rand.Text()[:16]), Task: t.ID, Posting: t.Posting, Worker: w.ID, Host: w.Host}
	a.ctx, a.stop = context.WithCancelCause(w.bearOutages(ctx, a))
	a.open = sync.OnceValue(func() *host { return w.runner.open(a) })
	a.vacate, a.reenter = func() { w.release(a) }, func() { w.enter(a.ctx, a, a.ctx) }
	return a
}

// finish stores an attempt's report, and only then acks its task.
func (w *worker) finish(ctx context.Context, a *attempt, r *task.Report) {
	level := slog.LevelDebug
	if r.Outcome != task.Succeeded && r.Outcome != task.Returned {
		level = slog.LevelWarn
	}
	w.Logger.Log(ctx, level, "attempt ended", "task", a.Task, "attempt", a.ID, "outcome", r.Outcome, "took", r.Took, "error", r.Error)
	r.Build, r.Queued = w.Build, a.queued
	if err := w.Queue.Report(ctx, r); err != nil {
		w.Logger.Warn("a report was not stored; the task will be delivered again", "task", a.Task, "error", err)
	} else {
		a.delivery.Ack()
	}
	w.forget(a)
}

func (w *worker) forget(a *attempt) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.running, a.ID)
	w.idleSince = time.Now()
}

// watch sends heartbeats and obeys orders until ctx ends. It calls leave once
// the worker has been idle too long.
func (w *worker) watch(ctx context.Context, leave func()) {
	tick := time.NewTicker(w.Heartbeat)
	defer tick.Stop()
	orders := w.Queue.Orders()
	for {
		select {
		case <-ctx.Done():
			return
		case order, ok := <-orders:
			if !ok {
				orders = nil
			}
			w.obey(order)
		case <-tick.C:
			w.ledger.drop(w.ledger.idle(idleBeats * w.Heartbeat))
			for _, d := range w.beat(false) {
				d.InProgress()
			}
			if w.ExitIdle > 0 && w.idleFor() >= w.ExitIdle {
				leave()
			}
		}
	}
}

func (w *worker) idleFor() time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.running) > 0 {
		return 0
	}
	return time.Since(w.idleSince)
}

func (w *worker) obey(order task.Order) {
	w.ledger.drop(order.Over)
	w.mu.Lock()
	for _, id := range order.Cancel {
		if a := w.running[id]; a != nil {
			a.stop(errCancelled)
		}
	}
	for _, a := range w.running {
		if a.early && slices.Contains(order.Over, a.Task.StageID()) {
			a.stop(errCancelled)
		}
	}
	if order.Rest > 0 {
		w.restUntil = time.Now().Add(order.Rest)
	}
	if order.Refused != "" {
		if time.Since(w.refusedAt) > 10*w.Heartbeat { // it is repeated at each heartbeat
			w.Logger.Error("the coordinator refuses this worker", "why", order.Refused)
		}
		w.refusedAt = time.Now()
	}
	asked := w.running[order.Log]
	w.mu.Unlock()
	if asked != nil {
		order.Answer(task.LiveLog{Text: asked.log.text()})
	} else if order.Log != "" {
		order.Answer(task.LiveLog{Gone: true})
	}
	if order.Beat {
		w.beat(false)
	}
}

// beat sends a heartbeat, and returns the deliveries that it covers.
func (w *worker) beat(gone bool) (held []task.Delivery) {
	h := task.Heartbeat{Worker: w.ID, Host: w.Host, Lane: w.Lane, Slots: w.Slots, Memory: w.Memory, Platform: platform, Build: w.Build, Gone: gone}
	h.Broadcasts, h.Headway = w.ledger.idle(0), map[string]task.Headway{}
	w.mu.Lock()
	h.Draining, h.Misfit, h.Outages = w.draining, w.misfit, map[string]string{}
	for _, a := range w.running {
		if held = append(held, a.delivery); a.early {
			continue
		}
		h.Running = append(h.Running, a.Attempt)
		if cause, _ := a.outage.state(); cause != "" {
			h.Outages[a.ID] = cause
		}
		if headway := a.headway.Load(); headway != nil {
			h.Headway[a.ID] = *headway
		}
	}
	w.mu.Unlock()
	w.Queue.Beat(h)
	return held
}

const platform = runtime.GOOS + "-" + runtime.GOARCH
