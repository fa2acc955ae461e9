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
	case len(n.Inputs) != 1 || n.Sets != nil:
		d.refuse(n.At, "grouping sets and recursion cannot refer to the columns of a query around them")
		return d.push(n)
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
