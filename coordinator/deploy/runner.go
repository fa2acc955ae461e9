package deploy

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"path"
	"sync"
	"time"

	"example.com/drover/blocks"
	"example.com/drover/blocks/tree"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/internal/access"
	"example.com/drover/coordinator/spec"
)

// This process's commits are seen at once, and those of others by asking this often: folders more often, unless others tell.
const (
	folderPoll = 100 * time.Millisecond
	shelfPoll  = time.Second
	// passGap lets a stream of commits share passes.
	passGap = 5 * time.Millisecond
)

// A Runner fires the triggers of a catalog and sends its messages, while its coordinator leads.
type Runner struct {
	*Catalog
	// Start starts a job for the caller in ctx, with the id and trigger that an expander has. Job returns a job's status.
	Start func(ctx context.Context, e *spec.Expander, s api.Spec, key string) (api.Job, error)
	Job   func(ctx context.Context, id string) (api.Job, error)
	// Caller returns the present rights of an owner.
	Caller func(ctx context.Context, owner string) (*access.Caller, error)
	// Secrets returns the values of secrets.
	Secrets func(ctx context.Context, names []string) ([]string, error)
	// Elsewhere, if set, signals the commits of other processes. It may miss some.
	Elsewhere <-chan struct{}
	// After goes with the catalog's Now.
	After func(time.Duration) <-chan time.Time
	Log   *slog.Logger

	mu      sync.Mutex
	keepers map[string]*keeper
}

// Ended tells the runner of a job's end. It does not wait.
func (r *Runner) Ended(job api.Job) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if k := r.keepers[job.Function]; k != nil {
		k.ends = append(k.ends, job)
		k.work.ring()
	}
}

// Run gives each function a keeper, and wakes those whose record or folder changes, until ctx ends.
func (r *Runner) Run(ctx context.Context) {
	d := dispatcher{Runner: r}
	defer d.running.Wait()
	defer d.assign(ctx, nil)
	var read time.Time
	for said, committed := "", true; ctx.Err() == nil; {
		next := r.Access.Namespace.Committed()
		var err error
		if committed || time.Since(read) >= shelfPoll {
			read, err = time.Now(), d.readShelf(ctx)
		}
		if err == nil && len(d.watchers) > 0 {
			err = d.readFolders(ctx)
		}
		if err != nil && ctx.Err() == nil && err.Error() != said {
			said = err.Error()
			r.Log.Warn("cannot look after triggers", "error", err)
		}
		poll := shelfPoll
		if err == nil {
			if said = ""; len(d.watchers) > 0 && r.Elsewhere == nil {
				poll = folderPoll
			}
		}
		committed = true
		select {
		case <-next:
			time.Sleep(passGap)
		case <-r.Elsewhere:
			time.Sleep(passGap)
		case <-time.After(poll):
			committed = false
		case <-ctx.Done():
		}
	}
}

// A dispatcher is the state of one Run.
type dispatcher struct {
	*Runner
	running  sync.WaitGroup
	stamp    blocks.ID
	watchers map[string][]*keeper // by path
	marks    map[string]any       // of those paths and the folders above them, at the last pass
}

func (d *dispatcher) readShelf(ctx context.Context) error {
	stamp, err := d.shelf.Stamp(ctx)
	if err != nil || stamp == d.stamp {
		return err
	}
	all, err := d.shelf.All(ctx)
	if err == nil {
		d.stamp = stamp
		d.assign(ctx, all)
	}
	return err
}

// assign starts, wakes and stops keepers.
func (d *dispatcher) assign(ctx context.Context, records []*record) {
	d.mu.Lock()
	defer d.mu.Unlock()
	kept := make(map[string]*keeper, len(records))
	d.watchers = map[string][]*keeper{}
	for _, r := range records {
		k := d.keepers[r.Name]
		if k == nil || !k.assigned.Created.Equal(r.Created) {
			k = d.newKeeper(ctx, r.Name, &d.running)
		}
		if k.assigned != r {
			k.assigned, k.folder = r, ""
			if t := r.trigger(); t.Schedule == "" && !r.Paused {
				k.folder = watched(t.Upload)
			}
			k.work.ring()
			k.post.ring()
		}
		if kept[r.Name] = k; k.folder != "" {
			d.watchers[k.folder] = append(d.watchers[k.folder], k)
		}
	}
	for name, k := range d.keepers {
		if kept[name] != k {
			k.stop()
		}
	}
	d.keepers = kept
}

// readFolders looks only below the folders that have changed.
func (d *dispatcher) readFolders(ctx context.Context) error {
	now, err := d.Access.Namespace.Snapshot(ctx)
	if err != nil || d.marks["/"] == markOf(now.Root) {
		return err
	}
	marks := map[string]any{"/": markOf(now.Root)}
	var mark func(p string) any
	mark = func(p string) any {
		if marks[p] != nil {
			return marks[p]
		}
		if parent := path.Dir(p); mark(parent) == d.marks[parent] && d.marks[p] != nil {
			marks[p] = d.marks[p]
			return marks[p]
		}
		e, failure := now.Stat(ctx, p)
		if failure != nil && !errors.Is(failure, fs.ErrNotExist) {
			e, err = tree.Entry{}, failure
		}
		marks[p] = markOf(e)
		return marks[p]
	}
	for p, keepers := range d.watchers {
		if mark(p) != d.marks[p] {
			for _, k := range keepers {
				k.work.ring()
			}
		}
	}
	if d.marks = marks; err != nil {
		d.marks = nil
	}
	return err
}

// A bell holds one signal.
type bell chan struct{}

func (b bell) ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}

// maxSleep lets a sleeper notice that the clock has been set, or the machine suspended.
const maxSleep = time.Minute

// sleep waits for a bell, or for a time unless that is zero. It reports false once ctx has ended.
func (r *Runner) sleep(ctx context.Context, b bell, until time.Time) bool {
	for until.IsZero() || r.Now().Before(until) {
		var alarm <-chan time.Time
		if !until.IsZero() {
			alarm = r.After(min(until.Sub(r.Now()), maxSleep))
		}
		select {
		case <-alarm:
		case <-b:
			return ctx.Err() == nil
		case <-ctx.Done():
			return false
		}
	}
	return ctx.Err() == nil
}

// backoff returns the pause after some failures in a row.
func backoff(failures int, first, most time.Duration) time.Duration {
	return min(first<<min(failures-1, 20), most)
}

// sooner returns the earlier of two times, of which zero is never.
func sooner(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
