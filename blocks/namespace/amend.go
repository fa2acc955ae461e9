package namespace

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"example.com/drover/blocks"
	"example.com/drover/blocks/tree"
)

// These operations depend on what is at their path as the commit is made, so a
// client that has looked first cannot undo what another has done since.

// Expect fails the commit with fs.ErrExist unless the path holds this file, in
// the same blocks, or nothing if f is nil. The rest of the commit may then use those blocks.
func Expect(p string, f *blocks.File) Op {
	if f == nil {
		return Op{Kind: "absent", Path: p}
	}
	return Op{Kind: "expect", Path: p, Entry: tree.Entry{File: *f}}
}

// RemoveEmpty removes a folder, or gives fs.ErrExist if anything is in it.
func RemoveEmpty(p string) Op { return Op{Kind: "rmdir", Path: p} }

// Touch sets the time of a file or a folder. The zero time is the present.
func Touch(p string, at time.Time) Op {
	return Op{Kind: "touch", Path: p, Entry: tree.Entry{Modified: at}}
}

// SameFile reports whether two files have the same content in the same blocks.
func SameFile(a, b blocks.File) bool {
	return a.Sum == b.Sum && slices.EqualFunc(a.Extents, b.Extents, func(a, b blocks.Extent) bool { return a.Block.ID == b.Block.ID })
}

func (t *transaction) amend(ctx context.Context, p string, op Op) error {
	e, err := t.Stat(ctx, p)
	absent := errors.Is(err, fs.ErrNotExist)
	switch {
	case op.Kind == "absent" && absent:
		return nil
	case op.Kind == "absent" && err == nil, op.Kind == "expect" && (absent || err == nil && (e.IsDir() || !SameFile(e.File, op.Entry.File))):
		return tree.Exists(p, "was changed meanwhile")
	case err != nil || op.Kind == "expect":
		return err
	case op.Kind == "touch":
		e.Modified = op.Entry.Modified
		return t.Set(ctx, p, e)
	case !e.IsDir() || e.Folder.Length > 0:
		return tree.Exists(p, "is not an empty folder")
	}
	return t.remove(ctx, e, true)
}
