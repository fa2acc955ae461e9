package job

import (
	"fmt"
	"maps"
	"slices"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/graph"
)

// A grown is the sum of the growths of one pass. It outlasts the voiding of stages,
// which are then planned again as it says.
type grown struct {
	graph *graph.Graph
	seen  map[int]bool   // the stages that Grow has seen done
	read  map[int]uint64 // the digests of those that it has read
	bytes int64          // of its stages' configs and shares
}

// graph returns the plan of a pass, as far as it has grown.
func (s *Step) graph(pass int) *graph.Graph {
	if g := s.grown[pass]; g != nil {
		return g.graph
	}
	return s.laid
}

func (j *Job) grow(e *Growth) {
	step := &j.Steps[e.Step]
	g := step.grown[e.Pass]
	if g == nil {
		g = &grown{graph: step.laid, seen: map[int]bool{}, read: map[int]uint64{}}
		step.grown[e.Pass] = g
	}
	for _, i := range e.Seen {
		g.seen[i] = true
	}
	maps.Copy(g.read, e.Read)
	if len(e.Stages) > 0 {
		g.graph = g.graph.With(&mr.Growth{Stages: convert(e.Stages, Planned.sdk), Last: e.Last, Format: e.Format, Columns: e.Columns, Aside: e.Aside})
	}
	for _, name := range e.Aside {
		if s := step.at[spot{e.Pass, g.graph.Index(name), 0}]; s != nil {
			s.Aside, s.Reads, s.Rejected, s.snapshot = true, false, 0, nil
		}
	}
	for _, s := range e.Stages {
		g.bytes += int64(len(s.Config) + len(s.Shares)*shareBytes)
	}
	for _, text := range e.Notes {
		j.note(text)
	}
	j.Replans = 0
}

// shed drops what only a resume would need.
func (g *grown) shed() {
	bare := *g.graph
	bare.Stages = slices.Clone(bare.Stages)
	for i := range bare.Stages {
		bare.Stages[i].Config, bare.Stages[i].Shares = nil, nil
	}
	g.graph, g.bytes = &bare, 0
}

// unseen returns the stages of a pass that are done, and that Grow has not seen so.
// It returns none while one that it has seen is not done: progress never goes back.
func (s *Step) unseen(pass int) (indexes []int) {
	g := s.grown[pass]
	for i := range s.graph(pass).Stages {
		switch done, seen := s.done(pass, i, 0), g != nil && g.seen[i]; {
		case seen && !done:
			return nil
		case done && !seen:
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// belied returns a stage that has come out differently since Grow read it, or nil.
func (s *Step) belied() (first *Stage) {
	for pass, g := range s.grown {
		for i, digest := range g.read {
			if now := s.at[spot{pass, i, 0}]; s.done(pass, i, 0) && now.digest != digest && (first == nil || now.Number < first.Number) {
				first = now
			}
		}
	}
	return first
}

// Afresh returns the events that void the steps whose plans have grown from a result
// that no longer stands, and their readers. It fails if any of those has begun to publish.
func (j *Job) Afresh() (events []Event, err error) {
	for i := range j.Steps {
		if j.Steps[i].belied() == nil {
			continue
		}
		past := j.past(i)
		if past.Exposed || past.Consumer != "" {
			return nil, fmt.Errorf("%s must begin again, and has been published from", j.stepName(i))
		}
		for _, step := range append(past.Readers, i) {
			events = append(events, Event{Voided: &step})
		}
	}
	return events, nil
}

// Progress returns what a Grow chore shows the plan of its stages.
func (c *Chore) Progress() []mr.StageProgress {
	list := make([]mr.StageProgress, len(c.Graph.Stages))
	for i, s := range c.Graph.Stages {
		list[i] = mr.StageProgress{Name: s.Name, Config: s.Config}
	}
	for _, s := range c.Stages {
		if p := s.progress; s.Pass == c.Pass && p != nil {
			list[s.Index] = mr.StageProgress{
				Name: s.Shared.Name, Config: list[s.Index].Config, Done: true, Tasks: s.Shared.Tasks, Elapsed: p.elapsed,
				Sizes: slices.Clone(p.sizes), TaskSizes: slices.Clone(p.taskSizes), Counters: maps.Clone(s.Counters),
			}
		}
	}
	return list
}

// Grown returns the event that ends a Grow chore, which has read the batches of some stages.
func (c *Chore) Grown(growth *mr.Growth, read []*Snapshot) Event {
	e := &Growth{
		Step: c.Step, Pass: c.Pass, Seen: c.unseen, Read: map[int]uint64{},
		Stages: convert(growth.Stages, PlannedOf), Last: growth.Last, Format: growth.Format, Columns: growth.Columns, Aside: growth.Aside, Notes: growth.Notes,
	}
	for _, s := range read {
		e.Read[s.Index] = s.digest
	}
	return Event{Grown: e}
}
