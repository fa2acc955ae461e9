package graph

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"example.com/drover/functions/mr"
)

// Limits on a plan, far above real use.
const (
	MaxStages = 1000
	MaxTasks  = 100_000 // of a stage without Read, and partitions of any
	MaxRounds = 10_000
	MaxConfig = 16 << 20
)

// anyReducers stands for a reducer count that is not yet known, and so agrees with no other width.
const anyReducers = MaxTasks + 1

// Check says what is wrong with a plan for a number of inputs, whatever the number of reducers.
func Check(plan *mr.Plan, inputs int) error {
	switch open := plan.Grow != nil; {
	case len(plan.Stages) == 0:
		return errors.New("its plan has 0 stages")
	case open && plan.Grown == nil:
		return errors.New("a plan with Grow needs Grown")
	case open && plan.Loop != nil:
		return errors.New("a plan that grows cannot have a loop")
	}
	if err := cmp.Or(checkStages(plan.Stages, 0, plan.Grow != nil, inputs), checkLoop(plan)); err != nil {
		return err
	}
	return cmp.Or(checkFormat(plan), New(plan, plan.Grow != nil, anyReducers).checkWidths(0))
}

func (g *Graph) checkGrowth(growth *mr.Growth, inputs int) error {
	if err := checkStages(slices.Concat(g.Stages, growth.Stages), len(g.Stages), !growth.Last, inputs); err != nil {
		return err
	}
	next := g.With(growth)
	return cmp.Or(checkFormat(&next.Plan), next.checkWidths(len(g.Stages)))
}

// checkStages looks at the stages from first on, as they were given.
func checkStages(stages []mr.Stage, first int, open bool, inputs int) error {
	if len(stages) > MaxStages {
		return fmt.Errorf("its plan has %d stages, and the limit is %d", len(stages), MaxStages)
	}
	earlier := map[string]*mr.Stage{}
	for i := range stages {
		s := &stages[i]
		if i >= first {
			if err := cmp.Or(checkStage(s, !open && i == len(stages)-1, inputs), checkEdges(s, earlier)); err != nil {
				return fmt.Errorf("stage %q %w", s.Name, err)
			}
		}
		switch {
		case earlier[s.Name] != nil:
			return fmt.Errorf("two stages are named %q", s.Name)
		case s.Read != nil && s.Read.Documents != nil && !distinct(s.Read.Documents):
			return fmt.Errorf("stage %q has a companion whose extension has no dot first, has a slash, or ends another's", s.Name)
		case s.Read != nil && s.Read.Documents != nil && (open || len(stages) > 1):
			return fmt.Errorf("stage %q reads documents, so it must be the only stage", s.Name)
		}
		earlier[s.Name] = s
	}
	return nil
}

func checkStage(s *mr.Stage, final bool, inputs int) error {
	switch {
	case s.Read != nil && len(s.From) > 0:
		return errors.New("must have either Read or From, and not both")
	case s.Read != nil && slices.ContainsFunc(s.Read.Inputs, func(i int) bool { return i < 0 || i >= inputs }):
		return fmt.Errorf("reads an input that is not among the %d given", inputs)
	case s.Read != nil && s.Read.Digest && (!s.Read.Binary || s.Read.WholeUpTo < math.MaxInt64):
		return errors.New("has Digest, so it needs Binary, and math.MaxInt64 as WholeUpTo")
	case s.Tasks < 0 || max(s.Tasks, len(s.Shares)) > MaxTasks:
		return fmt.Errorf("has %d tasks", cmp.Or(s.Tasks, len(s.Shares)))
	case s.Partitions < 0 || s.Partitions > MaxTasks:
		return fmt.Errorf("has %d partitions", s.Partitions)
	case final && (s.Sends || s.Partitions > 0):
		return errors.New("writes the output, so it can have neither Sends nor Partitions")
	case len(s.Shares) > 0 && len(s.From) == 0:
		return errors.New("has Shares, and no From")
	case len(s.Shares) > 0 && s.Tasks > 0 && s.Tasks != len(s.Shares):
		return fmt.Errorf("has %d tasks and %d shares", s.Tasks, len(s.Shares))
	case len(s.Config) > MaxConfig:
		return fmt.Errorf("has a Config of %d bytes, and the limit is %d", len(s.Config), MaxConfig)
	}
	return nil
}

