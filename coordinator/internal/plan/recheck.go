package plan

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"example.com/drover/blocks/files"
	"example.com/drover/coordinator/internal/job"
	"example.com/drover/runtime/documents"
	"example.com/drover/runtime/input"
)

const rechecksAtOnce = 16

// Recheck fails with files.ErrChanged if the step's manifest, or a file that a
// finished task has read, has since changed. For each stage, it returns the tasks whose files only may have.
func (p *Planner) Recheck(ctx context.Context, c *job.Chore) (doubtful [][]int, err error) {
	doubtful = make([][]int, len(c.Stages))
	if !c.Past.Resumed {
		return doubtful, nil
	}
	var outputs []files.Location // which their own steps check
	for _, from := range c.StepSpec().Needs() {
		if at, err := files.Parse(c.Spec.Steps[from].Output); err == nil {
			outputs = append(outputs, at)
		}
	}
	skip := func(at files.Location) bool {
		return slices.ContainsFunc(outputs, func(out files.Location) bool { return out.Holds(at) })
	}
	if table := c.Stages[0].Table; table != nil && !skip(table.At) {
		if _, err := p.Access.Recheck(ctx, *table); err != nil {
			return nil, err
		}
	}
	if c.Layout.Listing.Snapshot() {
		return doubtful, nil
	}
	for k, stage := range c.Stages {
		touched := make([]bool, stage.Shared.Tasks)
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(rechecksAtOnce)
		for i := range stage.Results {
			if split := c.Past.Split(k, i); !split.IsZero() {
				group.Go(func() (err error) {
					touched[i], err = input.Recheck(ctx, p.Access, split, skip)
					return err
				})
			}
		}
		if err := group.Wait(); err != nil {
			return nil, err
		}
		for i := range touched {
			if touched[i] {
				doubtful[k] = append(doubtful[k], i)
			}
		}
	}
	return doubtful, nil
}

// Covers reports whether the tasks of a step with --update still have all the
// documents that need making.
func (p *Planner) Covers(ctx context.Context, c *job.Chore) (bool, error) {
	stage := c.Stages[0]
	cut := input.Cut{Job: c.Job, Read: *c.Graph.Stages[0].Read, Size: c.Layout.SplitSize, Text: stage.Shared.Text}
	covered := true
	check := func(l *input.Listing) (err error) {
		covered, err = documents.Covers(ctx, p.Access, l, documents.Cut{Cut: cut, Output: stage.Shared.Output, Originals: c.StepSpec().Originals}, splitsOf(c))
		return err
	}
	var err error
	switch listing := &c.Layout.Listing; {
	case stage.Listing: // the rest of its planning begins again
	case listing.Partial:
		_, err = input.Follow(ctx, p.Access, listRequest(c), listing, check)
	default:
		err = check(listing)
	}
	return covered, err
}
