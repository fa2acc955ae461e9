package namespace

import (
	"context"
	"math/rand/v2"
	"slices"

	"example.com/drover/blocks"
)

// verify reads the replicas that pick names for each block, as far as they are
// thought to be good and have not been proven so.
func (p *pass) verify(ctx context.Context, pick func(*tally) []string) error {
	plan := func(r *rota) {
		for _, t := range p.tallies {
			for _, store := range pick(t) {
				if slices.Contains(t.good, store) && !slices.Contains(t.proven, store) {
					e := r.add(store, t)
					e.Check = append(e.Check, t.ID)
				}
			}
		}
	}
	return p.work(ctx, "checking replicas", plan, func(t *tally, e *blocks.Errand, o *blocks.Outcome, item int) {
		switch o.Checked[item] {
		case blocks.Good:
			t.proven = append(t.proven, e.Near)
			return
		case blocks.Corrupt:
			t.bad = append(t.bad, e.Near)
		}
		t.good = without(t.good, []string{e.Near})
	})
}

// The kinds of copying, in the order in which they are done.
var urgencies = []struct {
	what    string
	applies func(*tally) bool
}{
	{"saving blocks with one replica left", (*tally).endangered},
	{"replacing replicas", func(t *tally) bool { return len(t.good) < t.want }},
	{"moving replicas", func(*tally) bool { return true }},
}

func (t *tally) endangered() bool { return len(t.good) < min(t.want, 2) }

// copy gives the blocks the replicas of their targets that they lack.
func (p *pass) copy(ctx context.Context) error {
	for _, u := range urgencies {
		plan := func(r *rota) {
			for _, t := range p.tallies {
				if u.applies(t) {
					p.planCopy(r, t)
				}
			}
		}
		if err := p.work(ctx, u.what, plan, p.noteCopy); err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) planCopy(r *rota, t *tally) {
	lacking := without(t.target, t.good)
	if len(lacking) == 0 || len(t.good)+len(t.bad) == 0 || t.unreadable {
		return
	}
	to := slices.DeleteFunc(without(lacking, t.refused), p.dead)
	if len(to) < len(lacking) {
		// A store that lists and cannot write, being full, must not hold up the repair.
		have := slices.Concat(t.good, to)
		others := without(blocks.Names(p.alive), slices.Concat(t.refused, p.census.head.Draining))
		to = append(to, blocks.Names(p.stores.Extend(p.stores.Named(have), p.stores.Named(others), nil, t.want-len(have), t.stored))...)
	}
	if len(to) == 0 {
		return
	}
	from := t.good
	if len(from) == 0 {
		from = t.bad // whose good chunks may add up
	}
	e := r.add(from[rand.N(len(from))], t)
	e.Urgent = t.endangered()
	e.Copy = append(e.Copy, blocks.Copy{Block: blocks.Block{ID: t.ID, Size: t.Size, Stores: from}, Stored: t.stored, To: to})
}

func (p *pass) noteCopy(t *tally, e *blocks.Errand, o *blocks.Outcome, item int) {
	c := o.Copied[item]
	if c.Lost {
		t.good, t.bad = nil, slices.Concat(t.good, t.bad)
	}
	if t.unreadable = c.Stored == 0; t.unreadable {
		return
	}
	t.stored, t.refused = c.Stored, append(t.refused, without(e.Copy[item].To, c.To)...)
	for _, store := range slices.DeleteFunc(c.To, p.dead) {
		if !slices.Contains(t.bad, store) {
			p.bytes[store] += t.stored
		}
		t.good, t.proven, t.bad = append(t.good, store), append(t.proven, store), without(t.bad, []string{store})
		p.health.Copied++
		p.health.CopiedBytes += t.stored
	}
}
