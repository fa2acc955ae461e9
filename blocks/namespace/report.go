package namespace

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"example.com/drover/blocks"
	"example.com/drover/blocks/tree"
)

const maxDamaged = 1000

// The states of a Damage.
const (
	Lost            = "lost"
	UnderReplicated = "under-replicated"
	Corrupt         = "corrupt"
)

func (t *tally) state() string {
	switch {
	case len(t.good) == 0:
		return Lost
	case len(t.bad) > 0:
		return Corrupt
	case len(t.good) < t.want:
		return UnderReplicated
	}
	return ""
}

// A damageList keeps up to maxDamaged files, and prefers those that are lost.
type damageList struct{ lost, weak []Damage }

func (l *damageList) add(d Damage) {
	list := &l.weak
	if d.State == Lost {
		list = &l.lost
	}
	if len(*list) < maxDamaged {
		*list = append(*list, d)
	}
}

func (l *damageList) all() []Damage {
	all := slices.Concat(l.lost, l.weak)
	return all[:min(len(all), maxDamaged)]
}

// report sums up a pass. It counts damage only to what the namespace still
// refers to, since the rest may have been collected meanwhile.
func (p *pass) report(ctx context.Context, scope string) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	h := p.health
	*h = Health{
		Rebuilt: h.Rebuilt, Copied: h.Copied, CopiedBytes: h.CopiedBytes, Trimmed: h.Trimmed, Failure: h.Failure,
		Stores: p.describe(ctx, p.census), Damaged: []Damage{},
	}
	damaged := p.partial
	for _, t := range p.tallies {
		if t.Size > 0 {
			h.Blocks++
		}
		if t.state() != "" {
			damaged = true
		} else if !sameStores(t.good, t.target) {
			h.Misplaced++
		}
	}
	snapshot, err := p.Snapshot(ctx)
	if err != nil {
		return err
	}
	top, err := snapshot.Stat(ctx, scope)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	h.Files, h.Bytes = top.Files(), top.Size()
	if damaged {
		if err := p.countDamage(ctx, snapshot, scope); err != nil {
			return err
		}
		var named damageList
		p.nameDamage(ctx, top, func(d Damage) {
			h.DamagedFiles++
			named.add(d)
		})
		h.Damaged = append(h.Damaged, named.all()...)
	}
	h.Healthy = h.Lost+h.UnderReplicated+h.Corrupt == 0 && h.DamagedFiles == 0
	return context.Cause(ctx)
}

func (p *pass) countDamage(ctx context.Context, snapshot tree.Snapshot, scope string) error {
	counted := map[*tally]bool{}
	count := func(id blocks.ID) {
		t := p.blocks[id]
		if t == nil || counted[t] || t.state() == "" {
			return
		}
		counted[t] = true
		p.health.Corrupt += len(t.bad)
		if len(t.good) == 0 {
			p.health.Lost++
		} else if len(t.good) < t.want {
			p.health.UnderReplicated++
		}
	}
	m := tree.Marker{Manifest: count, Broken: func(string, error) {}, File: func(f blocks.File) {
		for _, e := range f.Extents {
			count(e.Block.ID)
		}
	}}
	if h, err := p.Namespace.head(ctx); err == nil && scope == "/" {
		_ = p.markShelves(ctx, &m, h) // it goes on past what is broken
	}
	return m.Mark(ctx, snapshot, scope)
}

func (p *pass) nameDamage(ctx context.Context, e tree.Entry, found func(Damage)) {
	var worst *tally
	for _, extent := range e.File.Extents {
		if t := p.blocks[extent.Block.ID]; t != nil && t.state() != "" && (worst == nil || len(t.good) < len(worst.good)) {
			worst = t
		}
	}
	if worst != nil {
		found(Damage{tree.URL(e.Path), worst.state(), len(worst.good), worst.want})
	}
	if !e.IsDir() {
		return
	}
	for child, err := range p.forest.List(ctx, e, "") {
		if err != nil {
			found(Damage{Path: tree.URL(e.Path), State: Lost, Wanted: len(p.stores.RecordStores(p.census.head.Draining))})
			return
		}
		p.nameDamage(ctx, child, found)
	}
}
