package coordinator

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"example.com/drover/blocks/namespace"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/disk"
	"example.com/drover/coordinator/internal/job"
	"example.com/drover/coordinator/sched"
	"example.com/drover/coordinator/spec"
	"example.com/drover/runtime/blob"
	"example.com/drover/runtime/output"
	"example.com/drover/runtime/task"
)

const (
	// tidyGrace is how long tidying may go on, even once the term is over: an
	// embedded job's term ends the moment its job does.
	tidyGrace = time.Minute
	// sweepBeats is the interval at which jobs expire.
	sweepBeats = 10
)

// A keeper is the state of the work that no job waits for.
type keeper struct {
	lastSweep time.Time
	lastRenew time.Time
	cached    chan struct{} // closed when the last change to the cache is made

	failures map[string]failure // by job, those that keep enough to matter
	removing map[string]bool
	refused  map[string]string // by worker, the reason last logged
}

// later runs work beside the loop, and logs its failure.
func (t *term) later(id, what string, work func(context.Context) error) {
	t.background.Go(func() {
		ctx, cancel := context.WithCancel(context.WithoutCancel(t.ctx))
		defer cancel()
		defer context.AfterFunc(t.ctx, func() { time.AfterFunc(t.grace(), cancel) })()
		t.warn(id, what, work(ctx))
	})
}

// grace is short where a standby may be waiting for the lease.
func (t *term) grace() time.Duration {
	if t.Lease != nil {
		return t.Heartbeat
	}
	return tidyGrace
}

func (t *term) warn(id, what string, err error) {
	if err != nil {
		t.Log.Warn("cannot "+what, "job", id, "error", err)
	}
}

// tidy does what follows from a batch of effects and holds up no job.
func (t *term) tidy(effects *sched.Effects) {
	for _, staged := range effects.Discard {
		t.later("", "discard staged files", func(ctx context.Context) error { return output.Discard(ctx, t.Access, staged) })
	}
	for _, o := range effects.Orders {
		if o.Refused != "" && o.Refused != t.keeper.refused[o.Worker] { // an older worker cannot say so itself
			t.keeper.refused[o.Worker] = o.Refused
			t.Log.Warn("worker refused", "worker", o.Worker, "why", o.Refused)
		}
	}
	if len(effects.Cache) > 0 {
		results := map[string]job.Result{}
		for _, e := range effects.Cache {
			results[e.Fingerprint] = e.Result
		}
		t.changeCache(func(ctx context.Context) error { return t.Cache.Keep(ctx, results) })
	}
	for _, r := range effects.Records {
		j := t.jobs.Get(r.Job)
		switch e := &r.Event; {
		case e.Submitted != nil:
			t.Log.Info("job submitted", "job", j.ID, "name", j.Spec.Name, "by", j.Heading().Owner)
		case e.Attempt != nil && (e.Attempt.Report.Outcome == task.Lost || e.Attempt.Report.Outcome == task.Starved || e.Attempt.Report.Outcome == task.Stalled):
			report := &e.Attempt.Report
			t.Log.Warn("attempt "+string(report.Outcome), "task", report.Attempt.Task.String(), "worker", report.Attempt.Worker, "error", report.Error)
		case e.Stage != nil && !e.Stage.Merge && j != nil:
			t.free(j.ID, j.Spent(e.Stage.Position))
		case e.Verdict != nil:
			t.Log.Info("job "+string(e.Verdict.State), "job", j.ID, "error", e.Verdict.Error)
		case e.Ended:
			t.ended(j)
		}
	}
}

// weigh keeps the account of memory up to date, before the next stages are built.
func (t *term) weigh(records []sched.Record) {
	built := map[string][]int{} // by job, the steps
	for _, r := range records {
		if steps := built[r.Job]; r.Event.Stage != nil {
			built[r.Job] = append(steps, r.Event.Stage.Step)
		} else if r.Event.Extended != nil {
			built[r.Job] = append(steps, r.Event.Extended.Step)
		} else if r.Event.Attempt != nil || r.Event.Ended || r.Event.Resumed || r.Event.Cleared != "" {
			built[r.Job] = steps
		}
	}
	for id, steps := range built {
		if j := t.jobs.Get(id); j != nil {
			t.planner.Memory.Weigh(j, steps...)
		}
	}
}

