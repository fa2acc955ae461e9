// Package compact merges runs of a keyed table.
package compact

import (
	"cmp"
	"errors"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/table/sorted"
)

// Function is the job of "drover table compact". Its output has marked the runs before its input is pinned.
var Function = &mr.Function{
	Name:     "compact",
	Summary:  "Merge the runs of a keyed table, and free what is deleted or has expired",
	Options:  []mr.Option{{Name: "due", Type: mr.Bool, Help: "only the newest runs, as far as they are of about one size"}},
	Hidden:   true,
	Compacts: true,
	Table:    &mr.Tabular{Reads: true, Shape: func(_ mr.Options, s mr.Shape) (mr.Shape, error) { return s, nil }},
	Plan: func(mr.Setup) (*mr.Plan, error) {
		return &mr.Plan{Format: mr.Sorted, Stages: []mr.Stage{{Name: "merge", Read: &mr.Read{Binary: true}, Run: merge}}}, nil
	},
}

func merge(t *mr.Task) error {
	return t.Pieces(func(p *mr.Piece) error {
		table, err := sorted.OpenSnapshot(p, p.Size)
		if err != nil {
			return err
		}
		if table.Compaction == nil || table.Compaction.Job != t.Job {
			return mr.Fatal(errors.New("another compaction of the table has begun since this one did"))
		}
		runs, w := table.Compaction.Runs, sorted.NewWriter(t)
		if keys, some := table.Keys(p.Offset, p.Length); some && len(runs) > 0 {
			at := table.Find(runs)
			err = table.Stack(at, at+len(runs)).Copy(t.Context(), keys, w)
		}
		return cmp.Or(err, w.End(runs))
	})
}
