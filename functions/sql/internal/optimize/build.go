package optimize

import (
	"slices"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/scalar"
	"example.com/drover/functions/table/column"
)

// walkAll is Walk that also enters subqueries.
func walkAll(n *node, fn func(*node)) {
	n.Walk(func(n *node) {
		fn(n)
		eachPart(n, func(e *expr) {
			if e.Query != nil {
				walkAll(e.Query, fn)
			}
		})
	})
}

// eachPart calls fn for every part of n's own expressions.
func eachPart(n *node, fn func(*expr)) {
	n.EachExpr(func(e *expr) *expr {
		e.Walk(fn)
		return e
	})
}

// has reports whether any operator of a tree passes a test.
func has(n *node, test func(*node) bool) (found bool) {
	walkAll(n, func(n *node) { found = found || test(n) })
	return found
}

func volatile(n *node) (found bool) {
	n.EachExpr(func(e *expr) *expr {
		found = found || scalar.Volatile(e)
		return e
	})
	return found
}

// A set holds columns.
type set map[logical.ID]bool

func setOf(columns ...[]logical.Column) set {
	s := set{}
	for _, c := range slices.Concat(columns...) {
		s[c.ID] = true
	}
	return s
}

// covers reports whether e names only columns of the set.
func (s set) covers(e *expr) bool {
	return !slices.ContainsFunc(logical.Refs(e), func(id logical.ID) bool { return !s[id] })
}

// touches reports whether e names any column of the set.
func (s set) touches(e *expr) bool {
	return slices.ContainsFunc(logical.Refs(e), func(id logical.ID) bool { return s[id] })
}

// outerColumns returns the columns that a tree names and does not make.
func outerColumns(tree *node) (outer []logical.Column) {
	known := set{}
	walkAll(tree, func(n *node) {
		for i, c := range n.Columns {
			known[c.ID] = known[c.ID] || n.Op != logical.Project && len(n.Inputs) == 0 || makes(n, i)
		}
	})
	walkAll(tree, func(n *node) {
		eachPart(n, func(e *expr) {
			if e.Form == logical.Ref && !known[e.Column] {
				known[e.Column], outer = true, append(outer, logical.Column{ID: e.Column, Type: e.Type, Name: e.Name})
			}
		})
	})
	return outer
}

// makes reports whether column i of n is not one that it merely passes on.
func makes(n *node, i int) bool {
	id := n.Columns[i].ID
	switch n.Op {
	case logical.Filter, logical.Sort, logical.Limit:
		return false
	case logical.Project:
		return n.Exprs[i].Form != logical.Ref || n.Exprs[i].Column != id
	case logical.Join:
		return id == n.Mark
	case logical.Group:
		return n.Sets != nil || i >= len(n.Keys)
	case logical.Window, logical.Unnest:
		return i >= len(n.Columns)-len(n.Calls)-len(n.Exprs)
	}
	return true
}

// substitute replaces references in e, within its subqueries too, which it changes.
func substitute(e *expr, with map[logical.ID]*expr) *expr {
	return e.Rewrite(func(e *expr) *expr {
		if e.Query != nil {
			substituteAll(e.Query, with)
		}
		if other := with[e.Column]; e.Form == logical.Ref && other != nil {
			return other
		}
		return e
	})
}

func substituteAll(tree *node, with map[logical.ID]*expr) {
	tree.Walk(func(n *node) { n.EachExpr(func(e *expr) *expr { return substitute(e, with) }) })
}

// mapping takes each of some columns to the one at its position in another list.
func mapping(from, to []logical.Column) map[logical.ID]*expr {
	m := make(map[logical.ID]*expr, len(from))
	for i, c := range from {
		m[c.ID] = to[i].Expr()
	}
	return m
}

// clone returns a copy of a tree in which every column that it makes is new.
func (o *optimizer) clone(tree *node) *node {
	if o.copies > maxCopies {
		o.refuse(tree.At, "the query's subqueries and common tables are nested too deeply to plan")
		return &node{Op: logical.Values, Columns: o.fresh(tree.Columns)}
	}
	tree = tree.Copy()
	with := map[logical.ID]*expr{}
	walkAll(tree, func(n *node) {
		o.copies++
		for i, c := range n.Columns {
			if makes(n, i) {
				with[c.ID] = o.NewColumn(c.Name, c.Type).Expr()
			}
		}
	})
	substituteAll(tree, with)
	rename := func(id *logical.ID) {
		if other := with[*id]; other != nil {
			*id = other.Column
		}
	}
	walkAll(tree, func(n *node) {
		n.EachID(rename)
		for i := range n.Columns {
			rename(&n.Columns[i].ID)
		}
	})
	return tree
}

