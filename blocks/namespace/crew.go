package namespace

import (
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"example.com/drover/blocks"
)

// A Crew does errands, roughly in order, and passes each one's outcome to take, one call
// at a time. It gives up the rest when ctx ends. What names the work for those who wait.
type Crew func(ctx context.Context, what string, errands []blocks.Errand, take func(int, blocks.Outcome)) error

// An errand ends at either bound, so that it holds a worker's slot only for seconds.
const (
	errandBytes = 128 << 20
	errandItems = 512
)

// ownErrands is how many errands a process without a crew does at once.
const ownErrands = 2

// dispatch is the Crew of the namespace: the one that it was given, or else this process.
func (n *Namespace) dispatch(ctx context.Context, what string, errands []blocks.Errand, take func(int, blocks.Outcome)) error {
	if len(errands) == 0 {
		return nil
	}
	if n.Crew != nil {
		return n.Crew(ctx, what, errands, take)
	}
	var mu sync.Mutex
	var g errgroup.Group
	g.SetLimit(ownErrands)
	for i := 0; i < len(errands) && ctx.Err() == nil; i++ {
		g.Go(func() error {
			outcome := n.stores.Do(ctx, &errands[i], blocks.DefaultBlockSize, func() {})
			mu.Lock()
			defer mu.Unlock()
			if ctx.Err() == nil {
				take(i, outcome)
			}
			return nil
		})
	}
	_ = g.Wait() // none fails
	return context.Cause(ctx)
}

// A rota gathers work on blocks into errands, each near one store.
type rota struct {
	errands []blocks.Errand
	tallies [][]*tally     // of each errand's items
	open    map[string]int // by store, the errand that is being filled
}

// add returns the errand that is to get an item for a block.
func (r *rota) add(near string, t *tally) *blocks.Errand {
	i, ok := r.open[near]
	if !ok || r.errands[i].Bytes >= errandBytes || len(r.tallies[i]) == errandItems {
		if r.open == nil {
			r.open = map[string]int{}
		}
		i, r.open[near] = len(r.errands), len(r.errands)
		r.errands, r.tallies = append(r.errands, blocks.Errand{Near: near}), append(r.tallies, nil)
	}
	r.errands[i].Bytes += t.stored
	r.tallies[i] = append(r.tallies[i], t)
	return &r.errands[i]
}

var errStoreDied = errors.New("a store has died")

// work has the errands done that plan adds to a rota, again and again until it adds
// none. Take must see to it that no item is planned for ever. When a store dies, the
// rest is planned anew without it.
func (p *pass) work(ctx context.Context, what string, plan func(*rota), take func(t *tally, e *blocks.Errand, o *blocks.Outcome, item int)) error {
	for {
		var r rota
		if plan(&r); len(r.errands) == 0 {
			return nil
		}
		round, stop := context.WithCancelCause(ctx)
		err := p.dispatch(round, what, r.errands, func(i int, o blocks.Outcome) {
			for item, t := range r.tallies[i] {
				take(t, &r.errands[i], &o, item)
			}
			if p.fail(o.Failure); p.bury(ctx, o.Silent) {
				stop(errStoreDied)
			}
		})
		if stop(nil); ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil && context.Cause(round) != errStoreDied {
			return err
		}
	}
}

// bury takes out of the census those of some stores that do not answer this process
// either, and reports whether there are any.
func (p *pass) bury(ctx context.Context, silent []string) bool {
	sites := p.stores.Named(slices.DeleteFunc(silent, p.dead))
	var dead []string
	for i, err := range p.stores.Each(ctx, sites, p.stores.Probe) {
		if err != nil && ctx.Err() == nil {
			dead = append(dead, sites[i].Name)
			p.guards[sites[i].Name].note(err)
		}
	}
	if len(dead) == 0 {
		return false
	}
	p.alive = p.stores.Named(without(blocks.Names(p.alive), dead))
	for _, t := range p.blocks {
		t.good, t.bad = without(t.good, dead), without(t.bad, dead)
	}
	return true
}
