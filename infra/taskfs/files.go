// Package taskfs lets the commands of a Hadoop Streaming job read dfs:// with
// "hadoop fs". They hold no credentials: the worker reads for them, over a unix
// socket that lasts as long as their attempt.
package taskfs

import (
	"context"
	"io"
	"time"

	"example.com/drover/blocks/dfs"
	"example.com/drover/blocks/tree"
)

// An Entry is a file or a folder. It says nothing of blocks or stores.
type Entry struct {
	Path      string
	Dir       bool
	Size      int64 // of a folder, that of all its files
	Replicas  int
	Modified  time.Time
	BlockSize int64 // of a file: the size of a full block
}

// Files reads dfs:// as it is at each call.
type Files interface {
	// Glob returns what a path or pattern matches; no match is no error. As in
	// Hadoop, wildcards match a leading dot, but never Drover's own folders.
	Glob(ctx context.Context, pattern string) ([]Entry, error)
	// List returns a folder's entries in byte order, without Drover's own.
	List(ctx context.Context, dir string) ([]Entry, error)
	// Copy writes a range of a file to w; a negative length means to the end.
	Copy(ctx context.Context, w io.Writer, file string, offset, length int64) error
}

// Direct returns the files of a client.
func Direct(c *dfs.Client) Files { return direct{c} }

type direct struct{ client *dfs.Client }

func (d direct) entryOf(e tree.Entry) Entry {
	entry := Entry{Path: e.Path, Dir: e.IsDir(), Size: e.Size(), Replicas: e.File.Replicas, Modified: e.Modified}
	if len(e.File.Extents) > 1 {
		entry.BlockSize = e.File.Extents[0].Length
	} else if !entry.Dir {
		entry.BlockSize = max(d.client.Stores().Config().BlockSize, entry.Size)
	}
	return entry
}

func (d direct) Glob(ctx context.Context, pattern string) (entries []Entry, err error) {
	s, err := d.client.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	matches, err := s.GlobDots(ctx, pattern)
	for _, e := range matches {
		if dfs.IsInternal(tree.FixedPart(pattern)) || !dfs.IsInternal(e.Path) {
			entries = append(entries, d.entryOf(e))
		}
	}
	return entries, err
}

func (d direct) List(ctx context.Context, dir string) (entries []Entry, err error) {
	s, err := d.client.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	folder, err := s.Stat(ctx, dir)
	if err != nil {
		return nil, err
	}
	for e, err := range s.List(ctx, folder, "") {
		if err != nil {
			return nil, err
		}
		if dfs.IsInternal(dir) || !dfs.IsInternal(e.Path) {
			entries = append(entries, d.entryOf(e))
		}
	}
	return entries, nil
}

func (d direct) Copy(ctx context.Context, w io.Writer, file string, offset, length int64) error {
	e, err := d.client.Stat(ctx, file)
	if err != nil {
		return err
	}
	if e.IsDir() {
		return tree.Invalid(file, "is a folder")
	}
	r := d.client.Open(ctx, e, offset, length)
	defer func() { _ = r.Close() }() // it was only read
	_, err = io.Copy(w, r)
	return err
}
