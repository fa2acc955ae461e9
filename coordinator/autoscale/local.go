package autoscale

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/google/uuid"

	"example.com/drover/coordinator/api"
	"example.com/drover/functions/mr/proc"
)

// Local is a fleet of worker processes on this machine. They cannot outlive
// this process, however it ends.
type Local struct {
	Args   []string      // the worker's command
	Env    []string      // its whole environment, to which DROVER_WORKER_ID is added
	Output io.Writer     // takes the workers' logs, concurrently
	Grace  time.Duration // after SIGTERM, until SIGKILL

	prefix   string
	started  int
	children []*child
	exits    sync.WaitGroup
}

type child struct {
	id       string
	process  *proc.Process
	stopping bool
	done     chan struct{}
	err      error // set before done is closed
}

// Has reports whether this fleet started a worker. The coordinator may list it
// for a while after its end.
func (f *Local) Has(_ api.Cluster, w api.Worker) bool {
	return f.prefix != "" && strings.HasPrefix(w.ID, f.prefix)
}

// Resize starts workers, or drains the least busy. A worker that has died is an
// error once, and is replaced at the next call.
func (f *Local) Resize(_ context.Context, size int, c api.Cluster) error {
	if err := f.reap(); err != nil {
		return err
	}
	active := slices.DeleteFunc(slices.Clone(f.children), func(ch *child) bool { return ch.stopping })
	for range size - len(active) {
		if err := f.start(); err != nil {
			return fmt.Errorf("starting a worker: %w", err)
		}
	}
	if len(active) <= size {
		return nil
	}
	running := map[string]int{}
	for _, w := range c.Workers {
		running[w.ID] = w.Running
	}
	slices.SortStableFunc(active, func(a, b *child) int { return running[b.id] - running[a.id] })
	for _, ch := range active[size:] {
		f.drain(ch)
	}
	return nil
}

// Close drains every worker and waits for them.
func (f *Local) Close() {
	for _, ch := range f.children {
		f.drain(ch)
	}
	f.exits.Wait()
}

func (f *Local) reap() (died error) {
	f.children = slices.DeleteFunc(f.children, func(ch *child) bool {
		select {
		case <-ch.done:
			if !ch.stopping && ch.err != nil {
				died = errors.Join(died, fmt.Errorf("worker %s: %w", ch.id, ch.err))
			}
			return true
		default:
			return false
		}
	})
	return died
}

func (f *Local) start() error {
	f.prefix = cmp.Or(f.prefix, "auto-"+uuid.NewString()[:8]+"-")
	f.started++
	ch := &child{id: fmt.Sprint(f.prefix, f.started), done: make(chan struct{})}
	var err error
	// No context: a worker is stopped by drain, which lets it finish.
	ch.process, err = proc.Start(context.Background(), proc.Command{
		Args: f.Args, Env: append(slices.Clip(f.Env), "DROVER_WORKER_ID="+ch.id), Stderr: f.Output,
	})
	if err != nil {
		return err
	}
	f.children = append(f.children, ch)
	f.exits.Go(func() {
		defer close(ch.done)
		_, _ = io.Copy(io.Discard, ch.process.Stdout) // workers log to standard error
		ch.err = ch.process.Wait()
	})
	return nil
}

func (f *Local) drain(ch *child) {
	if ch.stopping {
		return
	}
	ch.stopping = true
	ch.process.Signal(syscall.SIGTERM)
	f.exits.Go(func() {
		select {
		case <-ch.done:
		case <-time.After(f.Grace):
			ch.process.Kill()
		}
	})
}
