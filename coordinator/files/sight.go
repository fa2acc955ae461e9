package files

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"strings"
	"time"

	"example.com/drover/blocks/namespace"
	"example.com/drover/blocks/tree"
	"example.com/drover/coordinator/files/remote"
	"example.com/drover/coordinator/internal/access"
)

// Manifests and packed blocks mix several people's files, and keep them after they are
// removed. So only the full token gets those. Any other asks by path, and every
// entry that it is given passes through here.

// allow refuses a path that the caller may not read, whether or not anything is there.
func allow(ctx context.Context, p string) error {
	c := access.From(ctx)
	if c.Kind == access.Reader && !c.Reads(tree.Clean(p)) {
		return &tree.Error{Kind: remote.ErrPrivate, Path: p, Reason: "the read-only token cannot read what is uploaded for jobs"}
	} else if c.Kind == access.Scoped {
		return c.MayRead(tree.URL(p))
	}
	return nil
}

// lookUp describes a path in a snapshot, as the caller sees it.
func (s *service) lookUp(ctx context.Context, root tree.Entry, p string) (tree.Entry, error) {
	refusal := allow(ctx, p)
	if refusal != nil && tree.Clean(p) != "/" && len(access.From(ctx).Ways(tree.Clean(p))) == 0 {
		return tree.Entry{}, refusal
	}
	e, err := tree.Snapshot{Forest: s.forest, Root: root}.Stat(ctx, p)
	if err == nil && refusal != nil && !e.IsDir() {
		err = refusal
	}
	return e, err
}

// children yields what the caller sees in a folder that lookUp has returned.
func (s *service) children(ctx context.Context, dir tree.Entry, after string) iter.Seq2[tree.Entry, error] {
	c := access.From(ctx)
	whole := access.Untrashed(dir.Path) != "/" && c.Reads(dir.Path)
	return func(yield func(tree.Entry, error) bool) {
		for e, err := range s.forest.List(ctx, dir, after) {
			seen := true
			if err == nil && !whole {
				e, seen, err = s.shown(ctx, e)
			}
			if (seen || err != nil) && !yield(e, err) {
				return
			}
		}
	}
}

// enterable is children as they are stored, so that they can be listed in turn. They must pass shown to be given out.
func (s *service) enterable(ctx context.Context, dir tree.Entry, after string) iter.Seq2[tree.Entry, error] {
	return func(yield func(tree.Entry, error) bool) {
		for e, err := range s.forest.List(ctx, dir, after) {
			seen := false
			if err == nil {
				_, seen, err = s.shown(ctx, e)
			}
			if (seen || err != nil) && !yield(e, err) {
				return
			}
		}
	}
}

// shown returns an entry as the caller is to get it, if at all. A folder that is only on the
// way to a scoped token's own counts just those, and in the trash is left out without them.
func (s *service) shown(ctx context.Context, e tree.Entry) (_ tree.Entry, seen bool, err error) {
	c := access.From(ctx)
	if c.Reads(e.Path) {
		return e, true, nil
	}
	ways := c.Ways(e.Path)
	if !e.IsDir() || len(ways) == 0 && e.Path != "/" {
		return tree.Entry{}, false, nil
	}
	way := tree.Entry{Path: e.Path, Modified: time.Unix(0, 0).UTC(), Folder: &tree.Link{Length: 1}}
	if e.Path == namespace.Trash {
		return way, true, nil
	}
	for _, p := range ways {
		own, err := tree.Snapshot{Forest: s.forest, Root: e}.Stat(ctx, strings.TrimPrefix(p, e.Path))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return tree.Entry{}, false, err
		}
		way.Folder.Files, way.Folder.Bytes, seen = way.Folder.Files+own.Files(), way.Folder.Bytes+own.Size(), true
		if own.Modified.After(way.Modified) {
			way.Modified = own.Modified
		}
	}
	return way, seen || !tree.Within(e.Path, namespace.Trash), nil
}
