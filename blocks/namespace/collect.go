package namespace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"example.com/drover/blocks"
	"example.com/drover/blocks/object"
	"example.com/drover/blocks/tree"
)

// Grace is how long the collector normally spares what has gone out of use,
// for the sake of readers that hold no pin.
const Grace = time.Hour

const collectKey = "dfs.collect"

// Reclaimed is the result of a collection.
type Reclaimed struct {
	Objects int      `json:"objects"`
	Bytes   int64    `json:"bytes"`
	Skipped []string `json:"skipped,omitempty" doc:"Stores that did not answer."`
}

// ErrEmpty is the collector's answer to blocks that no namespace accounts for.
var ErrEmpty = errors.New("the namespace is empty, so no block is collected")

// CollectIfDue collects, unless some process has within the interval, which
// costs one read of the KV to find out.
func (n *Namespace) CollectIfDue(ctx context.Context, interval time.Duration) (Reclaimed, error) {
	if claimed, err := n.claim(ctx, collectKey, interval); err != nil || claimed == 0 {
		return Reclaimed{}, err
	}
	r, err := n.Collect(ctx, Grace)
	if errors.Is(err, ErrEmpty) {
		err = nil
	}
	return r, err
}

// Collect reclaims expired trash, what is no longer referred to, abandoned
// uploads, old commit records and jobs' leftovers, sparing what was in use
// within grace. Any number may run at once, beside anything else.
func (n *Namespace) Collect(ctx context.Context, grace time.Duration) (Reclaimed, error) {
	failure := n.compact(ctx) // full stores cannot until the rest is done
	var r Reclaimed
	collect := func() error {
		return n.withRoom(ctx, func() error {
			more, err := n.collect(ctx, grace)
			r = Reclaimed{r.Objects + more.Objects, r.Bytes + more.Bytes, more.Skipped}
			return err
		})
	}
	// Repacking comes second, since it needs room, and perhaps a worker.
	if err := collect(); err != nil {
		return r, err
	}
	repacked, err := n.repack(ctx)
	if err = cmp.Or(err, failure); err != nil && !object.IsFull(err) {
		return r, fmt.Errorf("repacking small files: %w", err)
	}
	if err = nil; repacked && grace == 0 {
		err = collect()
	}
	return r, err
}

// collect lists first, so each object that it judges had its lease, if any, before
// the leases are read. Then it moves the head, which sends back any commit that
// was under way, and any pin that it might not see in a second look at the leases.
func (n *Namespace) collect(ctx context.Context, grace time.Duration) (Reclaimed, error) {
	cutoff := n.now().Add(-grace)
	listed := map[string][]object.Info{}
	sites, err := n.list(ctx, func(store string, info object.Info) { listed[store] = append(listed[store], info) },
		blocks.DataPrefix, blocks.ManifestPrefix, recordPrefix, "jobs/", "cache/")
	if err != nil {
		return Reclaimed{}, err
	}
	h, _, err := n.writable(ctx)
	if err != nil {
		return Reclaimed{}, err
	}
	// The anchor is the commit that was the head when the grace began, or
	// failing that the oldest on record.
	var anchor position
	oldest := h.position()
	anyBlock := false
	for store, infos := range listed {
		for _, info := range infos {
			if p, ok := parseRecordKey(info.Key); !ok {
				anyBlock = anyBlock || strings.HasPrefix(info.Key, blocks.DataPrefix)
			} else if err := h.admit(store, p); err != nil {
				return Reclaimed{}, err
			} else if info.Modified.Before(cutoff) && p.compare(anchor) > 0 {
				anchor = p
			} else if p.compare(oldest) < 0 {
				oldest = p
			}
		}
	}
	anchor = cmp.Or(anchor, oldest)
	inUse := func(blocks.ID) bool { return true }
	if h.revision != 0 {
		if inUse, err = n.findUsed(ctx, &anchor, grace); err != nil {
			return Reclaimed{}, fmt.Errorf("nothing was collected: %w", err)
		}
	}
	keep := func(string) bool { return true }
	if n.Scratch != nil {
		if keep, err = n.Scratch(ctx); err != nil {
			return Reclaimed{}, err
		}
	}
	r, err := n.sweep(ctx, sites, listed, func(info object.Info) bool {
		if p, ok := parseRecordKey(info.Key); ok {
			return p.compare(anchor) < 0
		}
		if grace > 0 && info.Modified.After(cutoff) {
			return false
		}
		if id, ok := blocks.ParseKey(info.Key); ok {
			return !inUse(id)
		}
		return (strings.HasPrefix(info.Key, "jobs/") || strings.HasPrefix(info.Key, "cache/")) && !keep(info.Key)
	})
	if err == nil && h.revision == 0 && anyBlock {
		err = ErrEmpty
	}
	return r, err
}

