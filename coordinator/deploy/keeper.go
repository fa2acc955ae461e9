package deploy

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/drover/blocks/files"
	"example.com/drover/blocks/namespace"
	"example.com/drover/blocks/object"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/internal/access"
	"example.com/drover/coordinator/spec"
	"example.com/drover/coordinator/tokens"
)

// A keeper looks after one function. It works from the record and the jobs alone, so
// the next leader's keeper goes on wherever this one stops.
type keeper struct {
	*Runner
	name       string
	work, post bell
	stop       context.CancelFunc

	// These are the runner's, under its lock.
	assigned *record
	folder   string
	ends     []api.Job

	caughtUp bool // with the jobs that ended before it began
	refusals int  // in a row, of the current version
	retry    time.Time
	revision string // of the record when retry was set
	arrival
}

func (r *Runner) newKeeper(ctx context.Context, name string, running *sync.WaitGroup) *keeper {
	k := &keeper{Runner: r, name: name, work: make(bell, 1), post: make(bell, 1)}
	ctx, k.stop = context.WithCancel(object.WithPatience(ctx, object.Brief))
	running.Go(func() { k.repeat(ctx, k.work, "fire a trigger", k.step) })
	running.Go(func() { k.repeat(ctx, k.post, "send messages", (&mailer{keeper: k}).step) })
	return k
}

// repeat takes a step whenever a bell rings, or the time comes that the last one returned.
func (k *keeper) repeat(ctx context.Context, b bell, what string, step func(context.Context, *record) (time.Time, error)) {
	var until time.Time
	for failures, said := 0, ""; k.sleep(ctx, b, until); {
		r, err := k.shelf.Get(ctx, k.name)
		if until = (time.Time{}); r != nil {
			until, err = step(ctx, r)
		}
		if err == nil || errors.Is(err, errStale) { // a changed record rings the bell
			failures, said = 0, ""
			continue
		}
		failures++
		until = k.Now().Add(backoff(failures, 100*time.Millisecond, 10*time.Second))
		if ctx.Err() == nil && api.KindOf(err) != api.Unavailable && err.Error() != said {
			said = err.Error()
			k.Log.Warn("cannot "+what, "function", k.name, "error", err)
		}
	}
}

// step does what is due. After a change to the record it asks to be called again at once.
func (k *keeper) step(ctx context.Context, r *record) (time.Time, error) {
	if !k.caughtUp {
		jobs, err := k.Jobs(ctx, k.name, r.Noted.Truncate(time.Millisecond), math.MaxInt)
		if err != nil {
			return time.Time{}, err
		}
		jobs = slices.DeleteFunc(jobs, func(j api.Job) bool { return !j.State.Ended() })
		slices.SortFunc(jobs, func(a, b api.Job) int { return a.Ended.Compare(b.Ended) })
		k.mu.Lock()
		k.ends, k.caughtUp = append(jobs, k.ends...), true
		k.mu.Unlock()
	}
	k.mu.Lock()
	ends := slices.Clone(k.ends)
	k.mu.Unlock()
	if len(ends) > 0 {
		if err := k.note(ctx, r, ends); err != nil {
			return time.Time{}, err
		}
		k.mu.Lock()
		defer k.mu.Unlock()
		k.ends = k.ends[len(ends):]
		return k.Now(), nil
	}
	for _, run := range r.open() {
		switch job, err := k.Job(ctx, run.Job); {
		case api.KindOf(err) == api.NotFound:
			return k.revive(ctx, r, run)
		case err != nil:
			return time.Time{}, err
		case job.State.Ended():
			return k.Now(), k.note(ctx, r, []api.Job{job})
		}
	}
	if r.Paused || r.definition().Trigger == nil {
		return time.Time{}, nil
	}
	return k.fire(ctx, r)
}

// note records the ends of jobs, and queues their messages.
func (k *keeper) note(ctx context.Context, read *record, ends []api.Job) error {
	ends = slices.DeleteFunc(slices.Clone(ends), func(job api.Job) bool {
		return job.Trigger == "" && read.definition().Notify == nil || job.Submitted.Before(read.Created.Truncate(time.Millisecond)) && read.find(job.ID) < 0
	})
	if len(ends) == 0 {
		return nil
	}
	for _, job := range ends {
		// No resume can finish such a run, and its other objects must not go with it.
		w, polled := k.watch(k.name, read.trigger().Upload).(*bucketWatch)
		if polled && job.Trigger != "" && strings.Contains(job.Error, files.ErrChanged.Error()) {
			if ops, err := w.giveBack(ctx, job.ID); err != nil || len(ops) > 0 {
				if err == nil {
					err = k.amend(ctx, read, func(*record) {}, ops...)
				}
				return cmp.Or(err, errStale) // the rest is for the next step
			}
		}
	}
	return k.amend(ctx, read, func(r *record) {
		for _, job := range ends {
			var ended run
			if i := r.find(job.ID); i >= 0 {
				ended = r.Runs[i]
			}
			if !ended.Ended.Equal(job.Ended) {
				r.put(ended.with(job))
				r.tell(ended.with(job).Run)
			}
			if job.Ended.After(r.Noted) {
				r.Noted = job.Ended
			}
		}
	})
}

