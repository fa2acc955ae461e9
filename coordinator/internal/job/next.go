package job

import (
	"fmt"
	"slices"

	"example.com/drover/coordinator/api"
)

func failure(format string, args ...any) *Verdict {
	return &Verdict{State: api.Failed, Error: fmt.Sprintf(format, args...)}
}

// Decide returns an event that follows from the state alone, if there is one.
// Call it until there is none, and then ask Due for each step.
func (j *Job) Decide() (Event, bool) {
	if j.Verdict != nil {
		return Event{}, false
	}
	allDone, allCommitted := true, true
	for i := range j.Steps {
		if s := j.Steps[i].belied(); s != nil {
			return Event{Verdict: failure("a lost result of %s came out differently the second time, after the plan had been grown from it; a resume begins the step again",
				j.Describe(s))}, true
		}
		allDone = allDone && j.finished(i) && j.Steps[i].complete()
		allCommitted = allCommitted && (j.Steps[i].Committed || j.Spec.Steps[i].Output == "" && (!j.Spec.Steps[i].Outputless || j.finished(i)))
	}
	for i, step := range j.Steps {
		s := &j.Spec.Steps[i]
		rejected := step.rejected()
		switch {
		case rejected > s.MaxRejects && !s.PerFile:
			return Event{Verdict: failure("%s rejected %d records, and max_rejects allows %d; drover job logs lists them",
				j.stepName(i), rejected, s.MaxRejects)}, true
		case rejected > s.MaxRejects && step.Committed && (s.Feeds || allCommitted):
			v := failure("%s rejected %d of its documents, and max_rejects allows %d; see %s/_rejects.jsonl",
				j.stepName(i), rejected, s.MaxRejects, s.ShownOutput())
			v.Partial = true
			return Event{Verdict: v}, true
		// Outputs wait for the whole job, so that all come from one generation and
		// a failure publishes nothing. Only one that a later step reads goes early.
		case s.Output != "" && !step.Sealed && (allDone || s.Feeds && j.finished(i) && step.complete()):
			return Event{Sealed: &i}, true
		}
	}
	if allCommitted {
		return Event{Verdict: &Verdict{State: api.Succeeded}}, true
	}
	return Event{}, false
}

// PublishedAtOnce bounds the tasks of a Publish chore, so that the journal follows a backlog as it shrinks.
const PublishedAtOnce = 256

// Unpublished counts the finished tasks of a step whose files are yet to be published.
func (j *Job) Unpublished(i int) int {
	if step := &j.Steps[i]; len(step.Stages) > 0 {
		return len(step.last().unpublished)
	}
	return 0
}

// Due returns the chore that a step of a running job needs now, if any.
func (j *Job) Due(i int) (Chore, bool) {
	if step := &j.Steps[i]; !step.Committed && !step.Sealed && j.Unpublished(i) > 0 {
		return j.Chore(Publish, Position{Step: i}), true
	}
	return j.DueBesidesPublish(i)
}

// DueBesidesPublish is Due for a step whose files may wait.
func (j *Job) DueBesidesPublish(i int) (Chore, bool) {
	step := &j.Steps[i]
	at, kind := Position{Step: i}, Kind("")
	pass, over := j.pass(i)
	var ready []spot
	switch {
	case step.Committed:
	case step.Sealed:
		kind = Commit
	case step.listing():
		kind = Extend
	case over || !j.fed(i) || step.mending():
	case step.Layout == nil:
		kind = Lay
	default:
		if ready = step.ready(pass); len(ready) > 0 {
			at, kind = Position{i, pass, ready[0].index, ready[0].round}, Build
		} else if step.graph(pass).Open && len(step.unseen(pass)) > 0 {
			at.Pass, kind = pass, Grow
		}
	}
	if kind == "" {
		return Chore{}, false
	}
	c := j.Chore(kind, at)
	c.ready = ready[:min(len(ready), builtAtOnce)]
	return c, true
}

// Committing reports whether the job is past the point where it can be cancelled.
func (j *Job) Committing() bool {
	for i, step := range j.Steps {
		if step.Sealed && !j.Spec.Steps[i].Feeds {
			return true
		}
	}
	return false
}

// fed reports whether the steps that step i reads have their results ready.
func (j *Job) fed(i int) bool {
	for _, from := range j.Spec.Steps[i].Needs() {
		if !j.finished(from) || j.Spec.Steps[from].Output != "" && !j.Steps[from].Committed {
			return false
		}
	}
	return true
}

// finished reports whether a step has run its last stage.
func (j *Job) finished(i int) bool {
	_, over := j.pass(i)
	return over
}

func (s *Step) last() *Stage { return s.Stages[len(s.Stages)-1] }

func (s *Step) complete() bool {
	return !slices.ContainsFunc(s.Stages, func(s *Stage) bool { return !s.Complete() })
}

func (s *Step) count(pass int, counter string) (n int64) {
	for _, stage := range s.Stages {
		if stage.Pass == pass && !stage.Aside {
			n += stage.Counters[counter]
		}
	}
	return n
}

func (s *Step) rejected() (n int64) {
	for _, stage := range s.Stages {
		n += stage.Rejected
	}
	return n
}

func (j *Job) stepName(i int) string {
	if s := &j.Spec.Steps[i]; s.Name != "" {
		return fmt.Sprintf("step %q", s.Name)
	}
	return j.Spec.Steps[i].Function
}

// Describe names a stage for a message.
func (j *Job) Describe(s *Stage) string {
	if j.Spec.Steps[s.Step].Name == "" {
		return "stage " + s.Shared.Name
	}
	return fmt.Sprintf("stage %s of %s", s.Shared.Name, j.stepName(s.Step))
}
