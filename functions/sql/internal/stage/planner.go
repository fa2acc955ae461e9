// Package stage cuts a query into stages, a few at a time, from the real sizes of
// those that have ended.
//
// It keeps no state. Each time, it walks the plan from the root, and stops at an
// operator whose stage exists: that stage's name comes from the operator's place
// in the plan. Where it must wait for a stage it gives nil, and goes on with the
// other branches, so that independent stages run together.
package stage

import (
	"fmt"
	"slices"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/graph"
	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/physical"
)

type node = logical.Node

// Settings are what a query's stages depend on, beside its plan.
type Settings struct {
	// Suffix ends the names of the stages, and tells them from those of an earlier plan.
	Suffix string
	// OneTask has one task write the whole result.
	OneTask bool
	// Join, if not "", forces a method where it is possible: Broadcast or Shuffle.
	Join string
}

// The methods of joining.
const Broadcast, Shuffle = "broadcast", "shuffle"

type planner struct {
	Settings
	*physical.Plan
	sizes
	stages  map[string]*mr.StageProgress
	numbers map[*node]int
	counted map[int]*node // the scan of each table whose rejects and counters are the job's
	awaited map[int]bool  // common tables
	added   []mr.Stage
	aside   []string // stages whose work those do again

	round   string          // ends the names of stages within a recursion
	rounds  map[int][]*edge // of each recursion, so far
	deepest int             // the latest round that is awaited

	guess   bool // stages end at once, with the sizes that the optimiser expects
	guessed []*mr.StageProgress
}

// manyRounds is from where a recursion is the likely cause of too many stages.
const manyRounds = 20

// Grow returns the stages that can start now.
func Grow(plan *physical.Plan, progress *mr.Progress, settings Settings) (mr.Growth, error) {
	p := newPlanner(plan, progress, settings)
	root, names := plan.Query.Root, plan.Query.Names
	run := func() *edge {
		return p.hold(p.name("result", root), root, physical.Exit{}, 1, func() *flow { return p.flow(root, nil) })
	}
	var result *flow
	switch {
	case plan.Show == physical.Rows:
		result = p.result(root)
	case plan.Show == physical.Expected:
		p.guess = true
		run()
		p.added = nil
		result, names = explanation(p.guessed, false)
	case run() != nil:
		var all []*mr.StageProgress
		for i := range progress.Stages {
			all = append(all, &progress.Stages[i])
		}
		result, names = explanation(all, true)
	}
	if result != nil {
		p.launch("write", result.branches[0], physical.Exit{Names: names}, 0)
	}
	switch {
	case len(progress.Stages)+len(p.added) <= graph.MaxStages:
		return mr.Growth{Stages: p.added, Aside: p.aside, Last: result != nil}, nil
	case p.deepest > manyRounds:
		return mr.Growth{}, fmt.Errorf("a recursion does not end within %d rounds, which take all the %d stages that a job may have", p.deepest, graph.MaxStages)
	}
	return mr.Growth{}, fmt.Errorf("the query needs more than the %d stages that a job may have; store a part of it as a table first, or read many files as one table", graph.MaxStages)
}

func newPlanner(plan *physical.Plan, progress *mr.Progress, settings Settings) *planner {
	p := &planner{
		Settings: settings, Plan: plan, sizes: newSizes(progress),
		stages: map[string]*mr.StageProgress{}, numbers: map[*node]int{}, counted: map[int]*node{}, awaited: map[int]bool{}, rounds: map[int][]*edge{},
	}
	for i := range progress.Stages {
		p.stages[progress.Stages[i].Name] = &progress.Stages[i]
	}
	for _, tree := range append(slices.Clone(plan.Query.Common), plan.Query.Root) {
		if tree != nil {
			tree.Walk(func(n *node) {
				if p.numbers[n] = len(p.numbers) + 1; n.Op == logical.Scan && p.counted[n.Table] == nil {
					p.counted[n.Table] = n
				}
			})
		}
	}
	return p
}

// result returns the query's rows in a form that one stage can write. That stage
// cannot be taken back, so it reads no file whose types may yet change.
func (p *planner) result(root *node) *flow {
	name := p.name("result", root)
	var f *flow
	if p.stages[name] == nil {
		f = p.flow(root, nil)
		if f == nil || len(f.branches) == 1 && (f.single || !p.OneTask) && (f.branches[0].Scan == nil || !f.branches[0].Scan.Provisional) {
			return f
		}
	}
	e := p.hold(name, root, physical.Exit{}, 1, func() *flow { return f })
	if p.OneTask {
		return p.readAlone(e)
	}
	return p.readAnyhow(e)
}

func (p *planner) name(role string, n *node) string {
	return fmt.Sprintf("%s-%d%s%s", role, p.numbers[n], p.round, p.Suffix)
}

// flow returns an operator's rows, or nil if it must wait. It may leave out those that a sieve would drop.
func (p *planner) flow(n *node, sieves []sieve) *flow {
	switch n.Op {
	case logical.Scan:
		return p.scan(n, sieves)
	case logical.Values:
		return alone(n)
	case logical.Series:
		return p.series(n)
	case logical.Join:
		return p.join(n, sieves)
	case logical.Group:
		return p.group(n, sieves)
	case logical.Window:
		return p.gathered(n, n.Keys, sieves).then(step(n))
	case logical.Sort:
		return p.sort(n, sieves)
	case logical.Limit:
		return p.limit(n)
	case logical.Union:
		return p.union(n, sieves)
	case logical.Reuse:
		return p.reuse(n, sieves)
	case logical.Recurse:
		return p.recurse(n)
	case logical.Previous:
		return p.previous(n)
	}
	return p.flow(n.Inputs[0], sink(n, 0, sieves)).then(step(n))
}

func (p *planner) union(n *node, sieves []sieve) *flow {
	all, ready := &flow{}, true
	for i, input := range n.Inputs {
		if f := p.flow(input, sink(n, i, sieves)); f == nil {
			ready = false
		} else {
			all.branches = append(all.branches, f.then(rename(input.Columns, n.Columns)).branches...)
		}
	}
	if !ready {
		return nil
	}
	return all
}
