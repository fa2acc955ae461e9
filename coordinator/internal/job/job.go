package job

import (
	"maps"
	"slices"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/spec"
	"example.com/drover/functions/mr/graph"
	"example.com/drover/runtime/task"
)

const maxNotes = 20

// A Job is the sum of its events.
type Job struct {
	ID   string
	Key  string
	Spec *spec.Job
	// Given is empty for a job of release 0.1.0.
	Given spec.Given

	Submitted, Started, Ended Time
	Verdict                   *Verdict
	Earlier                   []api.Stop

	Steps   []Step
	History []Entry // in the order of their endings
	Notes   []string
	Backups int // how many of those were backups
	// Begun has, by id, the attempts that are known to have started and have no ending.
	Begun map[string]Start

	// Cleared says why a job that failed can no longer be resumed.
	Cleared string
	// Replans counts the processes that have stopped since planning last got further.
	Replans int

	cost     cost
	resumed  bool
	presumed map[string]int // by attempt id, the entries of History that await a report
	stages   map[int]*Stage
	numbered int      // stages ever added
	incoming [][]byte // specs for the next stage
}

// A Step is the progress of one step.
type Step struct {
	Layout *Layout
	// Stages are in the order of their planning. That which writes the result of a
	// pass comes after all others of the pass.
	Stages            []*Stage
	Sealed, Committed bool
	exposed           bool // it has been sealed at some time, so its parts may be in the output

	laid  *graph.Graph   // Layout's plan
	grown map[int]*grown // by pass
	at    map[spot]*Stage
}

// Stage returns a stage by number, or nil if it has been voided.
func (j *Job) Stage(number int) *Stage { return j.stages[number] }

// Stages yields every stage, step by step.
func (j *Job) Stages(yield func(*Stage) bool) {
	for _, step := range j.Steps {
		for _, s := range step.Stages {
			if !yield(s) {
				return
			}
		}
	}
}

// Open returns the stage of a task that may still get a result, or nil.
func (j *Job) Open(id task.ID) *Stage {
	s := j.stages[id.Stage]
	if j.Verdict != nil || s == nil || id.Index < 0 || id.Index >= s.Total() || s.IsDone(id.Index) {
		return nil
	}
	return s
}

// Apply adds an event to the job's state.
func (j *Job) Apply(e Event) {
	switch {
	case e.Submitted != nil:
		j.Spec, j.Key, j.Submitted = &e.Submitted.Spec, e.Submitted.Key, e.At
		j.Given = e.Submitted.Given
		j.Steps, j.stages = make([]Step, len(j.Spec.Steps)), map[int]*Stage{}
		j.Begun, j.presumed = map[string]Start{}, map[string]int{}
	case e.Laid != nil:
		step, plan := &j.Steps[e.Laid.Step], &e.Laid.Plan
		step.Layout, step.laid, j.Replans = e.Laid, graph.New(plan.SDK(), plan.Grows, e.Laid.Reducers), 0
		step.grown, step.at = map[int]*grown{}, map[spot]*Stage{}
	case e.Grown != nil:
		j.grow(e.Grown)
	case e.Replanned:
		j.Replans++
	case e.Tasks != nil:
		// First drops the batches of a stage that a crash left unfinished.
		j.incoming = append(j.incoming[:e.Tasks.First], e.Tasks.Specs...)
	case e.Stage != nil:
		j.addStage(*e.Stage, e.At)
	case e.Extended != nil:
		j.extend(e.Extended, e.At)
	case e.Begun != nil:
		j.begin(e.Begun)
	case e.Attempt != nil:
		j.endAttempt(e.Attempt, e.At)
	case e.Reopened != nil:
		if s := j.stages[e.Reopened.Stage]; s != nil {
			for _, i := range e.Reopened.Tasks {
				s.reopen(i)
			}
			if step := &j.Steps[s.Step]; s.Shared.Output != nil { // its files are gone
				step.Sealed, step.Committed = false, false
			}
		}
	case e.Voided != nil:
		step := &j.Steps[*e.Voided]
		for _, s := range step.Stages {
			delete(j.stages, s.Number)
		}
		*step = Step{exposed: step.exposed}
	case e.Noted != "":
		j.note(e.Noted)
	case e.Published != nil:
		s := j.stages[e.Published.Stage]
		s.unpublished = slices.DeleteFunc(s.unpublished, func(i int) bool { return slices.Contains(e.Published.Tasks, i) })
		s.snapshot = nil
	case e.Sealed != nil:
		j.Steps[*e.Sealed].Sealed, j.Steps[*e.Sealed].exposed = true, true
	case e.Committed != nil:
		j.Steps[*e.Committed].Committed = true
	case e.Verdict != nil:
		j.Verdict = e.Verdict
	case e.Ended:
		j.Ended = e.At
		j.shed()
	case e.Cleared != "":
		j.Cleared = e.Cleared
		j.shed()
	case e.Resumed:
		if j.Ended != 0 {
			j.Earlier = append(j.Earlier, api.Stop{State: j.Verdict.State, Error: j.Verdict.Error, Ended: j.Ended.Time(), Resumed: e.At.Time()})
		}
		j.Verdict, j.Ended, j.Replans, j.resumed = nil, 0, 0, true
		for s := range j.Stages {
			for i, t := range s.troubles {
				s.troubles[i] = &Trouble{reported: t.reported}
			}
		}
	}
}

