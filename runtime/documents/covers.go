package documents

import (
	"context"

	"github.com/zeebo/xxh3"

	"example.com/drover/blocks/files"
	"example.com/drover/runtime/input"
	"example.com/drover/runtime/internal/versioned"
	"example.com/drover/runtime/task"
)

// Covers reports whether some splits, of a per-file step with --update, have every
// document that the same cut would give now.
func Covers(ctx context.Context, a *files.Access, l *input.Listing, c Cut, splits []task.Blob) (bool, error) {
	made := map[uint64]bool{} // by the hash of its name, whether an output is sure to be made
	each := func(b task.Blob, fn func(name uint64, certain bool)) error {
		s, err := versioned.Load[input.Split](ctx, a, b)
		for _, d := range s.Documents {
			fn(xxh3.HashString(d.Name), d.Source == 0)
			for _, c := range d.Companions {
				fn(xxh3.HashString(c.Name), d.Source == 0 || !c.Matches)
			}
		}
		return err
	}
	for _, b := range splits {
		if err := each(b, func(name uint64, certain bool) { made[name] = certain }); err != nil {
			return false, err
		}
	}
	covered := true
	_, err := Splits(ctx, a, l, c, func(p input.Planned) error {
		return each(task.Blob{Data: p.Split}, func(name uint64, certain bool) {
			sure, planned := made[name]
			covered = covered && planned && (sure || !certain)
		})
	})
	return covered, err
}
