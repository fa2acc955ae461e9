package optimize

import (
	"slices"

	"example.com/drover/functions/sql/internal/logical"
)

// removeSubqueries turns each subquery into a join, and each join whose right
// side refers to its left into a plain one. It works from the inside out, so the
// tree that it returns may still refer to the queries around it.
func (o *optimizer) removeSubqueries(tree *node) *node {
	return tree.Rewrite(func(n *node) *node {
		switch {
		case n.Op == logical.Join:
			return only(o.joinWithSubqueries(n), n.Columns)
		case !slices.ContainsFunc(slices.Concat(n.Conditions, n.Exprs), hasSubquery):
			return n
		case n.Op == logical.Filter:
			return only(o.filterBy(n.Inputs[0], n.Conditions), n.Columns)
		}
		n.EachExpr(func(e *expr) *expr { return o.attach(&n.Inputs[0], e, false) })
		return n
	})
}

func hasSubquery(e *expr) (found bool) {
	e.Walk(func(e *expr) { found = found || e.Query != nil })
	return found
}

// partition returns those that pass a test, and the others.
func partition[T any](all []T, test func(T) bool) (passed, others []T) {
	for _, v := range all {
		if test(v) {
			passed = append(passed, v)
		} else {
			others = append(others, v)
		}
	}
	return passed, others
}

func (o *optimizer) joinWithSubqueries(n *node) *node {
	hard, plain := partition(conjuncts(n.Conditions...), hasSubquery)
	left, right := n.Inputs[0], n.Inputs[1]
	switch {
	case len(hard) > 0 && n.Kind == logical.Inner:
		return o.filterBy(o.apply(rejoin(n, left, right, plain...)), hard)
	case len(hard) > 0 && n.Kind == logical.Full:
		o.refuse(hard[0].At, "a subquery in the condition of a FULL JOIN is not supported")
	case len(hard) > 0:
		right = o.filterBy(right, hard)
	}
	return o.apply(rejoin(n, left, right, plain...))
}

// filterBy applies the plain conditions first, so that subqueries meet fewer rows.
// Those on an outer query go last, or the rows could not be shared with the subqueries.
func (o *optimizer) filterBy(n *node, conditions []*expr) *node {
	hard, plain := partition(conjuncts(conditions...), hasSubquery)
	plain, last := partition(plain, setOf(n.Columns).covers)
	n = filter(n, plain...)
	for _, e := range hard {
		kind, test := logical.Semi, e
		if e.Is(logical.Not) {
			kind, test = logical.Anti, e.Args[0]
		}
		switch {
		case test.Form == logical.Exists:
			n = o.apply(join(kind, n, o.anyRow(o.removeSubqueries(test.Query))))
		case test.Form == logical.Any && !hasSubquery(test.Args[0]) && (kind == logical.Semi || !o.mayBeUnknown(n, test)):
			rows := o.removeSubqueries(test.Query)
			n = o.apply(join(kind, n, rows, logical.Test(test.Name, test.Args[0], rows.Columns[0].Expr())))
		default:
			e = o.attach(&n, e, true)
			n = filter(n, e)
		}
	}
	return filter(n, last...)
}

// anyRow returns a tree that has a row if the given one has.
func (o *optimizer) anyRow(n *node) *node {
	if len(n.Outer()) > 0 {
		return n
	}
	return &node{Op: logical.Limit, Inputs: []*node{n}, Columns: slices.Clone(n.Columns), Count: 1}
}

// mayBeUnknown reports whether "x op ANY (query)" may be NULL for a row of n.
func (o *optimizer) mayBeUnknown(n *node, e *expr) bool {
	return o.nullable(n, e.Args[0]) || o.nullable(e.Query, e.Query.Columns[0].Expr())
}

// attach joins e's subqueries to a tree, and returns e in terms of their
// columns. With lax, it may give false in place of NULL.
func (o *optimizer) attach(to **node, e *expr, lax bool) *expr {
	if !hasSubquery(e) {
		return e
	}
	e = new(*e)
	e.Args = slices.Clone(e.Args)
	for i, arg := range e.Args {
		e.Args[i] = o.attach(to, arg, lax && (e.Is(logical.And) || e.Is(logical.Or)))
	}
	switch e.Form {
	case logical.Exists:
		return o.mark(to, o.anyRow(o.removeSubqueries(e.Query)))
	case logical.Any:
		return o.attachAny(to, e, lax || !o.mayBeUnknown(*to, e))
	case logical.Scalar:
		rows := o.removeSubqueries(e.Query)
		single := join(logical.Single, *to, rows)
		if single.At = e.At; len(rows.Outer()) == 0 {
			// As exactly one row, it can take any place in the order of joins.
			if !exactlyOneRow(rows) {
				single = rejoin(single, oneRow(), rows)
			} else {
				single = rows
			}
			single = join(logical.Inner, *to, single)
		}
		value := rows.Columns[0].Expr()
		*to = o.apply(single)
		return value
	}
	return e
}

func exactlyOneRow(n *node) bool {
	if n.Op == logical.Project {
		return exactlyOneRow(n.Inputs[0])
	}
	return isOneRow(n) || isTotal(n)
}

// isTotal reports whether n aggregates all its input into one row.
func isTotal(n *node) bool { return n.Op == logical.Group && len(n.Keys) == 0 && n.Sets == nil }

// mark returns whether rows has a match for each row of a tree.
func (o *optimizer) mark(to **node, rows *node, conditions ...*expr) *expr {
	mark := o.NewColumn("exists", boolean)
	*to = o.apply(rejoin(&node{Kind: logical.Mark, Mark: mark.ID}, *to, rows, conditions...))
	return mark.Expr()
}

// attachAny gives true for a match. Otherwise it gives NULL if the subquery has
// a NULL, or if it has any row and the value is NULL.
func (o *optimizer) attachAny(to **node, e *expr, neverUnknown bool) *expr {
	var value logical.Column
	*to, value = o.columnFor(*to, e.Args[0])
	rows := o.removeSubqueries(e.Query)
	matches := func() *expr { return o.mark(to, rows, logical.Test(e.Name, value.Expr(), rows.Columns[0].Expr())) }
	if neverUnknown {
		return matches()
	}
	if shareable(rows) {
		rows = o.share(rows)
	}
	all, nulls := o.clone(rows), o.clone(rows)
	unknown := logical.Test(logical.Or,
		logical.Test(logical.And, logical.Test(logical.IsNull, value.Expr()), o.mark(to, o.anyRow(all))),
		o.mark(to, o.anyRow(filter(nulls, logical.Test(logical.IsNull, nulls.Columns[0].Expr())))))
	return logical.Test(logical.Or, matches(), logical.Test(logical.And, unknown, null(boolean)))
}

// nullable reports whether e may be NULL for a row of n. It knows only what tables record.
func (o *optimizer) nullable(n *node, e *expr) bool {
	if e.Form == logical.Literal {
		return e.Value.Null
	}
	i := logical.Position(n.Columns, e.Column)
	if e.Form != logical.Ref || i < 0 {
		return true
	}
	switch n.Op {
	case logical.Scan:
		return !o.tables[n.Table].Columns[n.Fields[i]].NoNulls
	case logical.Project:
		return o.nullable(n.Inputs[0], n.Exprs[i])
	case logical.Filter, logical.Sort, logical.Limit, logical.Group, logical.Window:
		return o.nullable(n.Inputs[0], e)
	case logical.Join:
		return n.Kind == logical.Full || o.nullable(n.Inputs[0], e) && (n.Kind != logical.Inner || o.nullable(n.Inputs[1], e))
	}
	return true
}
