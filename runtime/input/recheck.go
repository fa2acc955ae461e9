package input

import (
	"context"
	"slices"

	"github.com/zeebo/xxh3"

	"example.com/drover/runtime/location"
	"example.com/drover/runtime/task"
)

// Snapshot reports whether all of a listing is safe from change.
func (l *Listing) Snapshot() bool {
	return !slices.ContainsFunc(l.Inputs, func(in Listed) bool { return in.Files > 0 && in.Root.Kind != location.DFS })
}

// Recheck does [location.Access.Recheck] for the files of a split, but for those to skip.
func Recheck(ctx context.Context, a *location.Access, b task.Blob, skip func(location.Location) bool) (touched bool, err error) {
	s, err := load[split](ctx, a, b)
	if err != nil {
		return false, err
	}
	var files []location.File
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

// Covers reports whether some splits, of a per-file step with --update, have every
// document that the same cut would give now.
func (l *Listing) Covers(ctx context.Context, a *location.Access, c Cut, splits []task.Blob) (bool, error) {
	made := map[uint64]bool{} // by the hash of its name, whether a document is sure to be made
	each := func(b task.Blob, fn func(name uint64, certain bool)) error {
		s, err := load[split](ctx, a, b)
		for _, d := range s.Documents {
			fn(xxh3.HashString(d.Name), d.Source == 0)
		}
		return err
	}
	for _, b := range splits {
		if err := each(b, func(name uint64, certain bool) { made[name] = certain }); err != nil {
			return false, err
		}
	}
	covered := true
	_, err := l.Splits(ctx, a, c, func(p Planned) error {
		return each(task.Blob{Data: p.Split}, func(name uint64, certain bool) {
			sure, planned := made[name]
			covered = covered && planned && (sure || !certain)
		})
	})
	return covered, err
}
