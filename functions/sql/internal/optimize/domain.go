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

// sourceOf returns a tree with all the values that another has in some columns, and
// perhaps more. It shares the largest part that it can, since copies of one that
// is itself correlated would multiply at each level.
func (o *optimizer) sourceOf(tree **node, columns []logical.Column) *node {
	n := *tree
	if shareable(n) {
		*tree = o.share(n)
		return *tree
	}
	for i, input := range n.Inputs {
		passes := n.Op == logical.Filter || n.Op == logical.Project || n.Op == logical.Join && n.Kind != logical.Full && (i == 0 || n.Kind == logical.Inner)
		if passes && !slices.ContainsFunc(columns, func(c logical.Column) bool { return !input.Has(c.ID) }) {
			return o.sourceOf(&n.Inputs[i], columns)
		}
	}
	return n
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
	switch n.Op {
	case logical.Join:
		return d.pushJoin(n)
	case logical.Values:
		union := &node{Op: logical.Union, Columns: n.Columns}
		for _, row := range n.Rows {
			union.Inputs = append(union.Inputs, project(oneRow(), d.fresh(n.Columns), row))
		}
		return d.push(union)
	case logical.Recurse:
		n.Inputs[1] = d.carry(n)
		fallthrough
	case logical.Union:
		for i, input := range n.Inputs {
			own := slices.Clone(input.Columns)
			pushed, values := d.push(input)
			n.Inputs[i] = only(pushed, slices.Concat(own, values))
		}
		values := d.fresh(d.columns)
		n.Columns = slices.Concat(n.Columns, values)
		return n, values
	case logical.Limit:
		return d.push(d.limitByNumbers(n))
	}
	input, values := d.push(n.Inputs[0])
	switch {
	case n.Sets != nil:
		return d.bySets(n, input, values)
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
		exprs[i] = coalesce(e, others[i].Expr())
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

// bySets adds the domain's values to each of n's grouping sets. An empty set
// gives a row also for a value that the input lacks.
func (d *domain) bySets(n, input *node, values []logical.Column) (*node, []logical.Column) {
	keys, own := len(n.Keys), slices.Concat(n.Columns, d.fresh(values))
	made, copies := d.fresh(n.Columns), d.fresh(values)
	empty := noRows(d.fresh(made[keys : keys+1]))
	for i, set := range n.Sets {
		if len(set) == 0 {
			empty.Rows = append(empty.Rows, []*expr{integer(int64(i))})
		}
		for j := range values {
			n.Sets[i] = append(slices.Clip(n.Sets[i]), keys+j)
		}
	}
	n.Inputs, n.Keys, n.Columns = []*node{input}, slices.Concat(n.Keys, ids(values)), slices.Concat(made[:keys], copies, made[keys:])
	wanted := join(logical.Inner, d.rows(), empty)
	found := append(slices.Clone(copies), made[keys])
	exprs := refs(slices.Concat(made, copies))
	exprs[keys] = coalesce(exprs[keys], empty.Columns[0].Expr())
	for i, call := range n.Calls {
		exprs[keys+1+i] = orOfNoRows(exprs[keys+1+i], call)
	}
	for i := range copies {
		exprs[len(made)+i] = coalesce(copies[i].Expr(), wanted.Columns[i].Expr())
	}
	return project(join(logical.Full, n, wanted, same(found, wanted.Columns)...), own, exprs), own[len(made):]
}
