package namespace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/drover/blocks"
	"example.com/drover/blocks/object"
	"example.com/drover/blocks/tree"
)

// A pass is one run of the reconciler, which serves fsck, repair, setrep,
// rebalance and drain. It copies first, then records the new places, and
// removes a replica only after reading those that remain. Its errands alone
// touch the bytes of data blocks.
type pass struct {
	*Namespace
	*census
	tallies []*tally // in scope
	health  *Health
}

// errTurnOver ends a pass that has recorded what it has copied, and has more to copy.
var errTurnOver = errors.New("the repair has had its turn")

// reconcile only looks, unless it is given the repair lock's held. Then it stops
// copying after a turn, or ten times as long as its census took.
func (n *Namespace) reconcile(ctx context.Context, checkup Checkup, held func() error, turn time.Duration, health *Health) error {
	began := time.Now()
	health.Failure = ""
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
	turn = max(turn, 10*time.Since(began))
	var reported docket
	if held != nil {
		if reported, err = n.docket(ctx); err != nil {
			return err
		}
	}
	suspects := map[blocks.ID][]string{}
	for _, s := range reported.Suspects {
		id, _ := blocks.ParseKey(s.Key)
		suspects[id] = append(suspects[id], s.Store)
	}
	pick := func(t *tally) []string { return suspects[t.ID] }
	if checkup.Verify {
		pick = func(t *tally) []string { return t.good }
		turn = 0 // another pass would not know what this one has found
	}
	if err := p.verify(ctx, pick); err != nil {
		return err
	}
	p.inform()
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
		defer p.inform()
		if err := p.mend(ctx, held, turn); err != nil {
			return err
		}
		if err := p.acquit(ctx, reported.Suspects); err != nil {
			return err
		}
	}
	n.noteHeld(c.alive, c.bytes)
	return p.report(ctx, checkup.Path)
}

// mend copies for a turn, or with 0 for as long as it takes, and then settles what has moved.
func (p *pass) mend(ctx context.Context, held func() error, turn time.Duration) error {
	copying, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	if turn > 0 {
		defer time.AfterFunc(turn, func() { stop(errTurnOver) }).Stop()
	}
	unfinished := p.copy(copying)
	if unfinished != nil && !errors.Is(unfinished, errTurnOver) {
		return unfinished
	}
	if err := p.verify(ctx, (*tally).keepers); err != nil {
		return err
	}
	if unfinished == nil {
		if err := p.copy(ctx); err != nil { // over keepers that have proved bad
			return err
		}
	}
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
		p.fail(err.Error())
	}
	if p.health.Trimmed > trimmed {
		return cmp.Or(p.announce(ctx), context.Cause(ctx), unfinished)
	}
	return cmp.Or(context.Cause(ctx), unfinished)
}

func (p *pass) announce(ctx context.Context) error {
	return p.stores.Announce(ctx, p.alive, blocks.Placement{Draining: p.census.head.Draining, Bytes: p.bytes})
}

func (p *pass) fail(why string) { p.health.Failure = cmp.Or(p.health.Failure, why) }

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
			if len(without(t.target, t.proven)) == 0 {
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
				p.fail(fmt.Sprint("removing surplus replicas: ", err))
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
