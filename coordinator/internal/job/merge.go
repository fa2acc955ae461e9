package job

import (
	"cmp"
	"slices"

	"example.com/drover/runtime/task"
)

// A merge stage joins the runs of one stage, its makers, so that those who read them by
// partition need fewer requests. It has its makers' Position, and is no part of the plan:
// only the stages that are planned after it wait for it. The makers keep their results,
// and a merged run that is lost is made from those again, like any other.

// MergeOf returns the merge stage for some tasks of a stage, of which each of groups is one task.
func MergeOf(makers *Snapshot, groups [][]int) (StageSpec, []TaskSpec) {
	tasks := make([]TaskSpec, len(groups))
	for i, group := range groups {
		tasks[i].Joins = group
		for _, maker := range group {
			tasks[i].Bytes += makers.Result(maker).Output.Size
		}
	}
	shared := &makers.Shared
	return StageSpec{
		Position: makers.Position, Merge: true, Aside: true, From: []int{makers.Number}, After: []int{makers.Number},
		Shared: task.Stage{Name: "merge " + shared.Name, Round: shared.Round, Partitions: shared.Partitions, Timeout: shared.Timeout},
	}, tasks
}

// Merged reports whether one of the chore's stages has a merge stage.
func (c *Chore) Merged(makers *Snapshot) bool {
	return slices.ContainsFunc(c.Stages, func(s *Snapshot) bool { return s.Merge && s.From[0] == makers.Number })
}

// enter adds a stage to its step.
func (j *Job) enter(s *Stage) {
	step := &j.Steps[s.Step]
	if step.Stages = append(step.Stages, s); s.Merge {
		j.stages[s.From[0]].merge = s
		return
	}
	step.at[s.spot()] = s
	for _, n := range s.From {
		if makers := j.stages[n]; makers != nil && makers.merge != nil {
			s.merges = append(s.merges, makers.merge)
		}
	}
}

// leave takes a voided stage out of its step.
func (j *Job) leave(s *Stage) {
	step := &j.Steps[s.Step]
	delete(j.stages, s.Number)
	step.Stages = slices.DeleteFunc(step.Stages, func(x *Stage) bool { return x == s })
	if !s.Merge {
		delete(step.at, s.spot())
	} else if makers := j.stages[s.From[0]]; makers != nil {
		makers.merge = nil
	}
}

// An Input is the output of a stage, as a task is to read it.
type Input struct {
	*Snapshot
	Merged *Snapshot // the merge stage through which it does, if any
}

// Input returns how a task of s reads a stage in From. One that wants only some
// makers has a large part of each, and goes to their own runs.
func (s *Stage) Input(makers *Stage, spec *TaskSpec) Input {
	in := Input{Snapshot: makers.Snapshot()}
	if spec.Share != nil {
		if _, some := spec.Share.Makers[makers.Shared.Name]; some {
			return in
		}
	}
	if slices.Contains(s.merges, makers.merge) {
		in.Merged = makers.merge.Snapshot()
	}
	return in
}

// Holdings returns the content of [task.Dataset.Runs].
func (in Input) Holdings() (list []task.Holding) {
	joined := make([]bool, in.Shared.Tasks)
	if in.Merged != nil {
		for i, result := range in.Merged.Results {
			if result.Output.Size == 0 { // it had no room
				continue
			}
			h := task.Holding{Run: result.Output, Task: i, Makers: decode[TaskSpec](in.Merged.specs[i]).Joins}
			for _, maker := range h.Makers {
				joined[maker] = true
			}
			list = append(list, h)
		}
	}
	for i := range joined {
		if joined[i] {
			continue
		}
		if run := in.Result(i).Output; run.Size > 0 {
			list = append(list, task.Holding{Run: run, Task: i})
		}
	}
	first := func(h task.Holding) int {
		if h.Makers != nil {
			return h.Makers[0]
		}
		return h.Task
	}
	slices.SortFunc(list, func(a, b task.Holding) int { return cmp.Compare(first(a), first(b)) })
	return list
}

// Joining returns the [task.Task.Merge] of a task that joins the results of some of s.
func (s *Stage) Joining(makers []int) *task.Merge {
	m := &task.Merge{Stage: s.Number}
	for _, i := range makers {
		run := s.Result(i).Output
		run.Sizes = nil // it reads them whole
		m.Runs = append(m.Runs, task.Holding{Run: run, Task: i})
	}
	return m
}
