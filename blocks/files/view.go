package files

import (
	"context"
	"errors"
	"io/fs"
	"sync"

	"example.com/drover/blocks/tree"
)

// A Type says what is at a location.
type Type int

// The types of location.
const (
	Missing Type = iota
	Regular
	Folder
)

// A Tree lists the files of one kind of location. Names in it are never globs.
type Tree interface {
	// Stat says what is at l. The File is set unless it is Missing.
	Stat(ctx context.Context, l Location) (File, Type, error)
	// Walk visits the files under a folder, in the byte order of their names.
	Walk(ctx context.Context, root Location, v Visitor) error
}

// A Visitor steers a walk. Only File is required. An error ends the walk.
type Visitor struct {
	File func(File) error
	// Folder is told of each wanted folder before its contents, which fs.SkipDir leaves out.
	Folder func(File) error
	// Shallow leaves out the contents of every folder but the root.
	Shallow bool
	// Borrows promises that File keeps no Entry or Blocks, which spares a long listing their memory.
	Borrows bool
	// Wants is asked once about each file and folder, by its relative name.
	Wants func(name string, folder bool) bool
	// Only, if set, narrows what Select takes to the files and folders that it accepts.
	Only func(at Location, folder bool) bool
	// Link is told of each wanted symbolic link before it is followed.
	Link func(Location) error
	// Odd is told of sockets, devices and links that lead in a circle.
	Odd func(name string)

	glob *pattern // if set, Wants takes only what this leads to
}

func (v Visitor) wants(name string, folder bool) bool { return v.Wants == nil || v.Wants(name, folder) }

// enter tells of a folder, and reports whether to visit its contents.
func (v Visitor) enter(f File) (enter bool, err error) {
	if v.Folder != nil {
		err = v.Folder(f)
	}
	if errors.Is(err, fs.SkipDir) {
		return false, nil
	}
	return err == nil && !v.Shallow, err
}

func (v Visitor) odd(name string) {
	if v.Odd != nil {
		v.Odd(name)
	}
}

// A View sees each kind of location. It sees dfs:// as it was when first asked.
// Its methods may be called at once.
type View struct {
	*System
	mu  sync.Mutex
	dfs Tree

	formats sync.Map // of mr.Format, by the Location of a folder
}

// View returns a new view.
func (s *System) View() *View { return &View{System: s} }

// ViewOf returns a view that sees dfs:// as a snapshot has it.
func (s *System) ViewOf(snapshot tree.Snapshot) *View {
	return &View{System: s, dfs: dfsTree{snapshot: snapshot}}
}

// Tree returns the tree that l is in.
func (v *View) Tree(ctx context.Context, l Location) (Tree, error) {
	switch l.Kind {
	case Local:
		return localTree{}, nil
	case S3:
		bucket, err := v.bucket(ctx, l)
		return s3Tree{remembered(ctx, l.Bucket, bucket)}, err
	case Table:
		if v.Tables == nil {
			return nil, Refusef("%v is a keyed table, which drover table, drover sql and jobs read and write", l)
		}
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.dfs == nil {
		if v.DFS == nil {
			return nil, Refusef("%v cannot be reached from here", l)
		}
		snapshot, err := v.DFS.Snapshot(ctx)
		if err != nil {
			return nil, err
		}
		v.dfs = dfsTree{snapshot: snapshot}
	}
	if l.Kind == Table {
		return tableTree{v.Tables, v.dfs.(dfsTree).snapshot}, nil
	}
	return v.dfs, nil
}

// Stat says what is at l. The File is set unless it is Missing.
func (v *View) Stat(ctx context.Context, l Location) (File, Type, error) {
	tree, err := v.Tree(ctx, l)
	if err != nil {
		return File{}, Missing, err
	}
	return tree.Stat(ctx, l)
}

// Walk visits the files under a folder, in the byte order of their names.
func (v *View) Walk(ctx context.Context, root Location, visitor Visitor) error {
	tree, err := v.Tree(ctx, root)
	if err != nil {
		return err
	}
	return tree.Walk(ctx, root, visitor)
}

// Listings of a bucket run so many ahead of their turn, each by at most a page.
const walksAhead, filesAhead = 16, 1000

// WalkEach calls walk for each of tops, and then visit for the files that it
// emits, in order and one at a time. Since a listing costs a round trip, the
// walks of a bucket's folders begin before their turn.
func WalkEach(ctx context.Context, tops []File, walk func(ctx context.Context, top File, emit func(File) error) error, visit func(top int, f File) error) error {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	type listing struct {
		files chan File
		err   error
	}
	early, next := map[int]*listing{}, 1
	for i, top := range tops {
		for next = max(next, i+1); next < len(tops) && len(early) < walksAhead; next++ {
			if top := tops[next]; top.Folder && top.At.Kind == S3 {
				l := &listing{files: make(chan File, filesAhead)}
				early[next] = l
				running.Go(func() {
					defer close(l.files)
					l.err = walk(ctx, top, func(f File) error {
						select {
						case l.files <- f:
							return nil
						case <-ctx.Done():
							return ctx.Err()
						}
					})
				})
			}
		}
		l := early[i]
		if delete(early, i); l == nil {
			if err := walk(ctx, top, func(f File) error { return visit(i, f) }); err != nil {
				return err
			}
			continue
		}
		for f := range l.files {
			if err := visit(i, f); err != nil {
				return err
			}
		}
		if l.err != nil {
			return l.err
		}
	}
	return nil
}
