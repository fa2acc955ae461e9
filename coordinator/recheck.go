package coordinator

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/drover/blocks/files"
	"example.com/drover/coordinator/internal/job"
	"example.com/drover/runtime/output"
)

// recheck takes up a step after a restart or for a resume. It takes back the output,
// and reopens the tasks whose input or files are no longer what was recorded.
func (t *term) recheck(ctx context.Context, c *job.Chore) (events []job.Event, err error) {
	var r *output.Reservation
	if c.Output() != nil {
		if r, err = t.outputs.reserve(ctx, c, phaseOf(c)); err != nil {
			return nil, err
		}
	}
	defer func() {
		if err != nil { // an output that is not held is never written, not even its manifest
			if r != nil && c.Past.Committed {
				t.warn(c.Job, "tidy the output", output.Purge(ctx, t.Access, *c.Output()))
			}
			t.outputs.release(c)
		}
	}()
	if len(c.Stages) == 0 {
		return nil, nil
	}
	doubtful, anew, err := t.recheckInput(ctx, c)
	if err != nil || r == nil {
		return doubtful, err
	}
	standing, tasks := audited(c)
	audit, err := r.Audit(ctx, standing)
	if err != nil {
		return nil, err
	}
	out, again := c.StepSpec().ShownOutput(), anew || len(doubtful)+len(audit.Lost) > 0
	switch {
	case again && c.Past.Consumer != "":
		return nil, files.Refusef("%s or its input has changed since %s began to publish from it; run the job anew", out, c.Past.Consumer)
	case again || audit.Unmarked:
	case c.Past.Committed:
		defer t.outputs.release(c)
		return nil, output.Purge(ctx, t.Access, *c.Output())
	default:
		return nil, nil
	}

	if err := r.Retract(ctx, audit); err != nil {
		return nil, err
	}
	events = job.Notes(audit.Altered.Remade(out))
	for i := 0; again && i < len(c.Past.Readers); i++ {
		events = append(events, job.Event{Voided: &c.Past.Readers[i]})
	}
	if anew {
		return append(events, job.Event{Voided: &c.Step}), t.settle(ctx, c, r, standing, audit)
	}
	return slices.Concat(events, []job.Event{reopenLost(c, audit, tasks)}, doubtful), nil
}

// glance reopens the tasks of a per-file step whose published files have gone, or
// changed in size, before its commit. It does so once for each, since whatever
// takes the files away may never stop.
func (t *term) glance(ctx context.Context, c *job.Chore) ([]job.Event, error) {
	if !c.StepSpec().PerFile {
		return nil, nil
	}
	r, out := t.outputs.held(c), c.StepSpec().ShownOutput()
	standing, tasks := audited(c)
	audit, err := r.Glance(ctx, standing)
	if err != nil || len(audit.Lost) == 0 {
		return nil, err
	}
	if slices.ContainsFunc(audit.Lost, func(i int) bool { return len(standing[i].Former) > 0 }) {
		return nil, files.Refusef("files in %s keep being removed or changed; leave them until the job has ended, and resume it", out)
	}
	events := job.Notes(remadeNote(c), audit.Altered.Remade(out))
	return append(events, reopenLost(c, audit, tasks)), r.Retract(ctx, audit)
}

func remadeNote(c *job.Chore) string {
	return fmt.Sprintf("files in %s were removed or changed while the job ran, and are made again", c.StepSpec().ShownOutput())
}

// reopenLost reopens the tasks that an audit of what [audited] returns has found lost.
func reopenLost(c *job.Chore, audit *output.Audit, tasks []int) job.Event {
	var lost []int
	for _, i := range audit.Lost {
		lost = append(lost, tasks[i])
	}
	return reopen(c.Stages[len(c.Stages)-1], lost)
}

// recheckInput reopens the tasks whose input may have changed. A step with --update
// is to be planned anew if it has, or if there is more to make; any other step fails.
func (t *term) recheckInput(ctx context.Context, c *job.Chore) (doubtful []job.Event, anew bool, err error) {
	step := c.StepSpec()
	touched, err := t.planner.Recheck(ctx, c)
	switch changed := errors.Is(err, files.ErrChanged); {
	case changed && step.Update:
		return nil, true, nil
	case changed && step.PerFile:
		return nil, false, files.Refusef("%v; run the job again with --update", err)
	case changed:
		return nil, false, files.Refusef("%v; run the job anew", err)
	}
	for k, tasks := range touched {
		if len(tasks) > 0 {
			doubtful = append(doubtful, reopen(c.Stages[k], tasks))
		}
	}
	if err != nil || !step.Update {
		return doubtful, false, err
	}
	covered, err := t.planner.Covers(ctx, c)
	return doubtful, !covered, err
}

func reopen(stage *job.Snapshot, tasks []int) job.Event {
	return job.Event{Reopened: &job.Selection{Stage: stage.Number, Tasks: tasks}}
}

func phaseOf(c *job.Chore) output.Phase {
	switch {
	case c.Past.Committed:
		return output.Committed
	case c.Past.Exposed:
		return output.Committing
	}
	return output.Resumed
}

// audited returns a step's results, which end with those of its last stage, and
// for each of those its task.
func audited(c *job.Chore) (standing []output.Result, tasks []int) {
	standing = results(c)
	last := c.Stages[len(c.Stages)-1]
	for i := range last.Results {
		tasks = append(tasks, i)
	}
	if last.Shared.Output == nil {
		return nil, nil
	}
	return standing, append(make([]int, len(standing)-len(tasks)), tasks...)
}

// settle lists in the manifest what a step with --update has made so far, for it
// to be planned anew.
func (t *term) settle(ctx context.Context, c *job.Chore, r *output.Reservation, standing []output.Result, audit *output.Audit) error {
	for _, i := range audit.Lost {
		if !standing[i].Published {
			standing[i] = output.Result{}
		}
	}
	if err := r.Commit(ctx, standing, false); err != nil {
		return fmt.Errorf("listing what it has made: %w", err)
	}
	t.outputs.release(c)
	_, err := t.outputs.reserve(ctx, c, output.Resumed)
	return err
}
