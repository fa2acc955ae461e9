package window

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"testing"

	"example.com/drover/functions/sql/internal/flowtest"
	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/table/column"
)

// The partition has more blocks than a tape caches, and frames reach across many.
func TestOnePartitionKeepsToItsBudget(t *testing.T) {
	const rows, reach = 60_000, 9000
	input := []logical.Column{{ID: 1, Type: integer}, {ID: 2, Type: integer}}
	frame := func(start, end logical.Edge) logical.Frame {
		return logical.Frame{Unit: logical.ByRows, Start: logical.Bound{Edge: start, Column: 2}, End: logical.Bound{Edge: end, Column: 2}}
	}
	n := &logical.Node{Op: logical.Window, Inputs: []*logical.Node{{Columns: input}}, Order: []logical.SortKey{{Column: 1}}, Calls: []logical.Aggregate{
		{Name: "rank", Type: integer},
		{Name: "sum", Type: column.DecimalOf(column.MaxDigits, 0), Args: []logical.ID{1}, Frame: frame(logical.Preceding, logical.Current)},
		{Name: "count", Type: integer, Frame: frame(logical.Current, logical.Unbounded)},
		{Name: "last_value", Type: integer, Args: []logical.ID{1}, Frame: frame(logical.Unbounded, logical.Following)},
	}}
	store := column.NewStore(logical.Types(input))
	for _, i := range rand.New(rand.NewPCG(1, 1)).Perm(rows) {
		store.Add(column.Value{Int: int64(i)}, column.Value{Int: reach})
	}
	for _, budget := range []int64{0, 1 << 30} {
		task, out := &flowtest.Task{TB: t, Budget: budget}, &flowtest.Rows{}
		sink := New(task, n, out)
		if err := cmp.Or(store.Each(sink.Push), sink.Finish()); err != nil || len(out.Rows) != rows || task.Reserved != 0 || task.Spilled != (budget == 0) {
			t.Fatalf("within %d: %d rows, %+v: %v", budget, len(out.Rows), task, err)
		}
		for i, row := range out.Rows {
			from := max(i-reach, 0)
			if want := fmt.Sprint([]int{i, reach, i + 1, (from + i) * (i - from + 1) / 2, rows - i, min(i+reach, rows-1)}); fmt.Sprint(row) != want {
				t.Fatalf("within %d: got %v, want %s", budget, row, want)
			}
		}
	}
}
