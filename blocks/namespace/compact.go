package namespace

import (
	"context"
	"maps"

	"example.com/drover/blocks"
	"example.com/drover/blocks/object"
	"example.com/drover/blocks/tree"
)

// minWaste is how many bytes of superseded nodes are worth a commit.
const minWaste = 1 << 20

// compact moves the nodes of the manifests that are more than half garbage, so that
// those can go. A growing folder leaves many, each kept by a leaf that no later commit touched.
func (n *Namespace) compact(ctx context.Context) error {
	sizes := map[blocks.ID]int64{}
	var total int64
	_, err := n.list(ctx, func(_ string, info object.Info) {
		if id, ok := blocks.ParseKey(info.Key); ok && sizes[id] == 0 {
			sizes[id], total = info.Size, total+info.Size
		}
	}, blocks.ManifestPrefix)
	if err != nil || total < minWaste {
		return err
	}
	h, _, err := n.writable(ctx)
	if err != nil {
		return err
	}
	used := map[blocks.ID]int64{}
	m := tree.Marker{Manifest: func(blocks.ID) {}, File: func(blocks.File) {}, Node: func(l tree.Link) { used[l.Manifest] += int64(l.Length) }}
	if err := m.Mark(ctx, n.snapshot(h.Root), "/"); err != nil {
		return err
	}
	maps.DeleteFunc(used, func(id blocks.ID, bytes int64) bool { return 2*bytes >= sizes[id] })
	var waste int64
	for id, bytes := range used {
		waste += sizes[id] - bytes
	}
	if waste < minWaste {
		return nil
	}
	return n.rewrite(ctx, h, func(string) (*tree.Rewriter, error) {
		return &tree.Rewriter{
			File:  func(f blocks.File) (blocks.File, bool) { return f, false },
			Moves: func(l tree.Link) bool { return used[l.Manifest] > 0 },
		}, nil
	})
}
