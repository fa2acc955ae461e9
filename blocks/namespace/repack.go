package namespace

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/google/uuid"

	"example.com/drover/blocks"
	"example.com/drover/blocks/tree"
)

// repackFiles bounds the memory of one repacking. The rest wait for the next.
const repackFiles = 200_000

// A spot is where a packed file lies.
type spot struct {
	block  blocks.ID
	offset int64
}

func spotOf(f blocks.File) (_ spot, packed bool) {
	if len(f.Extents) != 1 || f.Size == f.Extents[0].Block.Size {
		return spot{}, false
	}
	return spot{f.Extents[0].Block.ID, f.Extents[0].Offset}, true
}

// sparse returns the files of the packed blocks that are more than half garbage,
// by how many replicas they want.
func (n *Namespace) sparse(ctx context.Context, root tree.Entry) (map[int][]blocks.File, error) {
	each := func(f func(spot, blocks.File)) error {
		m := tree.Marker{Manifest: func(blocks.ID) {}, File: func(file blocks.File) {
			if at, packed := spotOf(file); packed {
				f(at, file)
			}
		}}
		return m.Mark(ctx, n.snapshot(root), "/")
	}
	short := map[blocks.ID]int64{} // of being half full
	err := each(func(at spot, f blocks.File) {
		if _, ok := short[at.block]; !ok {
			short[at.block] = f.Extents[0].Block.Size / 2
		}
		short[at.block] -= f.Size
	})
	maps.DeleteFunc(short, func(_ blocks.ID, bytes int64) bool { return bytes <= 0 })
	if err != nil || len(short) == 0 {
		return nil, err
	}
	files := map[spot]blocks.File{}
	err = each(func(at spot, f blocks.File) {
		if old, ok := files[at]; short[at.block] > 0 && f.Replicas > old.Replicas && (ok || len(files) < repackFiles) {
			files[at] = f
		}
	})
	byReplicas := map[int][]blocks.File{}
	for _, at := range slices.SortedFunc(maps.Keys(files), func(a, b spot) int {
		return cmp.Or(slices.Compare(a.block[:], b.block[:]), cmp.Compare(a.offset, b.offset))
	}) {
		byReplicas[files[at].Replicas] = append(byReplicas[files[at].Replicas], files[at])
	}
	return byReplicas, err
}

// repack copies the files of sparse blocks into new ones, so that the old can go.
func (n *Namespace) repack(ctx context.Context) error {
	h, _, err := n.writable(ctx)
	if err != nil {
		return err
	}
	sparse, err := n.sparse(ctx, h.Root)
	if err != nil || len(sparse) == 0 {
		return err
	}
	return n.rewrite(ctx, h, func(lease string) (*tree.Rewriter, error) {
		copies := map[spot]blocks.File{}
		for replicas, files := range sparse {
			if err := n.copyFiles(ctx, files, blocks.WriteOptions{Lease: lease, Replicas: replicas}, copies); err != nil {
				return nil, err
			}
		}
		return &tree.Rewriter{File: func(f blocks.File) (blocks.File, bool) {
			at, _ := spotOf(f)
			copied, ok := copies[at]
			// Space is never worth a replica.
			weaker := func(e blocks.Extent) bool {
				return len(e.Block.Stores) < min(f.Replicas, len(f.Extents[0].Block.Stores))
			}
			if !ok || copied.Sum != f.Sum || slices.ContainsFunc(copied.Extents, weaker) {
				return f, false
			}
			f.Extents = copied.Extents
			return f, true
		}}, nil
	})
}

func (n *Namespace) copyFiles(ctx context.Context, files []blocks.File, o blocks.WriteOptions, copies map[spot]blocks.File) error {
	w := n.stores.NewWriter(ctx, o)
	defer w.Close()
	var lost blocks.ID
	for _, f := range files {
		at, _ := spotOf(f)
		if at.block == lost {
			continue
		}
		r := n.stores.Open(ctx, "", f, 0, -1)
		_, err := w.ReadFrom(r)
		if err = errors.Join(err, r.Close()); errors.Is(err, blocks.ErrUnreadable) {
			w.Drop()
			lost = at.block // it stays, for fsck to report
		} else if err != nil {
			return err
		} else {
			copies[at] = w.End()
		}
	}
	return w.Flush()
}

// rewrite commits a change to the files of the whole namespace, which prepare
// works out under a lease of its own.
func (n *Namespace) rewrite(ctx context.Context, h head, prepare func(lease string) (*tree.Rewriter, error)) error {
	lease := "upkeep-" + uuid.NewString()
	if err := n.Acquire(ctx, lease, UploadLease); err != nil {
		return err
	}
	r, err := prepare(lease)
	if err == nil {
		// The bulk is done beforehand, so that other commits need not wait for it.
		_ = n.forest.Edit(h.Root, lease, h.Draining, n.now()).Rewrite(ctx, "/", r)
		err = n.update(ctx, lease, "", func(_ *head, e *tree.Editor) error { return e.Rewrite(ctx, "/", r) })
	}
	return cmp.Or(err, n.Release(ctx, lease))
}