func (j *Job) note(text string) {
	if text != "" && len(j.Notes) < maxNotes && !slices.Contains(j.Notes, text) {
		j.Notes = append(j.Notes, text)
	}
}

// Resumable reports whether the job has work left that a resume would do.
func (j *Job) Resumable() bool {
	for i, step := range j.Steps {
		if s := &j.Spec.Steps[i]; s.Output != "" && !step.Committed || s.Outputless && (j.Verdict == nil || j.Verdict.State != api.Succeeded) {
			return j.Verdict == nil || !j.Verdict.Partial && j.Cleared == ""
		}
	}
	return false
}

// Clearable reports whether the job has stopped, and keeps work that may be dropped.
// A commit that has begun may not, since only a resume can complete its output.
func (j *Job) Clearable() bool {
	return j.Ended != 0 && j.Resumable() && !slices.ContainsFunc(j.Steps, func(s Step) bool { return s.Sealed && !s.Committed })
}

// Succeeded reports whether the job has ended well.
func (j *Job) Succeeded() bool { return j.Ended != 0 && j.Verdict.State == api.Succeeded }

func (j *Job) shed() {
	if !j.Resumable() {
		for s := range j.Stages {
			s.shed()
		}
		for _, step := range j.Steps {
			for _, g := range step.grown {
				g.shed()
			}
		}
	}
}

func (j *Job) addStage(spec StageSpec, at Time) {
	s := &Stage{
		StageSpec: spec, Number: j.numbered, Counters: map[string]int64{}, began: at,
		fixed: &spec, troubles: map[int]*Trouble{}, former: map[int][]task.Blob{},
	}
	if spec.Shared.Measured {
		s.sizes, s.taskSizes = make([]int64, spec.Shared.Partitions), make([]int64, spec.Shared.Tasks)
		s.encoded += int64(8 * len(s.sizes))
	}
	s.addTasks(j.incoming[:spec.Shared.Tasks])
	s.noteEnd(at)
	j.numbered++
	j.incoming, j.Replans = nil, 0
	s.encoded += int64(len(task.Encode(&spec)))
	j.stages[s.Number] = s
	j.enter(s)
}

func (s *Stage) addTasks(specs [][]byte) {
	s.tasks = slices.Grow(s.tasks, len(specs))
	for _, spec := range specs {
		i := len(s.tasks)
		s.tasks = append(s.tasks, taskState{spec: spec})
		t := s.Spec(i)
		if s.perFile() {
			s.Bytes += t.Bytes
		}
		if t.Known != nil {
			s.accept(i, decode[Result](t.Known), Remote, true)
			t.Known = nil
			s.tasks[i].spec = task.Encode(&t)
		}
		s.encoded += int64(len(s.tasks[i].spec))
	}
}

func (j *Job) endAttempt(e *Ending, at Time) {
	r := &e.Report
	j.remember(e, at)
	s, i := j.stages[r.Attempt.Task.Stage], r.Attempt.Task.Index
	if s == nil {
		return
	}
	if r.Outcome == task.Succeeded {
		if lost := s.Result(i); s.tasks[i].result != nil && (lost.Output.Digest != r.Output.Digest || !slices.EqualFunc(lost.Transitions, r.Transitions, slices.Equal)) {
			j.void(s)
		}
		s.accept(i, ResultOf(r), e.Near, r.Reused)
		s.noteEnd(at)
		return
	}
	t := s.trouble(i)
	if r.Outcome != task.Lost { // a lost attempt may yet report
		t.reported = append(t.reported, r.Attempt.ID)
	}
	switch {
	case e.Excused:
	case r.Outcome == task.Failed:
		t.Failures++
	case r.Outcome == task.Lost:
		t.Losses++
		if r.Attempt.Alone {
			t.AloneLosses++
		}
	}
}

// void drops every stage that was built on the old results of s. They are
// planned again once s is complete.
func (j *Job) void(s *Stage) {
	s.changes++
	stale := map[int]bool{s.Number: true}
	for _, number := range slices.Sorted(maps.Keys(j.stages)) {
		later := j.stages[number]
		if !slices.ContainsFunc(later.After, func(n int) bool { return stale[n] }) {
			continue
		}
		if j.Steps[later.Step].Sealed {
			j.Verdict = failure("a lost result of %s came out differently the second time, after %s had been published from it; run the job anew",
				j.Describe(s), j.Describe(later))
			continue
		}
		stale[number] = true
		j.leave(later)
	}
}
