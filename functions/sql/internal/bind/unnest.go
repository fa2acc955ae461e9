package bind

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/syntax"
	"example.com/drover/functions/table/column"
)

// An unnested is a list whose elements become rows.
type unnested struct {
	list    *expr
	element logical.Column
}

func (b *binder) unnested(list *expr) unnested {
	return unnested{list, b.lateColumn("unnest", list.Type.Element())}
}

// list checks that an argument is a list. NULL is one.
func (b *binder) list(at int, e *expr, user string) *expr {
	switch e.Type.Kind {
	case column.Null:
		return null(column.ListOf(e.Type))
	case column.JSON:
		return b.cast(at, e, column.ListOf(e.Type))
	case column.List:
	default:
		b.must(at, fmt.Errorf("%s takes a list, and this is %s", user, e.Type), e)
	}
	return e
}

// unnest adds a row for each element of some lists, in step.
func (b *binder) unnest(input *node, all []unnested) *node {
	if all == nil {
		return input
	}
	p := b.extension(input)
	lists := each(all, func(u unnested) *expr { return p.column(u.list).Expr() })
	return b.over(p.atLeast(), node{Op: logical.Unnest, Exprs: lists}, each(all, func(u unnested) logical.Column { return u.element })...)
}

// elements returns a table with a column for each of some lists.
func (b *binder) elements(at int, lists ...*expr) *node {
	all := each(lists, b.unnested)
	values := each(all, func(u unnested) *expr { return u.element.Expr() })
	return b.project(b.unnest(b.oneRow(at), all), values, slices.Repeat([]string{"unnest"}, len(all)))
}

func (b *binder) unnestArgument(s *scope, e *syntax.Expr) *expr {
	if len(e.Args) != 1 {
		logical.Fail(e.At, "unnest takes one argument here")
	}
	if s.allows&unnests == 0 {
		logical.Fail(e.At, "unnest cannot be used in %s; put it in FROM or in a subquery", s.clause)
	}
	return b.expr(s.in("unnest", s.allows&^unnests), e.Args[0])
}

// unnestCall returns the element of a list, in a select list.
func (b *binder) unnestCall(s *scope, e *syntax.Expr, list *expr) *expr {
	k := s.block
	s.use(e.At, unnests, e.Name)
	list = b.list(e.At, list, e.Name)
	b.spend(e.At, len(k.unnested))
	i := slices.IndexFunc(k.unnested, func(u unnested) bool { return b.number(u.list) == b.number(list) })
	if i < 0 {
		i, k.unnested = len(k.unnested), append(k.unnested, b.unnested(list))
	}
	return k.unnested[i].element.Expr()
}

// unnestItem binds an item that is a call of unnest. Of a struct, it gives a column for each member.
func (b *binder) unnestItem(s *scope, it syntax.Item) []*item {
	k, e := s.block, it.Expr
	k.used = 0
	arg := b.unnestArgument(s, e)
	if arg.Type.Kind != column.Struct {
		return []*item{k.newItem(it, b.unnestCall(s, e, arg))}
	}
	return each(b.members(e.At, arg), func(f field) *item { return &item{name: f.name, value: f.value, used: k.used} })
}

// tableFunction binds unnest, range or generate_series in FROM.
func (b *binder) tableFunction(outer *scope, t *syntax.Table) result {
	e := t.Function
	args := b.exprList(bare(outer, "FROM"), e.Args)
	if e.Name != "unnest" {
		for i, arg := range args {
			if arg.Type.Kind == column.Text && isWhole(arg) || arg.Type.Kind == column.Null {
				arg = b.cast(e.At, arg, column.Int.Type())
			}
			args[i] = b.fold(e.At, arg)
		}
		if n := b.series(e, args); n != nil && !t.Ordinality {
			return result{n, []string{e.Name}}
		}
		args = []*expr{b.call(e.At, e.Name, args...)}
	}
	lists := each(args, func(arg *expr) *expr { return b.list(e.At, arg, e.Name) })
	names := slices.Repeat([]string{e.Name}, len(lists))
	if t.Ordinality {
		longest := b.call(e.At, "greatest", each(lists, func(list *expr) *expr { return b.call(e.At, "len", list) })...)
		lists, names = append(lists, b.call(e.At, "generate_series", integer(1), longest)), append(names, "ordinality")
	}
	return result{b.elements(e.At, lists...), names}
}

// isWhole reports whether e is a literal that spells an integer, as a parameter may.
func isWhole(e *expr) bool {
	if e.Form != logical.Literal {
		return false
	}
	_, err := strconv.ParseInt(e.Value.Text, 10, 64)
	return err == nil
}

// series returns the operator that counts without making a list, or nil unless all arguments are constant integers.
func (b *binder) series(e *syntax.Expr, args []*expr) *node {
	if len(args) > 3 || slices.ContainsFunc(args, func(arg *expr) bool {
		return arg.Form != logical.Literal || arg.Type.Kind != column.Int || arg.Value.Null
	}) {
		return nil
	}
	from, to, step := int64(0), args[0].Value.Int, int64(1)
	if len(args) > 1 {
		from, to = to, args[1].Value.Int
	}
	if len(args) > 2 {
		step = args[2].Value.Int
	}
	switch inclusive := e.Name == "generate_series"; {
	case step == 0:
		logical.Fail(e.At, "the step of %s cannot be 0", e.Name)
	case inclusive && (to == math.MaxInt64 || to == math.MinInt64):
		return nil
	case inclusive:
		to += max(min(step, 1), -1)
	}
	value := b.out.NewColumn(e.Name, column.Int.Type())
	return b.finish(e.At, &node{Op: logical.Series, Columns: []logical.Column{value}, Exprs: []*expr{integer(from), integer(to), integer(step)}})
}
