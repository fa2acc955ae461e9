package optimize

import (
	"slices"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/scalar"
	"example.com/drover/functions/table/column"
)

// has reports whether any operator of a tree passes a test.
func has(n *node, test func(*node) bool) (found bool) {
	n.WalkAll(func(n *node) { found = found || test(n) })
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
	tree.WalkAll(func(*node) { o.copies++ })
	return o.Clone(tree)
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

func coalesce(a, b *expr) *expr {
	return &expr{Form: logical.Call, Name: logical.Coalesce, Type: a.Type, Args: []*expr{a, b}}
}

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
	return len(tree.Outer()) == 0 && !has(tree, func(n *node) bool { return n.Op == logical.Previous })
}
