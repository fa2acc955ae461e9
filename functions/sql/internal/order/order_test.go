package order

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"example.com/drover/functions/sql/internal/flowtest"
	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/table/column"
)

func TestItAgreesWithAStableSort(t *testing.T) {
	input := []logical.Column{
		{ID: 1, Type: column.Int.Type()}, {ID: 2, Type: column.Text.Type()}, {ID: 3, Type: column.Double.Type()}, {ID: 4, Type: column.Int.Type()},
	}
	r := rand.New(rand.NewPCG(1, 1))
	for round := range 40 {
		size, spread := []int{0, 1, 30, 3000, 20000}[round%5], 1+r.IntN(1<<r.IntN(20))
		store, rows := column.NewStore(logical.Types(input)), make([][]column.Value, size)
		for i := range rows {
			text := strings.Repeat("x", r.IntN(3)*7) + strconv.Itoa(r.IntN(spread))
			rows[i] = []column.Value{{Int: int64(r.IntN(spread) - 5)}, {Text: text}, {Float: float64(r.IntN(spread)-5) / 4}, {Int: int64(i)}}
			if r.IntN(10) == 0 {
				rows[i][r.IntN(3)] = column.NullValue
			}
			store.Add(rows[i]...)
		}
		var keys []logical.SortKey
		for _, c := range r.Perm(3)[:1+r.IntN(3)] {
			keys = append(keys, logical.SortKey{Column: input[c].ID, Descending: r.IntN(2) == 0, NullsFirst: r.IntN(2) == 0})
		}
		limit, task, out := []int64{-1, -1, 7, 2500}[r.IntN(4)], &flowtest.Task{TB: t, Budget: int64(r.IntN(2)) << 30}, &flowtest.Rows{}
		sink := New(task, input, keys, limit, out)
		if err := cmp.Or(store.Each(sink.Push), sink.Finish()); err != nil || task.Reserved != 0 || limit < 0 && len(out.Rows) != size {
			t.Fatalf("round %d: %d rows of %d, %d bytes reserved: %v", round, len(out.Rows), size, task.Reserved, err)
		}
		slices.SortStableFunc(rows, func(a, b []column.Value) (order int) {
			for _, key := range keys {
				order = cmp.Or(order, key.Compare(input[key.Column-1].Type, a[key.Column-1], b[key.Column-1]))
			}
			return order
		})
		for i, row := range rows {
			if (limit < 0 || int64(i) < limit) && out.Rows[i][3] != strconv.FormatInt(row[3].Int, 10) {
				t.Fatalf("round %d: place %d has row %s, and should have %d", round, i, out.Rows[i][3], row[3].Int)
			}
		}
	}
}
