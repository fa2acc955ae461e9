package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"example.com/drover/blocks/files"
	"example.com/drover/blocks/object"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/client"
	"example.com/drover/coordinator/disk"
	"example.com/drover/coordinator/spec"
)

// Embedded is the job service of a data folder, with no server. The jobs that
// it submits or resumes run in this process until Close. One goroutine uses it.
type Embedded struct {
	node     *Node
	sessions map[string]*session
}

var _ api.Service = (*Embedded)(nil)

// Embedded returns the service of the node's data folder.
func (n *Node) Embedded() *Embedded { return &Embedded{node: n, sessions: map[string]*session{}} }

// Close stops this process's jobs, which can be resumed, and now and then tidies the data folder.
func (e *Embedded) Close(ctx context.Context) (err error) {
	var successes []disk.Remains
	for _, r := range e.sessions {
		if err = errors.Join(err, r.close()); r.remains.Succeeded {
			successes = append(successes, r.remains)
		}
	}
	if len(e.sessions) > 0 { // also after Ctrl-C, which is how many a job fails
		err = errors.Join(err, e.bound(context.WithoutCancel(ctx), successes))
	}
	if len(e.sessions) > 0 && ctx.Err() == nil {
		err = errors.Join(err, e.tidy(ctx))
	}
	clear(e.sessions)
	return err
}

// Submit implements [api.Service].
func (e *Embedded) Submit(ctx context.Context, given api.Spec, key string) (api.Job, error) {
	given, err := e.Unmask(given)
	if err != nil {
		return api.Job{}, err
	}
	checked, err := e.Expander().Prepare(ctx, given, e.node.Access.View(), files.Local, files.DFS, files.S3)
	if err != nil {
		return api.Job{}, err
	}
	return e.Start(ctx, checked, key)
}

// Start is Submit for a spec that has been checked.
func (e *Embedded) Start(ctx context.Context, checked *spec.Checked, key string) (api.Job, error) {
	// With no store from the start, the setting is more likely wrong than worth waiting for.
	stores := e.node.Access.Stores
	if err := object.Persist(object.WithPatience(ctx, object.Brief), func() error { return stores.ProbeAny(ctx, stores.All()) }); err != nil {
		return api.Job{}, err
	}
	r, err := e.node.openSession(cmp.Or(checked.ID, NewJobID()))
	if err != nil {
		return api.Job{}, err
	}
	e.sessions[r.id] = r
	r.work()
	if err := os.WriteFile(filepath.Join(r.dir, specFile), checked.Given(), 0o600); err != nil {
		return api.Job{}, err
	}
	return r.begun(r.Start(ctx, checked, key))
}

func (r *session) begun(status api.Job, err error) (api.Job, error) {
	if err != nil {
		return status, r.explain(err)
	}
	return status, errors.Join(r.save(status), r.node.writeNote(r.id, nil))
}

// explain replaces "not leading" by the reason why the coordinator stopped.
func (r *session) explain(err error) error {
	if api.KindOf(err) == api.Unavailable {
		<-r.stopped
		return context.Cause(r.ctx)
	}
	return err
}

