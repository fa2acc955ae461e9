package stage

import (
	"example.com/drover/functions/sql/internal/group"
	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/physical"
)

// group aggregates rows where they are, if each group is in one task. Otherwise
// each task shrinks its rows, and they meet by their keys.
func (p *planner) group(n *node, sieves []sieve) *flow {
	keys := n.Keys
	if n.Sets != nil {
		keys = nil
	}
	name := p.name("partial", n)
	var input *flow
	if p.stages[name] == nil {
		if input = p.flow(n.Inputs[0], sink(n, 0, sieves)); input == nil || input.together(keys) {
			return input.then(step(n))
		}
	}
	// The columns between the phases are known by position, under IDs that no query has.
	between, exit := &node{Columns: []logical.Column{}, Estimate: n.Estimate}, physical.Exit{}
	for i, t := range group.PartialTypes(n) {
		between.Columns = append(between.Columns, logical.Column{ID: logical.ID(-1 - i), Type: t})
		if i < group.PartialKeys(n) {
			exit.Keys = append(exit.Keys, between.Columns[i].ID)
		}
	}
	partial, final := step(n), step(n)
	partial.Phase, partial.Gives, final.Phase = group.Partial, between.Columns, group.Final
	f := p.readHashed(p.hold(name, between, exit, p.partitionsBy(exit.Keys, between), func() *flow { return input.then(partial) }))
	if f != nil {
		f.hashed = keys
	}
	return f.then(final)
}

func (p *planner) partitionsBy(keys []logical.ID, like *node) int {
	if len(keys) == 0 {
		return 1
	}
	return p.partitions(expected(like))
}

// gathered returns an operator's input with the rows that agree in some keys in one task.
func (p *planner) gathered(n *node, keys []logical.ID, sieves []sieve) *flow {
	input := n.Inputs[0]
	var f *flow
	if p.stages[p.ownName(input)] == nil {
		if f = p.flow(input, sink(n, 0, sieves)); f == nil || f.together(keys) {
			return f
		}
	}
	return p.readHashed(p.holdRows(input, keys, p.partitionsBy(keys, input), func() *flow { return f }))
}
