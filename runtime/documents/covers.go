package documents

import (
	"context"

	"github.com/zeebo/xxh3"

	"example.com/drover/blocks/files"
	"example.com/drover/runtime/blob"
	"example.com/drover/runtime/input"
	"example.com/drover/runtime/internal/versioned"
	"example.com/drover/runtime/task"
)

// Covers reports whether some splits, of a per-file step with --update, have every
// document that the same cut would give now.
func Covers(ctx context.Context, a *files.Access, l *input.Listing, c Cut, splits []task.Blob) (bool, error) {
	made, err := namesIn(ctx, a, splits)
	if err != nil {
		return false, err
	}
	covered := true
	_, err = Splits(ctx, a, l, c, func(p input.Planned) error {
		needed, err := namesIn(ctx, a, []task.Blob{{Data: p.Split}})
		for name, certain := range needed {
			sure, planned := made[name]
			covered = covered && planned && (sure || !certain)
		}
		return err
	})
	return covered, err
}

// namesIn says, by the hash of the name of each output of some splits, whether it is sure to be made.
func namesIn(ctx context.Context, a *files.Access, splits []task.Blob) (map[uint64]bool, error) {
	names := map[uint64]bool{}
	for data, err := range blob.Each(ctx, a, splits) {
		var s input.Split
		if err == nil {
			s, err = versioned.Load[input.Split](ctx, a, task.Blob{Data: data})
		}
		if err != nil {
			return nil, err
		}
		for _, d := range s.Documents {
			names[xxh3.HashString(d.Name)] = d.Source == 0
			for _, c := range d.Companions {
				names[xxh3.HashString(c.Name)] = d.Source == 0 || !c.Matches
			}
		}
	}
	return names, nil
}
