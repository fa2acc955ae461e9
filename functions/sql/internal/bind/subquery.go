package bind

import (
	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/syntax"
	"example.com/drover/functions/table/column"
)

// subquery binds a query that must have a number of columns.
func (b *binder) subquery(s *scope, e *syntax.Expr, columns int) *node {
	n := b.query(s, e.Query).node
	if len(n.Columns) != columns {
		logical.Fail(e.Query.At, "this subquery must have %s, and has %d", count(columns, "column"), len(n.Columns))
	}
	return n
}

func (b *binder) scalarQuery(s *scope, e *syntax.Expr) *expr {
	n := b.subquery(s, e, 1)
	return &expr{Form: logical.Scalar, Type: n.Columns[0].Type, Query: n, At: e.At}
}

// anyOf binds a comparison with any row of a subquery, or any element of a list.
func (b *binder) anyOf(s *scope, e *syntax.Expr) *expr {
	if e.Query == nil {
		value, list := b.expr(s, e.Args[0]), e.Args[1]
		if e.Name == logical.Equal && list.Form == syntax.Operator && list.Name == syntax.ListValue && len(list.Args) > 0 {
			return b.call(e.At, logical.In, append([]*expr{value}, b.exprList(s, list.Args)...)...)
		}
		rows := b.elements(e.At, b.list(list.At, b.expr(s, list), "ANY or ALL"))
		return b.quantified(e, value, rows, rows.Columns[0].Expr())
	}
	if e.Args[0].Form != syntax.Row {
		value, rows := b.expr(s, e.Args[0]), b.subquery(s, e, 1)
		return b.quantified(e, value, rows, rows.Columns[0].Expr())
	}
	if e.Name != logical.Equal {
		logical.Fail(e.At, "comparing a row with a subquery is not supported, except by IN and NOT IN")
	}
	left := b.exprList(s, e.Args[0].Args)
	rows := b.subquery(s, e, len(left))
	right := refs(rows.Columns)
	for i := range left {
		left[i], right[i] = b.comparands(e, left[i], right[i])
	}
	return b.quantified(e, b.rowOrNull(e.At, left), rows, b.rowOrNull(e.At, right))
}

// rowOrNull returns a row, or NULL if any member is. Those compare as DuckDB's rows do with IN.
func (b *binder) rowOrNull(at int, members []*expr) *expr {
	var args []*expr
	for _, member := range members {
		args = append(args, logical.Test(logical.IsNull, member), null(column.Null.Type()))
	}
	return b.call(at, logical.Case, append(args, b.row(at, members))...)
}

// quantified compares a value with an expression of some rows.
func (b *binder) quantified(e *syntax.Expr, value *expr, rows *node, other *expr) *expr {
	value, other = b.comparands(e, value, other)
	rows = b.project(rows, []*expr{other}, []string{rows.Columns[0].Name})
	return &expr{Form: logical.Any, Type: column.Bool.Type(), Name: e.Name, Args: []*expr{value}, Query: rows, At: e.At}
}

// comparands casts two expressions to the one type in which e compares them. The second is no literal.
func (b *binder) comparands(e *syntax.Expr, x, y *expr) (*expr, *expr) {
	both := b.unify(e.At, b.call(e.At, e.Name, x, y).Args...)
	return both[0], both[1]
}
