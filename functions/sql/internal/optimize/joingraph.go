package optimize

import (
	"math"
	"math/bits"
	"slices"

	"example.com/drover/functions/sql/internal/logical"
)

// A mask is a set of a graph's leaves.
type mask uint64

const maxLeaves = 64

// A graph is some trees and the conditions of their inner join.
type graph struct {
	leaves  []*shape
	classes []class
	others  []link
}

// A class is columns that are all equal.
type class struct {
	leaves  mask
	members []member
}

type member struct {
	column *expr
	leaf   mask
	facts
}

// A link is any other condition.
type link struct {
	condition *expr
	leaves    mask
	sides     [2]mask // of an equality
	share     float64
}

// A shape is one way of joining some leaves.
type shape struct {
	leaves      mask
	rows, cost  float64
	left, right *shape // the right one is held in a hash table
	tree        *node  // of a leaf
}

func (o *optimizer) newGraph(trees []*node, conditions []*expr) *graph {
	g, leafOf := &graph{}, map[logical.ID]mask{}
	for i, tree := range trees {
		g.leaves = append(g.leaves, &shape{leaves: 1 << i, rows: tree.Estimate, tree: tree})
		for _, c := range tree.Columns {
			leafOf[c.ID] = 1 << i
		}
	}
	leavesOf := func(e *expr) (m mask) {
		for _, id := range logical.Refs(e) {
			m |= leafOf[id]
		}
		return m
	}
	factsOf := func(e *expr) facts {
		rows := trees[bits.TrailingZeros64(uint64(leavesOf(e)))].Estimate
		f := o.factsOf(e, rows)
		f.distinct = min(f.distinct, rows)
		return f
	}
	for _, e := range conditions {
		l := link{condition: e, leaves: leavesOf(e), share: o.passing([]*expr{e}, 1)}
		if isEquality(e) {
			l.sides = [2]mask{leavesOf(e.Args[0]), leavesOf(e.Args[1])}
		}
		if l.sides[0] == 0 || l.sides[1] == 0 || l.sides[0]&l.sides[1] != 0 {
			l.sides, g.others = [2]mask{}, append(g.others, link{condition: e, leaves: l.leaves, share: l.share})
			continue
		}
		a, b := member{e.Args[0], l.sides[0], factsOf(e.Args[0])}, member{e.Args[1], l.sides[1], factsOf(e.Args[1])}
		if joinsColumns(e) {
			g.equate(a, b)
		} else {
			l.share = 1 / values(a.facts, b.facts)
			g.others = append(g.others, l)
		}
	}
	return g
}

// values guesses among how many values the rows of two equal columns must meet.
// The smaller domain is taken to lie within the larger, as a foreign key's does.
func values(a, b facts) float64 { return max(a.distinct, b.distinct, min(a.domain, b.domain), 1) }

func (g *graph) equate(a, b member) {
	merged := class{}
	for _, m := range []member{a, b} {
		has := func(c class) bool {
			return slices.ContainsFunc(c.members, func(other member) bool { return other.column.Equal(m.column) })
		}
		if i := slices.IndexFunc(g.classes, has); i >= 0 {
			merged = class{merged.leaves | g.classes[i].leaves, append(merged.members, g.classes[i].members...)}
			g.classes = slices.Delete(g.classes, i, i+1)
		} else if !has(merged) {
			merged = class{merged.leaves | m.leaf, append(merged.members, m)}
		}
	}
	g.classes = append(g.classes, merged)
}

// within returns a member of the class in a shape, with what the others there tell of it.
func (c *class) within(s *shape) (m member) {
	for _, other := range c.members {
		switch {
		case other.leaf&s.leaves == 0:
		case m.leaf == 0:
			m = other
		default:
			m.domain, m.distinct = min(m.domain, other.domain), min(m.distinct, other.distinct)
		}
	}
	m.distinct = min(m.distinct, s.rows)
	return m
}

// applies reports whether joining two shapes is the first to bring a link's leaves together.
func (l *link) applies(a, b *shape) bool {
	return l.leaves&^(a.leaves|b.leaves) == 0 && l.leaves&a.leaves != 0 && l.leaves&b.leaves != 0
}

// A bond says what conditions there are between two shapes.
type bond uint8

const (
	unrelated bond = iota
	compared       // each row must be tried with each
	hashed
)

// rows estimates the inner join of two shapes.
func (g *graph) rows(a, b *shape) (float64, bond) {
	rows, related := a.rows*b.rows, unrelated
	keys, widest, inAll := 1.0, 1.0, a.leaves|b.leaves
	for i := range g.classes {
		if c := &g.classes[i]; c.leaves&a.leaves != 0 && c.leaves&b.leaves != 0 {
			n := values(c.within(a).facts, c.within(b).facts)
			keys, widest, inAll, related = bounded(keys*n), max(widest, n), inAll&c.leaves, hashed
		}
	}
	// A key of several columns that two tables both hold has no more values than either has rows.
	if keys > widest && inAll&a.leaves != 0 && inAll&b.leaves != 0 {
		keys = min(keys, max(widest, g.fewestRows(inAll)))
	}
	for i := range g.others {
		if l := &g.others[i]; l.applies(a, b) {
			rows, related = rows*l.share, max(related, compared)
			if l.sides[0] != 0 && (l.sides[0]&a.leaves == 0 && l.sides[1]&b.leaves == 0 || l.sides[0]&b.leaves == 0 && l.sides[1]&a.leaves == 0) {
				related = hashed
			}
		}
	}
	return bounded(rows / keys), related
}

func (g *graph) fewestRows(leaves mask) float64 {
	rows := math.Inf(1)
	for _, c := range g.classes {
		for _, m := range c.members {
			if m.leaf&leaves != 0 {
				rows = min(rows, m.rows)
			}
		}
	}
	return rows
}

// tree returns the operators of a shape.
func (g *graph) tree(s *shape) *node {
	var conditions []*expr
	if s.tree != nil {
		for _, c := range g.classes {
			first := c.within(s)
			for _, m := range c.members {
				if m.leaf == s.leaves && m.column != first.column {
					conditions = append(conditions, logical.Test(logical.Equal, first.column, m.column))
				}
			}
		}
		n := filter(s.tree, conditions...)
		n.Estimate = s.rows
		return n
	}
	for _, c := range g.classes {
		if c.leaves&s.left.leaves != 0 && c.leaves&s.right.leaves != 0 {
			conditions = append(conditions, logical.Test(logical.Equal, c.within(s.left).column, c.within(s.right).column))
		}
	}
	for _, l := range g.others {
		if l.applies(s.left, s.right) {
			conditions = append(conditions, l.condition)
		}
	}
	n := join(logical.Inner, g.tree(s.left), g.tree(s.right), conditions...)
	n.Estimate = s.rows
	return n
}
