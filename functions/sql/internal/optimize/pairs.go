package optimize

import (
	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/scalar"
)

// findPairs makes a join's equalities between its sides into Pairs of columns.
func (o *optimizer) findPairs(n *node) *node {
	if n.Op != logical.Join {
		return n
	}
	left, right := setOf(n.Inputs[0].Columns), setOf(n.Inputs[1].Columns)
	var rest []*expr
	for _, e := range n.Conditions {
		if !isEquality(e) || scalar.Volatile(e) {
			rest = append(rest, e)
			continue
		}
		a, b := e.Args[0], e.Args[1]
		if !left.touches(a) {
			a, b = b, a
		}
		if !left.covers(a) || !right.covers(b) || !left.touches(a) || !right.touches(b) {
			rest = append(rest, e)
			continue
		}
		var l, r logical.Column
		n.Inputs[0], l = o.columnFor(n.Inputs[0], a)
		n.Inputs[1], r = o.columnFor(n.Inputs[1], b)
		domain := min(o.factsOf(a, n.Inputs[0].Estimate).domain, o.factsOf(b, n.Inputs[1].Estimate).domain)
		n.Pairs = append(n.Pairs, logical.Pair{Left: l.ID, Right: r.ID, NullsMatch: e.Is(logical.Same), Domain: domain})
	}
	n.Conditions = rest
	return n
}
