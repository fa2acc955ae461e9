package coordinator

import (
	"context"
	"errors"
	"fmt"

	"example.com/drover/blocks"
	"example.com/drover/coordinator/internal/job"
	"example.com/drover/coordinator/sched"
	"example.com/drover/runtime/task"
)

// errDeposed sends a client on to the next leader.
var errDeposed = fmt.Errorf("%w: %v", blocks.ErrKVOutage, errStandby)

// Dispatch is a namespace.Crew of the workers. While there are none it waits.
func (c *Coordinator) Dispatch(ctx context.Context, what string, errands []blocks.Errand, take func(int, blocks.Outcome)) error {
	t, err := c.current()
	if err != nil {
		return errDeposed
	}
	tasks := make([]job.TaskSpec, len(errands))
	memory, urgent := int64(0), false
	for i := range errands {
		e := &errands[i]
		tasks[i], memory = job.TaskSpec{Split: task.Blob{Data: task.Encode(e)}, Bytes: e.Bytes}, max(memory, e.Memory())
		urgent = urgent || e.Urgent
		if site, ok := t.Access.Stores.Site(e.Near); ok {
			tasks[i].Hosts = []string{site.Host}
		}
	}
	id, events := "upkeep-"+t.NewID(), make(chan job.Event, len(errands)+1)
	t.post(func() {
		t.errands[id] = events
		t.sched.SubmitErrands(id, what, tasks, memory, urgent)
	})
	defer t.post(func() { t.sched.CancelErrands(id) })
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-t.ctx.Done():
			return errDeposed
		case e := <-events:
			if e.Ended && e.Verdict.Error != "" {
				return errors.New(e.Verdict.Error)
			} else if e.Ended {
				return nil
			}
			var outcome blocks.Outcome
			if err := task.Decode(e.Attempt.Report.Errand, &outcome); err != nil {
				return err
			}
			take(e.Attempt.Report.Attempt.Task.Index, outcome)
		}
	}
	return context.Cause(ctx)
}

// returnErrands passes results and ends to those who wait for them.
func (t *term) returnErrands(records []sched.Record) {
	for _, r := range records {
		if e := r.Event; e.Ended || e.Attempt != nil && e.Attempt.Report.Outcome == task.Succeeded {
			t.errands[r.Job] <- e // it has room for all
		}
		if r.Event.Ended {
			delete(t.errands, r.Job)
		}
	}
}
