package input

import (
	"context"
	"slices"

	"example.com/drover/blocks/files"
	"example.com/drover/runtime/internal/versioned"
	"example.com/drover/runtime/task"
)

// Snapshot reports whether all of a listing is safe from change.
func (l *Listing) Snapshot() bool {
	return !slices.ContainsFunc(l.Inputs, func(in Listed) bool { return in.Files > 0 && in.Root.Kind != files.DFS && in.Root.Kind != files.Table })
}

// Recheck does [files.Access.Recheck] for the files of a split, but for those to skip.
func Recheck(ctx context.Context, a *files.Access, b task.Blob, skip func(files.Location) bool) (touched bool, err error) {
	s, err := versioned.Load[Split](ctx, a, b)
	if err != nil {
		return false, err
	}
	var files []files.File
	for _, p := range s.Pieces {
		files = append(files, p.File)
	}
	for _, d := range s.Documents {
		files = append(files, d.Files...)
	}
	for _, f := range slices.Compact(files) {
		if skip(f.At) {
			continue
		}
		maybe, err := a.Recheck(ctx, f)
		if err != nil {
			return false, err
		}
		touched = touched || maybe
	}
	return touched, nil
}
