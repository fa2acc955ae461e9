// Package graph works out what a plan means: how wide its stages are, what each
// reads and waits for, and whether it is sound. The coordinator and package mrtest
// both go by it. Functions have no need of it, and it may change.
package graph

import (
	"cmp"
	"slices"

	"example.com/drover/functions/mr"
)

// A Graph is a plan as far as it has grown. It never changes.
type Graph struct {
	// Plan has Partitions settled in each stage but the last, and Tasks in each without Read.
	mr.Plan
	Open  bool // no stage writes the output yet
	Fixed int  // how many stages the plan had before it grew

	// Rounds are the stages of the loop, if there is one.
	Rounds mr.Range

	index    map[string]int
	waits    [][]int
	reducers int
}

// New returns the graph of a plan, which grows if open. It must have passed [Check].
func New(plan *mr.Plan, open bool, reducers int) *Graph {
	g := &Graph{Plan: *plan, Open: open, Fixed: len(plan.Stages), reducers: reducers}
	g.Stages, g.Format, g.Header = slices.Clone(plan.Stages), plan.Result(), false
	g.settle(0)
	return g
}

// With returns the graph after a growth that [Graph.Ask] has returned.
func (g *Graph) With(growth *mr.Growth) *Graph {
	next := *g
	next.Stages, next.Open = slices.Concat(g.Stages, growth.Stages), !growth.Last
	if growth.Last && (growth.Format != mr.Plain || growth.Columns != nil) {
		next.Format, next.Columns = cmp.Or(growth.Format, g.Format), growth.Columns
	}
	for _, name := range growth.Aside {
		s := &next.Stages[g.Index(name)]
		s.Read = new(*s.Read)
		s.Read.Aside = true
	}
	next.settle(len(g.Stages))
	return &next
}

// settle fixes the widths of the stages from first on. Those before keep theirs.
func (g *Graph) settle(first int) {
	g.index = make(map[string]int, len(g.Stages))
	for i, s := range slices.Backward(g.Stages) {
		g.index[s.Name] = i
	}
	if g.Loop != nil {
		g.Rounds = mr.Range{From: g.Index(g.Loop.Stage), To: g.Index(cmp.Or(g.Loop.Through, g.Loop.Stage)) + 1}
	}
	for i := first; i < len(g.Stages); i++ {
		s, from := &g.Stages[i], g.partitioned(i)
		if scan := g.Scan(i); scan >= 0 { // its transitions are those of its own pieces
			s.Read = new(*s.Read)
			s.Read.SplitBytes = g.Stages[scan].Read.SplitBytes
		}
		for _, maker := range from {
			s.Tasks = cmp.Or(s.Tasks, len(s.Shares), maker.Partitions)
		}
		if len(from) > 0 {
			s.Tasks = cmp.Or(s.Tasks, g.reducers)
		} else if s.Read == nil {
			s.Tasks = cmp.Or(s.Tasks, 1)
		}
		for _, maker := range from {
			if len(s.Shares) == 0 {
				maker.Partitions = cmp.Or(maker.Partitions, s.Tasks)
			} else {
				maker.Partitions = cmp.Or(maker.Partitions, from[0].Partitions)
			}
		}
	}
	g.waits = slices.Clip(g.waits)
	for i := first; i < len(g.Stages); i++ {
		if g.waits = append(g.waits, g.findWaits(i)); !g.Final(i) {
			g.Stages[i].Partitions = cmp.Or(g.Stages[i].Partitions, 1)
		}
	}
}

// partitioned returns the stages that stage i reads by partition, in any round.
func (g *Graph) partitioned(i int) (makers []*mr.Stage) {
	for round := range 2 {
		from, _ := g.Edges(i, round)
		for _, e := range from {
			if e.Stage >= 0 {
				makers = append(makers, &g.Stages[e.Stage])
			}
		}
	}
	return makers
}

// Index returns the place of the stage with a name, or -1.
func (g *Graph) Index(name string) int {
	if i, ok := g.index[name]; ok {
		return i
	}
	return -1
}

