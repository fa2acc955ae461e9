package lead

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/drover/blocks/files"
	"example.com/drover/blocks/namespace"
	"example.com/drover/blocks/object"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/internal/job"
	"example.com/drover/coordinator/internal/plan"
	"example.com/drover/runtime/task"
)

// A Try is one go at a job's chore, which the driver does beside the loop.
// Its outcome goes to [Loop.Finish], unless the term ends first.
type Try struct {
	job.Chore
	stopped bool
	waiting time.Time // since when, for storage
}

// assign hands out a batch's chores, and stops the planning of jobs that have a verdict.
func (l *Loop) assign(b *Batch) {
	b.Start = l.tries(b.Chores)
	for _, c := range l.planning {
		if !c.stopped && l.Jobs.Get(c.Job).Verdict != nil {
			c.stopped, b.Stop = true, append(b.Stop, c)
		}
	}
}

func (l *Loop) tries(chores []job.Chore) (tries []*Try) {
	for _, due := range chores {
		c := &Try{Chore: due}
		if tries = append(tries, c); c.Kind.Plans() {
			l.planning = append(l.planning, c)
		}
	}
	return tries
}

// Await notes that a chore waits for storage, or with nil that it goes on. Use it in a call.
func (l *Loop) Await(c *Try, err error) {
	if l.Sched.Await(&c.Chore, err); err == nil {
		c.waiting = time.Time{}
	} else if c.waiting.IsZero() {
		c.waiting = l.now
	}
}

// Finish takes a chore's outcome, and judges by the error whether to try again. Use it in a call.
func (l *Loop) Finish(c *Try, events []job.Event, err error) {
	l.planning = slices.DeleteFunc(l.planning, func(other *Try) bool { return other == c })
	switch {
	case c.stopped:
		l.Sched.Finish(&c.Chore, events, err, true)
	case errors.Is(err, plan.ErrCrowded):
		l.Sched.Postpone(&c.Chore, err)
	case errors.Is(err, object.ErrUnavailable):
		l.Sched.Stall(&c.Chore, err, l.now.Sub(cmp.Or(c.waiting, l.now)))
	default:
		final := files.IsRefusal(err) || api.KindOf(err) != "" || errors.Is(err, namespace.ErrLeaseLost)
		l.Sched.Finish(&c.Chore, events, err, final)
	}
}

// Unsent counts a task that could not be published as an attempt. Use it in a call.
func (l *Loop) Unsent(t *task.Task, err error) {
	outcome := task.Failed
	if errors.Is(err, object.ErrUnavailable) {
		outcome = task.Stalled
	}
	l.Sched.Report(&task.Report{
		Attempt: task.Attempt{ID: fmt.Sprintf("unsent-%x", t.Posting), Task: t.ID, Posting: t.Posting, Worker: "coordinator"},
		Outcome: outcome, Build: l.cfg.Build, Error: "cannot send the task: " + err.Error(),
	})
}
