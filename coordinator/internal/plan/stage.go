package plan

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"sync"

	"example.com/drover/coordinator/internal/job"
	"example.com/drover/coordinator/spec"
	"example.com/drover/functions/mr/graph"
	"example.com/drover/runtime/blob"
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

// Inline returns the [task.Stage.Inline] of a stage with a number of tasks.
func Inline(tasks int) int { return min(max(inlinePerStage/max(tasks, 1), minInline), maxInline) }

// inlineConfig is the largest config that each task of a stage carries itself.
const inlineConfig = 8 << 10

// Build returns the events that add the stages a chore asks for, which share their
// round trips. If only some fail, those are left for the next chore to try and report.
func (p *Planner) Build(ctx context.Context, c *job.Chore) ([]job.Event, error) {
	each := c.Builds()
	events, errs := make([][]job.Event, len(each)), make([]error, len(each))
	var building sync.WaitGroup
	for i, one := range each {
		building.Go(func() { events[i], errs[i] = p.build(ctx, one) })
	}
	if building.Wait(); !slices.Contains(errs, nil) {
		return nil, errs[0]
	}
	return append(Merges(c, p.costs()), slices.Concat(events...)...), nil
}

func (p *Planner) build(ctx context.Context, c *job.Chore) ([]job.Event, error) {
	stage, tasks := Describe(c), Tasks(c)
	var account documents.Account
	var err error
	if growth := stage.Shared.Growth; growth != nil {
		if growth.Config, err = blob.Put(ctx, p.Access, blob.WorkPrefix(c.Job), c.Planned().Config, inlineConfig); err != nil {
			return nil, err
		}
	}
	if stage.Listing = c.Layout.Listing.Partial; c.Planned().Read != nil && !stage.Listing {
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
	if stage.Shared.Inline = Inline(len(tasks)); stage.Listing {
		stage.Shared.Inline = minInline
	}
	stage.Unlisted, stage.Table, stage.Settled = account.Lines, account.Table, account.Settled
	return append(job.Notes(account.Notes(c.StepSpec().ShownOutput())...), job.AddStage(stage, tasks)...), nil
}

// Describe returns the stage that a chore asks for, without its tasks.
func Describe(c *job.Chore) job.StageSpec {
	step, layout := c.StepSpec(), c.Layout
	planned := c.Planned()
	stage := c.Frame()
	stage.Shared = task.Stage{
		Function: step.Function, Setup: layout.Setup, Name: planned.Name, Round: cmp.Or(c.Round, c.Pass),
		Code: layout.Code, Files: layout.Files, Totals: stage.Shared.Totals, Text: step.Text(),
		Sample:     planned.Read != nil && planned.Read.Sample,
		Partitions: planned.Partitions, Sends: planned.Sends, Aliases: stage.Shared.Aliases, Growth: growthOf(c),
		Measured:   c.Graph.Open,
		MaxRejects: step.MaxRejects, Timeout: c.Spec.TaskTimeout, Memory: planned.Memory,
	}
	for _, name := range slices.Sorted(maps.Keys(step.Env)) {
		stage.Shared.Env = append(stage.Shared.Env, name+"="+step.Env[name])
	}
	stage.Shared.Secrets = step.Secrets
	stage.Shared.OtherSecrets = slices.DeleteFunc(spec.SecretsOf(c.Spec.Steps), func(name string) bool { return slices.Contains(step.Secrets, name) })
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

// growthOf returns the [task.Stage.Growth] of the stage that a chore asks for, without its Config.
func growthOf(c *job.Chore) *task.Growth {
	g := c.Graph
	if c.Index < g.Fixed {
		return nil
	}
	growth := &task.Growth{Makers: map[string]task.Blob{}}
	if g.Final(c.Index) {
		growth.Format, growth.Columns = g.Format, g.Columns
	}
	for _, name := range c.Planned().From {
		if maker := c.Maker(graph.Edge{Stage: g.Index(name)}).Shared; maker.Growth != nil && !maker.Sends {
			growth.Makers[name] = maker.Growth.Config
		}
	}
	return growth
}

// Tasks returns those of the stage that a chore asks for, unless it reads input.
func Tasks(c *job.Chore) []job.TaskSpec {
	planned := c.Planned()
	if planned.Read != nil {
		return nil
	}
	tasks := make([]job.TaskSpec, planned.Tasks)
	for i, share := range planned.Shares {
		tasks[i].Share = new(task.ShareOf(share))
	}
	return tasks
}
