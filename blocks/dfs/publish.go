package dfs

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"example.com/drover/blocks"
	"example.com/drover/blocks/namespace"
)

// A Content is a file that is held in memory.
type Content struct {
	Path string
	Data []byte
}

// Publish writes files and commits them after some operations, such as
// [namespace.Expect], all or none. What they replace does not go to the trash.
func (c *Client) Publish(ctx context.Context, contents []Content, first ...namespace.Op) error {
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
		put := namespace.Put(content.Path, w.End(), true)
		put.SkipTrash = true
		ops = append(ops, put)
	}
	if err := w.Flush(); err != nil {
		return err
	}
	return c.Apply(ctx, namespace.Change{Lease: lease, Key: uuid.NewString(), Ops: ops})
}
