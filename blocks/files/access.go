package files

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"unicode/utf8"

	"example.com/drover/blocks"
	"example.com/drover/blocks/namespace"
	"example.com/drover/blocks/object"
	"example.com/drover/blocks/tree"
)

// A System lists, reads and copies files. The zero System reaches local files,
// and refuses the others. Its methods may be called at once.
type System struct {
	DFS BlockStore
	// Bucket opens a user's S3 bucket. It is first called when one is named,
	// and then for every read, so it must be cheap.
	Bucket func(ctx context.Context, name string) (object.Bucket, error)
	Tables Tables
}

// A BlockStore is dfs://, as a node, a client or a task's command reaches it.
type BlockStore interface {
	Snapshot(ctx context.Context) (tree.Snapshot, error)
	// OpenFile reads a range of a file. Its errors come from Read, and name the file.
	OpenFile(ctx context.Context, f File, offset, length int64) io.ReadCloser
}

func (s *System) bucket(ctx context.Context, l Location) (object.Bucket, error) {
	if s.Bucket == nil {
		return nil, Refusef("%v cannot be reached from here", l)
	}
	if err := l.checkKey(); err != nil {
		return nil, err
	}
	return s.Bucket(ctx, l.Bucket)
}

// checkKey refuses a key that no bucket takes, and that some answer by blaming the credentials.
func (l Location) checkKey() error {
	if l.Kind == S3 && !utf8.ValidString(l.Path) {
		return Refusef("%q cannot be on S3, whose names must be UTF-8", l)
	}
	return nil
}

// Access is the System of a coordinator or a worker, which also writes blocks
// and commits to the namespace.
type Access struct {
	System
	Stores    *blocks.Stores
	Namespace *namespace.Namespace
	// LockDir is a folder where the coordinators on one data folder note the
	// outputs that they have reserved.
	LockDir string
}

// NewAccess returns the access of a process that holds the stores' credentials.
func NewAccess(ns *namespace.Namespace, bucket func(context.Context, string) (object.Bucket, error), lockDir string) *Access {
	return &Access{System{DFS: direct{ns}, Bucket: bucket}, ns.Stores(), ns, lockDir}
}

type direct struct{ *namespace.Namespace }

func (d direct) OpenFile(ctx context.Context, f File, offset, length int64) io.ReadCloser {
	return d.Stores().Open(ctx, f.String(), *f.Blocks, offset, length)
}

// Pin returns a view in which those of the locations that are on dfs:// or keyed tables stay
// readable, whatever is removed, for as long as the job's lease lasts.
func (a *Access) Pin(ctx context.Context, job string, locations []Location) (*View, error) {
	var paths []string
	for _, l := range locations {
		switch l.Kind {
		case DFS:
			paths = append(paths, l.Path)
		case Table:
			if err := a.Tables.Flush(ctx, l.Table()); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
			paths = append(paths, TableFolder(l.Table()))
		}
	}
	if len(paths) == 0 {
		return a.View(), nil
	}
	snapshot, err := a.Namespace.Pin(ctx, job, paths...)
	return a.ViewOf(snapshot), err
}
