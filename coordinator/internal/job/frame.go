package job

import (
	"slices"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/graph"
)

// builtAtOnce bounds the stages of one Build chore.
const builtAtOnce = 16

// Builds returns a chore for each stage that a Build chore adds. None depends on another.
func (c *Chore) Builds() (each []*Chore) {
	for _, at := range c.ready {
		one := *c
		one.Index, one.Round = at.index, at.round
		each = append(each, &one)
	}
	return each
}

// Planned returns the plan of the stage that a Build chore adds.
func (c *Chore) Planned() *mr.Stage { return &c.Graph.Stages[c.Index] }

// Frame returns the stage that a Build chore adds, without its tasks' share:
// its place in the graph, and the counters that it may read.
func (c *Chore) Frame() StageSpec {
	g := c.Graph
	s := StageSpec{Position: c.Position, Aside: g.Aside(c.Index)}
	s.Reads = c.Planned().Read != nil && !s.Aside
	s.Shared.Totals = map[string]int64{}
	numbers := func(edges []graph.Edge) (list []int) {
		for _, e := range edges {
			read := c.Maker(e)
			list = append(list, read.Number)
			if e.Name != read.Shared.Name {
				s.Shared.Aliases = map[int]string{read.Number: e.Name}
			}
			for counter, n := range read.Counters {
				s.Shared.Totals[counter] += n
			}
		}
		return list
	}
	from, side := g.Edges(c.Index, c.Round)
	s.From, s.Side = numbers(from), numbers(side)
	for _, i := range g.Waits(c.Index) {
		s.After = append(s.After, c.Maker(graph.Edge{Stage: i}).Number)
	}
	for i := g.Rounds.From; c.Round > 0 && i < g.Rounds.To; i++ { // their counters began this round
		s.After = append(s.After, c.Maker(graph.Edge{Stage: i, Back: true}).Number)
	}
	for i, feed := range c.Feeds {
		if feed != nil {
			s.After = append(s.After, feed.Number)
			if c.ReadsInput(i) {
				s.Sources = append(s.Sources, feed.Number)
			}
		}
	}
	return s
}

// ReadsInput reports whether the stage to build reads an input of its step.
func (c *Chore) ReadsInput(i int) bool {
	read := c.Planned().Read
	return read != nil && (len(read.Inputs) == 0 || slices.Contains(read.Inputs, i))
}

// Maker returns the stage of the chore's pass that an edge leads to, or nil if it is not planned.
func (c *Chore) Maker(e graph.Edge) *Snapshot {
	for _, s := range slices.Backward(c.Stages) {
		if s.Pass == c.Pass && s.Index == e.Stage && !s.Merge && (!e.Back || s.Round < c.Round) {
			return s
		}
	}
	return nil
}

// Latest returns the newest of the step's stages with a name.
func (c *Chore) Latest(name string) *Snapshot {
	for _, s := range slices.Backward(c.Stages) {
		if s.Shared.Name == name {
			return s
		}
	}
	return nil
}
