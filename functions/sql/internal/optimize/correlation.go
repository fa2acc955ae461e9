package optimize

import (
	"slices"

	"example.com/drover/functions/sql/internal/group"
	"example.com/drover/functions/sql/internal/logical"
)

// apply returns a tree with the columns of a join, whose right side may refer to
// its left. It first tries to lift those references into the join's conditions.
// Failing that, it runs the right side once for each distinct value that it needs.
func (o *optimizer) apply(n *node) *node {
	left, right := n.Inputs[0], n.Inputs[1]
	outer := setOf(left.Columns)
	used, _ := partition(right.Outer(), func(c logical.Column) bool { return outer[c.ID] })
	if len(used) == 0 || o.err != nil {
		return n
	}
	if n.Kind == logical.Full {
		o.refuse(n.At, "the right side of a FULL JOIN cannot refer to its left")
		return n
	}
	if n.Kind == logical.Inner || n.Kind == logical.Single && exactlyOneRow(right) {
		if grafted := o.graft(left, right.Copy(), outer); grafted != nil {
			return filter(grafted, n.Conditions...)
		}
	}
	if lifted, conditions := o.lift(right.Copy(), outer); lifted != nil {
		return rejoin(n, left, lifted, slices.Concat(conditions, n.Conditions)...)
	}
	d := &domain{optimizer: o, of: o.sourceOf(&left, used), columns: used}
	right, values := d.push(right)
	return rejoin(n, left, right, slices.Concat(same(used, values), n.Conditions)...)
}

// correlated reports whether a tree refers to any of some columns.
func correlated(n *node, outer set) bool {
	return slices.ContainsFunc(n.Outer(), func(c logical.Column) bool { return outer[c.ID] })
}

// graft returns the inner join of left with a right side that begins with one row,
// by putting left in that row's place. It returns nil for any other right side.
func (o *optimizer) graft(left, right *node, outer set) *node {
	switch {
	case isOneRow(right):
		return extend(left, right.Columns, right.Rows[0])
	case isTotal(right):
		input, conditions := o.lift(right.Inputs[0], outer)
		if input == nil {
			return nil
		}
		input, keys, conditions := o.keysOf(input, conditions, outer)
		if input == nil {
			return nil
		}
		return o.totalsBy(left, right, input, keys, conditions)
	case right.Op == logical.Project, right.Op == logical.Filter, right.Op == logical.Unnest:
		if input := o.graft(left, right.Inputs[0], outer); input != nil {
			return over(right, input, left.Columns)
		}
	}
	return nil
}

// over puts an operator that works row by row on another input, and makes it pass on more columns.
func over(n, input *node, more []logical.Column) *node {
	n.Inputs = []*node{input}
	if n.Op != logical.Project {
		n.Columns = slices.Concat(input.Columns, n.Columns[len(n.Columns)-len(n.Calls)-len(n.Exprs):])
		return n
	}
	for _, c := range more {
		if !n.Has(c.ID) {
			n.Columns, n.Exprs = append(n.Columns, c), append(n.Exprs, c.Expr())
		}
	}
	return n
}

// totalsBy gives each row of left the result of a total, which it works out from
// input for all values of some keys at once. A row without a group gets that of no rows.
func (o *optimizer) totalsBy(left, total, input *node, keys []logical.Column, conditions []*expr) *node {
	results := o.fresh(total.Columns)
	groups := distinct(input, keys)
	groups.Calls, groups.Columns = total.Calls, append(groups.Columns, results...)
	exprs := refs(results)
	for i, call := range total.Calls {
		exprs[i] = orOfNoRows(exprs[i], call)
	}
	joined := join(logical.Left, left, groups, conditions...)
	if len(keys) == 0 { // the conditions are on left alone
		joined.Kind = logical.Single
	}
	return project(joined, slices.Concat(left.Columns, total.Columns), slices.Concat(refs(left.Columns), exprs))
}

// orOfNoRows returns a call's result, or that of no rows where a join has found no group.
func orOfNoRows(result *expr, call logical.Aggregate) *expr {
	if none := group.OfNoRows(call); !none.Null {
		return coalesce(result, logical.Constant(call.Type, none))
	}
	return result
}

// lift returns a tree without references to outer, and conditions under which it
// gives the rows of n. It returns nil if there is none. It changes n either way.
func (o *optimizer) lift(n *node, outer set) (*node, []*expr) {
	if !correlated(n, outer) {
		return n, nil
	}
	if n.Op == logical.Join {
		return o.liftJoin(n, outer)
	}
	if len(n.Inputs) != 1 || n.Op == logical.Limit || n.Op == logical.Union || isTotal(n) || n.Sets != nil || slices.ContainsFunc(n.Exprs, outer.touches) {
		return nil, nil
	}
	input, conditions := o.lift(n.Inputs[0], outer)
	if input == nil {
		return nil, nil
	}
	switch n.Op {
	case logical.Filter:
		lifted, kept := partition(conjuncts(n.Conditions...), outer.touches)
		return filter(input, kept...), append(conditions, lifted...)
	case logical.Group, logical.Window:
		input, keys, conditions := o.keysOf(input, conditions, outer)
		if input == nil {
			return nil, nil
		}
		return withKeys(n, input, keys), conditions
	}
	needed, _ := partition(input.Columns, func(c logical.Column) bool { return slices.Contains(logical.Refs(conditions...), c.ID) })
	return over(n, input, needed), conditions
}

func (o *optimizer) liftJoin(n *node, outer set) (*node, []*expr) {
	lifted, kept := partition(conjuncts(n.Conditions...), outer.touches)
	if n.Kind == logical.Full || n.Kind != logical.Inner && (len(lifted) > 0 || correlated(n.Inputs[1], outer)) {
		return nil, nil
	}
	left, ofLeft := o.lift(n.Inputs[0], outer)
	right, ofRight := o.lift(n.Inputs[1], outer)
	if left == nil || right == nil {
		return nil, nil
	}
	return rejoin(n, left, right, kept...), slices.Concat(ofLeft, ofRight, lifted)
}

// keysOf makes a column of the inner side of each condition, so that one group
// of those columns holds all the rows for one outer row. It returns nil unless
// each condition that names an inner column is an equality with outer ones.
func (o *optimizer) keysOf(n *node, conditions []*expr, outer set) (_ *node, keys []logical.Column, onKeys []*expr) {
	inner := setOf(n.Columns)
	for _, e := range conditions {
		if !inner.touches(e) {
			onKeys = append(onKeys, e)
			continue
		}
		if !isEquality(e) {
			return nil, nil, nil
		}
		own, other := e.Args[0], e.Args[1]
		if outer.touches(own) {
			own, other = other, own
		}
		if outer.touches(own) || inner.touches(other) {
			return nil, nil, nil
		}
		var key logical.Column
		if n, key = o.columnFor(n, own); logical.Position(keys, key.ID) < 0 {
			keys = append(keys, key)
		}
		onKeys = append(onKeys, logical.Test(e.Name, other, key.Expr()))
	}
	return n, keys, onKeys
}

func isEquality(e *expr) bool { return e.Is(logical.Equal) || e.Is(logical.Same) }

// withKeys puts a Group or Window on another input, and divides its rows by more keys.
func withKeys(n, input *node, keys []logical.Column) *node {
	keys, _ = partition(keys, func(c logical.Column) bool { return !slices.Contains(n.Keys, c.ID) })
	n.Keys = slices.Concat(ids(keys), n.Keys)
	if n.Op == logical.Window {
		return over(n, input, nil)
	}
	n.Inputs, n.Columns = []*node{input}, slices.Concat(keys, n.Columns)
	return n
}