// reach returns the service that knows a job: the process that is running it
// or, failing that, a coordinator of this process over the job's journal.
func (e *Embedded) reach(ctx context.Context, id string) (api.Service, error) {
	if r := e.sessions[id]; r != nil {
		return r, nil
	}
	if _, err := e.saved(id); err != nil {
		return nil, err
	}
	for {
		r, err := e.node.openSession(id)
		if err == nil {
			e.sessions[id] = r
			_, err = api.Wait(ctx, r, id) // an interrupted job is being marked so
			return r, r.explain(err)
		} else if !errors.Is(err, errLive) {
			return nil, err
		}
		if socket, err := os.Readlink(e.node.Settings.Path("runs", id, socketLink)); err == nil {
			if c, err := client.New(client.Config{URL: "unix://" + socket}); err == nil {
				if _, err := c.Job(ctx, id); err == nil {
					return c, nil
				}
			}
		}
		select { // the other process is starting, ending, or only reading
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// saved returns the status that a job's process last noted.
func (e *Embedded) saved(id string) (status api.Job, err error) {
	data, err := os.ReadFile(e.node.Settings.Path("runs", id, statusFile))
	if errors.Is(err, fs.ErrNotExist) || id != filepath.Base(id) {
		return status, api.Errorf(api.NotFound, "", "there is no job %q in %s", id, e.node.Settings.DataDir)
	} else if err == nil {
		err = json.Unmarshal(data, &status)
	}
	status.Owner = api.AdminName // which release 0.1.0 left out
	for i, output := range status.Outputs {
		if ticket, given := spec.FormerTicket(output); ticket != "" {
			status.Outputs[i], status.Tickets = given, append(status.Tickets, ticket)
		}
	}
	return status, err
}

// call asks a job's service. If that was a process which ended meanwhile, it asks again.
func call[T any](ctx context.Context, e *Embedded, id string, ask func(api.Service) (T, error)) (answer T, err error) {
	for range 2 {
		var s api.Service
		if s, err = e.reach(ctx, id); err != nil {
			break
		}
		answer, err = ask(s)
		if r := e.sessions[id]; r != nil {
			return answer, r.explain(err)
		} else if kind := api.KindOf(err); err == nil || kind != "" && kind != api.Unavailable {
			break
		}
	}
	return answer, err
}

// Job implements [api.Service].
func (e *Embedded) Job(ctx context.Context, id string) (api.Job, error) {
	if status, err := e.saved(id); err == nil && status.State.Ended() && e.sessions[id] == nil {
		return status, nil
	}
	return call(ctx, e, id, func(s api.Service) (api.Job, error) { return s.Job(ctx, id) })
}

// Watch implements [api.Service].
func (e *Embedded) Watch(ctx context.Context, id string) iter.Seq2[api.Job, error] {
	return func(yield func(api.Job, error) bool) {
		_, err := call(ctx, e, id, func(s api.Service) (any, error) {
			for status, err := range s.Watch(ctx, id) {
				if err != nil || !yield(status, nil) {
					return nil, err
				}
			}
			return nil, nil
		})
		if err != nil {
			yield(api.Job{}, err)
		}
	}
}

// Cancel implements [api.Service].
func (e *Embedded) Cancel(ctx context.Context, id string) (api.Job, error) {
	return call(ctx, e, id, func(s api.Service) (api.Job, error) { return s.Cancel(ctx, id) })
}

// Resume implements [api.Service].
func (e *Embedded) Resume(ctx context.Context, id string) (api.Job, error) {
	return call(ctx, e, id, func(s api.Service) (api.Job, error) {
		r := e.sessions[id]
		if r == nil {
			return api.Job{}, api.Errorf(api.Conflict, "", "job %s is running in another process", id)
		}
		r.work()
		return r.begun(r.Resume(ctx, id))
	})
}

// Attempts implements [api.Service].
func (e *Embedded) Attempts(ctx context.Context, id string, page api.Page) (api.List[api.Attempt], error) {
	return call(ctx, e, id, func(s api.Service) (api.List[api.Attempt], error) { return s.Attempts(ctx, id, page) })
}

// Logs implements [api.Service].
func (e *Embedded) Logs(ctx context.Context, id string, page api.Page) (api.List[api.Log], error) {
	return call(ctx, e, id, func(s api.Service) (api.List[api.Log], error) { return s.Logs(ctx, id, page) })
}

// Rejects implements [api.Service].
func (e *Embedded) Rejects(ctx context.Context, id string, page api.Page) (api.List[json.RawMessage], error) {
	return call(ctx, e, id, func(s api.Service) (api.List[json.RawMessage], error) { return s.Rejects(ctx, id, page) })
}

// ids lists the jobs' folders, oldest first.
func (e *Embedded) ids() (ids []string, err error) {
	entries, err := os.ReadDir(e.node.Settings.Path("runs"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if entry.IsDir() {
			ids = append(ids, entry.Name())
		}
	}
	return ids, err
}

func (e *Embedded) live(id string) bool {
	lock := flock.New(e.node.Settings.Path("runs", id, lockFile))
	defer func() { _ = lock.Unlock() }()
	locked, err := lock.TryLock()
	return err == nil && !locked
}

// Cluster implements [api.Service]. Without a server there are only stores.
func (e *Embedded) Cluster(ctx context.Context) (api.Cluster, error) {
	return api.Cluster{Stores: e.node.stores(ctx), Workers: []api.Worker{}}, nil
}
