package sched

import (
	"fmt"
	"math"
	"slices"
	"time"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/internal/job"
)

// maxChoreTries, with backoff, outlasts the election of a JetStream leader.
const maxChoreTries = 7

// A liveJob is a job that has not ended.
type liveJob struct {
	*job.Job
	steps   []liveStep
	queues  []*queue // of the stages that are not complete
	errands *errands // if that is what its tasks are

	owner  *owner
	weight float64
	load   int    // open postings
	served uint64 // the last posting

	unnoted  []*liveAttempt // whose starts are not in the journal
	recorded bool           // it has events in the next write

	silences map[string]silence // by store

	unsolved bool
	retrying bool // a chore waits for its time
}

// A liveStep has at most one chore in hand.
type liveStep struct {
	busy     job.Kind
	reserved bool // or there is no output; and earlier work has been checked
	settled  bool // nothing is left to tidy
	tries    int
	retryAt  time.Time
	trouble  string
	outage   outage

	publishAt time.Time // before which finished tasks' files wait
}

// Submit starts a job.
func (s *Scheduler) Submit(id string, sub job.Submission) {
	s.record(id, job.Event{Submitted: &sub})
	s.admit(s.jobs.Get(id))
}

// Cancel stops a job. One that is already stopping is left to it.
func (s *Scheduler) Cancel(j *job.Job) error { return s.CancelFor(j, "") }

// CancelFor is Cancel with a reason, which becomes the job's error.
func (s *Scheduler) CancelFor(j *job.Job, why string) error {
	switch {
	case j.Ended != 0 && j.Verdict.State != api.Cancelled:
		return api.Errorf(api.Conflict, "", "job %s has already %s", j.ID, j.Verdict.State)
	case j.Verdict != nil:
	case j.Committing():
		return api.Errorf(api.Conflict, "", "job %s is publishing its output, and can no longer be cancelled", j.ID)
	default:
		s.record(j.ID, job.Event{Verdict: &job.Verdict{State: api.Cancelled, Error: why}})
	}
	return nil
}

// FailAll fails every job that is running.
func (s *Scheduler) FailAll(message string) {
	for _, r := range s.live {
		s.fail(r, "%s", message)
	}
}

// Resume continues a job that has ended. One that is running is left to it.
func (s *Scheduler) Resume(j *job.Job) error {
	switch {
	case j.Verdict == nil:
	case j.Ended == 0:
		return api.Errorf(api.Conflict, "", "job %s is still stopping", j.ID)
	case j.Verdict.Partial:
		return api.Errorf(api.Conflict, "", "job %s has done all it can; mend the rejected files and run it again with --update", j.ID)
	case j.Cleared != "":
		return api.Errorf(api.Conflict, "", "job %s cannot be resumed: its work was dropped, since %s; run it anew", j.ID, j.Cleared)
	case !j.Resumable():
		return api.Errorf(api.Conflict, "", "job %s has already %s", j.ID, j.Verdict.State)
	default:
		voided, err := j.Afresh()
		if err != nil {
			return api.Errorf(api.Conflict, "", "job %s cannot be resumed: %v; run it anew", j.ID, err)
		}
		for _, e := range append(voided, job.Event{Resumed: true}) {
			s.record(j.ID, e)
		}
		s.admit(j)
	}
	return nil
}

func (s *Scheduler) admit(j *job.Job) {
	r := &liveJob{Job: j, steps: make([]liveStep, len(j.Steps)), weight: math.Exp2(float64(j.Spec.Priority))}
	for i, step := range j.Steps {
		none := j.Spec.Steps[i].Output == ""
		r.steps[i] = liveStep{reserved: none && step.Layout == nil, settled: none}
	}
	s.live, s.liveByID[j.ID] = append(s.live, r), r
	s.syncQueues(r)
	s.touch(r)
}

func (s *Scheduler) touch(r *liveJob) {
	if !r.unsolved && s.liveByID[r.ID] == r {
		r.unsolved = true
		s.unsolved = append(s.unsolved, r)
	}
}

