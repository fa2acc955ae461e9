package coordinator

import (
	"context"
	"maps"
	"slices"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/disk"
	"example.com/drover/coordinator/internal/job"
)

// weighFailures measures what those of some jobs that have failed keep, and then
// bounds what all such keep.
func (t *term) weighFailures(jobs ...*job.Job) {
	var failures []failure
	for _, j := range jobs {
		if j.Clearable() {
			failures = append(failures, failure{disk.Of(j), j.Ended})
		}
	}
	if len(failures) == 0 {
		return
	}
	t.background.Go(func() {
		for i := range failures {
			failures[i].Measure(t.ctx, t.Access)
		}
		t.post(func() {
			for _, f := range failures {
				if f.Bytes >= disk.Negligible && t.stands(f) {
					t.keeper.failures[f.Job] = f
				}
			}
			t.bound()
		})
	})
}

// A failure is what a job kept when it ended.
type failure struct {
	disk.Remains
	ended job.Time
}

// stands reports whether the job has been left as it ended.
func (t *term) stands(f failure) bool {
	j := t.jobs.Get(f.Job)
	return j != nil && j.Ended == f.ended && j.Clearable() && !t.keeper.removing[f.Job]
}

// bound clears the failed jobs that are in surplus, perhaps since others have just succeeded.
func (t *term) bound(successes ...disk.Remains) {
	maps.DeleteFunc(t.keeper.failures, func(_ string, f failure) bool { return !t.stands(f) })
	failures, ended := maps.Clone(t.keeper.failures), slices.Clone(successes)
	for _, f := range failures {
		ended = append(ended, f.Remains)
	}
	if len(failures) == 0 || len(ended) == 1 {
		return
	}
	t.background.Go(func() {
		bound := disk.Bound{Size: t.FailedSize, Stores: func() []api.Store { return t.Stores(t.ctx) }}
		for id, why := range bound.Surplus(ended) {
			t.warn(id, "free its work", t.clear(t.ctx, failures[id], why))
		}
	})
}

// clear drops the work of a failed job, once the journal says that it cannot be resumed.
func (t *term) clear(ctx context.Context, f failure, why string) error {
	stands := false
	err := t.do(ctx, func() error {
		if stands = t.stands(f); stands {
			t.sched.Clear(f.Job, why)
		}
		return nil
	})
	if err != nil || !stands {
		return err
	}
	t.Log.Info("job cleared", "job", f.Job, "why", why)
	return f.Clear(ctx, t.Access)
}

// Remains measures what a job keeps. With Clear, it lets the bound on failed jobs
// be applied across coordinators.
func (c *Coordinator) Remains(ctx context.Context, id string) (disk.Remains, error) {
	r, err := inspect(ctx, c, id, func(_ *term, j *job.Job) (disk.Remains, error) { return disk.Of(j), nil })
	r.Measure(ctx, c.cfg.Access)
	return r, err
}

// Clear drops the work of a job, if it has failed. A resume is then refused for the given reason.
func (c *Coordinator) Clear(ctx context.Context, id, why string) error {
	var leader *term
	f, err := inspect(ctx, c, id, func(t *term, j *job.Job) (failure, error) { leader = t; return failure{disk.Of(j), j.Ended}, nil })
	if err != nil {
		return err
	}
	return leader.clear(ctx, f, why)
}