// Final reports whether stage i writes the output.
func (g *Graph) Final(i int) bool { return !g.Open && i == len(g.Stages)-1 }

// Loops reports whether stage i is repeated.
func (g *Graph) Loops(i int) bool { return g.Rounds.From <= i && i < g.Rounds.To }

// Aside reports whether the counters and rejects of stage i are not the job's.
func (g *Graph) Aside(i int) bool {
	read := g.Stages[i].Read
	return read != nil && (read.Sample || read.Scan || read.Aside)
}

// Again reports whether the loop goes on after a round, given the total of its counter.
func (g *Graph) Again(round int, total int64) bool {
	return round+1 < g.Loop.MaxRounds && (g.Loop.Counter == "" || total > g.Loop.AtMost)
}

// An Edge leads to a stage that another reads.
type Edge struct {
	Stage int
	Name  string // by which the reader's task knows it
	Back  bool   // it is read as of the round before
}

// Edges returns what stage i reads in a round.
func (g *Graph) Edges(i, round int) (from, side []Edge) {
	s, replaced := &g.Stages[i], ""
	if round > 0 && g.Loops(i) {
		replaced = g.replaces()
	}
	edges := func(names []string, merged bool) (list []Edge) {
		for k, name := range names {
			e := Edge{Stage: g.Index(name), Name: name}
			if name == replaced && name != "" && !slices.Contains(names[k+1:], name) {
				e.Stage, e.Back = g.Rounds.To-1, true
				if through := &g.Stages[e.Stage]; merged && !through.Sends {
					e.Name = through.Name // records are not asked for by name, and are grouped as their maker says
				}
			}
			list = append(list, e)
		}
		return list
	}
	return edges(s.From, true), edges(s.Side, false)
}

func (g *Graph) replaces() string {
	if from := g.Stages[g.Rounds.From].From; g.Loop.Replaces == "" && len(from) > 0 {
		return from[len(from)-1]
	}
	return g.Loop.Replaces
}

// Scan returns the stage that finds where the records of stage i start, or -1.
func (g *Graph) Scan(i int) int {
	if read := g.Stages[i].Read; read != nil && !read.Sample && !read.Scan {
		for k := i - 1; k >= 0; k-- {
			if scan := g.Stages[k].Read; scan != nil && scan.Scan && slices.Equal(scan.Inputs, read.Inputs) && slices.Equal(scan.Files, read.Files) {
				return k
			}
		}
	}
	return -1
}

// Waits returns the stages that must be complete before stage i starts. One that
// follows the loop and waits for any of its stages waits for all, in their last round.
func (g *Graph) Waits(i int) []int { return g.waits[i] }

func (g *Graph) findWaits(i int) (waits []int) {
	if g.Final(i) {
		for k := range i {
			waits = append(waits, k)
		}
		return waits
	}
	for _, name := range slices.Concat(g.Stages[i].From, g.Stages[i].Side) {
		waits = append(waits, g.Index(name))
	}
	if scan := g.Scan(i); scan >= 0 {
		waits = append(waits, scan)
	}
	if !g.Loops(i) && slices.ContainsFunc(waits, g.Loops) {
		for k := g.Rounds.From; k < g.Rounds.To; k++ {
			waits = append(waits, k)
		}
	}
	slices.Sort(waits)
	return slices.Compact(waits)
}

// Select returns what a task reads of a stage in From, which has a number of tasks.
// Without a share it reads the partition of its own index.
func Select(share *mr.Share, index int, stage string, tasks int) (partitions, makers mr.Range) {
	if share == nil {
		return mr.Range{From: index, To: index + 1}, mr.Range{To: tasks}
	}
	if r, ok := share.Makers[stage]; ok {
		return share.Partitions, mr.Range{From: min(r.From, tasks), To: min(r.To, tasks)}
	}
	return share.Partitions, mr.Range{To: tasks}
}
