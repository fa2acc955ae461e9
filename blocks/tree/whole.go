package tree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"example.com/drover/blocks"
)

// A Marker finds all that some trees refer to, looking at shared parts once.
type Marker struct {
	Manifest func(blocks.ID)
	File     func(blocks.File)
	// Node, if set, is told once of each node under the path.
	Node func(Link)
	// Broken, if set, is told of a folder that cannot be read, and marking goes on.
	Broken func(p string, err error)

	seen map[Link]bool
}

// Mark reports what is needed to find a path in a snapshot and read all under it.
func (m *Marker) Mark(ctx context.Context, s Snapshot, p string) error {
	if m.seen == nil {
		m.seen = map[Link]bool{}
	}
	it, err := s.lookup(ctx, s.Root.item(), p, m.link)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return m.fail(ctx, p, err)
	}
	return m.mark(ctx, s.Forest, it, p)
}

func (m *Marker) link(l Link) {
	if l.Length > 0 {
		m.Manifest(l.Manifest)
	}
}

func (m *Marker) fail(ctx context.Context, p string, err error) error {
	if m.Broken == nil || ctx.Err() != nil {
		return err
	}
	m.Broken(p, err)
	return nil
}

func (m *Marker) mark(ctx context.Context, f *Forest, it *item, p string) error {
	if it.link == nil {
		m.File(it.file)
		return nil
	}
	if m.seen[*it.link] {
		return nil
	}
	m.seen[*it.link] = true
	if m.link(*it.link); m.Node != nil {
		m.Node(*it.link)
	}
	n, err := f.load(ctx, *it.link)
	if err != nil {
		return m.fail(ctx, p, fmt.Errorf("%s: %w", URL(p), err))
	}
	for _, child := range n.items {
		where := p
		if child.link != nil && !n.branch {
			where = path.Join(p, child.name)
		}
		if err := m.mark(ctx, f, child, where); err != nil {
			return err
		}
	}
	return nil
}

// A Rewriter changes every file under a folder. It remembers its work, so
// going over a later version of the tree costs only what differs.
type Rewriter struct {
	// File returns a file's replacement, and whether there is one.
	File func(blocks.File) (blocks.File, bool)
	// Moves, if set, picks nodes to be written anew even if nothing in them changes.
	Moves func(Link) bool

	done map[Link]*Link
}

// Rewrite applies r at a path. Times stay as they are.
func (e *Editor) Rewrite(ctx context.Context, p string, r *Rewriter) error {
	entry, err := e.Stat(ctx, p)
	if err != nil {
		return err
	}
	if r.done == nil {
		r.done = map[Link]*Link{}
	}
	before := entry.item()
	after, err := e.rewrite(ctx, before, r)
	if err == nil {
		err = e.flush(ctx)
	}
	if err != nil {
		r.done = nil // it may name manifests that were never stored
		return err
	}
	if after == before {
		return nil
	}
	return e.Set(ctx, p, after.entry(p))
}

// rewrite returns it if nothing under it changes.
func (e *Editor) rewrite(ctx context.Context, it *item, r *Rewriter) (*item, error) {
	if it.link == nil {
		if file, changed := r.File(it.file); changed {
			return &item{name: it.name, modified: it.modified, file: file}, nil
		}
		return it, nil
	}
	link, done := r.done[*it.link]
	if !done {
		old, err := e.forest.load(ctx, *it.link)
		if err != nil {
			return nil, err
		}
		n := &node{branch: old.branch, items: slices.Clone(old.items)}
		for i, child := range n.items {
			if n.items[i], err = e.rewrite(ctx, child, r); err != nil {
				return nil, err
			}
		}
		if !slices.Equal(n.items, old.items) || r.Moves != nil && r.Moves(*it.link) {
			if link, err = e.write(ctx, n); err != nil {
				return nil, err
			}
		}
		r.done[*it.link] = link
	}
	if link == nil {
		return it, nil
	}
	return &item{name: it.name, modified: it.modified, link: link}, nil
}
