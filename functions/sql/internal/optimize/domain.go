package optimize

import (
	"slices"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/table/column"
)

// A domain is the distinct values of the columns of a join's left side that its
// right side refers to. The method is from Neumann and Kemper, "Unnesting
// Arbitrary Queries" (2015).
type domain struct {
	*optimizer
	of      *node
	columns []logical.Column
}

// rows returns a tree of the domain's values, in new columns.
func (d *domain) rows() *node {
	values := d.clone(project(d.of, d.columns, refs(d.columns)))
	return distinct(values, values.Columns)
}

// push returns a tree that gives n's rows for each value of the domain, and the
// columns that say for which value.
func (d *domain) push(n *node) (*node, []logical.Column) {
	if d.err != nil || !correlated(n, setOf(d.columns)) {
		rows := d.rows()
		return join(logical.Inner, n, rows), rows.Columns
	}
	switch {
	case n.Op == logical.Join:
		return d.pushJoin(n)
	case n.Op == logical.Values:
		union := &node{Op: logical.Union, Columns: n.Columns}
		for _, row := range n.Rows {
			union.Inputs = append(union.Inputs, project(oneRow(), d.fresh(n.Columns), row))
		}
		return d.push(union)
	case n.Op == logical.Recurse:
		n.Inputs[1] = d.carry(n)
		fallthrough
	case n.Op == logical.Union:
		for i, input := range n.Inputs {
			own := slices.Clone(input.Columns)
			pushed, values := d.push(input)
			n.Inputs[i] = only(pushed, slices.Concat(own, values))
		}
		values := d.fresh(d.columns)
		n.Columns = slices.Concat(n.Columns, values)
		return n, values
	case n.Op == logical.Limit:
		return d.push(d.limitByNumbers(n))
	case n.Sets != nil:
		return d.push(d.setsApart(n))
	}
	input, values := d.push(n.Inputs[0])
	switch {
	case isTotal(n):
		rows := d.rows()
		return d.totalsBy(rows, n, input, values, same(rows.Columns, values)), rows.Columns
	case n.Op == logical.Group, n.Op == logical.Window:
		return withKeys(n, input, values), values
	}
	n.EachExpr(func(e *expr) *expr { return substitute(e, mapping(d.columns, values)) })
	return over(n, input, values), values
}

func (d *domain) pushJoin(n *node) (*node, []logical.Column) {
	left, right, outer := n.Inputs[0], n.Inputs[1], setOf(d.columns)
	if n.Kind == logical.Inner && !correlated(left, outer) {
		left, right = right, left
	}
	left, values := d.push(left)
	if n.Kind != logical.Full && !correlated(right, outer) {
		n.EachExpr(func(e *expr) *expr { return substitute(e, mapping(d.columns, values)) })
		return rejoin(n, left, right, n.Conditions...), values
	}
	right, others := d.push(right)
	n.EachExpr(func(e *expr) *expr { return substitute(e, mapping(d.columns, values)) })
	n = rejoin(n, left, right, slices.Concat(same(values, others), n.Conditions)...)
	if n.Kind != logical.Full {
		return n, values
	}
	either, exprs := d.fresh(values), refs(values)
	for i, e := range exprs {
		exprs[i] = &expr{Form: logical.Call, Name: logical.Coalesce, Type: e.Type, Args: []*expr{e, others[i].Expr()}}
	}
	return extend(n, either, exprs), either
}

// limitByNumbers returns what a Limit gives, by a window that can take more keys.
func (d *domain) limitByNumbers(n *node) *node {
	input := n.Inputs[0]
	if input.Op == logical.Project {
		n.Inputs, n.Columns = []*node{input.Inputs[0]}, input.Inputs[0].Columns
		input.Inputs[0] = d.limitByNumbers(n)
		return input
	}
	number := d.NewColumn("row_number", column.Int.Type())
	window := &node{Op: logical.Window, Calls: []logical.Aggregate{{Name: "row_number", Type: number.Type}}}
	if input.Op == logical.Sort {
		window.Order, input = input.Order, input.Inputs[0]
	}
	window.Inputs, window.Columns = []*node{input}, append(slices.Clone(input.Columns), number)
	conditions := []*expr{logical.Test(logical.More, number.Expr(), integer(n.Offset))}
	if last := n.Offset + n.Count; n.Count >= 0 && last >= 0 {
		conditions = append(conditions, logical.Test(logical.AtMost, number.Expr(), integer(last)))
	}
	numbered := filter(window, conditions...)
	return &node{Op: logical.Sort, Inputs: []*node{numbered}, Columns: slices.Clone(numbered.Columns), Order: []logical.SortKey{{Column: number.ID}}}
}

// carry returns a recursion's round, reading only the earlier rows for one value
// of the domain. They will have that value in more columns.
func (d *domain) carry(recursion *node) *node {
	return recursion.Inputs[1].Rewrite(func(n *node) *node {
		if n.Op != logical.Previous || n.Table != recursion.Table {
			return n
		}
		own, values := slices.Clone(n.Columns), d.fresh(d.columns)
		for i, c := range values {
			n.Columns, n.Fields = append(n.Columns, c), append(n.Fields, len(recursion.Columns)+i)
		}
		return only(filter(n, same(values, d.columns)...), own)
	})
}

// setsApart returns what grouping sets give, as a union of plain groups.
func (d *domain) setsApart(n *node) *node {
	input, results := n.Inputs[0], n.Columns[len(n.Keys)+1:]
	union := &node{Op: logical.Union, Columns: n.Columns}
	for index, set := range n.Sets {
		var keys []logical.Column
		var exprs []*expr
		for i, id := range n.Keys {
			if exprs = append(exprs, null(n.Columns[i].Type)); slices.Contains(set, i) {
				keys, exprs[i] = append(keys, input.Column(id)), input.Column(id).Expr()
			}
		}
		groups := distinct(input, keys)
		groups.Calls, groups.Columns = n.Calls, append(groups.Columns, results...)
		union.Inputs = append(union.Inputs, d.clone(project(groups, d.fresh(n.Columns), slices.Concat(exprs, []*expr{integer(int64(index))}, refs(results)))))
	}
	return union
}
