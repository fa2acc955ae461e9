package namespace

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"example.com/drover/blocks"
	"example.com/drover/blocks/object"
	"example.com/drover/blocks/tree"
)

// repairers is how many blocks are checked or copied, and held in memory, at once.
const repairers = 2

// A pass is one run of the reconciler, which serves fsck, repair, setrep,
// rebalance and drain. It copies first, then records the new places, and
// removes a replica only after reading those that remain.
type pass struct {
	*Namespace
	*census
	tallies []*tally // in scope

	mu     sync.Mutex
	health *Health
}

// reconcile only looks, unless it is given the repair lock's held.
func (n *Namespace) reconcile(ctx context.Context, checkup Checkup, held func() error, health *Health) error {
	leases, err := n.leases(ctx)
	if err != nil {
		return err
	}
	h, _, err := n.writable(ctx)
	if err != nil && held == nil && !stopsWrites(err) {
		h, err = n.readable(ctx) // too few stores to write is when a report matters most
	}
	if err != nil {
		return err
	}
	if _, err := n.snapshot(h.Root).Stat(ctx, checkup.Path); err != nil {
		return err
	}
	c, err := n.takeCensus(ctx, h, leases, checkup.Path)
	if err != nil {
		return err
	}
	p := &pass{Namespace: n, census: c, health: health}
	for _, t := range c.blocks {
		if t.inScope {
			p.tallies = append(p.tallies, t)
		}
	}
	p.each(ctx, func(t *tally, buf *bytes.Buffer) {
		if checkup.Verify || checkup.suspects[t.ID] {
			p.verify(ctx, t, buf)
		}
	})
	// The most endangered go first.
	slices.SortFunc(p.tallies, func(a, b *tally) int { return cmp.Or(len(a.good)-len(b.good), b.want-a.want) })
	n.stores.Advise(blocks.Placement{Draining: h.Draining, Bytes: c.bytes})
	for _, t := range p.tallies {
		n.aim(c, t)
	}
	if checkup.Rebalance {
		n.balance(c, p.tallies)
	}
	if held != nil {
		if err := p.mend(ctx, held); err != nil {
			return err
		}
	}
	n.noteHeld(c.alive, c.bytes)
	return p.report(ctx, checkup.Path)
}

// each calls f for the blocks in scope, in order, a few at once.
func (p *pass) each(ctx context.Context, f func(*tally, *bytes.Buffer)) {
	var next atomic.Int64
	var wg sync.WaitGroup
	for range repairers {
		wg.Go(func() {
			var buf bytes.Buffer
			for i := next.Add(1); i <= int64(len(p.tallies)) && ctx.Err() == nil; i = next.Add(1) {
				f(p.tallies[i-1], &buf)
			}
		})
	}
	wg.Wait()
}

func reserve(buf *bytes.Buffer, size int64) {
	buf.Reset()
	buf.Grow(int(min(size, blocks.StoredSize(blocks.MaxBlockSize))) + bytes.MinRead)
}

// verify reads the replicas that are thought to be good.
func (p *pass) verify(ctx context.Context, t *tally, buf *bytes.Buffer) {
	if t.verified {
		return
	}
	reserve(buf, t.stored)
	for _, site := range p.stores.Named(t.good) {
		if err := p.checkReplica(ctx, site, t.ID, buf); err != nil {
			t.good = without(t.good, []string{site.Name})
			if err == blocks.ErrCorrupt {
				t.bad = append(t.bad, site.Name)
			}
		}
	}
	t.verified = true
}

func (p *pass) mend(ctx context.Context, held func() error) error {
	p.health.Failure = ""
	p.each(ctx, func(t *tally, buf *bytes.Buffer) {
		if len(without(slices.Concat(t.good, t.bad), t.target)) > 0 {
			p.verify(ctx, t, buf)
		}
		if err := p.copy(ctx, t, buf); err != nil {
			p.fail(err)
		}
	})
	if err := p.relocate(ctx); err != nil {
		return err
	}
	// A store that is listed twice shows its only replica of a block as a surplus.
	if err := p.announce(ctx); err != nil {
		return err
	}
	trimmed := p.health.Trimmed
	if !p.partial {
		if err := p.trim(ctx, held); err != nil {
			return err
		}
	}
	// A record store that is new, or was away, needs the last record too.
	if err := p.record(ctx, p.census.head, nil); err != nil {
		p.fail(err)
	}
	if p.health.Trimmed > trimmed {
		return cmp.Or(p.announce(ctx), context.Cause(ctx))
	}
	return context.Cause(ctx)
}

