package coordinator

import (
	"context"
	"slices"
	"time"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/disk"
	"example.com/drover/coordinator/internal/access"
	"example.com/drover/coordinator/internal/job"
)

var _ api.Housekeeper = (*Coordinator)(nil)

// Remove implements [api.Housekeeper].
func (c *Coordinator) Remove(ctx context.Context, id string) (api.Removal, error) {
	return c.remove(ctx, func(t *term) ([]*job.Job, error) {
		switch j, err := t.visible(ctx, id); {
		case err != nil:
			return nil, err
		case j.Ended == 0:
			return nil, disk.StillRunning(id)
		default:
			return []*job.Job{j}, t.checkStays(id)
		}
	})
}

// RemoveAll implements [api.Housekeeper].
func (c *Coordinator) RemoveAll(ctx context.Context) (api.Removal, error) {
	return c.remove(ctx, func(t *term) ([]*job.Job, error) {
		return slices.DeleteFunc(slices.Clone(t.jobs.All), func(j *job.Job) bool {
			return t.keeper.removing[j.ID] || !access.From(ctx).Owns(j.Spec.Owner)
		}), nil
	})
}

func (t *term) checkStays(id string) error {
	if t.keeper.removing[id] {
		return api.Errorf(api.Conflict, "", "job %s is being removed", id)
	}
	return nil
}

// remove frees what jobs keep before it writes anything, since the disk may be full.
// But where another may lead by now, the journal must first rule out their resumes.
// It goes by the term's context, so that a client which goes away leaves nothing half done.
func (c *Coordinator) remove(_ context.Context, pick func(*term) ([]*job.Job, error)) (api.Removal, error) {
	t, err := c.current()
	if err != nil {
		return api.Removal{}, err
	}
	var ended []disk.Remains
	running := 0
	err = t.do(t.ctx, func() error {
		jobs, err := pick(t)
		for _, j := range jobs {
			if j.Ended == 0 {
				running++
			} else if err == nil {
				ended, t.keeper.removing[j.ID] = append(ended, disk.Of(j)), true
				if t.Lease != nil && j.Resumable() {
					t.sched.Clear(j.ID, "it was to be removed")
				}
			}
		}
		return err
	})
	if err != nil {
		return api.Removal{}, err
	}
	defer t.post(func() {
		for _, r := range ended {
			delete(t.keeper.removing, r.Job)
		}
	})
	done := disk.Remove(t.ctx, t.Access, ended)
	done.Running = running
	c.account.forget()
	var ids []string
	for _, gone := range done.Jobs {
		ids = append(ids, gone.ID)
	}
	if err = t.forget(ids); t.ctx.Err() != nil {
		err = errStandby
	}
	return done, err
}

// forget takes jobs out of the table, and then out of the journal.
func (t *term) forget(ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	err := t.do(t.ctx, func() error {
		t.jobs.Remove(ids)
		for _, id := range ids {
			t.planner.Memory.Forget(id)
		}
		return nil
	})
	for i := 0; err == nil && i < len(ids); i++ {
		err = t.Journal.Forget(t.ctx, ids[i])
	}
	if err != nil || t.Lease == nil {
		return err
	}
	// A standby has read the records that are now gone.
	return t.do(t.ctx, func() error { t.sched.Removed(ids); return nil })
}

// Cache implements [api.Housekeeper].
func (c *Coordinator) Cache(ctx context.Context) (api.Cache, error) {
	if _, err := c.current(); err != nil {
		return api.Cache{}, err
	}
	return c.cfg.Cache.Size(ctx)
}

// ClearCache implements [api.Housekeeper].
func (c *Coordinator) ClearCache(ctx context.Context) (api.Cache, error) {
	var running time.Time
	// The results of jobs that have just ended may be on their way in.
	entered, err := ask(ctx, c, func(t *term) (chan struct{}, error) { running = t.sched.Oldest(); return t.keeper.cached, nil })
	if err != nil {
		return api.Cache{}, err
	}
	if entered != nil {
		select {
		case <-entered:
		case <-ctx.Done():
			return api.Cache{}, ctx.Err()
		}
	}
	defer c.account.forget()
	return c.cfg.Cache.Clear(ctx, running)
}
