package files

import (
	"context"
	"errors"
	"io/fs"
	"iter"

	"example.com/drover/blocks/tree"
)

type dfsTree struct {
	snapshot tree.Snapshot
	since    *tree.Snapshot // if set, walks pass over what it shares
}

func dfsFile(root Location, name string, e *tree.Entry) File {
	f := File{At: Location{Kind: DFS, Path: e.Path, Origin: root.Origin}, Name: name, Folder: e.IsDir(), Entry: e}
	if !f.Folder {
		f.Size, f.Blocks = e.File.Size, &e.File
	}
	return f
}

func (t dfsTree) Stat(ctx context.Context, l Location) (File, Type, error) {
	e, err := t.snapshot.Stat(ctx, l.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return File{}, Missing, nil
	case err != nil:
		return File{}, Missing, err
	case e.IsDir():
		return dfsFile(l, e.Name(), &e), Folder, nil
	}
	return dfsFile(l, e.Name(), &e), Regular, nil
}

func (t dfsTree) Walk(ctx context.Context, root Location, v Visitor) error {
	top, kind, err := t.Stat(ctx, root)
	if kind != Folder {
		return err
	}
	return t.walk(ctx, root, *top.Entry, v)
}

// walk visits a folder.
func (t dfsTree) walk(ctx context.Context, root Location, dir tree.Entry, v Visitor) error {
	base := len(root.prefix()) // names begin there
	// The files of folder "a" sort after "a.txt", so folders wait their turn.
	var waiting []*tree.Entry
	enterBefore := func(next string) error {
		for n := len(waiting); n > 0 && (next == "" || waiting[n-1].Path+"/" < next); n-- {
			e := waiting[n-1]
			enter, err := v.enter(dfsFile(root, e.Path[base:], e))
			if enter {
				err = t.walk(ctx, root, *e, v)
			}
			if waiting = waiting[:n-1]; err != nil {
				return err
			}
		}
		return nil
	}
	var lent tree.Entry
	for e, err := range t.list(ctx, dir, base, v) {
		if err == nil {
			err = enterBefore(e.Path)
		}
		if err == nil && v.wants(e.Path[base:], e.IsDir()) {
			kept := &lent
			if e.IsDir() || !v.Borrows {
				kept = new(tree.Entry)
			}
			if *kept = e; e.IsDir() {
				waiting = append(waiting, kept)
			} else {
				err = v.File(dfsFile(root, e.Path[base:], kept))
			}
		}
		if err != nil {
			return err
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return enterBefore("")
}

// list looks up the one name that a glob leaves, rather than read a large folder.
func (t dfsTree) list(ctx context.Context, dir tree.Entry, base int, v Visitor) iter.Seq2[tree.Entry, error] {
	if t.since != nil {
		return t.changed(ctx, dir)
	}
	name := v.glob.only(dir.Path[min(base, len(dir.Path)):])
	if name == "" {
		return t.snapshot.List(ctx, dir, "")
	}
	return func(yield func(tree.Entry, error) bool) {
		if e, err := t.snapshot.Stat(ctx, dir.Path+"/"+name); !errors.Is(err, fs.ErrNotExist) {
			yield(e, err)
		}
	}
}
