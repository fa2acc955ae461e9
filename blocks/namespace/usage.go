package namespace

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"example.com/drover/blocks"
	"example.com/drover/blocks/object"
	"example.com/drover/blocks/tree"
)

// A Use is what an object on a store is kept for: one of these, or the path of
// a folder that is counted apart.
type Use string

// The uses of an object. One that has several counts towards the first.
const (
	ForFiles   Use = "files"
	ForJobs    Use = "jobs"      // their objects, unpublished blocks and pinned input
	ForUploads Use = "uploading" // blocks of uploads that have not finished
	ForCache   Use = "cache"
	ForRecords Use = "records" // manifests, commit records and the like
	Unused     Use = "garbage"
)

// uses says what each block is kept for.
type uses struct {
	blocks map[blocks.ID]Use
	leases map[blocks.Tag]Use
}

func (u uses) of(id blocks.ID) Use { return cmp.Or(u.blocks[id], u.leases[id.Tag()], Unused) }

// findUses reads the leases and then the head, so that it sees each block that
// was listed earlier under one or the other, if anything needs it.
func (n *Namespace) findUses(ctx context.Context, apart ...string) (uses, error) {
	u := uses{map[blocks.ID]Use{}, map[blocks.Tag]Use{}}
	leases, err := n.leases(ctx)
	if err != nil {
		return u, err
	}
	h, err := n.readable(ctx)
	if err != nil {
		return u, err
	}
	now, use := n.snapshot(h.Root), ForFiles
	m := tree.Marker{Manifest: func(id blocks.ID) { u.blocks[id] = ForRecords }, File: func(f blocks.File) {
		for _, e := range f.Extents {
			u.blocks[e.Block.ID] = cmp.Or(u.blocks[e.Block.ID], use)
		}
	}}
	if err := n.markShelves(ctx, &m, h); err != nil {
		return u, err
	}
	for e, err := range n.forest.List(ctx, now.Root, "") {
		if err == nil && !slices.ContainsFunc(apart, func(p string) bool { return tree.Within(p, e.Path) }) {
			err = m.Mark(ctx, now, e.Path)
		}
		if err != nil {
			return u, err
		}
	}
	for _, p := range append(slices.Clone(apart), "/") {
		if use = Use(p); p == "/" {
			use = ForFiles
		}
		if err := m.Mark(ctx, now, p); err != nil {
			return u, err
		}
	}
	use = ForJobs
	for _, l := range slices.DeleteFunc(leases, func(l lease) bool { return l.Ended }) {
		if u.leases[blocks.TagOf(l.ID)] = ForJobs; l.Life == UploadLease {
			u.leases[blocks.TagOf(l.ID)] = ForUploads
		}
		for _, p := range l.Pins {
			if err := n.markPin(ctx, &m, p); err != nil && p.Safe { // one that was left half taken may be gone
				return u, err
			}
		}
	}
	return u, nil
}

// Usage lists the stores whole, and returns their bytes by use, replicas included,
// and the stores that did not answer. What only the given folders hold is counted apart.
func (n *Namespace) Usage(ctx context.Context, apart ...string) (bytes map[Use]int64, skipped []string, err error) {
	stored, scratch, held := map[blocks.ID]int64{}, map[string]int64{}, map[string]int64{}
	bytes = map[Use]int64{}
	sites, err := n.list(ctx, func(store string, info object.Info) {
		switch id, isBlock := blocks.ParseKey(info.Key); {
		case isBlock:
			stored[id] += info.Size
			held[store] += info.Size
		case strings.HasPrefix(info.Key, "jobs/"):
			scratch[info.Key] += info.Size
		case strings.HasPrefix(info.Key, "cache/"):
			bytes[ForCache] += info.Size
		default:
			bytes[ForRecords] += info.Size
		}
	}, "")
	if err != nil {
		return nil, nil, err
	}
	n.noteHeld(sites, held)
	u, err := n.findUses(ctx, apart...)
	keep := func(string) bool { return true }
	if err == nil && n.Scratch != nil && len(scratch) > 0 {
		keep, err = n.Scratch(ctx)
	}
	if err != nil {
		return nil, nil, err
	}
	for id, size := range stored {
		bytes[u.of(id)] += size
	}
	for key, size := range scratch {
		if keep(key) {
			bytes[ForJobs] += size
		} else {
			bytes[Unused] += size
		}
	}
	return bytes, without(blocks.Names(n.stores.All()), blocks.Names(sites)), nil
}

