package job

import "slices"

// A spot is a [Position] within its step.
type spot struct{ pass, index, round int }

func (p Position) spot() spot { return spot{p.Pass, p.Index, p.Round} }

func (s *Step) done(pass, index, round int) bool {
	stage := s.at[spot{pass, index, round}]
	return stage != nil && stage.Complete()
}

// pass returns the pass that step i is in. It is over if its last stage is complete,
// and no other pass follows.
func (j *Job) pass(i int) (pass int, over bool) {
	step, s := &j.Steps[i], &j.Spec.Steps[i]
	if len(step.Stages) == 0 {
		return 0, false
	}
	last := step.last()
	switch {
	case !step.graph(last.Pass).Final(last.Index) || !last.Complete():
		return last.Pass, false
	case s.Repeat == nil || last.Pass+1 >= s.Repeat.Max || s.Until != nil && s.Until.Holds(step.count(last.Pass, s.Until.Counter)):
		return last.Pass, true
	}
	return last.Pass + 1, false
}

// ready returns the stages of a pass that are not planned, and need wait no longer.
func (s *Step) ready(pass int) (spots []spot) {
	g := s.graph(pass)
	round, over := s.round(pass)
	roundOf := func(i int) int {
		if g.Loops(i) {
			return round
		}
		return 0
	}
	for i := range g.Stages {
		holds := func(k int) bool { return !s.done(pass, k, roundOf(k)) || g.Loops(k) && !g.Loops(i) && !over }
		if at := (spot{pass, i, roundOf(i)}); s.at[at] == nil && !slices.ContainsFunc(g.Waits(i), holds) {
			spots = append(spots, at)
		}
	}
	return spots
}

// round returns the round that the loop of a pass is in, and whether that has ended the loop.
// A round begins when the one before is complete.
func (s *Step) round(pass int) (round int, over bool) {
	g := s.graph(pass)
	if g.Loop == nil {
		return 0, true
	}
	for _, stage := range slices.Backward(s.Stages) {
		if stage.Pass != pass {
			break
		}
		if stage.Merge {
			continue
		}
		if g.Loops(stage.Index) {
			round = stage.Round
			break
		}
		over = over || slices.ContainsFunc(g.Waits(stage.Index), g.Loops) // whatever a rerun has counted since
	}
	var total int64
	for i := g.Rounds.From; i < g.Rounds.To; i++ {
		if !s.done(pass, i, round) {
			return round, false
		}
		total += s.at[spot{pass, i, round}].Counters[g.Loop.Counter]
	}
	if over || !g.Again(round, total) {
		return round, true
	}
	return round + 1, false
}

// mending reports whether a stage that had ended is making a lost result again.
// Nothing is planned meanwhile, since what it would be planned from may change.
func (s *Step) mending() bool {
	return slices.ContainsFunc(s.Stages, func(s *Stage) bool { return s.ended != 0 && !s.Complete() })
}

// Spent returns, for the stage that begins a round of a loop, those of two rounds
// before. No task will read their output, unless a later result is lost.
func (j *Job) Spent(at Position) (spent []*Snapshot) {
	step := &j.Steps[at.Step]
	if at.Round < 2 || step.at[at.spot()] == nil {
		return nil
	}
	rounds := step.graph(at.Pass).Rounds
	for i := rounds.From; i < rounds.To && at.Index == rounds.From; i++ {
		for s := step.at[spot{at.Pass, i, at.Round - 2}]; s != nil; s = s.merge {
			spent = append(spent, s.Snapshot())
		}
	}
	return spent
}
