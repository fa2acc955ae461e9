package optimize

import (
	"slices"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/table/column"
)

// splitDistinct turns a group with DISTINCT calls into two, of which the first
// drops the repeats. So the values of even one group can spill, and many tasks share them.
//
// The first has a grouping set for each list of columns that such calls read,
// and one in which it works out the other calls. The second passes those on.
func (o *optimizer) splitDistinct(n *node) *node {
	if n.Op != logical.Group || n.Sets != nil || !slices.ContainsFunc(n.Calls, func(c logical.Aggregate) bool { return c.Distinct }) ||
		slices.ContainsFunc(n.Calls, showsOrder) {
		return n
	}
	input := n.Inputs[0]
	keys, sets, setOfCall := distinctSets(n)
	first := distinct(input, keys)
	if n.Inputs[0] = first; len(sets) == 1 && !slices.ContainsFunc(n.Calls, isPlain) {
		for i := range n.Calls {
			n.Calls[i].Distinct = false
		}
		return n
	}
	copies, index := o.fresh(keys), o.NewColumn("set", column.Int.Type())
	first.Sets, first.Columns = sets, append(slices.Clone(copies), index)
	var tests []logical.Column
	var exprs []*expr
	for i, call := range n.Calls {
		test := logical.Test(logical.Equal, index.Expr(), integer(int64(setOfCall[i])))
		if !call.Distinct {
			result := o.NewColumn(call.Name, call.Type)
			first.Calls, first.Columns = append(first.Calls, call), append(first.Columns, result)
			call = logical.Aggregate{Name: "any_value", Type: call.Type, Args: []logical.ID{result.ID}}
		} else if call.Filter != 0 {
			test = logical.Test(logical.And, test, copies[logical.Position(keys, call.Filter)].Expr())
		}
		tests, exprs = append(tests, o.NewColumn(test.String(), boolean)), append(exprs, test)
		call.Distinct, call.Filter = false, tests[i].ID
		n.Calls[i] = call
	}
	// Grouping sets give their keys new IDs, which here get the old ones back.
	results := first.Columns[len(keys)+1:]
	n.Inputs[0] = project(first, slices.Concat(keys, results, tests), slices.Concat(refs(copies), refs(results), exprs))
	return n
}

// showsOrder reports whether a call would show that its rows were grouped on their way.
func showsOrder(call logical.Aggregate) bool {
	return !call.Distinct && len(call.Order) == 0 && slices.Contains([]string{"list", "string_agg", "last"}, call.Name)
}

func isPlain(call logical.Aggregate) bool { return !call.Distinct }

// distinctSets returns the columns to group by first, the sets of them, and the set that each call reads.
func distinctSets(n *node) (keys []logical.Column, sets [][]int, setOfCall []int) {
	for _, call := range n.Calls {
		reader := &node{Keys: n.Keys}
		if call.Distinct {
			reader.Calls = []logical.Aggregate{call}
		}
		var set []int
		reader.EachID(func(id *logical.ID) {
			if logical.Position(keys, *id) < 0 {
				keys = append(keys, n.Inputs[0].Column(*id))
			}
			set = append(set, logical.Position(keys, *id))
		})
		set = slices.Compact(slices.Sorted(slices.Values(set)))
		i := slices.IndexFunc(sets, func(other []int) bool { return slices.Equal(other, set) })
		if i < 0 {
			i, sets = len(sets), append(sets, set)
		}
		setOfCall = append(setOfCall, i)
	}
	return keys, sets, setOfCall
}

// markFirsts has a DISTINCT call whose frames start with their partition take only
// each value's first row. It is then a plain call, which need not keep the values.
func (o *optimizer) markFirsts(n *node) *node {
	if n.Op != logical.Window {
		return n
	}
	columns := slices.Clone(n.Columns)
	for i, call := range n.Calls {
		// By rows, it would matter which of those that tie is the first.
		if f := call.Frame; !call.Distinct || f.Start.Edge != logical.Unbounded || f.Exclude != logical.ExcludeNothing ||
			f.Unit == logical.ByRows && f.End.Edge != logical.Unbounded {
			continue
		}
		number := o.NewColumn("row_number", column.Int.Type())
		numbers := &node{Op: logical.Window, Columns: []logical.Column{number}, Order: n.Order, Calls: []logical.Aggregate{{Name: "row_number", Type: number.Type}}}
		keys, test := slices.Concat(n.Keys, call.Args), logical.Test(logical.Equal, number.Expr(), integer(1))
		if call.Filter != 0 {
			keys, test = append(keys, call.Filter), logical.Test(logical.And, test, n.Inputs[0].Column(call.Filter).Expr())
		}
		numbers.Keys = slices.Compact(slices.Sorted(slices.Values(keys)))
		input, first := o.columnFor(over(numbers, n.Inputs[0], nil), test)
		n.Calls[i].Distinct, n.Calls[i].Filter = false, first.ID
		over(n, input, nil)
	}
	return only(n, columns)
}
