package optimize

import (
	"math/bits"
	"slices"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/scalar"
)

// orderJoins gives every operator an estimate, and puts each run of inner joins
// in its cheapest order, with the smaller input of each on the right.
func (o *optimizer) orderJoins(n *node) *node {
	if n.Op != logical.Join || n.Kind != logical.Inner && n.Kind != logical.Semi {
		for i, input := range n.Inputs {
			n.Inputs[i] = o.orderJoins(input)
		}
		return o.estimate(n)
	}
	var r region
	r.gather(n, maxLeaves)
	for i, leaf := range r.leaves {
		r.leaves[i] = o.orderJoins(leaf)
	}
	later := slices.DeleteFunc(r.semis, func(semi *node) bool { return o.sinkSemi(semi, r.leaves) })
	g := o.newGraph(r.leaves, r.conditions)
	best := g.search()
	if best == nil {
		best = g.greedy()
	}
	tree := g.tree(best)
	// These could go to no side earlier, as they are volatile, or were left by a change of kind.
	if rest, _ := partition(g.others, func(l link) bool { return bits.OnesCount64(uint64(l.leaves)) < 2 }); len(rest) > 0 {
		for _, l := range rest {
			tree = o.estimate(filter(tree, l.condition))
		}
	}
	for _, semi := range later {
		tree = o.estimate(rejoin(semi, tree, semi.Inputs[1], semi.Conditions...))
	}
	return only(tree, n.Columns)
}

// A region is a run of inner and semi joins, which may be done in any order.
type region struct {
	leaves     []*node
	conditions []*expr
	semis      []*node // lowest first
}

// gather adds at most so many leaves.
func (r *region) gather(n *node, room int) {
	switch {
	case n.Op == logical.Join && n.Kind == logical.Semi:
		r.gather(n.Inputs[0], room)
		r.semis = append(r.semis, n)
	case n.Op == logical.Join && n.Kind == logical.Inner && room > 1:
		before := len(r.leaves)
		r.gather(n.Inputs[0], room-1)
		r.gather(n.Inputs[1], room-(len(r.leaves)-before))
		r.conditions = append(r.conditions, n.Conditions...)
	case n.Op == logical.Project && slices.Equal(logical.Refs(n.Exprs...), ids(n.Columns)) && !slices.ContainsFunc(n.Exprs, func(e *expr) bool { return e.Form != logical.Ref }):
		r.gather(n.Inputs[0], room)
	default:
		r.leaves = append(r.leaves, n)
	}
}

// sinkSemi applies a semi join to the one leaf that it tests, if its right side is
// the smaller and drops most rows. Otherwise it is better done last, when few rows ask for matches.
func (o *optimizer) sinkSemi(semi *node, leaves []*node) bool {
	right := o.orderJoins(semi.Inputs[1])
	semi.Inputs[1] = right
	for i, leaf := range leaves {
		both := setOf(leaf.Columns, right.Columns)
		if right.Estimate <= leaf.Estimate && !slices.ContainsFunc(semi.Conditions, func(e *expr) bool { return !both.covers(e) || scalar.Volatile(e) }) {
			if fewer := o.estimate(rejoin(semi, leaf, right, semi.Conditions...)); fewer.Estimate < leaf.Estimate/2 {
				leaves[i] = fewer
				return true
			}
		}
	}
	return false
}

// What a row costs, against one that a join gives.
const (
	heldCost  = 4   // it is sent to every worker, and put in a hash table
	probeCost = 0.3 // most that have no match are dropped by their scan
)

// joined returns the shape that joins two others.
func (g *graph) joined(a, b *shape) (shape, bond) {
	if a.rows < b.rows {
		a, b = b, a
	}
	rows, related := g.rows(a, b)
	cost := a.cost + b.cost + rows + heldCost*b.rows + probeCost*a.rows
	if related != hashed {
		cost += a.rows * b.rows
	}
	return shape{leaves: a.leaves | b.leaves, rows: rows, cost: cost, left: a, right: b}, related
}

// maxSearched is the most leaves for which every order is tried.
const maxSearched = 11

// search returns the cheapest shape that joins only what is related, or nil.
func (g *graph) search() *shape {
	if len(g.leaves) > maxSearched {
		return nil
	}
	best := make([]*shape, 1<<len(g.leaves))
	for _, leaf := range g.leaves {
		best[leaf.leaves] = leaf
	}
	for all := range best {
		for part := (all - 1) & all; part > all/2; part = (part - 1) & all {
			if a, b := best[part], best[all^part]; a != nil && b != nil {
				if s, related := g.joined(a, b); related != unrelated && (best[all] == nil || s.cost < best[all].cost) {
					best[all] = new(s)
				}
			}
		}
	}
	return best[len(best)-1]
}

// greedy joins, again and again, the two related shapes that give the fewest rows.
func (g *graph) greedy() *shape {
	shapes := slices.Clone(g.leaves)
	for len(shapes) > 1 {
		var best shape
		bestRelated := false
		for i, a := range shapes {
			for _, b := range shapes[:i] {
				s, bond := g.joined(a, b)
				related := bond == hashed || bond == compared && min(a.rows, b.rows) <= 100
				if best.leaves == 0 || related && !bestRelated || related == bestRelated && s.rows < best.rows {
					best, bestRelated = s, related
				}
			}
		}
		shapes = append(slices.DeleteFunc(shapes, func(s *shape) bool { return s.leaves&best.leaves != 0 }), &best)
	}
	return shapes[0]
}
