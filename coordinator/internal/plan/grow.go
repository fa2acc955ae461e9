package plan

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/internal/job"
	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/graph"
	"example.com/drover/runtime/batches"
)

// assumedBudget stands for a task's memory in a fleet that has yet to be started.
const assumedBudget = 256 << 20

// Grow asks a step's function for more stages, for a fleet with a number of slots.
func (p *Planner) Grow(ctx context.Context, c *job.Chore, slots int) ([]job.Event, error) {
	_, plan, err := c.StepSpec().Plan(c.Layout.Setup.InputBytes, c.Layout.Setup.Formats...)
	if err != nil {
		return nil, err
	}
	if plan.Grow == nil {
		return nil, api.Errorf(api.Invalid, "", "the function's plan no longer grows; run the job anew")
	}
	return Extend(c, plan.Grow, slots, func(stage *job.Snapshot) ([][]byte, []int, error) {
		return batches.Read(ctx, p.Access, job.Input{Snapshot: stage}.Holdings(), stage.Shared.Tasks, stage.Shared.Partitions)
	})
}

// A Reader returns the batches of a stage, or else the tasks whose results are lost.
type Reader func(*job.Snapshot) (batches [][]byte, lost []int, err error)

// Extend is [Planner.Grow], given the plan's code and a reader. If that finds results
// lost, the events reopen their tasks, and the plan is asked again when they are done.
func Extend(c *job.Chore, grow func(*mr.Progress) (mr.Growth, error), slots int, reader Reader) ([]job.Event, error) {
	var mu sync.Mutex
	var read []*job.Snapshot
	var reopened []job.Event // these two outrank what the plan's code has made of them
	var fault error
	progress := &mr.Progress{
		Step: fmt.Sprint(c.Job, "/", c.Step), Stages: c.Progress(), Workers: c.Workers, Slots: cmp.Or(slots, assumedSlots), Memory: cmp.Or(c.Budget, assumedBudget), Reducers: c.StepSpec().Reducers,
	}
	progress.Read = func(name string) ([][]byte, error) {
		if err := c.Graph.CheckRead(progress, name); err != nil {
			return nil, err
		}
		stage := c.Maker(graph.Edge{Stage: c.Graph.Index(name)})
		list, lost, err := reader(stage)
		mu.Lock()
		defer mu.Unlock()
		read, fault = append(read, stage), cmp.Or(fault, err)
		if len(lost) > 0 {
			reopened = append(reopened, job.Event{Reopened: &job.Selection{Stage: stage.Number, Tasks: lost}})
			err = fmt.Errorf("a result of stage %q is lost", name)
		}
		return list, err
	}
	growth, err := c.Graph.Ask(grow, progress, len(c.StepSpec().Input))
	switch {
	case len(reopened) > 0:
		return reopened, nil
	case fault != nil:
		return nil, fmt.Errorf("reading a stage's batches: %w", fault)
	case err != nil:
		return nil, api.Errorf(api.Invalid, "", "%v", err)
	}
	return []job.Event{c.Grown(&growth, read)}, nil
}
