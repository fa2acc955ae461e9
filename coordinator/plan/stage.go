package plan

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"example.com/drover/coordinator/internal/job"
	"example.com/drover/runtime/documents"
	"example.com/drover/runtime/task"
)

// Reports may carry small results inline, which saves an object each. The
// journal holds them, so a stage shares one allowance among its tasks.
const (
	inlinePerStage = 8 << 20
	minInline      = 128
	maxInline      = 32 << 10
)

// Build returns the events that add the stage a chore asks for.
func (p *Planner) Build(ctx context.Context, c *job.Chore) ([]job.Event, error) {
	stage := Describe(c)
	tasks := make([]job.TaskSpec, Width(c.Layout, c.Index))
	var account documents.Account
	if c.Layout.Plan.Stages[c.Index].Read != nil {
		var err error
		if tasks, err = p.readTasks(ctx, c, &stage, &account); err != nil {
			return nil, err
		}
	}
	encoded := int64(len(task.Encode(&stage)))
	for i := range tasks {
		encoded += tasks[i].Weight()
	}
	if err := p.admit(c, int64(len(tasks)), encoded); err != nil {
		return nil, err
	}
	stage.Shared.Inline = min(max(inlinePerStage/max(len(tasks), 1), minInline), maxInline)
	stage.Unlisted, stage.Table = account.Lines, account.Table
	return append(job.Notes(account.Notes(c.StepSpec().Output)...), job.AddStage(stage, tasks)...), nil
}

// Describe returns the stage that a chore asks for, without its tasks.
func Describe(c *job.Chore) job.StageSpec {
	step, layout := c.StepSpec(), c.Layout
	planned := &layout.Plan.Stages[c.Index]
	stage := c.Frame()
	stage.Shared = task.Stage{
		Function: step.Function, Setup: layout.Setup, Name: planned.Name, Round: cmp.Or(c.Round, c.Pass),
		Code: layout.Code, Files: layout.Files, Totals: stage.Shared.Totals, Text: step.Text(),
		Sample:     planned.Read != nil && planned.Read.Sample,
		Partitions: partitions(layout, c.Index),
		MaxRejects: step.MaxRejects, Timeout: c.Spec.TaskTimeout, Memory: planned.Memory,
	}
	for _, name := range slices.Sorted(maps.Keys(step.Env)) {
		stage.Shared.Env = append(stage.Shared.Env, name+"="+step.Env[name])
	}
	if stage.Aside {
		stage.Shared.MaxRejects = math.MaxInt64 // the stage that reads it all will judge
	}
	if out := c.Output(); out != nil && stage.Shared.Partitions == 0 {
		out.PartPrefix, out.OmitEmpty, out.Recipe = "part-m-", layout.Plan.OmitEmpty, layout.Recipe
		if len(stage.From) > 0 || step.Delivers && len(c.Feeds[0].From) > 0 {
			out.PartPrefix = "part-r-"
		}
		out.PartPrefix = cmp.Or(step.PartPrefix, out.PartPrefix)
		stage.Shared.Output = out
	}
	return stage
}

// Width is the number of tasks of a stage that reads earlier stages.
func Width(layout *job.Layout, index int) int {
	return cmp.Or(layout.Plan.Stages[index].Tasks, layout.Reducers)
}

// partitions is how many ways a stage divides what it emits; 0 for the last.
func partitions(layout *job.Layout, index int) int {
	stages := layout.Plan.Stages
	if index == len(stages)-1 {
		return 0
	}
	for i := range stages {
		if slices.Contains(stages[i].From, stages[index].Name) {
			return Width(layout, i)
		}
	}
	return 1
}
