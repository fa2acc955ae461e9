package coordinator

import (
	"context"
	"errors"
	"slices"

	"example.com/drover/blocks/files"
	"example.com/drover/blocks/object"
	"example.com/drover/coordinator/internal/job"
	"example.com/drover/coordinator/internal/lead"
	"example.com/drover/coordinator/internal/plan"
	"example.com/drover/runtime/output"
	"example.com/drover/runtime/reader"
)

// start does a chore beside the loop, hands the outcome back, and then closes the channel.
func (t *term) start(c *lead.Try) <-chan struct{} {
	ctx, cancel := context.WithCancel(t.ctx)
	t.chores[c] = cancel
	slots := max(t.sched.Slots(), t.Slots)
	// Patience lets a chore keep its work through a short outage, and say so.
	patience := object.Patience{
		Silent: min(object.Brief.Silent, c.Spec.TaskTimeout), Busy: min(object.Brief.Busy, c.Spec.TaskTimeout),
		Notify: func(err error) { t.post(func() { t.loop.Await(c, err) }) },
	}
	done := make(chan struct{})
	t.background.Go(func() {
		defer close(done)
		defer cancel()
		events, err := t.perform(object.WithPatience(ctx, patience), &c.Chore, slots)
		if t.ctx.Err() != nil {
			return // the next leader does it again
		}
		if ctx.Err() == nil && !errors.Is(err, plan.ErrCrowded) {
			t.warn(c.Job, string(c.Kind), err)
		}
		t.post(func() {
			delete(t.chores, c)
			t.loop.Finish(c, events, err)
		})
	})
	return done
}

func (t *term) perform(ctx context.Context, c *job.Chore, slots int) ([]job.Event, error) {
	switch c.Kind {
	case job.Reserve:
		_, err := t.outputs.reserve(ctx, c, output.Resumed)
		return nil, err
	case job.Recheck:
		return t.recheck(ctx, c)
	case job.Lay:
		layout, err := t.planner.Lay(ctx, c, slots)
		return []job.Event{{Laid: layout}}, err
	case job.Build:
		return t.planner.Build(ctx, c)
	case job.Grow:
		return t.planner.Grow(ctx, c, slots)
	case job.Extend:
		return t.planner.Extend(ctx, t.ctx, c, slots)
	case job.Publish:
		return t.publishFiles(ctx, c)
	case job.Commit:
		return t.commit(ctx, c)
	}
	defer t.outputs.release(c)
	if c.Sealed { // a commit is only ever rolled forward, by a resume
		return nil, nil
	}
	if r := t.outputs.held(c); r != nil {
		return nil, r.Abandon(ctx, results(c))
	}
	// Nothing has held the output for a while, so it may be another job's by now.
	return nil, output.Purge(ctx, t.Access, *c.Output(), results(c)...)
}

// publishFiles publishes the files of a per-file step's finished tasks together or,
// if some are lost, task by task until it finds whose.
func (t *term) publishFiles(ctx context.Context, c *job.Chore) ([]job.Event, error) {
	r, stage := t.outputs.held(c), c.Stages[len(c.Stages)-1]
	tasks := stage.Unpublished[:min(len(stage.Unpublished), job.PublishedAtOnce)]
	list := make([]output.Result, len(tasks))
	for k, i := range tasks {
		list[k] = resultOf(stage, i, stage.Result(i))
	}
	err := r.Publish(ctx, list...)
	if errors.Is(err, output.ErrLost) {
		for k, i := range tasks {
			if err = r.Publish(ctx, list[k]); errors.Is(err, output.ErrLost) {
				return []job.Event{reopen(stage, []int{i})}, nil
			} else if err != nil {
				break
			}
		}
	}
	return []job.Event{{Published: &job.Selection{Stage: stage.Number, Tasks: tasks}}}, err
}

var errUncovered = errors.New("there is more to make")

// commit publishes a step, unless some of its work must be done again.
func (t *term) commit(ctx context.Context, c *job.Chore) ([]job.Event, error) {
	if events, err := t.glance(ctx, c); err != nil || len(events) > 0 {
		return events, err
	}
	list, err := t.numbered(ctx, c)
	if err != nil {
		return nil, err
	}
	list = append(list, output.Result{Format: c.StoredFormat(), Settled: c.Stages[0].Settled})
	r := t.outputs.held(c)
	if c.StepSpec().Update { // it may have passed over an output that has gone since
		r.OnSpoiled = func(ctx context.Context) error {
			if covered, err := t.planner.Covers(ctx, c); covered || err != nil {
				return err
			}
			return errUncovered
		}
	}
	err = r.Commit(ctx, list, !c.TooManyRejects())
	switch r.OnSpoiled = nil; {
	case errors.Is(err, errUncovered):
		return append(job.Notes(remadeNote(c)), job.Event{Voided: &c.Step}), t.settle(ctx, c, r, list, &output.Audit{})
	case errors.Is(err, output.ErrLost) && restage(c) != nil:
		return restage(c), nil
	case err != nil:
		return nil, err
	}
	t.outputs.release(c)
	events := []job.Event{{Committed: &c.Step}}
	if (c.StepSpec().File || files.IsTable(c.StepSpec().Output)) && slices.ContainsFunc(list, func(r output.Result) bool { return !r.Rejects.IsZero() }) {
		events = append(job.Notes("to see the rejects: drover job logs "+c.Job), events...)
	}
	return events, nil
}

// restage reopens the tasks whose files are staged and not yet published.
func restage(c *job.Chore) (events []job.Event) {
	for _, stage := range c.Stages {
		lost := job.Selection{Stage: stage.Number}
		for i, result := range stage.Results {
			if !result.Staged.IsZero() && !stage.Published(i) {
				lost.Tasks = append(lost.Tasks, i)
			}
		}
		if len(lost.Tasks) > 0 {
			events = append(events, job.Event{Reopened: &lost})
		}
	}
	return events
}

// results lists what a step's tasks give to its output.
func results(c *job.Chore) (list []output.Result) {
	for _, stage := range slices.Concat(c.Delivered, c.Stages) {
		list = append(list, resultsOf(stage)...)
	}
	return list
}

// numbered is results, with what the rejects need to count lines from their files' starts.
func (t *term) numbered(ctx context.Context, c *job.Chore) (list []output.Result, err error) {
	for _, stage := range slices.Concat(c.Delivered, c.Stages) {
		at := len(list) + len(stage.Unlisted)
		if list = append(list, resultsOf(stage)...); stage.Rejected == 0 {
			continue
		}
		numbering := reader.Numbering{Access: t.Access, Text: stage.Shared.Text, Recount: true}
		for _, r := range stage.Results {
			if numbering.Add(r.Span); r.Rejected > 0 {
				if list[at].FirstLine, err = numbering.First(ctx); err != nil {
					return nil, err
				}
			}
			at++
		}
	}
	return list, nil
}

// resultsOf lists a stage's skipped files, and then its tasks' results if they matter.
func resultsOf(stage *job.Snapshot) (list []output.Result) {
	for _, lines := range stage.Unlisted {
		list = append(list, output.Result{Skipped: lines})
	}
	if stage.Shared.Output == nil && stage.Rejected == 0 {
		return list
	}
	for i, r := range stage.Results {
		list = append(list, resultOf(stage, i, r))
	}
	return list
}

func resultOf(stage *job.Snapshot, i int, r job.Result) output.Result {
	return output.Result{Staged: r.Staged, Manifest: r.Manifest, Rejects: r.Rejects, Former: stage.Former[i], Published: stage.Published(i)}
}
