package namespace

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"example.com/drover/blocks"
	"example.com/drover/blocks/object"
	"example.com/drover/blocks/tree"
)

// A census sets the blocks that are in use against what the stores hold.
type census struct {
	head    head
	blocks  map[blocks.ID]*tally
	alive   []object.Site    // the stores that were listed
	bytes   map[string]int64 // on each of them
	partial bool             // some manifest was unreadable, so wants may be too low
}

// A tally is what is known of one block.
type tally struct {
	blocks.Block       // as the manifests have it; only the ID for the others
	stored       int64 // the size of a replica
	want         int
	inScope      bool
	mixed        bool // references differ on where it is

	good, bad  []string // stores; a good replica may not have been read
	proven     []string // those that this pass has read or written
	target     []string // where it should be
	refused    []string // stores that a copy has failed to reach
	unreadable bool     // or it has failed to read the block
}

func (n *Namespace) live() []object.Site {
	return slices.DeleteFunc(slices.Clone(n.stores.All()), func(site object.Site) bool { return !n.stores.Alive(site.Name) })
}

// list calls each, one call at a time, for the objects under some prefixes. It
// returns the stores whose listings are whole.
func (n *Namespace) list(ctx context.Context, each func(store string, info object.Info), prefixes ...string) (whole []object.Site, err error) {
	var mu sync.Mutex
	errs := n.stores.Each(ctx, n.stores.All(), func(ctx context.Context, site object.Site) error {
		for _, prefix := range prefixes {
			for info, err := range site.List(ctx, prefix) {
				if err != nil {
					return err
				}
				mu.Lock()
				each(site.Name, info)
				mu.Unlock()
			}
		}
		return nil
	})
	for i, site := range n.stores.All() {
		if n.guards[site.Name].note(errs[i]); errs[i] == nil {
			whole = append(whole, site)
		}
	}
	if len(whole) == 0 {
		return nil, cmp.Or(errs...)
	}
	return whole, ctx.Err()
}

// takeCensus lists the stores after it has read the head, so that all the
// blocks that it expects have been written.
func (n *Namespace) takeCensus(ctx context.Context, h head, leases []lease, scope string) (*census, error) {
	c := &census{head: h, blocks: map[blocks.ID]*tally{}, bytes: map[string]int64{}}
	usable := max(1, len(n.stores.All())-len(n.stores.Named(h.Draining)))
	manifestCopies := len(n.stores.RecordStores(h.Draining))
	inScope := true
	note := func(b *blocks.Block, want int) {
		t := c.blocks[b.ID]
		if t == nil {
			t = &tally{Block: *b, inScope: inScope}
			c.blocks[b.ID] = t
		}
		t.want, t.mixed = max(t.want, min(want, usable), 1), t.mixed || !sameStores(t.Stores, b.Stores)
	}
	m := tree.Marker{
		Manifest: func(id blocks.ID) { note(&blocks.Block{ID: id}, manifestCopies) },
		Broken:   func(string, error) { c.partial = true },
		File: func(f blocks.File) {
			for _, e := range f.Extents {
				note(e.Block, f.Replicas)
			}
		},
	}
	err := m.Mark(ctx, n.snapshot(h.Root), scope)
	inScope = scope == "/"
	err = cmp.Or(err, m.Mark(ctx, n.snapshot(h.Root), "/"), n.markShelves(ctx, &m, h))
	leased := map[blocks.Tag]bool{}
	for _, l := range leases {
		leased[blocks.TagOf(l.ID)] = true
		for _, p := range l.Pins {
			err = cmp.Or(err, n.markPin(ctx, &m, p))
		}
	}
	if err != nil {
		return nil, err
	}

	unpublished := map[blocks.ID]*tally{}
	c.alive, err = n.list(ctx, func(store string, info object.Info) {
		c.bytes[store] += info.Size
		id, ok := blocks.ParseKey(info.Key)
		t := cmp.Or(c.blocks[id], unpublished[id])
		if !ok || t == nil && !leased[id.Tag()] {
			return
		}
		if t == nil {
			t = &tally{Block: blocks.Block{ID: id}, inScope: inScope}
			unpublished[id] = t
		}
		if t.Size > 0 && info.Size != blocks.StoredSize(t.Size) {
			t.bad, t.stored = append(t.bad, store), blocks.StoredSize(t.Size)
		} else {
			t.good, t.stored = append(t.good, store), info.Size
		}
	}, blocks.DataPrefix, blocks.ManifestPrefix)
	// A drained store must not take with it what a job has yet to commit.
	for id, t := range unpublished {
		if slices.ContainsFunc(t.good, c.draining) {
			t.want, c.blocks[id] = min(len(t.good), usable), t
		}
	}
	for _, t := range c.blocks {
		t.good, t.bad = slices.DeleteFunc(t.good, c.dead), slices.DeleteFunc(t.bad, c.dead)
	}
	return c, err
}

func (n *Namespace) markPin(ctx context.Context, m *tree.Marker, p pin) error {
	for _, path := range p.Paths {
		if err := m.Mark(ctx, n.snapshot(p.Root), path); err != nil {
			return err
		}
	}
	return nil
}

func (c *census) dead(store string) bool { return !blocks.Holds(c.alive, store) }

func (c *census) draining(store string) bool { return slices.Contains(c.head.Draining, store) }

func sameStores(a, b []string) bool { return len(a) == len(b) && len(without(a, b)) == 0 }

// without returns the stores of a that are not in b.
func without(a, b []string) (rest []string) {
	for _, store := range a {
		if !slices.Contains(b, store) {
			rest = append(rest, store)
		}
	}
	return rest
}
