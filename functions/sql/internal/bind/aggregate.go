package bind

import (
	"fmt"
	"slices"

	"example.com/drover/functions/sql/internal/group"
	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/syntax"
	"example.com/drover/functions/table/column"
)

// A call is one of an aggregate or window function, whose inputs are not yet columns.
type call struct {
	logical.Aggregate
	result logical.Column
	args   []*expr
	filter *expr
	order  []sortKey

	// These are for a window.
	partition   []*expr
	windowOrder []sortKey
	start, end  *expr
}

// inputs returns where the call keeps each of its expressions.
func (c *call) inputs() []**expr {
	all := []**expr{&c.filter, &c.start, &c.end}
	for _, list := range [][]*expr{c.args, c.partition} {
		for i := range list {
			all = append(all, &list[i])
		}
	}
	for _, keys := range [][]sortKey{c.order, c.windowOrder} {
		for i := range keys {
			all = append(all, &keys[i].value)
		}
	}
	return slices.DeleteFunc(all, func(e **expr) bool { return *e == nil })
}

// lower makes columns of the call's inputs, apart from its window's keys.
func (c *call) lower(p *projection) logical.Aggregate {
	a := c.Aggregate
	a.Args, a.Filter, a.Order = each(c.args, p.id), p.id(c.filter), p.sortKeys(c.order)
	a.Frame.Start.Column, a.Frame.End.Column = p.id(c.start), p.id(c.end)
	return a
}

// calls holds each distinct call of a SELECT once.
type calls struct {
	all   []*call
	known map[string]*call
}

// register returns the result of a call, or of an earlier one that is like it.
func (b *binder) register(set *calls, c *call) *expr {
	key := fmt.Sprintf("%s %t %t %v %q", c.Name, c.Distinct, c.IgnoreNulls, c.Frame, []string{
		b.numbers(c.args...), b.numbers(c.Constants...), b.numbers(c.filter, c.start, c.end), b.orderKey(c.order), b.windowKey(c),
	})
	if set.known == nil {
		set.known = map[string]*call{}
	}
	if set.known[key] == nil {
		c.result = b.lateColumn(c.Name, c.Type)
		set.known[key], set.all = c, append(set.all, c)
	}
	return set.known[key].result.Expr()
}

// lateColumn returns a column that a SELECT makes after its FROM.
func (b *binder) lateColumn(name string, t column.Type) logical.Column {
	c := b.out.NewColumn(name, t)
	b.late[c.ID] = true
	return c
}

// resolve binds what aggregate and window functions have in common.
func (b *binder) resolve(s *scope, e *syntax.Expr, resolver func(string, []*expr) (logical.Aggregate, []*expr, error)) *call {
	args := b.exprList(s, e.Args)
	a, inputs, err := resolver(e.Name, args)
	b.must(e.At, err, args...)
	b.checkType(e.At, a.Type)
	a.At, a.Distinct, a.IgnoreNulls = e.At, a.Distinct || e.Call.Distinct, a.IgnoreNulls || e.Call.IgnoreNulls
	return &call{Aggregate: a, args: inputs, filter: b.condition(s, e.Call.Filter), order: b.sortKeys(s, e.Call.Order)}
}

func (b *binder) aggregate(s *scope, e *syntax.Expr) *expr {
	c := b.resolve(s.in("an aggregate", 0), e, group.Resolve)
	owner := b.owner(s, c)
	owner.use(e.At, aggregates, "the aggregate "+e.Name)
	return b.register(&owner.block.aggregates, c)
}

// owner returns the scope whose rows a call aggregates: the nearest that has any of its columns.
func (b *binder) owner(s *scope, c *call) *scope {
	if s.outer == nil {
		return s
	}
	var used []logical.ID
	for _, input := range c.inputs() {
		(*input).Walk(func(e *expr) {
			if e.Form == logical.Ref {
				used = append(used, e.Column)
			} else if e.Query != nil {
				used = append(used, ids(e.Query.Outer())...)
			}
		})
	}
	if slices.ContainsFunc(used, func(id logical.ID) bool { return b.late[id] }) {
		return s
	}
	for level := s; level != nil; level = level.outer {
		if n := level.from.node; n != nil && slices.ContainsFunc(used, n.Has) {
			return level
		}
	}
	return s
}
