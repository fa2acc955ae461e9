package coordinator

import (
	"context"
	"iter"
	"runtime"
	"slices"
	"strings"
	"time"

	"example.com/drover/blocks/namespace"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/internal/access"
	"example.com/drover/coordinator/internal/job"
	"example.com/drover/coordinator/spec"
)

// ask returns what fn finds in the loop of the present term.
func ask[T any](ctx context.Context, c *Coordinator, fn func(*term) (T, error)) (T, error) {
	var zero T
	t, err := c.current()
	if err != nil {
		return zero, err
	}
	answer := new(T) // the loop may still write it after a failure
	if err := t.do(ctx, func() (err error) { *answer, err = fn(t); return err }); err != nil {
		return zero, err
	}
	return *answer, nil
}

// inspect is ask for one job.
func inspect[T any](ctx context.Context, c *Coordinator, id string, fn func(*term, *job.Job) (T, error)) (T, error) {
	return ask(ctx, c, func(t *term) (none T, err error) {
		j, err := t.visible(ctx, id)
		if err != nil {
			return none, err
		}
		t.sched.NoteStarts(j)
		return fn(t, j)
	})
}

// Job implements [api.Service].
func (c *Coordinator) Job(ctx context.Context, id string) (api.Job, error) {
	return inspect(ctx, c, id, func(t *term, j *job.Job) (api.Job, error) { return t.sched.Status(j), nil })
}

// Cancel implements [api.Service].
func (c *Coordinator) Cancel(ctx context.Context, id string) (api.Job, error) {
	_ = c.Settle(ctx) // keeps the tasks that have just finished
	if _, err := inspect(ctx, c, id, func(t *term, j *job.Job) (any, error) { return nil, t.sched.Cancel(j) }); err != nil {
		return api.Job{}, err
	}
	return api.Wait(ctx, c, id)
}

// Resume implements [api.Service].
func (c *Coordinator) Resume(ctx context.Context, id string) (api.Job, error) {
	s, err := inspect(ctx, c, id, func(_ *term, j *job.Job) (*spec.Job, error) { return j.Spec, nil })
	if err == nil {
		err = c.cfg.ownerMayRun(ctx, s)
	}
	if err != nil {
		return api.Job{}, err
	}
	return inspect(ctx, c, id, func(t *term, j *job.Job) (api.Job, error) {
		err := t.checkStays(id)
		if err == nil {
			err = t.sched.Resume(j)
		}
		return t.sched.Status(j), err
	})
}

// Cluster implements [api.Service].
func (c *Coordinator) Cluster(ctx context.Context) (api.Cluster, error) {
	cluster, err := ask(ctx, c, func(t *term) (api.Cluster, error) { return t.sched.Cluster(), nil })
	if err == nil {
		cluster.Platform, cluster.Stores = runtime.GOOS+"-"+runtime.GOARCH, c.cfg.Stores(ctx)
		cluster.Damage = damageSeen(access.From(ctx), c.cfg.Access.Namespace.Survey())
	}
	return cluster, err
}

// maxNamed is how many damaged files the state of the cluster names.
const maxNamed = 100

// damageSeen names only the files that a caller may read, and for a scoped token counts only those.
func damageSeen(by *access.Caller, s *namespace.Survey) (d api.Damage) {
	if s == nil {
		return d
	}
	for _, f := range s.Named {
		if !by.Reads(strings.TrimPrefix(f.Path, "dfs://")) {
			continue
		}
		if d.Files++; f.State == namespace.Lost {
			d.Lost++
		}
		if len(d.Named) < maxNamed {
			d.Named = append(d.Named, api.DamagedFile(f))
		}
	}
	if by.Kind != access.Scoped {
		d.Files, d.Lost = s.Files, s.Lost
	}
	return d
}

// watchInterval spaces the statuses of a running job. Its end is never held back.
const watchInterval = 100 * time.Millisecond

// A watcher is told that a job's status is worth asking for.
type watcher struct {
	changed chan struct{} // holds one signal
	ended   chan struct{} // holds one signal
}

func (t *term) notify(id string) {
	for _, w := range t.watchers[id] {
		signal := w.changed
		if j := t.jobs.Get(id); j == nil || j.Ended != 0 {
			signal = w.ended
		}
		select {
		case signal <- struct{}{}:
		default:
		}
	}
}

// Watch implements [api.Service].
func (c *Coordinator) Watch(ctx context.Context, id string) iter.Seq2[api.Job, error] {
	return func(yield func(api.Job, error) bool) {
		t, err := c.current()
		if err != nil {
			yield(api.Job{}, err)
			return
		}
		w := &watcher{make(chan struct{}, 1), make(chan struct{}, 1)}
		t.post(func() { t.watchers[id] = append(t.watchers[id], w) })
		defer t.post(func() {
			if t.watchers[id] = slices.DeleteFunc(t.watchers[id], func(x *watcher) bool { return x == w }); len(t.watchers[id]) == 0 {
				delete(t.watchers, id)
			}
		})
		for t.ctx.Err() == nil {
			status, err := c.Job(ctx, id)
			if !yield(status, err) || err != nil || status.State.Ended() {
				return
			}
			w.wait(ctx, t.ctx)
		}
		yield(api.Job{}, errStandby)
	}
}

func (w *watcher) wait(ctx, term context.Context) {
	pause := time.After(watchInterval)
	for changed := (chan struct{})(nil); ; changed = w.changed {
		select {
		case <-pause:
			continue
		case <-changed:
		case <-w.ended:
		case <-ctx.Done():
		case <-term.Done():
		}
		return
	}
}