func (s *Scheduler) fail(r *liveJob, format string, args ...any) {
	if r.Verdict == nil {
		s.record(r.ID, job.Event{Verdict: &job.Verdict{State: api.Failed, Error: fmt.Sprintf(format, args...)}})
	}
}

// failInWords fails a job in the words of a step's function.
func (s *Scheduler) failInWords(r *liveJob, step int, words string) {
	if name := r.Spec.Steps[step].Name; name != "" {
		words = fmt.Sprintf("step %s: %s", name, words)
	}
	if r.Verdict == nil {
		s.record(r.ID, job.Event{Verdict: &job.Verdict{State: api.Failed, Error: words, Mistake: true}})
	}
}

// held reports whether every output is reserved, without which nothing may run.
func (r *liveJob) held() bool {
	return !slices.ContainsFunc(r.steps, func(s liveStep) bool { return !s.reserved })
}

// advance takes a job as far as it goes without I/O, and asks for the chores it needs.
func (s *Scheduler) advance(r *liveJob) {
	if r.errands != nil {
		s.advanceErrands(r)
		return
	}
	held := r.held()
	for held {
		e, ok := r.Decide()
		if !ok {
			break
		}
		s.record(r.ID, e)
	}
	s.syncQueues(r)

	r.retrying = false
	ended := r.Verdict != nil
	for i := range r.steps {
		step := &r.steps[i]
		settled := step.settled || r.Steps[i].Committed
		ended = ended && settled && step.busy == ""
		switch {
		case step.busy != "":
		case s.now.Before(step.retryAt):
			r.retrying = true
		case r.Verdict != nil:
			if !settled {
				s.assign(step, r.Chore(job.Abandon, job.Position{Step: i}))
			}
		case !step.reserved && (r.Steps[i].Layout != nil || r.Spec.Steps[i].Output == ""):
			s.assign(step, r.Chore(job.Recheck, job.Position{Step: i}))
		case !step.reserved:
			s.assign(step, r.Chore(job.Reserve, job.Position{Step: i}))
		case held:
			if c, ok := s.due(r, i); ok {
				s.assign(step, c)
			}
		}
	}
	if ended {
		s.loseOrphans(r)
		s.live = remove(s.live, r)
		delete(s.liveByID, r.ID)
		s.record(r.ID, job.Event{Ended: true})
		s.endedCount[r.Verdict.State]++
		s.pardon(r)
	}
}

func (s *Scheduler) assign(step *liveStep, c job.Chore) {
	if step.busy = c.Kind; c.Kind == job.Grow {
		c.Budget, c.Workers = s.budget(), len(s.workers)
	}
	s.out.Chores = append(s.out.Chores, c)
}

// Finish takes the outcome of a chore. A final error is one that another try would repeat.
func (s *Scheduler) Finish(c *job.Chore, events []job.Event, err error, final bool) {
	r := s.liveByID[c.Job]
	step := &r.steps[c.Step]
	step.busy = ""
	s.touch(r)
	s.out.Changed = append(s.out.Changed, r.ID)
	if err != nil {
		step.tries++
		if !final && step.tries < maxChoreTries && c.Kind != job.Abandon {
			step.retryAt, step.trouble = s.now.Add(s.backoff(step.tries)), fmt.Sprintf("to %s: %v", c.Kind, err)
			return
		}
		s.fail(r, "cannot %s: %v", c.Kind, err)
		events = nil
	}
	step.tries, step.trouble, step.outage = 0, "", outage{}
	if (c.Kind == job.Reserve || c.Kind == job.Recheck) && err == nil {
		step.reserved, s.fresh = true, true
	}
	step.settled = step.settled || c.Kind == job.Abandon
	if c.Kind.Plans() && (r.Verdict != nil || !r.Current(c)) {
		return
	}
	for _, e := range events {
		s.record(r.ID, e)
	}
}
