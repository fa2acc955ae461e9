package sched

import (
	"errors"
	"fmt"
	"time"

	"example.com/drover/coordinator/internal/job"
)

// An outage is how long storage has held up a stage or a chore since it last got on.
type outage struct {
	cause  string
	length time.Duration
	until  time.Time // the end of the last wait that is counted
}

// add counts a wait, less what it shares with those before.
func (o *outage) add(cause string, from, to time.Time) {
	if from.Before(o.until) {
		from = o.until
	}
	if o.cause = cause; to.After(from) {
		o.length, o.until = o.length+to.Sub(from), to
	}
}

// outlasts reports whether the job has waited as long as it may.
func (o *outage) outlasts(r *liveJob) bool { return o.length >= r.Spec.TaskTimeout }

func (o *outage) verdict(r *liveJob) string {
	return fmt.Sprintf("storage was unavailable for %v (--task-timeout): %s", r.Spec.TaskTimeout, o.cause)
}

// Stall takes the outcome of a chore that an outage has stopped, after it had
// waited for a time. The chore is tried again until the job's task timeout.
func (s *Scheduler) Stall(c *job.Chore, err error, waited time.Duration) {
	r := s.liveByID[c.Job]
	step := &r.steps[c.Step]
	if step.outage.add(err.Error(), s.now.Add(-waited), s.now.Add(s.cfg.Heartbeat)); step.outage.outlasts(r) || c.Kind == job.Abandon {
		s.Finish(c, nil, errors.New(step.outage.verdict(r)), true)
		return
	}
	s.Postpone(c, err)
}

// Await notes what a chore is waiting for, or with nil that it goes on.
func (s *Scheduler) Await(c *job.Chore, err error) {
	r := s.liveByID[c.Job]
	if r == nil {
		return
	}
	step := &r.steps[c.Step]
	if step.trouble = ""; err != nil {
		step.trouble = fmt.Sprintf("to %s: %v", c.Kind, err)
	}
	s.out.Changed = append(s.out.Changed, r.ID)
}

// awaitedStorage returns the outage that holds up some task of a job, or "".
func (s *Scheduler) awaitedStorage(r *liveJob) (cause string) {
	for _, q := range r.queues {
		for _, f := range q.flights {
			for _, t := range f.postings {
				for _, a := range t.attempts {
					cause = max(cause, a.worker.Outages[a.ID]) // the same at each call
				}
			}
		}
		if len(q.retries) > 0 {
			cause = max(cause, q.outage.cause)
		}
	}
	return cause
}
