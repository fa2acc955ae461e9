package coordinator

import (
	"context"
	"slices"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/internal/access"
	"example.com/drover/coordinator/internal/job"
	"example.com/drover/coordinator/spec"
)

var _ api.Historian = (*Coordinator)(nil)

// Jobs implements [api.Service].
func (c *Coordinator) Jobs(ctx context.Context, page api.Page) (api.List[api.Job], error) {
	return c.Find(ctx, api.Filter{}, page)
}

// Find implements [api.Historian].
func (c *Coordinator) Find(ctx context.Context, filter api.Filter, page api.Page) (api.List[api.Job], error) {
	return ask(ctx, c, func(t *term) (api.List[api.Job], error) {
		list, jobs := api.List[api.Job]{Items: []api.Job{}}, t.jobs.All
		if page.After != "" { // the jobs before one that has expired are as good as gone
			jobs = jobs[:max(slices.Index(jobs, t.jobs.Get(page.After)), 0)]
		}
		for _, j := range slices.Backward(jobs) {
			if !access.From(ctx).Sees(j.Spec.Owner) || !filter.Passes(j.Heading()) {
				continue
			}
			if n := len(list.Items); n == limit(page, 100, 1000) {
				list.Next = list.Items[n-1].ID
				break
			}
			status := t.sched.Status(j)
			status.Stages, status.Steps = nil, nil
			list.Items = append(list.Items, status)
		}
		return list, filter.Check()
	})
}

// Spec implements [api.Historian].
func (c *Coordinator) Spec(ctx context.Context, id string) (api.Spec, error) {
	var client string
	given, err := inspect(ctx, c, id, func(_ *term, j *job.Job) (spec.Given, error) {
		client = api.ClientOf(j.Key)
		return j.Given, nil
	})
	if err != nil {
		return api.Spec{}, err
	}
	return given.Shown(id, client)
}

// unmask gives a rerun the values of env that its spec leaves to the earlier job.
func (c *Coordinator) unmask(ctx context.Context, s api.Spec) (api.Spec, error) {
	return spec.Unmask(s, func(id string) (spec.Given, error) {
		return inspect(ctx, c, id, func(_ *term, j *job.Job) (spec.Given, error) { return j.Given, nil })
	})
}