// fresh returns new columns like some others.
func (o *optimizer) fresh(like []logical.Column) []logical.Column {
	columns := make([]logical.Column, len(like))
	for i, c := range like {
		columns[i] = o.NewColumn(c.Name, c.Type)
	}
	return columns
}

func refs(columns []logical.Column) []*expr {
	exprs := make([]*expr, len(columns))
	for i, c := range columns {
		exprs[i] = c.Expr()
	}
	return exprs
}

func ids(columns []logical.Column) []logical.ID {
	list := make([]logical.ID, len(columns))
	for i, c := range columns {
		list[i] = c.ID
	}
	return list
}

func project(input *node, columns []logical.Column, exprs []*expr) *node {
	return &node{Op: logical.Project, Inputs: []*node{input}, Columns: slices.Clone(columns), Exprs: slices.Clone(exprs), Estimate: input.Estimate}
}

// only returns n with just these of its columns, in this order.
func only(n *node, columns []logical.Column) *node {
	if slices.Equal(ids(n.Columns), ids(columns)) {
		return n
	}
	return project(n, columns, refs(columns))
}

// extend returns n with more columns.
func extend(n *node, columns []logical.Column, exprs []*expr) *node {
	if len(columns) == 0 {
		return n
	}
	return project(n, slices.Concat(n.Columns, columns), slices.Concat(refs(n.Columns), exprs))
}

// columnFor returns n with a column that holds e, and that column.
func (o *optimizer) columnFor(n *node, e *expr) (*node, logical.Column) {
	if e.Form == logical.Ref && n.Has(e.Column) {
		return n, n.Column(e.Column)
	}
	c := o.NewColumn(e.String(), e.Type)
	return extend(n, []logical.Column{c}, []*expr{e}), c
}

func filter(input *node, conditions ...*expr) *node {
	if len(conditions) == 0 {
		return input
	}
	return &node{Op: logical.Filter, Inputs: []*node{input}, Columns: slices.Clone(input.Columns), Conditions: slices.Clone(conditions)}
}

// join gives all the columns that its kind has, apart from a mark.
func join(kind logical.JoinKind, left, right *node, conditions ...*expr) *node {
	n := &node{Op: logical.Join, Kind: kind, Inputs: []*node{left, right}, Columns: slices.Clone(left.Columns), Conditions: slices.Clone(conditions)}
	if givesRight(kind) {
		n.Columns = append(n.Columns, right.Columns...)
	}
	return n
}

func givesRight(kind logical.JoinKind) bool {
	return kind != logical.Semi && kind != logical.Anti && kind != logical.Mark
}

// rejoin is a join like n, of other inputs, that gives all its columns.
func rejoin(n, left, right *node, conditions ...*expr) *node {
	out := join(n.Kind, left, right, conditions...)
	if out.Mark, out.At = n.Mark, n.At; n.Mark != 0 {
		out.Columns = append(out.Columns, logical.Column{ID: n.Mark, Type: boolean, Name: "exists"})
	}
	return out
}

// distinct groups n by some of its columns.
func distinct(n *node, keys []logical.Column) *node {
	return &node{Op: logical.Group, Inputs: []*node{n}, Columns: slices.Clone(keys), Keys: ids(keys)}
}

// same returns the conditions that two lists of columns are equal, NULLs included.
func same(a, b []logical.Column) []*expr {
	conditions := make([]*expr, len(a))
	for i := range a {
		conditions[i] = logical.Test(logical.Same, a[i].Expr(), b[i].Expr())
	}
	return conditions
}

func oneRow() *node { return &node{Op: logical.Values, Rows: [][]*expr{{}}} }

func isOneRow(n *node) bool { return n.Op == logical.Values && len(n.Rows) == 1 }

func noRows(columns []logical.Column) *node {
	return &node{Op: logical.Values, Columns: slices.Clone(columns)}
}

func isEmpty(n *node) bool { return n.Op == logical.Values && len(n.Rows) == 0 }

func null(t column.Type) *expr { return logical.Constant(t, column.NullValue) }

func integer(n int64) *expr { return logical.Constant(column.Int.Type(), column.Value{Int: n}) }

// share moves a tree to the common tables, and returns a reader of it with the same columns.
func (o *optimizer) share(tree *node) *node {
	if tree.Op == logical.Reuse {
		return tree
	}
	reader := &node{Op: logical.Reuse, Table: len(o.Common), Columns: slices.Clone(tree.Columns)}
	for i := range tree.Columns {
		reader.Fields = append(reader.Fields, i)
	}
	o.Common = append(o.Common, o.clone(tree))
	return reader
}

// shareable reports whether a tree gives the same rows wherever it stands.
func shareable(tree *node) bool {
	return len(outerColumns(tree)) == 0 && !has(tree, func(n *node) bool { return n.Op == logical.Previous })
}