// Reclaim gives up leases and removes folders for good, and deletes at once those
// of their blocks that nothing else needs. Unlike a collection without grace, it
// takes nothing from other readers. Nobody may still write under the leases.
func (n *Namespace) Reclaim(ctx context.Context, leases, folders []string) (bytes int64, err error) {
	tags := map[blocks.Tag]bool{}
	for _, id := range leases {
		if err := n.Release(ctx, id); err != nil {
			return 0, err
		}
		tags[blocks.TagOf(id)] = true
	}
	// These go first, since they may be what leaves no room for a commit.
	if bytes, err = n.deleteUnused(ctx, tags, func(blocks.ID) bool { return true }); len(folders) == 0 {
		return bytes, err
	}
	held, removeErr := n.Discard(ctx, folders...)
	clear(tags)
	for id := range held {
		tags[id.Tag()] = true
	}
	more, deleteErr := n.deleteUnused(ctx, tags, func(id blocks.ID) bool { return held[id] })
	return bytes + more, cmp.Or(err, removeErr, deleteErr)
}

// Discard removes those of some folders that exist, for good, and returns their blocks.
func (n *Namespace) Discard(ctx context.Context, folders ...string) (held map[blocks.ID]bool, err error) {
	if len(folders) == 0 {
		return nil, nil
	}
	now, err := n.Snapshot(ctx)
	held = map[blocks.ID]bool{}
	m := tree.Marker{Manifest: func(blocks.ID) {}, Broken: func(string, error) {}, File: func(f blocks.File) {
		for _, e := range f.Extents {
			held[e.Block.ID] = true
		}
	}}
	var ops []Op
	for _, p := range folders {
		if err == nil {
			err = m.Mark(ctx, now, p)
		}
		ops = append(ops, Op{Kind: "remove", Path: p, SkipTrash: true})
	}
	if err == nil {
		err = n.Commit(ctx, "", ops...)
	}
	if err != nil {
		return nil, err
	}
	return held, nil
}

// listingsByTag is how many listings are cheaper than one of all the blocks.
const listingsByTag = 16

// deleteUnused deletes chosen data blocks with some tags, unless they are in use.
func (n *Namespace) deleteUnused(ctx context.Context, tags map[blocks.Tag]bool, chosen func(blocks.ID) bool) (int64, error) {
	prefixes := []string{blocks.DataPrefix}
	if len(tags) == 0 {
		return 0, nil
	} else if len(tags) <= listingsByTag {
		prefixes = nil
		for tag := range maps.Keys(tags) {
			prefixes = append(prefixes, tag.DataPrefix())
		}
	}
	listed := map[string][]object.Info{}
	sites, err := n.list(ctx, func(store string, info object.Info) {
		if id, ok := blocks.ParseKey(info.Key); ok && tags[id.Tag()] && chosen(id) {
			listed[store] = append(listed[store], info)
		}
	}, prefixes...)
	if err != nil || len(listed) == 0 {
		return 0, err
	}
	// The fence sends back a pin that is being taken of a tree which has changed
	// since. Stores that are too full for it have let no such change through.
	err = n.update(ctx, "", "", func(h *head, _ *tree.Editor) error {
		if h.revision != 0 {
			h.Fence++
		}
		return nil
	})
	if err != nil && !object.IsFull(err) {
		return 0, err
	}
	u, err := n.findUses(ctx)
	if err != nil {
		return 0, err
	}
	r, err := n.sweep(ctx, sites, listed, func(info object.Info) bool {
		id, _ := blocks.ParseKey(info.Key)
		return u.of(id) == Unused
	})
	return r.Bytes, err
}
