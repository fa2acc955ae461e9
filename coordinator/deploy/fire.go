package deploy

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"example.com/drover/blocks/namespace"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/spec"
)

const (
	// A run starts when no file has arrived for a quiet time, or the first has waited ten of those and a second.
	folderQuiet = 50 * time.Millisecond
	bucketQuiet = time.Second
	bucketPoll  = 5 * time.Second
	// While runs go on, the next waits for their end, but only so long if their outputs differ.
	besideAfter = 5 * time.Second
	maxBeside   = 4
	// tidyAfter is how long a position may keep files that have been removed.
	tidyAfter = time.Minute
)

// An arrival is what a keeper has seen of files that no run has yet.
type arrival struct {
	trigger     api.Trigger
	watching    watch
	mark        any
	first, last time.Time // when some were first seen, and when more were
	stale       time.Time // since when the position has kept removed files
	listAt      time.Time // the time of a bucket's next listing
}

// fire starts a run if one is due, and returns when to look again.
func (k *keeper) fire(ctx context.Context, r *record) (time.Time, error) {
	t := r.trigger()
	if t != k.trigger {
		k.arrival = arrival{trigger: t, watching: k.watch(k.name, t.Upload)}
	}
	if t.Schedule == "" {
		return k.fireOnUpload(ctx, r, t)
	}
	s, err := parseSchedule(t)
	if err != nil {
		return time.Time{}, err
	}
	now, tick := k.Now(), s.next(r.Ticked)
	if tick.IsZero() || tick.After(now) {
		return tick, nil
	}
	// A resumed run counts too, and so does a caller's. Its end rings the bell.
	if going, err := k.Jobs(ctx, k.name, now.AddDate(100, 0, 0), 1); err != nil || len(going) > 0 || len(r.open()) > 0 {
		return time.Time{}, err
	}
	return k.claim(ctx, r, "schedule", s.last(tick, now))
}

func (k *keeper) fireOnUpload(ctx context.Context, r *record, t api.Trigger) (time.Time, error) {
	going, began := len(r.open()), k.Now()
	if going >= maxBeside || going > 0 && !k.apart(ctx, r) {
		return time.Time{}, nil
	} else if began.Before(k.listAt) {
		return k.listAt, nil
	}
	seen, err := k.watching.look(ctx)
	now, quiet := k.Now(), timeOr(t.Quiet, folderQuiet)
	_, polled := k.watching.(*bucketWatch)
	if polled {
		quiet, k.listAt = timeOr(t.Quiet, bucketQuiet), now.Add(max(timeOr(t.Poll, bucketPoll), 4*now.Sub(began)))
	}
	if err != nil {
		return time.Time{}, err
	}
	var due time.Time
	switch {
	case seen.news:
		if k.first.IsZero() {
			k.first = now
		}
		if seen.mark != k.mark {
			k.mark, k.last = seen.mark, now
		}
		if due = sooner(k.last.Add(quiet), k.first.Add(time.Second+10*quiet)); going > 0 && due.Before(k.first.Add(besideAfter)) {
			due = k.first.Add(besideAfter)
		}
	case seen.stale:
		k.first, k.stale = time.Time{}, sooner(k.stale, now)
		due = k.stale.Add(tidyAfter)
	default:
		k.first, k.stale = time.Time{}, time.Time{}
	}
	if !due.IsZero() && !due.After(now) {
		return k.claim(ctx, r, "upload", now)
	}
	if due = sooner(due, k.listAt); polled {
		k.listAt = due
	}
	return due, nil
}

// apart reports whether the outputs of a function's runs all differ. A database's table is one output too.
func (k *keeper) apart(ctx context.Context, r *record) bool {
	e := k.Expander(k.NewID())
	s, err := e.Expand(ctx, spec.TriggerCall(r.Name, r.trigger().Upload, e.Job, ""))
	return err == nil && !slices.ContainsFunc(append(s.Steps, s.Step), func(s api.Step) bool {
		fn := e.Functions.Find(s.Function)
		return s.Output != "" && !strings.Contains(s.Output, e.Job) || fn != nil && fn.Outputless
	})
}

// claim records a run, with the new files if the trigger watches any, and starts it. If there are none it only moves on.
func (k *keeper) claim(ctx context.Context, r *record, trigger string, at time.Time) (time.Time, error) {
	t := r.trigger()
	next := run{Upload: t.Upload, Run: api.Run{
		Job: k.NewID(), Function: r.Name, Version: r.Current, Trigger: trigger, Date: at.In(spec.Zone(&t)).Format(time.DateOnly),
		State: api.Queued, Submitted: k.Now().UTC(),
	}}
	folder := spec.RunFolder(next.Job)
	ops, runs := []namespace.Op{namespace.Mkdir(folder)}, true
	var err error
	if t.Upload != "" {
		if next.Files, ops, err = k.watching.take(ctx, next.Job); next.Files == 0 {
			ops, runs = append(ops, discard(folder)), false
		}
	}
	if err != nil {
		return time.Time{}, errors.Join(err, k.Access.Namespace.Commit(ctx, "", discard(folder)))
	}
	err = k.amend(ctx, r, func(claimed *record) {
		if r = claimed; trigger == "schedule" && next.Files < maxFiles { // or else the tick has more to take
			r.Ticked = at.UTC()
		}
		if runs {
			r.put(next)
		}
	}, ops...)
	if k.first, k.stale, k.mark = (time.Time{}), (time.Time{}), nil; err != nil || !runs {
		return k.Now(), err // a folder that no record names is swept as a stray
	}
	return k.start(ctx, r, next)
}
