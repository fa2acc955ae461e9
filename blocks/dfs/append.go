package dfs

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"

	"github.com/google/uuid"
	"github.com/zeebo/xxh3"

	"example.com/drover/blocks"
	"example.com/drover/blocks/namespace"
	"example.com/drover/blocks/tree"
)

// Append adds bytes to the end of a file, which it makes if need be, all at once
// or not at all. If the file changes meanwhile, it starts again and calls write
// once more, so appends at the same time all take effect.
//
// It reads the whole file, for its sum, and writes the last block anew, so that
// many small appends leave few blocks.
func (c *Client) Append(ctx context.Context, p string, write func(io.Writer) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	lease, err := c.takeLease(ctx)
	if err != nil {
		return err
	}
	defer c.release(ctx, lease)
	go c.keepAlive(ctx, lease, namespace.UploadLease, cancel)

	old, err := c.fileAt(ctx, p)
	for err == nil {
		f, failure := c.extend(ctx, lease, p, old, write)
		overtaken := errors.Is(failure, blocks.ErrUnreadable) // perhaps replaced and collected
		if failure == nil {
			put := namespace.Put(p, f, true)
			put.SkipTrash = true
			failure = c.Apply(ctx, namespace.Change{Lease: lease, Key: uuid.NewString(), Ops: []namespace.Op{namespace.Expect(p, old), put}})
			overtaken = errors.Is(failure, fs.ErrExist)
		}
		if !overtaken {
			return failure
		}
		tried := old
		if old, err = c.fileAt(ctx, p); err == nil && (old == tried || old != nil && tried != nil && namespace.SameFile(*old, *tried)) {
			return failure
		}
	}
	return err
}

// fileAt returns nil if nothing is at the path.
func (c *Client) fileAt(ctx context.Context, p string) (*blocks.File, error) {
	e, err := c.Stat(ctx, p)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err == nil && e.IsDir():
		return nil, tree.Invalid(p, "is a folder")
	}
	return &e.File, err
}

// extend returns a file that is old, and then what write adds.
func (c *Client) extend(ctx context.Context, lease, p string, old *blocks.File, write func(io.Writer) error) (f blocks.File, err error) {
	var before blocks.File
	if old != nil {
		before = *old
	}
	kept, keptBytes := before.Extents, before.Size
	if n := len(kept); n > 0 && kept[n-1].Length < c.Stores().Config().BlockSize {
		kept, keptBytes = kept[:n-1], kept[n-1].At
	}
	w := c.Stores().NewWriter(ctx, blocks.WriteOptions{Lease: lease, Replicas: before.Replicas, Parallel: parallelBlocks})
	defer w.Close()
	sum := xxh3.New()
	r := c.Open(ctx, tree.Entry{Path: p, File: before}, 0, -1)
	defer func() { _ = r.Close() }() // it was only read
	if _, err := io.CopyN(sum, r, keptBytes); err != nil {
		return f, err
	}
	if _, err := w.ReadFrom(io.TeeReader(r, sum)); err != nil {
		return f, err
	}
	if err := write(io.MultiWriter(w, sum)); err != nil {
		return f, err
	}
	f = w.End()
	if err := w.Flush(); err != nil {
		return f, err
	}
	for i := range f.Extents {
		f.Extents[i].At += keptBytes
	}
	f.Size, f.Sum, f.Extents = keptBytes+f.Size, sum.Sum128().Bytes(), slices.Concat(kept, f.Extents)
	return f, nil
}
