package bind

import (
	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/syntax"
	"example.com/drover/functions/table/column"
)

// A common is a table of WITH. It is bound when it is first read.
type common struct {
	outer *scope
	result
	index int // in Query.Common, or -1 if it depends on the query around it

	binding  bool
	previous *node // what it reads of itself, while its recursive part is being bound
}

func (b *binder) define(outer *scope, with []*syntax.Common) {
	for _, c := range with {
		b.commons[c] = &common{outer: outer}
	}
}

// common binds a mention of a table of WITH.
func (b *binder) common(t *syntax.Table) result {
	c := b.commons[t.Common]
	reader := func(op logical.Op, index int, columns []logical.Column) result {
		return result{b.finish(t.At, &node{Op: op, Table: index, Columns: b.fresh(columns), Fields: positions(len(columns))}), c.names}
	}
	switch {
	case c.previous != nil:
		return reader(logical.Previous, c.previous.Table, c.previous.Columns)
	case c.binding:
		logical.Fail(t.At, "%q can read itself only in the last query of its UNION or UNION ALL", t.Common.Name.Text)
	case c.node == nil:
		b.bindCommon(c, t.Common)
	}
	if c.index < 0 {
		return result{b.clone(c.node), c.names}
	}
	return reader(logical.Reuse, c.index, c.node.Columns)
}

func (b *binder) bindCommon(c *common, text *syntax.Common) {
	c.binding = true
	if set := text.Query.Set; text.Recursive && set != nil && set.Op == "UNION" {
		c.node = b.recursion(c, text)
	} else {
		r := b.query(c.outer, text.Query)
		c.result = result{r.node, renamed(r.names, text.Columns)}
	}
	c.binding, c.index = false, -1
	if standsAlone(c.node) {
		c.index, b.out.Common = len(b.out.Common), append(b.out.Common, c.node)
	}
}

// standsAlone reports whether a tree reads neither an outer column nor an outer recursion.
func standsAlone(tree *node) bool {
	own, alone := map[int]bool{}, true
	tree.WalkAll(func(n *node) {
		if n.Op == logical.Recurse {
			own[n.Table] = true
		}
		alone = alone && (n.Op != logical.Previous || own[n.Table])
	})
	return alone && len(tree.Outer()) == 0
}

// recursion binds a union whose last query reads the rows so far. The others give its types.
func (b *binder) recursion(c *common, text *syntax.Common) *node {
	q, set := text.Query, *text.Query.Set
	if q.Order != nil || q.Limit != nil || q.Offset != nil || set.ByName {
		logical.Fail(text.Name.At, "ORDER BY, LIMIT, OFFSET and BY NAME are not supported on a recursive union")
	}
	b.define(c.outer, q.With)
	last := set.Inputs[len(set.Inputs)-1]
	first := set.Inputs[0]
	if set.Inputs = set.Inputs[:len(set.Inputs)-1]; len(set.Inputs) > 1 {
		first = &syntax.Query{At: q.At, Set: &set}
	}
	start := b.query(c.outer, first)
	c.names = renamed(start.names, text.Columns)
	seed := b.project(start.node, each(refs(start.node.Columns), func(e *expr) *expr {
		if e.Type.Kind == column.Null {
			return b.cast(q.At, e, column.Int.Type())
		}
		return e
	}), c.names)

	n := &node{Op: logical.Recurse, Table: b.recursions, At: set.At, Distinct: !set.All, Columns: b.fresh(seed.Columns)}
	b.recursions++
	c.previous = n
	step := b.query(c.outer, last).node
	c.previous = nil
	checkWidths(&set, last, len(n.Columns), len(step.Columns))
	values := refs(step.Columns)
	for i, value := range values {
		values[i] = b.cast(last.At, value, n.Columns[i].Type)
	}
	n.Inputs = []*node{seed, b.project(step, values, c.names)}
	return b.finish(q.At, n)
}
