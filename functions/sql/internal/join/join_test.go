package join

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"example.com/drover/functions/sql/internal/flowtest"
	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/table/column"
)

var (
	integer = column.Int.Type()
	types   = []column.Type{integer, column.Text.Type(), integer}
)

func side(first logical.ID) *logical.Node {
	n := &logical.Node{}
	for i, t := range types {
		n.Columns = append(n.Columns, logical.Column{ID: first + logical.ID(i), Type: t})
	}
	return n
}

func randomRows(r *rand.Rand, n, keys int, scale int64) (*column.Store, [][]column.Value) {
	store, rows := column.NewStore(types), make([][]column.Value, n)
	for i := range rows {
		key := int64(r.IntN(keys) * r.IntN(2)) // half the rows have one key
		rows[i] = []column.Value{{Int: key * scale}, {Text: fmt.Sprintf("%0200d", key%3)}, {Int: r.Int64N(1000)}}
		if r.IntN(10) == 0 {
			rows[i][r.IntN(3)] = column.NullValue
		}
		store.Add(rows[i]...)
	}
	return store, rows
}

// plainly joins by trying every pair, and gives the left's and the right's last columns.
func plainly(n *logical.Node, left, right [][]column.Value) (rows []string) {
	add := func(values ...any) { rows = append(rows, "["+strings.TrimSpace(fmt.Sprintln(values...))+"]") }
	text := func(v column.Value) string { return column.String(integer, v) }
	rightsFound := make([]bool, len(right))
	for _, l := range left {
		found := false
		for j, r := range right {
			if slices.ContainsFunc(n.Pairs, func(p logical.Pair) bool { return l[p.Left-1] != r[p.Left-1] || l[p.Left-1].Null && !p.NullsMatch }) ||
				len(n.Conditions) > 0 && (l[2].Null || r[2].Null || l[2].Int != r[2].Int) {
				continue
			}
			if found, rightsFound[j] = true, true; n.Kind <= logical.Full {
				add(text(l[2]), text(r[2]))
			}
		}
		switch {
		case n.Kind == logical.Mark:
			add(text(l[2]), found)
		case n.Kind == logical.Semi && found, n.Kind == logical.Anti && !found:
			add(text(l[2]))
		case !found && (n.Kind == logical.Left || n.Kind == logical.Full):
			add(text(l[2]), "NULL")
		}
	}
	for j, found := range rightsFound {
		if !found && n.Kind == logical.Full {
			add("NULL", text(right[j][2]))
		}
	}
	return rows
}

func TestEveryKindAgreesWithTryingEveryPair(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for round := range 240 {
		n := &logical.Node{Op: logical.Join, Inputs: []*logical.Node{side(1), side(4)}, Mark: 7}
		n.Kind = []logical.JoinKind{logical.Inner, logical.Left, logical.Full, logical.Semi, logical.Anti, logical.Mark}[round%6]
		if n.Columns = n.Inputs[0].Columns[2:3:3]; n.Kind <= logical.Full {
			n.Columns = append(n.Columns, n.Inputs[1].Columns[2])
		} else if n.Kind == logical.Mark {
			n.Columns = append(n.Columns, logical.Column{ID: 7, Type: column.Bool.Type()})
		}
		for key := range logical.ID(r.IntN(3)) {
			n.Pairs = append(n.Pairs, logical.Pair{Left: 1 + key, Right: 4 + key, NullsMatch: r.IntN(4) == 0})
		}
		lefts, rights, scale := r.IntN(30), r.IntN(30), []int64{1, math.MaxInt64 / 5000}[r.IntN(2)]
		if r.IntN(3) == 0 {
			rights = 6000
		}
		if r.IntN(2) == 0 || rights > 30 && n.Kind <= logical.Full {
			n.Conditions = []*logical.Expr{logical.Test(logical.Equal, n.Inputs[0].Columns[2].Expr(), n.Inputs[1].Columns[2].Expr())}
		}
		left, leftRows := randomRows(r, lefts, 1+r.IntN(50), scale)
		right, rightRows := randomRows(r, rights, 1+r.IntN(5000), scale)
		task, out := &flowtest.Task{TB: t, Budget: []int64{0, 1 << 30}[r.IntN(2)]}, &flowtest.Rows{}
		sink, err := New(task, n, right.Each, out)
		if err != nil || left.Each(sink.Push) != nil || sink.Finish() != nil || !out.Finished || task.Reserved != 0 {
			t.Fatalf("round %d: %v; finished %v with %d bytes reserved", round, err, out.Finished, task.Reserved)
		}
		var got []string
		for _, row := range out.Rows {
			got = append(got, fmt.Sprint(row))
		}
		want := plainly(n, leftRows, rightRows)
		slices.Sort(got)
		if slices.Sort(want); !slices.Equal(got, want) {
			t.Fatalf("round %d, %v: %d rows, and want %d or others", round, n, len(got), len(want))
		}
	}
}

func TestAFilterPassesEveryKeyAndFewOthers(t *testing.T) {
	for _, scale := range []int64{1, -1 << 40} {
		keys, values := column.NewStore(types[:1]), column.NewStore(types[:1])
		for i := range int64(column.BatchRows) {
			if values.Add(column.Value{Int: i * scale, Null: i == 8}); i%4 == 0 && i > 0 && i < 2000 {
				keys.Add(column.Value{Int: i * scale})
			}
		}
		filter, err := NewFilter(integer, keys.Each)
		if err != nil {
			t.Fatal(err)
		}
		passed := filter.Selector()(values.Columns[0])
		for i := int32(4); i < 2000; i += 4 {
			if slices.Contains(passed, i) == (i == 8) {
				t.Fatalf("scale %d: wrong about row %d", scale, i)
			}
		}
		if len(passed) > keys.Len+50 {
			t.Errorf("scale %d: %d passed, for %d keys", scale, len(passed), keys.Len)
		}
	}
}