func (t *term) ended(j *job.Job) {
	delete(t.datasets, j.ID)
	t.planner.Forget(j)
	if t.Ended != nil && j.Spec.Call != nil && j.Ended != 0 {
		t.Ended(j.Status())
	}
	if j.Resumable() {
		t.weighFailures(j)
	} else {
		r := disk.Of(j)
		t.later(j.ID, "delete its work and uploads", func(ctx context.Context) error { return r.Conclude(ctx, t.Access) })
		t.bound(r)
	}
	if t.keeper.cached != nil {
		oldest := t.sched.Oldest()
		t.changeCache(func(ctx context.Context) error { return t.Cache.Trim(ctx, oldest) })
	}
}

// free deletes the output of a loop's old rounds, if there is only one store. With
// several it stays, so that the loss of one costs only that store's share of each round.
func (t *term) free(id string, spent []*job.Snapshot) {
	stores := t.Access.Stores.All()
	if len(spent) == 0 || len(stores) != 1 {
		return
	}
	t.later(id, "delete old rounds", func(ctx context.Context) error {
		var keys []string
		for _, stage := range spent {
			for _, result := range stage.Results {
				if strings.HasPrefix(result.Output.Key, blob.WorkPrefix(id)) { // and not the cache's
					keys = append(keys, result.Output.Key)
				}
			}
		}
		for some := range slices.Chunk(keys, 1000) {
			if err := stores[0].Delete(ctx, some...); err != nil {
				return err
			}
		}
		return nil
	})
}

// changeCache runs changes to the cache one after another.
func (t *term) changeCache(change func(context.Context) error) {
	before, done := t.keeper.cached, make(chan struct{})
	t.keeper.cached = done
	t.later("", "update the cache", func(ctx context.Context) error {
		defer close(done)
		if before != nil {
			<-before
		}
		return change(ctx)
	})
}

// keepHouse is called at each tick.
func (t *term) keepHouse() {
	k, now := &t.keeper, time.Now()
	if now.Sub(k.lastSweep) >= sweepBeats*t.Heartbeat {
		k.lastSweep = now
		t.expire(now.Add(-t.Retention))
	}
	if now.Sub(k.lastRenew) >= time.Hour {
		k.lastRenew = now
		for _, j := range t.jobs.All {
			if j.Resumable() {
				t.later(j.ID, "renew the lease on its files", func(ctx context.Context) error {
					if err := t.Access.Namespace.Renew(ctx, j.ID); !errors.Is(err, namespace.ErrLeaseLost) {
						return err
					}
					return nil // it uses no dfs:// location
				})
			}
		}
	}
}

// expire forgets the jobs that ended before a time, and all that they left.
func (t *term) expire(before time.Time) {
	if last := t.jobs.LastRemoval; last != 0 && last < job.At(before) { // those jobs would have expired by now
		t.jobs.LastRemoval = 0
		t.later("", "forget removals", func(ctx context.Context) error { return t.Journal.Forget(ctx, job.Removals) })
	}
	var expired []disk.Remains
	resumable := false
	for _, j := range t.jobs.Expire(before) {
		t.planner.Memory.Forget(j.ID)
		expired, resumable = append(expired, disk.Of(j)), resumable || j.Resumable()
	}
	if len(expired) == 0 {
		return
	}
	t.later("", "expire jobs", func(ctx context.Context) error {
		if resumable && t.Lease != nil { // another leader may have resumed one
			if err := t.do(ctx, func() error { t.loop.Fence(); return nil }); err != nil {
				return err
			}
		}
		for _, r := range expired {
			t.warn(r.Job, "delete its files", r.Expire(ctx, t.Access))
			if err := t.Journal.Forget(ctx, r.Job); err != nil {
				return err
			}
		}
		return nil
	})
}

// Expire waits for a job's end, and then forgets every job that has ended, as time otherwise does.
func (c *Coordinator) Expire(ctx context.Context, id string) error {
	if _, err := api.Wait(ctx, c, id); err != nil && api.KindOf(err) != api.NotFound {
		return err
	}
	_, err := ask(ctx, c, func(t *term) (any, error) { t.expire(time.Now().Add(time.Second)); return nil, nil })
	return err
}

// Specs returns those of all the jobs that are remembered.
func (c *Coordinator) Specs(ctx context.Context) ([]*spec.Job, error) {
	return ask(ctx, c, func(t *term) (specs []*spec.Job, _ error) {
		for _, j := range t.jobs.All {
			specs = append(specs, j.Spec)
		}
		return specs, nil
	})
}

// Resumable says of each job whether it may still need its work files.
func (c *Coordinator) Resumable(ctx context.Context) (map[string]bool, error) {
	return ask(ctx, c, func(t *term) (map[string]bool, error) {
		resumable := map[string]bool{}
		for _, j := range t.jobs.All {
			resumable[j.ID] = j.Resumable()
		}
		return resumable, nil
	})
}
