// Package child runs a user's Go function in a process of its own, so that
// whatever it does fails only its attempt. The process runs the same executor
// as the worker; package guest is its side.
package child

import (
	"context"
	"slices"
	"sync"
	"time"

	"example.com/drover/functions/mr/mask"
	"example.com/drover/runtime/child/internal/wire"
	"example.com/drover/runtime/executor"
)

// idleTime is how long a process waits for another attempt.
const idleTime = 5 * time.Second

// A Pool keeps processes between attempts. It is safe for concurrent use, and
// never has more processes than it once had attempts at the same time.
type Pool struct {
	mu     sync.Mutex
	idle   []*idler // oldest first
	closed bool
}

// A purpose is what attempts must have in common to share a process.
type purpose struct{ executable, job, scope string }

type idler struct {
	*process
	purpose purpose
	timer   *time.Timer
}

// NewPool returns an empty pool.
func NewPool() *Pool { return &Pool{} }

// Run is [executor.Run] for the function in an executable. An error of the host
// that the function returns can be found in Run's error with errors.As.
func (p *Pool) Run(ctx context.Context, executable string, a executor.Work, host executor.Host) (map[string]int64, error) {
	want := purpose{executable, a.Info.Job, a.Scope}
	to := log{host.Log(), mask.New(a.Info.Hidden)}
	a.Info.Hidden = nil // they include other steps'
	child := p.take(want)
	if child == nil {
		var err error
		if child, err = start(executable, a.Info.Dir, a.Info.Env, to); err != nil {
			return nil, err
		}
	}
	done, _, err := child.do(ctx, wire.Order{Attempt: &a}, host, to)
	if err != nil {
		child.stop() // its variables may be in any state
		return nil, err
	}
	p.keep(&idler{process: child, purpose: want})
	return done.Counters, nil
}

// take returns an idle process for a purpose. Failing that, it makes way for a
// new one.
func (p *Pool) take(want purpose) *process {
	p.mu.Lock()
	if len(p.idle) == 0 {
		p.mu.Unlock()
		return nil
	}
	found := p.remove(max(0, slices.IndexFunc(p.idle, func(i *idler) bool { return i.purpose == want })))
	p.mu.Unlock()
	if found.purpose == want && found.alive() {
		return found.process
	}
	found.stop()
	return nil
}

func (p *Pool) remove(i int) *idler {
	found := p.idle[i]
	found.timer.Stop()
	p.idle = slices.Delete(p.idle, i, i+1)
	return found
}

func (p *Pool) keep(child *idler) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		child.stop()
		return
	}
	p.idle = append(p.idle, child)
	child.timer = time.AfterFunc(idleTime, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if i := slices.Index(p.idle, child); i >= 0 {
			p.remove(i).stop()
		}
	})
}

// Close ends the idle processes. Busy ones end with their attempts.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	for len(p.idle) > 0 {
		p.remove(0).stop()
	}
}
