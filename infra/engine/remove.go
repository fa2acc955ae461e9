package engine

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"example.com/drover/blocks/files"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/disk"
	"example.com/drover/runtime/worker"
)

var _ api.Housekeeper = (*Embedded)(nil)

// lockedAtOnce keeps a removal within the limit on open files.
const lockedAtOnce = 128

// Remove implements [api.Housekeeper].
func (e *Embedded) Remove(ctx context.Context, id string) (api.Removal, error) {
	if _, err := e.saved(id); api.KindOf(err) == api.NotFound {
		return api.Removal{}, err
	}
	done, err := e.remove(ctx, []string{id})
	if err == nil && done.Running > 0 {
		return api.Removal{}, disk.StillRunning(id)
	}
	return done, err
}

// RemoveAll implements [api.Housekeeper].
func (e *Embedded) RemoveAll(ctx context.Context) (api.Removal, error) {
	ids, err := e.ids()
	if err != nil {
		return api.Removal{}, err
	}
	return e.remove(ctx, ids)
}

// remove goes by the jobs' saved status, since opening a journal needs room on the disk.
func (e *Embedded) remove(ctx context.Context, ids []string) (api.Removal, error) {
	worker.SweepScratch(e.node.Settings.Path("scratch"))
	done := api.Removal{Jobs: []api.RemovedJob{}}
	for batch := range slices.Chunk(ids, lockedAtOnce) {
		if err := e.removeBatch(ctx, batch, &done); err != nil {
			return done, err
		}
	}
	return done, nil
}

func (e *Embedded) removeBatch(ctx context.Context, ids []string, done *api.Removal) (err error) {
	var ended []disk.Remains
	for _, id := range ids {
		lock, err := e.seize(ctx, id)
		if err != nil {
			return err
		} else if lock == nil {
			done.Running++
			continue
		}
		defer func() { _ = lock.Unlock() }()
		status, _ := e.saved(id) // without one, its process died as it began
		r := disk.Remains{Job: id, Outputs: status.Outputs, Shown: api.RemovedJob{Outputs: status.Outputs, Tickets: status.Tickets}}
		if status.State != api.Succeeded {
			r.Staging = slices.DeleteFunc(slices.Clone(r.Outputs), func(out string) bool { return out == files.Stdout })
		}
		ended = append(ended, r)
	}
	batch := disk.Remove(ctx, e.node.Access, ended)
	done.Jobs, done.Freed, done.Problems = append(done.Jobs, batch.Jobs...), done.Freed+batch.Freed, append(done.Problems, batch.Problems...)
	for _, gone := range batch.Jobs {
		dir := e.node.Settings.Path("runs", gone.ID)
		dropSocket(dir)
		e.node.dropNote(gone.ID)
		err = errors.Join(err, os.RemoveAll(dir))
	}
	return errors.Join(err, ctx.Err())
}

// seize locks a job's folder, or returns nil if its job is running. It gives a
// process that is only reading the job, or ending, a moment to let go.
func (e *Embedded) seize(ctx context.Context, id string) (*flock.Flock, error) {
	patience := 100 * time.Millisecond
	if status, err := e.saved(id); status.State.Ended() {
		patience = 5 * time.Second
	} else if info, statErr := os.Stat(e.node.Settings.Path("runs", id)); err != nil && statErr == nil && time.Since(info.ModTime()) < time.Minute {
		return nil, nil // its process may be about to lock it
	}
	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	lock := flock.New(e.node.Settings.Path("runs", id, lockFile))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		locked, err = lock.TryLockContext(waiting, 10*time.Millisecond)
	}
	if locked {
		return lock, nil
	} else if waiting.Err() != nil || errors.Is(err, os.ErrNotExist) { // or another process has removed it
		return nil, ctx.Err()
	}
	return nil, err
}

// Cache implements [api.Housekeeper].
func (e *Embedded) Cache(ctx context.Context) (api.Cache, error) { return e.node.cache().Size(ctx) }

// ClearCache implements [api.Housekeeper].
func (e *Embedded) ClearCache(ctx context.Context) (api.Cache, error) {
	var running time.Time
	for _, id := range slices.Backward(e.node.noted()) {
		if status, err := e.saved(id); err == nil && !status.State.Ended() && e.live(id) {
			running = status.Submitted
		}
	}
	return e.node.cache().Clear(ctx, running)
}

// Disk implements [api.Housekeeper].
func (e *Embedded) Disk(ctx context.Context) (api.Disk, error) { return e.node.account(ctx) }