func (p *pass) announce(ctx context.Context) error {
	return p.stores.Announce(ctx, p.alive, blocks.Placement{Draining: p.census.head.Draining, Bytes: p.bytes})
}

func (p *pass) fail(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.health.Failure = cmp.Or(p.health.Failure, err.Error())
}

// copy gives a block the replicas of its target that it lacks.
func (p *pass) copy(ctx context.Context, t *tally, buf *bytes.Buffer) error {
	missing := p.stores.Named(without(t.target, t.good))
	if len(missing) == 0 || len(t.good)+len(t.bad) == 0 {
		return nil
	}
	reserve(buf, t.stored)
	err := p.stores.ReadReplica(ctx, t.ID, p.stores.Named(t.good), buf)
	if err != nil && t.Size > 0 {
		err = p.stores.Salvage(ctx, &t.Block, buf)
	}
	if err != nil {
		t.good, t.bad = nil, slices.Concat(t.good, t.bad)
		return err
	}
	t.stored = int64(buf.Len())
	done, failures := p.stores.PutAll(ctx, missing, t.ID.Key(), buf.Bytes())
	if err = cmp.Or(failures...); err != nil {
		// A store that lists and cannot write, being full, must not hold up the repair.
		failed := without(blocks.Names(missing), blocks.Names(done))
		have := p.stores.Named(without(t.target, failed))
		spare := p.stores.Extend(have, p.stores.Named(without(blocks.Names(p.alive), slices.Concat(failed, t.good, p.census.head.Draining))), nil, t.want-len(t.good)-len(done), t.stored)
		more, _ := p.stores.PutAll(ctx, spare, t.ID.Key(), buf.Bytes())
		done = append(done, more...)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, store := range blocks.Names(done) {
		if !slices.Contains(t.bad, store) {
			p.bytes[store] += t.stored
		}
		t.good, t.bad = append(t.good, store), without(t.bad, []string{store})
		p.health.Copied++
		p.health.CopiedBytes += t.stored
	}
	return err
}

// relocate tells the manifests where the blocks now are.
func (p *pass) relocate(ctx context.Context) error {
	moved := map[blocks.ID]*blocks.Block{}
	for _, t := range p.tallies {
		if now := t.whereabouts(p.census); t.Size > 0 && (t.mixed || !sameStores(now, t.Stores)) {
			moved[t.ID] = &blocks.Block{ID: t.ID, Size: t.Size, Stores: now}
		}
	}
	if len(moved) == 0 || p.partial {
		return nil
	}
	r := &tree.Rewriter{File: func(f blocks.File) (_ blocks.File, changed bool) {
		for i, e := range f.Extents {
			if b := moved[e.Block.ID]; b != nil && !sameStores(b.Stores, e.Block.Stores) {
				if !changed {
					f.Extents, changed = slices.Clone(f.Extents), true
				}
				f.Extents[i].Block = b
			}
		}
		return f, changed
	}}
	return p.rewrite(ctx, p.census.head, func(string) (*tree.Rewriter, error) { return r, nil })
}

func (p *pass) trim(ctx context.Context, held func() error) error {
	surplus := map[string][]*tally{}
	for _, t := range p.tallies {
		for _, store := range t.surplus() {
			if t.verified {
				surplus[store] = append(surplus[store], t)
			}
		}
	}
	for _, site := range p.alive {
		for batch := range slices.Chunk(surplus[site.Name], 100) {
			if err := held(); err != nil {
				return err
			}
			// A store that has died since it was read no longer counts.
			p.stores.Each(ctx, p.alive, p.stores.Probe)
			batch = slices.DeleteFunc(batch, func(t *tally) bool {
				return slices.ContainsFunc(t.target, func(store string) bool { return !p.stores.Alive(store) })
			})
			if err := p.remove(ctx, site, batch); err != nil {
				p.fail(fmt.Errorf("removing surplus replicas: %w", err))
				break
			}
		}
	}
	return nil
}

func (p *pass) remove(ctx context.Context, site object.Site, batch []*tally) error {
	keys := make([]string, len(batch))
	for i, t := range batch {
		keys[i] = t.ID.Key()
	}
	if err := p.stores.Call(ctx, site, func(ctx context.Context) error { return site.Delete(ctx, keys...) }); err != nil {
		return err
	}
	for _, t := range batch {
		t.good, t.bad = without(t.good, []string{site.Name}), without(t.bad, []string{site.Name})
		p.bytes[site.Name] = max(0, p.bytes[site.Name]-t.stored)
		p.health.Trimmed++
	}
	return nil
}
