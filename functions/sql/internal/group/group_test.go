package group

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"testing"

	"example.com/drover/functions/sql/internal/flow"
	"example.com/drover/functions/sql/internal/flowtest"
	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/table/column"
)

var key, number = logical.Column{ID: 1, Type: column.Text.Type()}, logical.Column{ID: 2, Type: integer}

// grouped gives the numbers below rows, in so many groups, to calls of some functions.
func grouped(task *flowtest.Task, phases []Phase, rows, groups int, names ...string) ([][]string, error) {
	input := []logical.Column{key, number}
	n := &logical.Node{Op: logical.Group, Inputs: []*logical.Node{{Columns: input}}, Keys: []logical.ID{key.ID}, Columns: []logical.Column{key}}
	for _, name := range names {
		args := []*logical.Expr{number.Expr()}
		if name == "approx_quantile" {
			args = append(args, logical.Constant(double, column.Value{Float: 0.5}))
		}
		call, _, err := Resolve(name, args)
		if err != nil {
			return nil, err
		}
		call.Args = []logical.ID{number.ID}
		n.Calls, n.Columns = append(n.Calls, call), append(n.Columns, logical.Column{Type: call.Type})
	}
	store, out := column.NewStore(logical.Types(input)), &flowtest.Rows{}
	for i := range rows {
		store.Add(column.Value{Text: strconv.Itoa(i % groups)}, column.Value{Int: int64(i)})
	}
	var sink flow.Sink = out
	for _, phase := range slices.Backward(phases) {
		sink = New(task, n, phase, sink)
	}
	if err := store.Each(sink.Push); err != nil {
		return nil, err
	}
	err := sink.Finish()
	return out.Rows, err
}

func TestGroupsSpill(t *testing.T) {
	const groups = 10_000
	for _, phases := range [][]Phase{{Whole}, {Partial, Final}} {
		for _, budget := range []int64{0, 1 << 30} {
			task := &flowtest.Task{TB: t, Budget: budget}
			rows, err := grouped(task, phases, 3*groups, groups, "count", "sum", "max", "first", "list")
			if err != nil || len(rows) != groups || task.Reserved != 0 || task.Spilled != (budget == 0) {
				t.Fatalf("%v within %d: %d groups, %+v: %v", phases, budget, len(rows), task, err)
			}
			for _, row := range rows {
				k, _ := strconv.Atoi(row[0])
				if want := fmt.Sprintf("[%d 3 %d %d %[1]d [%[1]d, %[4]d, %[3]d]]", k, 3*(k+groups), k+2*groups, k+groups); fmt.Sprint(row) != want {
					t.Fatalf("%v within %d: got %v, want %s", phases, budget, row, want)
				}
			}
		}
	}
}

func TestOneGroupKeepsToItsBudget(t *testing.T) {
	const rows = 100_000
	task := &flowtest.Task{TB: t}
	if _, err := grouped(task, []Phase{Whole}, rows, 1, "list"); !errors.Is(err, errHugeGroup) {
		t.Errorf("a list gives %v", err)
	}
	got, err := grouped(task, []Phase{Partial, Final}, rows, 1, "approx_count_distinct", "approx_quantile")
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []float64{rows, rows / 2} {
		if near, err := strconv.ParseFloat(got[0][1+i], 64); err != nil || math.Abs(near-want) > want/30 {
			t.Errorf("got %v, want about %v", got[0][1+i], want)
		}
	}
}

func TestManyGroupsAreMergedInParts(t *testing.T) {
	const groups, repeated = 600_000, 1000
	task := &flowtest.Task{TB: t, Budget: 1 << 30}
	rows, err := grouped(task, []Phase{Partial, Final}, groups+repeated, groups, "count")
	if err != nil || len(rows) != groups || task.Reserved != 0 {
		t.Fatalf("%d groups, %+v: %v", len(rows), task, err)
	}
	for _, row := range rows {
		if k, _ := strconv.Atoi(row[0]); row[1] != map[bool]string{true: "2", false: "1"}[k < repeated] {
			t.Fatalf("got %v", row)
		}
	}
}
