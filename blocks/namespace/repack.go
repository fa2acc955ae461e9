package namespace

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"example.com/drover/blocks"
	"example.com/drover/blocks/tree"
)

const (
	// repackFiles and repackTime bound one repacking. The rest wait for the next.
	repackFiles = 200_000
	repackTime  = 10 * time.Minute
	// packRanges keeps an errand well within a message.
	packRanges = 16384
)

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

// repack has the files of sparse blocks copied into new ones, so that the old can go.
// It reports whether it has written any.
func (n *Namespace) repack(ctx context.Context) (repacked bool, err error) {
	h, _, err := n.writable(ctx)
	if err != nil {
		return false, err
	}
	sparse, err := n.sparse(ctx, h.Root)
	if err != nil || len(sparse) == 0 {
		return false, err
	}
	var failure error
	err = n.rewrite(ctx, h, func(lease string) (*tree.Rewriter, error) {
		var errands []blocks.Errand
		for replicas, files := range sparse {
			errands = append(errands, n.packs(files, lease, replicas)...)
		}
		copies := map[spot]blocks.Extent{}
		limited, cancel := context.WithTimeout(ctx, repackTime)
		defer cancel()
		err := n.dispatch(limited, "repacking small files", errands, func(i int, o blocks.Outcome) {
			if o.Packed != nil {
				repacked = true
				noteCopies(copies, errands[i].Pack, &o)
			} else if o.Failure != "" && !o.Full {
				failure = errors.New(o.Failure)
			}
		})
		if limited.Err() != nil {
			err = context.Cause(ctx)
		}
		return &tree.Rewriter{File: func(f blocks.File) (blocks.File, bool) {
			at, _ := spotOf(f)
			copied, ok := copies[at]
			// Space is never worth a replica.
			if !ok || copied.Length != f.Size || len(copied.Block.Stores) < min(f.Replicas, len(f.Extents[0].Block.Stores)) {
				return f, false
			}
			f.Extents = []blocks.Extent{copied}
			return f, true
		}}, err
	})
	return repacked, cmp.Or(err, failure)
}

// packs returns an errand for each new block of some packed files, which are in order.
func (n *Namespace) packs(files []blocks.File, lease string, replicas int) (errands []blocks.Errand) {
	weight := 0
	for _, f := range files {
		from := f.Extents[0]
		if len(errands) == 0 || weight >= packRanges || errands[len(errands)-1].Bytes+f.Size > n.stores.Config().BlockSize {
			errands, weight = append(errands, blocks.Errand{Pack: &blocks.Pack{Lease: lease, Replicas: replicas}}), 0
		}
		e := &errands[len(errands)-1]
		if all := e.Pack.From; len(all) == 0 || all[len(all)-1].Block.ID != from.Block.ID {
			e.Pack.From, weight = append(all, blocks.Spans{Block: from.Block}), weight+len(blocks.Marshal(from.Block))/8
		}
		if holders := from.Block.Stores; e.Near == "" && len(holders) > 0 {
			e.Near = holders[len(errands)%len(holders)]
		}
		spans := &e.Pack.From[len(e.Pack.From)-1]
		spans.Ranges = append(spans.Ranges, [2]int64{from.Offset, from.Length})
		e.Bytes, weight = e.Bytes+f.Size, weight+1
	}
	return errands
}

// noteCopies adds where the ranges of a pack now are.
func noteCopies(copies map[spot]blocks.Extent, pack *blocks.Pack, o *blocks.Outcome) {
	var offset int64
	for i, from := range pack.From {
		if slices.Contains(o.Skipped, i) {
			continue
		}
		for _, r := range from.Ranges {
			copies[spot{from.Block.ID, r[0]}] = blocks.Extent{Offset: offset, Length: r[1], Block: o.Packed}
			offset += r[1]
		}
	}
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
