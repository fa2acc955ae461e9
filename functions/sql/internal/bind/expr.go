package bind

import (
	"slices"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/scalar"
	"example.com/drover/functions/sql/internal/syntax"
	"example.com/drover/functions/table/column"
)

// expr binds an expression, which may be nil.
func (b *binder) expr(s *scope, e *syntax.Expr) *expr {
	if e == nil {
		return nil
	}
	b.descend(e.At)
	defer b.ascend()
	bound := b.form(s, e)
	b.check(e.At, b.measure(bound))
	return bound
}

func (b *binder) exprList(s *scope, list []*syntax.Expr) []*expr {
	return each(list, func(e *syntax.Expr) *expr { return b.expr(s, e) })
}

// condition binds an expression as a boolean. It may be nil.
func (b *binder) condition(s *scope, e *syntax.Expr) *expr {
	if e == nil {
		return nil
	}
	return b.cast(e.At, b.expr(s, e), column.Bool.Type())
}

func (b *binder) form(s *scope, e *syntax.Expr) *expr {
	switch e.Form {
	case syntax.Column:
		return b.path(s, e.Path)
	case syntax.Field:
		return b.member(b.expr(s, e.Args[0]), e.Path[0])
	case syntax.Number:
		return b.numeral(e)
	case syntax.String:
		return text(e.Name)
	case syntax.Boolean:
		return logical.Truth(e.Name == "true")
	case syntax.Null:
		return null(column.Null.Type())
	case syntax.Param:
		return b.form(s, b.param(e))
	case syntax.Operator:
		return b.operator(s, e)
	case syntax.Function:
		return b.function(s, e)
	case syntax.Case:
		return b.choice(s, e)
	case syntax.Cast:
		return b.convert(e.At, b.operand(s, e.Args[0]), b.typeOf(e.Type), e.Name == logical.TryCast)
	case syntax.Between:
		return b.between(e.At, b.operands(s, e))
	case syntax.Interval:
		return b.interval(e.At, b.expr(s, e.Args[0]), e.Name)
	case syntax.Row:
		return b.row(e.At, b.exprList(s, e.Args))
	case syntax.Subquery:
		return b.scalarQuery(s, e)
	case syntax.Exists:
		return &expr{Form: logical.Exists, Type: column.Bool.Type(), Query: b.query(s, e.Query).node, At: e.At}
	case syntax.Any:
		return b.anyOf(s, e)
	}
	logical.Fail(e.At, "* can only be an item of the select list, or in count(*)")
	return nil
}

func (b *binder) operator(s *scope, e *syntax.Expr) *expr {
	switch e.Name {
	case logical.And, logical.Or, logical.Not:
		return logical.Test(e.Name, each(e.Args, func(arg *syntax.Expr) *expr { return b.condition(s, arg) })...)
	case logical.Equal, logical.Unequal, logical.Less, logical.AtMost, logical.More, logical.AtLeast, logical.Same:
		return b.call(e.At, e.Name, b.operands(s, e)...)
	case logical.In:
		return b.in(s, e)
	}
	return b.call(e.At, e.Name, b.exprList(s, e.Args)...)
}

// operands binds what is to be compared. Rows get their types member by member,
// while text literals among them can still take another type.
func (b *binder) operands(s *scope, e *syntax.Expr) []*expr {
	if slices.ContainsFunc(e.Args, func(arg *syntax.Expr) bool { return arg.Form != syntax.Row }) {
		return each(e.Args, func(arg *syntax.Expr) *expr { return b.operand(s, arg) })
	}
	rows := b.rows(s, each(e.Args, func(row *syntax.Expr) []*syntax.Expr { return row.Args }))
	return each(rows, func(row []*expr) *expr { return b.row(e.At, row) })
}

// operand binds what is to be cast or compared. A row loses its members' names, so that it meets a struct by position.
func (b *binder) operand(s *scope, e *syntax.Expr) *expr {
	bound := b.expr(s, e)
	if e.Form != syntax.Row {
		return bound
	}
	unnamed := each(bound.Type.Fields, func(f column.Field) column.Field { return column.Field{Type: f.Type} })
	return b.cast(e.At, bound, column.StructOf(unnamed...))
}

func (b *binder) between(at int, args []*expr) *expr {
	if scalar.Volatile(args[0]) {
		logical.Fail(at, "BETWEEN of a value that differs each time is not supported; select it in a subquery")
	}
	return logical.Test(logical.And, b.call(at, logical.AtLeast, args[0], args[1]), b.call(at, logical.AtMost, args[0], args[2]))
}

func (b *binder) choice(s *scope, e *syntax.Expr) *expr {
	operand, last := b.expr(s, e.Args[0]), len(e.Args)-1
	var args []*expr
	for pair := range slices.Chunk(e.Args[1:last], 2) {
		if operand == nil {
			args = append(args, b.condition(s, pair[0]))
		} else {
			b.spend(pair[0].At, b.measure(operand).size)
			args = append(args, b.call(pair[0].At, logical.Equal, operand, b.expr(s, pair[0])))
		}
		args = append(args, b.expr(s, pair[1]))
	}
	return b.call(e.At, logical.Case, append(args, b.expr(s, e.Args[last]))...)
}
