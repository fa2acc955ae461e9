package dfs

import (
	"context"
	"slices"

	"example.com/drover/blocks"
	"example.com/drover/blocks/namespace"
)

// A Content is a file that is held in memory.
type Content struct {
	Path string
	Data []byte
	// Replace lets it take the place of another, which does not go to the trash.
	Replace bool
}

// Publish writes files and commits them after some operations, such as
// [namespace.Expect], all or none. The key is that of a [namespace.Change].
func (c *Client) Publish(ctx context.Context, key string, contents []Content, first ...namespace.Op) error {
	lease, err := c.takeLease(ctx)
	if err != nil {
		return err
	}
	defer c.release(ctx, lease)
	w := c.Stores().NewWriter(ctx, blocks.WriteOptions{Lease: lease, Parallel: parallelBlocks})
	defer w.Close()
	ops := slices.Clone(first)
	for _, content := range contents {
		if _, err := w.Write(content.Data); err != nil {
			return err
		}
		put := namespace.Put(content.Path, w.End(), content.Replace)
		put.SkipTrash = true
		ops = append(ops, put)
	}
	if err := w.Flush(); err != nil {
		return err
	}
	return c.Apply(ctx, namespace.Change{Lease: lease, Key: key, Ops: ops})
}
