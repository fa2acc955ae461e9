package files

import (
	"context"
	"errors"
	"io/fs"

	"example.com/drover/blocks/tree"
)

var errNoNamespace = errors.New("this process cannot list dfs://")

func (a *Access) snapshot(ctx context.Context) (Tree, error) {
	if a.Namespace == nil {
		return nil, errNoNamespace
	}
	snapshot, err := a.Namespace.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	return dfsTree{snapshot}, nil
}

// Pin returns a view in which those of the locations that are on dfs:// stay
// readable, whatever is removed, for as long as the job's lease lasts.
func (a *Access) Pin(ctx context.Context, job string, locations []Location) (*View, error) {
	var paths []string
	for _, l := range locations {
		if l.Kind == DFS {
			paths = append(paths, l.Path)
		}
	}
	if len(paths) == 0 {
		return a.View(), nil
	}
	if a.Namespace == nil {
		return nil, errNoNamespace
	}
	snapshot, err := a.Namespace.Pin(ctx, job, paths...)
	return a.ViewOf(snapshot), err
}

// ViewOf returns a view that sees dfs:// as a snapshot has it.
func (a *Access) ViewOf(snapshot tree.Snapshot) *View {
	return &View{access: a, dfs: dfsTree{snapshot}}
}

type dfsTree struct{ snapshot tree.Snapshot }

func dfsFile(root Location, name string, e tree.Entry) File {
	return File{At: Location{Kind: DFS, Path: e.Path, Origin: root.Origin}, Name: name, Size: e.File.Size, Blocks: &e.File}
}

func (t dfsTree) Stat(ctx context.Context, l Location) (File, Type, error) {
	e, err := t.snapshot.Stat(ctx, l.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return File{}, Missing, nil
	case err != nil:
		return File{}, Missing, err
	case e.IsDir():
		return File{}, Folder, nil
	}
	return dfsFile(l, e.Name(), e), Regular, nil
}

func (t dfsTree) Walk(ctx context.Context, root Location, v Visitor) error {
	e, err := t.snapshot.Stat(ctx, root.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return t.walk(ctx, root, e, v)
}

// walk visits a folder.
func (t dfsTree) walk(ctx context.Context, root Location, dir tree.Entry, v Visitor) error {
	base := len(root.prefix())
	// The files of folder "a" sort after "a.txt", so folders wait their turn.
	var waiting []tree.Entry
	enterBefore := func(next string) error {
		for n := len(waiting); n > 0 && (next == "" || waiting[n-1].Path+"/" < next); n-- {
			if err := t.walk(ctx, root, waiting[n-1], v); err != nil {
				return err
			}
			waiting = waiting[:n-1]
		}
		return nil
	}
	for e, err := range t.snapshot.List(ctx, dir, "") {
		if err == nil {
			err = enterBefore(e.Path)
		}
		switch {
		case err != nil, !v.wants(e.Path[base:], e.IsDir()):
		case e.IsDir():
			waiting = append(waiting, e)
		default:
			err = v.File(dfsFile(root, e.Path[base:], e))
		}
		if err != nil {
			return err
		}
	}
	return enterBefore("")
}
