package bind

import (
	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/syntax"
	"example.com/drover/functions/table/column"
)

// The limits of a query. No tree is deeper than [syntax.MaxDepth], even with its
// aliases and common tables written out.
const (
	// maxSize bounds the parts of a tree that is written out in that way, where an
	// operator counts as nodeSize. A long text earns sizePerByte more for each byte,
	// so only a query that multiplies itself meets the limit.
	maxSize     = 250_000
	nodeSize    = 8
	sizePerByte = 4

	// maxWork bounds the parts and columns that the binder makes, and grows in the same way.
	maxWork = 2_000_000

	maxColumns      = 1 << 16 // of a select list
	maxGroupingSets = 4096
	maxTypeDepth    = 64
	maxTypeSize     = 50_000
)

// An extent measures a tree as if nothing in it were shared.
type extent struct{ size, depth int }

func (x *extent) add(part extent) {
	x.size += part.size
	x.depth = max(x.depth, part.depth+1)
}

// limits refuses a query that would cost too much to plan.
type limits struct {
	query       *logical.Query
	earned      int
	depth, work int
	exprs       map[*expr]extent
	nodes       map[*node]extent
}

func newLimits(q *logical.Query, bytes int) limits {
	return limits{query: q, earned: sizePerByte * bytes, exprs: map[*expr]extent{}, nodes: map[*node]extent{}}
}

func (l *limits) descend(at int) {
	if l.depth++; l.depth > syntax.MaxDepth {
		syntax.TooDeep(at)
	}
	l.spend(at, 1)
}

func (l *limits) ascend() { l.depth-- }

func (l *limits) spend(at, work int) {
	if l.work += work; l.work > maxWork+l.earned {
		logical.Fail(at, "the query is too large to plan; store a part of it as a table first")
	}
}

func (l *limits) check(at int, x extent) {
	if x.depth > syntax.MaxDepth {
		syntax.TooDeep(at)
	}
	if x.size > maxSize+l.earned {
		logical.Fail(at, "the query grows too large when its aliases, common tables and repeated operands are written out")
	}
}

func (l *limits) measure(e *expr) extent {
	if len(e.Args) == 0 && e.Query == nil {
		return extent{size: 1}
	}
	x, ok := l.exprs[e]
	if ok {
		return x
	}
	x.size = 1
	for _, arg := range e.Args {
		x.add(l.measure(arg))
	}
	if e.Query != nil {
		x.add(l.measureNode(e.Query))
	}
	l.exprs[e] = x
	return x
}

func (l *limits) measureNode(n *node) extent {
	x, ok := l.nodes[n]
	if ok {
		return x
	}
	x.size = nodeSize
	for _, input := range n.Inputs {
		x.add(l.measureNode(input))
	}
	if n.Op == logical.Reuse {
		x.add(l.measureNode(l.query.Common[n.Table]))
	}
	n.EachExpr(func(e *expr) *expr {
		if e.Form != logical.Ref {
			x.add(l.measure(e))
		}
		return e
	})
	l.nodes[n] = x
	return x
}

// checkType refuses a type that has been nested or doubled too often.
func (l *limits) checkType(at int, t column.Type) {
	size := 0
	var walk func(t column.Type, depth int)
	walk = func(t column.Type, depth int) {
		if size += len(t.Fields); size > maxTypeSize || depth > maxTypeDepth {
			logical.Fail(at, "lists and structs cannot be nested more than %d deep, or have more than %d members in all", maxTypeDepth, maxTypeSize)
		}
		for _, f := range t.Fields {
			walk(f.Type, depth+1)
		}
	}
	walk(t, 0)
	l.spend(at, size/nodeSize)
}