func checkEdges(s *mr.Stage, earlier map[string]*mr.Stage) error {
	for _, name := range slices.Concat(s.From, s.Side) {
		if earlier[name] == nil {
			return fmt.Errorf("reads %q, which is not an earlier stage", name)
		}
	}
	for k, name := range s.From {
		switch {
		case slices.Contains(s.Side, name):
			return fmt.Errorf("has %q in both From and Side", name)
		case earlier[name].Sends && slices.Contains(s.From[:k], name):
			return fmt.Errorf("has %q twice in From", name)
		case len(s.Shares) > 0 && earlier[name].Partitions == 0:
			return fmt.Errorf("has Shares, so %q must have Partitions", name)
		}
	}
	for k, share := range s.Shares {
		for _, name := range s.From {
			if r, n := share.Partitions, earlier[name].Partitions; r.From < 0 || r.From > r.To || r.To > n {
				return fmt.Errorf("has partitions %d to %d in share %d, and %q has %d", r.From, r.To, k, name, n)
			}
		}
		for _, name := range slices.Sorted(maps.Keys(share.Makers)) {
			if r := share.Makers[name]; r.From < 0 || r.From > r.To || !slices.Contains(s.From, name) {
				return fmt.Errorf("has tasks %d to %d of %q in share %d, which are not in its From", r.From, r.To, name, k)
			}
		}
	}
	return nil
}

func checkLoop(plan *mr.Plan) error {
	loop := plan.Loop
	if loop == nil {
		return nil
	}
	index := func(name string) int {
		return slices.IndexFunc(plan.Stages, func(s mr.Stage) bool { return s.Name == name })
	}
	first, last := index(loop.Stage), index(cmp.Or(loop.Through, loop.Stage))
	switch {
	case first < 0 || first == len(plan.Stages)-1 || len(plan.Stages[first].From) == 0 && loop.Replaces == "":
		return fmt.Errorf("the loop's stage %q must be a stage other than the last, and have From unless the loop has Replaces", loop.Stage)
	case last < first || last == len(plan.Stages)-1:
		return fmt.Errorf("the loop's Through, %q, must be %q or a later stage other than the last", loop.Through, loop.Stage)
	case loop.MaxRounds < 1 || loop.MaxRounds > MaxRounds:
		return fmt.Errorf("a loop has from 1 to %d rounds, not %d", MaxRounds, loop.MaxRounds)
	}
	name := (&Graph{Plan: *plan, Rounds: mr.Range{From: first}}).replaces()
	reads := func(s mr.Stage) bool { return slices.Contains(s.From, name) || slices.Contains(s.Side, name) }
	cuts := func(s mr.Stage) bool {
		return slices.ContainsFunc(s.Shares, func(share mr.Share) bool { _, ok := share.Makers[name]; return ok })
	}
	switch rounds := plan.Stages[first : last+1]; {
	case !slices.ContainsFunc(rounds, reads) || index(name) >= first:
		return fmt.Errorf("the loop replaces %q, which must be a stage before it that it reads", name)
	case plan.Stages[index(name)].Sends != plan.Stages[last].Sends:
		return fmt.Errorf("the loop replaces %q by %q, so both or neither must have Sends", name, plan.Stages[last].Name)
	case slices.ContainsFunc(rounds, cuts):
		return fmt.Errorf("the loop replaces %q, so its shares cannot name that stage's tasks", name)
	}
	return nil
}

func checkFormat(plan *mr.Plan) error {
	switch {
	case !plan.Format.Known():
		return fmt.Errorf("there is no format %q", plan.Format)
	case len(plan.Columns) > 0 && plan.Format.Separator() == 0:
		return errors.New("columns need the format csv or tsv")
	case plan.Format != mr.Plain && plan.PartPrefix != "" && !strings.HasPrefix(plan.PartPrefix, "part-"):
		return errors.New(`the names of parts that have a format must begin with "part-"`)
	case plan.Format != mr.Plain && plan.Stages[0].Read != nil && plan.Stages[0].Read.Documents != nil:
		return errors.New("a plan that reads documents writes no parts, so it has no format")
	}
	return nil
}

// checkWidths makes sure that the stages from first on expect the partitions that there are.
func (g *Graph) checkWidths(first int) error {
	for i := first; i < len(g.Stages); i++ {
		s, from := &g.Stages[i], g.partitioned(i)
		for _, maker := range from {
			switch {
			case len(s.Shares) > 0 && maker.Partitions != from[0].Partitions:
				return fmt.Errorf("stage %q has Shares, so %q and %q must have equal Partitions", s.Name, from[0].Name, maker.Name)
			case len(s.Shares) == 0 && maker.Partitions != s.Tasks:
				return fmt.Errorf("stage %q has %s tasks, and %q has %s partitions; the stages that have one in From need equal Tasks, or Shares",
					s.Name, width(s.Tasks), maker.Name, width(maker.Partitions))
			}
		}
	}
	return nil
}

func width(n int) string {
	if n == anyReducers {
		return "the job's number of"
	}
	return fmt.Sprint(n)
}

// distinct reports whether a companion's name can be no other companion's, nor its own document's.
func distinct(d *mr.Documents) bool {
	for i, c := range d.Companions {
		if !strings.HasPrefix(c.Ext, ".") || strings.Contains(c.Ext, "/") || strings.HasSuffix(d.Ext, c.Ext) {
			return false
		}
		for k, other := range d.Companions {
			if k != i && strings.HasSuffix(other.Ext, c.Ext) {
				return false
			}
		}
	}
	return true
}
