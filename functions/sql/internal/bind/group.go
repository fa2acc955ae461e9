package bind

import (
	"cmp"
	"slices"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/syntax"
	"example.com/drover/functions/table/column"
)

// groups is what a SELECT groups by.
type groups struct {
	grouped bool
	keys    []*expr
	keyAt   map[int]int // by a key's number, 1 more than its position
	sets    [][]int     // nil if there is only that of all the keys

	groupings []grouping
}

// A grouping is a call of grouping(). Its result stands in for it until the keys are known.
type grouping struct {
	at     int
	args   []*expr
	result logical.Column
}

func (b *binder) groupBy(s *scope) {
	k := s.block
	switch {
	case k.GroupAll:
		for _, it := range k.items {
			if it.used == 0 && mentions(it.value, k.input) {
				b.key(k, it.value)
			}
		}
		k.grouped = k.keys != nil
	case k.Group != nil:
		k.grouped = true
		if sets := b.sets(s, k.Group); len(sets) > 1 {
			for _, set := range sets {
				k.sets = append(k.sets, slices.Compact(slices.Sorted(slices.Values(set))))
			}
		}
	}
}

// mentions reports whether e uses any of some columns, or a subquery does.
func mentions(e *expr, columns map[logical.ID]bool) (found bool) {
	e.Walk(func(e *expr) {
		found = found || e.Form == logical.Ref && columns[e.Column] ||
			e.Query != nil && slices.ContainsFunc(e.Query.Outer(), func(c logical.Column) bool { return columns[c.ID] })
	})
	return found
}

// key returns the position of a key, which it adds if need be.
func (b *binder) key(k *block, e *expr) int {
	number := b.number(e)
	if k.keyAt[number] == 0 {
		k.keys = append(k.keys, e)
		k.keyAt[number] = len(k.keys)
	}
	return k.keyAt[number] - 1
}

// sets returns the sets of keys that a part of GROUP BY stands for. They share no memory.
func (b *binder) sets(s *scope, g *syntax.Grouping) [][]int {
	if g.Key != nil {
		return [][]int{{b.key(s.block, b.groupKey(s, g.Key))}}
	}
	sets := [][]int{nil}
	if g.Kind == syntax.Sets {
		sets = nil
	}
	for _, part := range g.Parts {
		more := b.sets(s, part)
		if len(more) > 1 && (g.Kind == syntax.Rollup || g.Kind == syntax.Cube) {
			logical.Fail(part.At, "ROLLUP and CUBE take only expressions, and lists of them in parentheses")
		}
		switch g.Kind {
		case syntax.Together:
			sets = b.product(g.At, sets, more)
		case syntax.Cube:
			sets = b.product(g.At, sets, append(more, nil))
		case syntax.Rollup:
			sets = append(b.product(g.At, more, sets[:1]), sets...)
		case syntax.Sets:
			sets = append(sets, more...)
		}
		checkSets(g.At, len(sets))
	}
	return sets
}

func checkSets(at, sets int) {
	if sets > maxGroupingSets {
		logical.Fail(at, "GROUP BY cannot have more than %d grouping sets", maxGroupingSets)
	}
}

// product joins each left set with each right one. It uses up the left ones.
func (b *binder) product(at int, left, right [][]int) (sets [][]int) {
	checkSets(at, len(left)*len(right))
	last := len(right) - 1
	for _, l := range left {
		for _, r := range right[:last] {
			b.spend(at, len(l)+len(r))
			sets = append(sets, slices.Concat(l, r))
		}
		b.spend(at, 1+len(right[last]))
		sets = append(sets, append(l, right[last]...))
	}
	return sets
}

// groupKey binds a position, a column, an alias or any other expression.
func (b *binder) groupKey(s *scope, e *syntax.Expr) *expr {
	it := s.block.itemLike(s, e)
	if isName(e) && s.from.find("", e.Path[0]) < 0 {
		it = s.block.alias(e.Path[0].Text)
	}
	if it != nil {
		return it.reuse(s, e.At)
	}
	return b.expr(s, e)
}

func (b *binder) groupingCall(s *scope, e *syntax.Expr) *expr {
	const most = 63 // bits of the result
	if s.use(e.At, aggregates, e.Name); len(e.Args) == 0 || len(e.Args) > most {
		logical.Fail(e.At, "%s takes from 1 to %d keys", e.Name, most)
	}
	g := grouping{e.At, b.exprList(s.in(e.Name, s.allows&aliases), e.Args), b.lateColumn(e.Name, column.Int.Type())}
	// Like calls must be alike, for a window's keys or ORDER BY to match them.
	for _, other := range s.block.groupings {
		if b.spend(e.At, 1); slices.EqualFunc(g.args, other.args, (*expr).Equal) {
			return other.result.Expr()
		}
	}
	s.block.groupings = append(s.block.groupings, g)
	return g.result.Expr()
}

// group adds a SELECT's Group, and rewrites all that comes after in terms of its columns.
func (b *binder) group(k *block, input *node) *node {
	p := b.projection(input)
	keys := each(k.keys, p.column)
	n := &node{Op: logical.Group, Keys: ids(keys), Sets: k.sets, Columns: keys}
	var set *expr
	if k.sets != nil {
		n.Columns = append(b.fresh(keys), b.out.NewColumn("set", column.Int.Type()))
		set = n.Columns[len(keys)].Expr()
	}
	for _, c := range k.aggregates.all {
		n.Calls, n.Columns = append(n.Calls, c.lower(p)), append(n.Columns, c.result)
	}
	n.Inputs = []*node{p.atLeast()}

	r := regrouping{b: b, input: k.input, with: map[int]*expr{}}
	for i, key := range k.keys {
		r.with[b.number(key)] = n.Columns[i].Expr()
	}
	for _, g := range k.groupings {
		r.with[b.number(g.result.Expr())] = b.groupingValue(k, g, set)
	}
	for _, e := range k.afterGrouping() {
		*e = r.whole(*e, k.at)
	}
	return b.finish(k.at, n)
}

// groupingValue returns a number with a bit for each argument that a row's set lacks.
func (b *binder) groupingValue(k *block, g grouping, set *expr) *expr {
	keys := each(g.args, func(arg *expr) int {
		key := k.keyAt[b.number(arg)] - 1
		if key < 0 {
			logical.Fail(cmp.Or(arg.At, g.at), "an argument of %s must be a key of GROUP BY", g.result.Name)
		}
		return key
	})
	var args []*expr
	for i, has := range k.sets {
		var bits int64
		for _, key := range keys {
			bits <<= 1
			if _, found := slices.BinarySearch(has, key); !found {
				bits++
			}
		}
		if b.spend(g.at, 1); bits != 0 {
			args = append(args, logical.Test(logical.Equal, set, integer(int64(i))), integer(bits))
		}
	}
	if args == nil {
		return integer(0)
	}
	return b.call(g.at, logical.Case, append(args, integer(0))...)
}
