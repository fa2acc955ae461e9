package stage

import (
	"fmt"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/physical"
)

// reuse reads a common table, which is made once for all its readers.
func (p *planner) reuse(n *node, sieves []sieve) *flow {
	common, round := p.Query.Common[n.Table], p.round
	if p.awaited[n.Table] { // or else tables that are each read twice would be walked ever more often
		return nil
	}
	p.round = ""
	e := p.hold(p.name("common", common), common, physical.Exit{}, 1, func() *flow { return p.flow(common, nil) })
	if p.round, p.awaited[n.Table] = round, e == nil; e == nil || awaited(sieves) {
		return nil
	}
	f := p.readAnyhow(e)
	for _, s := range sieves {
		s.Column = e.Columns[n.Fields[logical.Position(n.Columns, s.Column)]].ID
		f.branches[0].Sieves = append(f.branches[0].Sieves, s)
	}
	return f.then(fieldsOf(e.Columns, n))
}

func fieldsOf(all []logical.Column, reader *node) physical.Step {
	var from []logical.Column
	for _, field := range reader.Fields {
		from = append(from, all[field])
	}
	return rename(from, reader.Columns)
}

const firstRound = "-round1"

// recurse runs a round at a time, until one gives no rows.
func (p *planner) recurse(n *node) *flow {
	if round := rowByRow(n, n.Inputs[1]); round != nil {
		s := step(n)
		s.Round = &round.then(rename(n.Inputs[1].Columns, n.Columns)).branches[0].Fragment
		return p.flow(n.Inputs[0], nil).then(rename(n.Inputs[0].Columns, n.Columns)).then(s)
	}
	outer := p.round
	defer func() { p.round = outer }()
	p.rounds[n.Table] = nil
	for round := 0; ; round++ {
		input := n.Inputs[min(round, 1)]
		if round > 0 {
			p.round = fmt.Sprintf("%s-round%d", outer, round)
		}
		e := p.hold(p.name("rows", n), n, physical.Exit{}, 1, func() *flow { return p.flow(input, nil).then(rename(input.Columns, n.Columns)) })
		if e == nil {
			p.deepest = max(p.deepest, round)
			return nil
		}
		if p.rounds[n.Table] = append(p.rounds[n.Table], e); e.rows == 0 || p.guess && round > 0 {
			return p.readAnyhow(concat(p.rounds[n.Table]))
		}
	}
}

// rowByRow returns a recursion's round if that only filters and projects, so that it needs no stage.
func rowByRow(recursion, n *node) *flow {
	switch {
	case n.Op == logical.Previous && n.Table == recursion.Table:
		return nothing(recursion.Columns).then(fieldsOf(recursion.Columns, n))
	case n.Op == logical.Filter, n.Op == logical.Project:
		return rowByRow(recursion, n.Inputs[0]).then(step(n))
	}
	return nil
}

func (p *planner) previous(n *node) *flow {
	rounds := p.rounds[n.Table]
	if !n.Distinct {
		rounds = rounds[len(rounds)-1:]
	}
	e := concat(rounds)
	return p.readAnyhow(e).then(fieldsOf(e.Columns, n))
}

func concat(edges []*edge) *edge {
	all := &edge{Edge: physical.Edge{Columns: edges[0].Columns}}
	for _, e := range edges {
		for _, s := range e.makers {
			all.add(s)
		}
	}
	return all
}
