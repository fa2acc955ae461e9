// Package dfs is the client of dfs://. It reads manifests and moves blocks
// itself, and asks its backend only for the root, leases and commits.
package dfs

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"

	"example.com/drover/blocks/files"

	"github.com/google/uuid"

	"example.com/drover/blocks"
	"example.com/drover/blocks/namespace"
	"example.com/drover/blocks/tree"
)

// A Backend is a [namespace.Namespace], in this process or behind a server.
type Backend interface {
	Stores() *blocks.Stores
	Root(ctx context.Context) (tree.Entry, error)
	Acquire(ctx context.Context, lease string, life time.Duration) error
	Hold(ctx context.Context, lease, path string) error
	Renew(ctx context.Context, lease string) error
	Release(ctx context.Context, lease string) error
	Apply(ctx context.Context, c namespace.Change) error
	Tend(ctx context.Context, c namespace.Checkup) (namespace.Health, error)
	Collect(ctx context.Context, grace time.Duration) (namespace.Reclaimed, error)
}

// A Guide is a backend that withholds manifests and packed blocks, and so reads
// for its client.
type Guide interface {
	tree.Guide
	Open(ctx context.Context, e tree.Entry, offset, length int64) io.ReadCloser
}

// An Issuer is a backend that names its client's leases.
type Issuer interface {
	// Issue takes a new lease, for an upload.
	Issue(ctx context.Context) (string, error)
}

// A Client's methods may be called at once. Its refusals wrap fs.ErrNotExist,
// fs.ErrExist or fs.ErrInvalid.
type Client struct {
	Backend
	forest   *tree.Forest
	journals string
}

// New returns a client. Uploads note their progress in the folder journals,
// unless that is empty.
func New(b Backend, journals string) *Client {
	if g, ok := b.(Guide); ok {
		return &Client{Backend: b, forest: tree.Guided(g), journals: journals}
	}
	return &Client{Backend: b, forest: tree.NewForest(b.Stores()), journals: journals}
}

// Snapshot returns the namespace as it is now, to stat and list.
func (c *Client) Snapshot(ctx context.Context) (tree.Snapshot, error) {
	root, err := c.Root(ctx)
	return tree.Snapshot{Forest: c.forest, Root: root}, err
}

// Keep makes what is at a path stay readable until release is called, even if it is removed and collected.
func (c *Client) Keep(ctx context.Context, p string) (release func(), err error) {
	lease := newLease()
	if issuer, ok := c.Backend.(Issuer); ok {
		if lease, err = issuer.Issue(ctx); err != nil {
			return func() {}, err
		}
	}
	keeping, cancel := context.WithCancelCause(ctx)
	go c.keepAlive(keeping, lease, namespace.ReadLease, cancel)
	return func() {
		cancel(nil)
		c.release(ctx, lease)
	}, c.Hold(ctx, lease, p)
}

// Stat describes a path as it is now.
func (c *Client) Stat(ctx context.Context, p string) (tree.Entry, error) {
	s, err := c.Snapshot(ctx)
	if err != nil {
		return tree.Entry{}, err
	}
	return s.Stat(ctx, p)
}

// Open reads a range of a file; a negative length means to the end.
func (c *Client) Open(ctx context.Context, e tree.Entry, offset, length int64) io.ReadCloser {
	if g, ok := c.Backend.(Guide); ok {
		return g.Open(ctx, e, offset, length)
	}
	return c.Stores().Open(ctx, tree.URL(e.Path), e.File, offset, length)
}

// OpenFile implements [files.BlockStore].
func (c *Client) OpenFile(ctx context.Context, f files.File, offset, length int64) io.ReadCloser {
	if g, ok := c.Backend.(Guide); ok {
		return g.Open(ctx, *f.Entry, offset, length)
	}
	return c.Stores().Open(ctx, f.String(), *f.Blocks, offset, length)
}

// View returns a view of the client's dfs:// and of local files.
func (c *Client) View() *files.View { return (&files.System{DFS: c}).View() }

// Commit applies operations that bring no new blocks, all or none.
func (c *Client) Commit(ctx context.Context, ops ...namespace.Op) error {
	return c.Apply(ctx, namespace.Change{Key: uuid.NewString(), Ops: ops})
}

// Bins returns the bins of the trash, newest first.
func Bins(ctx context.Context, s tree.Snapshot) (bins []tree.Entry, err error) {
	trash, err := s.Stat(ctx, namespace.Trash)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	for bin, err := range s.List(ctx, trash, "") {
		if err != nil {
			return nil, err
		}
		bins = append(bins, bin)
	}
	slices.Reverse(bins)
	return bins, nil
}

// Restore brings back, for each path or pattern, what was last removed there,
// and returns the paths restored. A path in the trash picks an earlier removal.
// More lists the patterns for which the trash holds earlier removals too.
func (c *Client) Restore(ctx context.Context, patterns []string, overwrite bool) (restored, more []string, err error) {
	s, err := c.Snapshot(ctx)
	if err != nil {
		return nil, nil, err
	}
	bins, err := Bins(ctx, s)
	if err != nil {
		return nil, nil, err
	}
	var found []files.File
	for _, pattern := range patterns {
		pattern = tree.Clean(pattern)
		removals, err := removalsAt(ctx, c.View().ViewOf(s), bins, pattern)
		if err != nil {
			return nil, nil, err
		}
		if len(removals) == 0 {
			return nil, nil, &tree.Error{Kind: fs.ErrNotExist, Path: pattern, Reason: "not in the trash"}
		}
		if found = append(found, removals[0]...); len(removals) > 1 {
			more = append(more, pattern)
		}
	}
	var ops []namespace.Op
	for _, e := range files.Outermost(found) {
		_, p, _ := strings.Cut(strings.TrimPrefix(e.At.Path, namespace.Trash+"/"), "/")
		restored, ops = append(restored, "/"+p), append(ops, namespace.Move(e.At.Path, p, overwrite))
	}
	return restored, more, c.Commit(ctx, ops...)
}

// removalsAt returns what a pattern matches in the bins where it matches
// anything, or at least the first two. A name that is in one bin is not read as
// a pattern in the others.
func removalsAt(ctx context.Context, view *files.View, bins []tree.Entry, pattern string) ([][]files.File, error) {
	if tree.Within(pattern, namespace.Trash) && pattern != namespace.Trash {
		bins = []tree.Entry{{}} // the pattern names its own
	}
	var named, matched [][]files.File
	for _, bin := range bins {
		p := tree.Clean(bin.Path + pattern)
		matches, err := view.Glob(ctx, files.Location{Kind: files.DFS, Path: p}, false)
		switch {
		case err != nil:
			return nil, err
		case len(matches) > 0 && matches[0].At.Path == p:
			named = append(named, matches)
		case len(matches) > 0:
			matched = append(matched, matches)
		}
		if len(named) == 2 {
			break
		}
	}
	if len(named) > 0 {
		return named, nil
	}
	return matched, nil
}

// System holds the inputs and code that are uploaded for jobs.
const System = "/.drover"
