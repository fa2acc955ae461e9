package files

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"slices"

	"github.com/zeebo/xxh3"

	"example.com/drover/blocks"
	"example.com/drover/blocks/tree"
)

// SelectPresent is Select for a location that need not exist yet.
func (v *View) SelectPresent(ctx context.Context, l Location, visit func(File) error) error {
	if file, _, glob, err := v.locate(ctx, l, true); err != nil || file.At != l && glob == nil {
		return err
	}
	_, err := v.Select(ctx, l, Visitor{File: visit})
	return err
}

// SelectNew is SelectPresent for the files of a snapshot that an older one lacks, or
// has in another version. It passes over all that the two share.
func (s *System) SelectNew(ctx context.Context, old, now tree.Snapshot, l Location, visit func(File) error) error {
	whole, changed := s.ViewOf(now), &View{System: s, dfs: dfsTree{snapshot: now, since: &old}}
	return changed.SelectPresent(ctx, l, func(f File) (err error) {
		if before, _ := old.Stat(ctx, f.At.Path); tree.Same(before, *f.Entry) { // l is the file's own name
			return nil
		}
		if f.Format, err = whole.formatBeside(ctx, f.At); err != nil { // its marker need not be new
			return err
		}
		return visit(f)
	})
}

// changed lists what a folder has gained since the older snapshot.
func (t dfsTree) changed(ctx context.Context, dir tree.Entry) iter.Seq2[tree.Entry, error] {
	old, err := t.since.Stat(ctx, dir.Path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return func(yield func(tree.Entry, error) bool) { yield(tree.Entry{}, err) }
	}
	return t.snapshot.Changed(ctx, old, dir)
}

// Versions is a sorted set of the [File.VersionHash] of some objects in a bucket.
type Versions []uint64

// VersionHash names an object of a listing, and changes whenever that is written.
func (f File) VersionHash() uint64 {
	return xxh3.Hash(blocks.Marshal([]any{f.At.Bucket, f.At.Path, f.Version, f.Size, f.Time().Unix()}))
}

// Has reports whether a hash is in the set.
func (v Versions) Has(hash uint64) bool {
	_, found := slices.BinarySearch(v, hash)
	return found
}

// Without returns those of v that are not in other.
func (v Versions) Without(other Versions) Versions {
	return slices.DeleteFunc(slices.Clone(v), other.Has)
}

// ReadVersions reads a set that blocks.Marshal has made a file of.
func (v *View) ReadVersions(ctx context.Context, at Location) (set Versions, err error) {
	f, kind, err := v.Stat(ctx, at)
	if err != nil || kind != Regular {
		return nil, err
	}
	var data []byte
	err = v.Copy(ctx, writerFunc(func(p []byte) (int, error) {
		data = append(data, p...)
		return len(p), nil
	}), f)
	if err == nil {
		err = blocks.Unmarshal(data, &set)
	}
	return set, err
}

// Within returns a view in which a folder of dfs://, as v has found it, is the root.
func (v *View) Within(folder File) *View {
	root := *folder.Entry
	root.Path = "/"
	return v.ViewOf(tree.Snapshot{Forest: v.dfs.(dfsTree).snapshot.Forest, Root: root})
}