// findUsed fences the namespace and returns a test for the blocks in use.
// Without grace it moves the anchor up to the fence.
func (n *Namespace) findUsed(ctx context.Context, anchor *position, grace time.Duration) (func(blocks.ID) bool, error) {
	before, err := n.endLeases(ctx, func(l lease) bool { return n.now().After(l.Expires) })
	if err != nil {
		return nil, err
	}
	var fenced *head
	fence := func(h *head, e *tree.Editor) error {
		if h.revision == 0 {
			return ErrEmpty
		}
		fenced = h
		h.Fence++
		return n.expireTrash(ctx, e)
	}
	// Not by update: Collect makes room, once for all that it writes.
	if err := n.inTurn(ctx, func() error { return n.swap(ctx, "", "", fence) }); err != nil {
		return nil, err
	}
	// Each store keeps a record when its older ones go.
	if err := n.record(ctx, *fenced, blocks.Names(n.live())); err != nil {
		return nil, err
	}
	after, err := n.leases(ctx)
	if err != nil {
		return nil, err
	}

	used, leased := map[blocks.ID]bool{}, map[blocks.Tag]bool{}
	m := tree.Marker{Manifest: func(id blocks.ID) { used[id] = true }, File: func(f blocks.File) {
		for _, e := range f.Extents {
			used[e.Block.ID] = true
		}
	}}
	if err := errors.Join(m.Mark(ctx, n.snapshot(fenced.Root), "/"), n.markShelves(ctx, &m, *fenced)); err != nil {
		return nil, err
	}
	var optional []pin
	for _, l := range slices.Concat(before, after) {
		leased[blocks.TagOf(l.ID)] = leased[blocks.TagOf(l.ID)] || !l.Ended
		for _, p := range l.Pins {
			if !p.Safe && p.Fence+1 < fenced.Fence {
				optional = append(optional, p) // left half taken, so it may be gone already
			} else if err := n.markPin(ctx, &m, p); err != nil {
				return nil, err
			}
		}
	}
	if grace == 0 {
		*anchor = fenced.position()
	} else if old, err := n.readRecord(ctx, *anchor); err == nil {
		optional = append(optional, pin{Root: old.Root, Paths: []string{"/"}})
	}
	m.Broken = func(string, error) {}
	for _, p := range optional {
		if err := n.markPin(ctx, &m, p); err != nil {
			return nil, err
		}
	}
	return func(id blocks.ID) bool { return used[id] || leased[id.Tag()] }, nil
}

func (n *Namespace) expireTrash(ctx context.Context, e *tree.Editor) error {
	trash, err := e.Stat(ctx, Trash)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	for bin, err := range n.forest.List(ctx, trash, "") {
		if err == nil && n.now().Sub(Removed(bin)) > TrashLife {
			err = e.Delete(ctx, bin.Path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (n *Namespace) sweep(ctx context.Context, sites []object.Site, listed map[string][]object.Info, garbage func(object.Info) bool) (Reclaimed, error) {
	r := Reclaimed{Skipped: without(blocks.Names(n.stores.All()), blocks.Names(sites))}
	keys, size := map[string][]string{}, map[string]int64{}
	for _, site := range sites {
		for _, info := range listed[site.Name] {
			if garbage(info) {
				keys[site.Name] = append(keys[site.Name], info.Key)
				size[site.Name] += info.Size
			}
		}
	}
	errs := n.stores.Each(ctx, sites, func(ctx context.Context, site object.Site) error {
		n.guards[site.Name].measure(ctx, 0) // a store that knows itself short frees the space at once
		return site.Delete(ctx, keys[site.Name]...)
	})
	for i, site := range sites {
		if errs[i] == nil {
			r.Objects += len(keys[site.Name])
			r.Bytes += size[site.Name]
		}
	}
	return r, cmp.Or(errs...)
}
