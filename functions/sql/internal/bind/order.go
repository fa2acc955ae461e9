package bind

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/syntax"
	"example.com/drover/functions/table/column"
)

// A sortKey is a value or an item of the select list to sort by.
type sortKey struct {
	value                  *expr
	item                   *item
	descending, nullsFirst bool
}

// sortKeys binds the ORDER BY of a call or a window.
func (b *binder) sortKeys(s *scope, order []syntax.Order) []sortKey {
	return each(order, func(o syntax.Order) sortKey {
		if o.Expr.Form == syntax.Star {
			logical.Fail(o.Expr.At, "ORDER BY ALL is not supported in %s", s.clause)
		}
		return sortKey{value: b.expr(s, o.Expr), descending: o.Descending, nullsFirst: o.NullsFirst}
	})
}

// orderKey is equal for like lists of keys.
func (b *binder) orderKey(keys []sortKey) string {
	return strings.Join(each(keys, func(k sortKey) string { return fmt.Sprint(b.number(k.value), k.descending, k.nullsFirst) }), ",")
}

// sortKeys makes columns of some keys. One that comes again can change nothing, and is left out.
func (p *projection) sortKeys(keys []sortKey) (lowered []logical.SortKey) {
	seen := map[logical.ID]bool{}
	for _, k := range keys {
		id := p.id(k.value)
		if k.item != nil {
			id = k.item.column.ID
		}
		if !seen[id] {
			seen[id], lowered = true, append(lowered, logical.SortKey{Column: id, Descending: k.descending, NullsFirst: k.nullsFirst})
		}
	}
	return lowered
}

// orderBy binds the ORDER BY of a query.
func (b *binder) orderBy(s *scope, order []syntax.Order) (keys []sortKey) {
	for _, o := range order {
		var more []sortKey
		if e := o.Expr; e.Form == syntax.Star && e.Path == nil && e.Changes == nil {
			more = each(s.block.items, func(it *item) sortKey { return sortKey{item: it} })
		} else {
			more = []sortKey{b.outputKey(s, e)}
		}
		b.spend(o.Expr.At, len(more))
		for _, key := range more {
			key.descending, key.nullsFirst = o.Descending, o.NullsFirst
			keys = append(keys, key)
		}
	}
	return keys
}

// outputKey binds a key for which a name of the select list comes before one of FROM.
func (b *binder) outputKey(s *scope, e *syntax.Expr) sortKey {
	k := s.block
	it := k.itemLike(s, e)
	if isName(e) {
		named := k.named(e.Path[0].Text)
		b.spend(e.At, len(named))
		if it = k.alias(e.Path[0].Text); it == nil && named != nil &&
			!slices.ContainsFunc(named, func(other *item) bool { return !other.value.Equal(named[0].value) }) {
			it = named[0]
		}
	}
	switch {
	case e.Form == syntax.String:
		logical.Fail(e.At, "%s of a text does nothing; a column's name is written in double quotes, as %q", s.clause, e.Name)
	case e.Form == syntax.Param:
		logical.Fail(e.At, "%s of a parameter does nothing, since it is a value and cannot name a column", s.clause)
	case it != nil:
		return sortKey{item: it}
	}
	return sortKey{value: b.expr(s, e)}
}

// sorted applies the ORDER BY of VALUES or of a set operation.
func (b *binder) sorted(outer *scope, r result, q *syntax.Query) result {
	if q.Order == nil {
		return r
	}
	from, order := r.relation(), slices.Clone(q.Order)
	spellings := map[string]int{}
	b.spellings(spellings, q)
	for i, o := range order {
		if e := o.Expr; e.Form != syntax.Number && (!isName(e) || from.find("", e.Path[0]) < 0) && spellings[spelling(e)] > 0 {
			order[i].Expr = &syntax.Expr{Form: syntax.Number, At: e.At, Name: strconv.Itoa(spellings[spelling(e)])}
		}
	}
	all := &syntax.Block{Items: []syntax.Item{{Expr: &syntax.Expr{Form: syntax.Star, At: q.At}}}}
	return b.block(outer, from, all, order, q.At)
}

// spellings notes the position of each item that the inputs of a set operation
// select, by its name and its text. The first input wins.
func (b *binder) spellings(known map[string]int, q *syntax.Query) {
	b.spend(q.At, 1)
	if q.Set != nil && !q.Set.ByName {
		for _, input := range slices.Backward(q.Set.Inputs) {
			b.spellings(known, input)
		}
	}
	if q.Block == nil {
		return
	}
	for i, it := range q.Block.Items {
		if it.Expr.Form == syntax.Star {
			break
		}
		known[spelling(it.Expr)] = i + 1
		if it.Alias.Text != "" {
			known[strings.ToLower(it.Alias.Text)] = i + 1
		}
	}
}

func spelling(e *syntax.Expr) string {
	if e.Form == syntax.Column {
		return strings.ToLower(e.Path[len(e.Path)-1].Text)
	}
	return e.Text
}

func (b *binder) limit(input *node, q *syntax.Query) *node {
	n := node{Op: logical.Limit, Count: b.rowCount(q.Limit, "LIMIT", -1), Offset: b.rowCount(q.Offset, "OFFSET", 0)}
	if n.Count < 0 && n.Offset == 0 {
		return input
	}
	return b.over(input, n)
}

func (b *binder) rowCount(e *syntax.Expr, clause string, absent int64) int64 {
	if e == nil {
		return absent
	}
	n := b.fold(e.At, b.cast(e.At, b.expr(bare(nil, clause), e), column.Int.Type()))
	switch {
	case n.Form != logical.Literal:
		logical.Fail(e.At, "%s that is not a constant is not supported", clause)
	case n.Value.Null:
		return absent
	case n.Value.Int < 0:
		logical.Fail(e.At, "%s cannot be negative", clause)
	}
	return n.Value.Int
}