func (r *record) find(job string) int {
	return slices.IndexFunc(r.Runs, func(r run) bool { return r.Job == job })
}

// put makes a run the newest, and forgets the oldest that have ended.
func (r *record) put(latest run) {
	surplus := len(r.Runs) + 1 - keptRuns
	r.Runs = append(slices.DeleteFunc(r.Runs, func(old run) bool {
		drop := old.Job == latest.Job || surplus > 0 && old.State.Ended()
		if drop {
			surplus--
		}
		return drop
	}), latest)
}

// revive starts an open run that has no job: it was refused, its leader stopped, or the journal was
// lost. Its folder goes with a job that succeeds or is forgotten, so without that it must not start.
func (k *keeper) revive(ctx context.Context, r *record, open run) (time.Time, error) {
	if r.Paused {
		return time.Time{}, nil
	} else if r.Revision != k.revision {
		k.refusals = 0
	} else if k.Now().Before(k.retry) {
		return k.retry, nil
	}
	_, kind, err := k.Access.View().Stat(ctx, files.Location{Kind: files.DFS, Path: spec.RunFolder(open.Job)})
	if err != nil {
		return time.Time{}, err
	} else if kind != files.Missing {
		return k.start(ctx, r, open)
	}
	open.State, open.Error, open.Ended = api.Failed, "its job was forgotten before its end was noted, and may have succeeded", k.Now().UTC()
	return k.Now(), k.amend(ctx, r, func(r *record) { r.end(open) })
}

// end records what has become of a run without a job, unless another leader has.
func (r *record) end(ended run) {
	if i := r.find(ended.Job); i >= 0 && !r.Runs[i].State.Ended() {
		r.put(ended)
		r.tell(ended.Run)
	}
}

// start submits a run's job. If that is refused, a run with files waits and tries again, and any other fails.
func (k *keeper) start(ctx context.Context, r *record, open run) (time.Time, error) {
	caller, err := k.Caller(ctx, r.version(r.Current).Owner)
	if err == nil {
		e := k.Expander(open.Job)
		e.Trigger = open.Trigger
		_, err = k.Start(access.With(ctx, caller), e, spec.TriggerCall(k.name, open.Upload, open.Job, open.Date), "\ntrigger "+open.Job)
	}
	if err == nil {
		k.refusals, k.retry = 0, time.Time{}
		return k.Now(), nil
	} else if errors.Is(err, namespace.ErrLeaseLost) { // a rebuild has ended it, and the id cannot have another
		id := k.NewID()
		return k.Now(), k.amend(ctx, r, func(r *record) {
			if i := r.find(open.Job); i >= 0 {
				r.Runs[i].Job = id
			}
		}, namespace.Move(spec.RunFolder(open.Job), spec.RunFolder(id), false))
	} else if kind := api.KindOf(err); kind == api.Unavailable || kind == "" && !errors.Is(err, tokens.ErrRefused) {
		return time.Time{}, err
	}
	failed := open
	failed.State, failed.Error, failed.Ended = api.Failed, "not started: "+err.Error(), k.Now().UTC()
	if failed.Error != open.Error {
		k.Log.Warn("run refused", "function", k.name, "job", open.Job, "error", err)
	}
	if open.Upload == "" {
		return k.Now(), k.amend(ctx, r, func(r *record) { r.end(failed) }, discard(spec.RunFolder(open.Job)))
	}
	k.refusals++
	k.retry, k.revision = k.Now().Add(backoff(k.refusals, 250*time.Millisecond, 30*time.Second)), r.Revision
	return k.retry, k.amend(ctx, r, func(r *record) {
		if i := r.find(open.Job); i >= 0 && !r.Runs[i].State.Ended() {
			if r.Runs[i].Error == "" {
				r.tell(failed.Run)
			}
			r.Runs[i].Error = failed.Error
		}
	})
}
