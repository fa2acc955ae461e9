package namespace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"time"

	"example.com/drover/blocks"
	"example.com/drover/blocks/tree"
)

// An Op is one operation of a commit. Make one with the functions below.
// Missing parents are made. A file that is removed or replaced goes to the
// trash, unless SkipTrash is set.
type Op struct {
	Kind      string     `cbor:"kind"`
	Path      string     `cbor:"path"`
	To        string     `cbor:"to,omitempty"`
	Entry     tree.Entry `cbor:"entry,omitzero"`
	Replicas  int        `cbor:"replicas,omitempty"`
	Overwrite bool       `cbor:"overwrite,omitempty"` // replace files that differ
	SkipTrash bool       `cbor:"skip_trash,omitempty"`
	KeepTime  bool       `cbor:"keep_time,omitempty"`
}

// Put adds a file. Without overwrite, a different file at the path gives fs.ErrExist.
func Put(p string, f blocks.File, overwrite bool) Op {
	return Merge(p, tree.Entry{File: f}, overwrite)
}

// Merge adds a file, or a folder and all that is under it, as Put does.
func Merge(p string, e tree.Entry, overwrite bool) Op {
	return Op{Kind: "merge", Path: p, Entry: e, Overwrite: overwrite}
}

// Mkdir makes a folder, unless there is one.
func Mkdir(p string) Op { return Merge(p, tree.Entry{Folder: new(tree.Link)}, false) }

// Remove removes a file, or a folder and all under it. A missing one is no error.
func Remove(p string) Op { return Op{Kind: "remove", Path: p} }

// Copy merges one path into another, sharing its blocks.
func Copy(from, to string, overwrite bool) Op {
	return Op{Kind: "copy", Path: from, To: to, Overwrite: overwrite}
}

// Mirror is Copy that keeps the time of a file too.
func Mirror(from, to string) Op { return Op{Kind: "copy", Path: from, To: to, KeepTime: true} }

// Move renames a path. Without overwrite, anything at the new one gives fs.ErrExist.
func Move(from, to string, overwrite bool) Op {
	return Op{Kind: "move", Path: from, To: to, Overwrite: overwrite}
}

// SetReplicas sets how many replicas the files under a path are to have.
func SetReplicas(p string, n int) Op { return Op{Kind: "setrep", Path: p, Replicas: n} }

func (op Op) bringsBlocks() bool {
	return len(op.Entry.File.Extents) > 0 || op.Entry.IsDir() && op.Entry.Folder.Length > 0
}

// A transaction applies the operations of one commit.
type transaction struct {
	*tree.Editor
	forest *tree.Forest
	bin    string // this commit's folder in the trash
	bins   int    // further ones that it has needed
	stores int
}

func (t *transaction) apply(ctx context.Context, op Op) error {
	from := tree.Clean(op.Path)
	switch op.Kind {
	case "merge":
		if err := CheckTarget(from); err != nil {
			return err
		}
		return t.merge(ctx, from, op.Entry, op)
	case "remove":
		e, err := t.Stat(ctx, from)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
		return t.remove(ctx, e, op.SkipTrash)
	case "copy", "move":
		return t.transfer(ctx, from, tree.Clean(op.To), op)
	case "expect", "absent", "rmdir", "touch":
		return t.amend(ctx, from, op)
	case "setrep":
		if op.Replicas < 1 {
			return tree.Invalid(from, "needs at least one replica")
		} else if op.Replicas > t.stores {
			return tree.Invalid(from, fmt.Sprintf("%d replicas need as many stores, and the cluster has %d", op.Replicas, t.stores))
		}
		return t.Rewrite(ctx, from, &tree.Rewriter{File: func(f blocks.File) (blocks.File, bool) {
			changed := f.Replicas != op.Replicas
			f.Replicas = op.Replicas
			return f, changed
		}})
	}
	return tree.Invalid(from, fmt.Sprintf("unknown operation %q", op.Kind))
}

// CheckTarget refuses a clean path at which nothing may be put.
func CheckTarget(p string) error {
	if len(p) > tree.MaxPath {
		return tree.Invalid(p[:60]+"...", fmt.Sprintf("the path is longer than %d bytes", tree.MaxPath))
	}
	if tree.Within(p, Trash) {
		return tree.Invalid(p, "only rm puts things in the trash")
	}
	return nil
}

// Differs is the reason given for a refusal that overwriting would lift.
const Differs = "a different file exists"

// Clash returns the error for putting e where old is, or nil if that is allowed.
func Clash(old, e tree.Entry, overwrite bool) error {
	switch {
	case old.IsDir() && !e.IsDir():
		return tree.Exists(old.Path, "is a folder, not a file")
	case !old.IsDir() && e.IsDir():
		return tree.Exists(old.Path, "is a file, not a folder")
	case !old.IsDir() && !overwrite && old.File.Sum != e.File.Sum:
		return tree.Exists(old.Path, Differs)
	}
	return nil
}

func (t *transaction) merge(ctx context.Context, p string, e tree.Entry, op Op) error {
	if p == Trash {
		return CheckTarget(p)
	}
	old, err := t.Stat(ctx, p)
	if errors.Is(err, fs.ErrNotExist) {
		return t.Set(ctx, p, e)
	} else if err != nil {
		return err
	}
	if err := Clash(old, e, op.Overwrite); err != nil {
		return err
	}
	if e.IsDir() {
		if *e.Folder == *old.Folder {
			return nil
		}
		e.Path = p
		for child, err := range t.forest.List(ctx, e, "") {
			if err == nil {
				err = t.merge(ctx, child.Path, child, op)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	// Equal content in other blocks is taken only when asked: the old may be lost.
	if old.File.Sum != e.File.Sum {
		err = t.remove(ctx, old, op.SkipTrash)
	} else if !op.Overwrite || SameFile(old.File, e.File) {
		return nil
	}
	if err != nil {
		return err
	}
	return t.Set(ctx, p, e)
}

func (t *transaction) remove(ctx context.Context, e tree.Entry, skipTrash bool) error {
	if e.Path == "/" {
		return tree.Invalid(e.Path, "the root cannot be removed or moved")
	}
	if err := t.Delete(ctx, e.Path); err != nil || skipTrash || tree.Within(e.Path, Trash) {
		return err
	}
	// Merging keeps what this commit has already removed from under the path.
	err := t.merge(ctx, t.bin+e.Path, e, Op{})
	if errors.Is(err, fs.ErrExist) { // it has removed another file of this name
		t.bins++
		return t.Set(ctx, fmt.Sprintf("%s-%d%s", t.bin, t.bins, e.Path), e)
	}
	return err
}

func (t *transaction) transfer(ctx context.Context, from, to string, op Op) error {
	e, err := t.Stat(ctx, from)
	if err != nil {
		return err
	}
	if err := CheckTarget(to); err != nil {
		return err
	}
	if tree.Within(to, from) {
		return tree.Invalid(from, "cannot be put inside or onto itself")
	}
	if op.Kind == "copy" {
		if !op.KeepTime {
			e.Modified = time.Time{}
		}
		return t.merge(ctx, to, e, op)
	}
	// What comes out of the trash goes back among what has been put there since.
	if !op.Overwrite && !tree.Within(from, Trash) {
		if _, err := t.Stat(ctx, to); err == nil {
			return tree.Exists(to, "already exists")
		}
	}
	if err := t.remove(ctx, e, true); err != nil {
		return err
	}
	if err := t.pruneTrash(ctx, path.Dir(from)); err != nil {
		return err
	}
	return t.merge(ctx, to, e, op)
}
