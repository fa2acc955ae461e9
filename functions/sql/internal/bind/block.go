package bind

import (
	"slices"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/syntax"
)

// A block is a SELECT that is being bound. Every clause is first bound in terms
// of FROM's columns, with a new column for each aggregate, window and unnest.
// Then the operators are made, in the order in which they run.
type block struct {
	*syntax.Block
	at    int
	input map[logical.ID]bool // the columns of FROM

	selectList
	groups
	used         features // by the item that is being bound
	namedWindows map[string]*syntax.Window

	aggregates, windows calls
	unnested            []unnested
	having, qualify     *expr
	order, distinctOn   []sortKey
}

func (b *binder) block(outer *scope, from *relation, text *syntax.Block, order []syntax.Order, at int) result {
	k := &block{
		Block: text, at: at, input: setOf(from.node.Columns),
		selectList: newSelectList(), groups: groups{keyAt: map[int]int{}}, namedWindows: map[string]*syntax.Window{},
	}
	s := &scope{outer: outer, from: from, block: k}
	k.defineWindows()
	b.selectItems(s.in("the select list", aggregates|windows|unnests|aliases))
	where := b.condition(s.in("WHERE", aliases), k.Where)
	b.groupBy(s.in("GROUP BY", aliases))
	k.having = b.condition(s.in("HAVING", aggregates|aliases|aliasesFirst), k.Having)

	const late = aggregates | windows | aliases
	if k.qualify = b.condition(s.in("QUALIFY", late), k.Qualify); k.qualify != nil && k.windows.all == nil {
		logical.Fail(k.Qualify.At, "QUALIFY needs a window function, in itself or in the select list")
	}
	k.order = b.orderBy(s.in("ORDER BY", late|unnests), order)
	for _, e := range k.DistinctOn {
		k.distinctOn = append(k.distinctOn, b.outputKey(s.in("DISTINCT ON", late), e))
	}

	n := b.filter(from.node, where)
	if k.grouped || k.having != nil || k.aggregates.all != nil || k.groupings != nil {
		n = b.group(k, n)
	}
	n = b.filter(n, k.having)
	n = b.filter(b.windows(n, k.windows.all), k.qualify)
	return b.output(k, b.unnest(n, k.unnested))
}

// afterGrouping returns where the block keeps each expression that is worked out for a group.
func (k *block) afterGrouping() []**expr {
	var all []**expr
	for _, it := range k.items {
		all = append(all, &it.value)
	}
	all = append(all, &k.having, &k.qualify)
	for _, c := range k.windows.all {
		all = append(all, c.inputs()...)
	}
	for i := range k.unnested {
		all = append(all, &k.unnested[i].list)
	}
	for _, keys := range [][]sortKey{k.order, k.distinctOn} {
		for i := range keys {
			all = append(all, &keys[i].value)
		}
	}
	return slices.DeleteFunc(all, func(e **expr) bool { return *e == nil })
}

// output works out the select list, and applies DISTINCT and ORDER BY.
func (b *binder) output(k *block, input *node) result {
	p := b.projection(input)
	for _, it := range k.items {
		it.column = p.add(it.value, it.name)
	}
	order, distinct := p.sortKeys(k.order), each(p.sortKeys(k.distinctOn), func(key logical.SortKey) logical.ID { return key.Column })
	n, shown := p.exactly(), p.columns[:len(k.items)]
	if k.Distinct && len(p.columns) == len(shown) {
		n = b.distinct(n)
	} else if k.Distinct {
		distinct = ids(shown)
	}
	if distinct != nil { // The first row of each kind, in the query's order, stands for the rest.
		var number *expr
		n, number = b.numbered(n, distinct, slices.Clone(order))
		n = b.filter(n, logical.Test(logical.Equal, number, integer(1)))
	}
	if order != nil {
		n = b.over(n, node{Op: logical.Sort, Order: order})
	}
	names := each(k.items, func(it *item) string { return it.name })
	return result{b.project(n, refs(shown), names), names}
}
