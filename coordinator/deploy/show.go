package deploy

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/internal/access"
	"example.com/drover/coordinator/spec"
)

// Functions implements [api.Deployer].
func (c *Catalog) Functions(ctx context.Context) (list []api.Function, err error) {
	all, err := c.shelf.All(ctx)
	if err != nil {
		return nil, err
	}
	for _, fn := range c.Builtins.Shown() {
		list = append(list, api.Function{Function: *fn})
	}
	for _, r := range all {
		list = append(list, r.function())
	}
	return list, nil
}

// Definition implements [api.Deployer].
func (c *Catalog) Definition(ctx context.Context, name string) (api.Function, error) {
	fn, err := c.Find(ctx, name)
	if err == nil {
		fn.Definition = masked(*fn.Definition)
	}
	return fn, err
}

func masked(d api.Definition) *api.Definition {
	if d.Spec = spec.Masked(d.Spec); d.Notify != nil {
		notify := *d.Notify
		u, _ := url.Parse(notify.URL) // it has been checked
		notify.URL, d.Notify = u.Scheme+"://"+u.Host+"/...", &notify
	}
	return &d
}

// Function implements [api.Deployer].
func (c *Catalog) Function(ctx context.Context, name string) (api.Function, error) {
	if builtin := c.Builtins.Find(name); builtin != nil {
		return api.Function{Function: *builtin}, nil
	}
	r, err := c.get(ctx, name)
	if err != nil {
		return api.Function{}, err
	}
	// Counting comes before the reading of the runs, so that a file which is taken meanwhile shows in one or the other.
	var backlog *int64
	var problem error
	if upload := r.trigger().Upload; upload != "" && access.From(ctx).Sees(r.Owner) {
		var waiting int64
		if waiting, problem = c.watch(r.Name, upload).count(ctx); problem == nil {
			backlog = &waiting
		}
		if r, err = c.get(ctx, name); err != nil {
			return api.Function{}, err
		}
	}
	fn := r.function()
	fn.Definition, fn.Backlog = masked(*r.definition()), backlog
	for _, v := range r.Versions {
		fn.Versions = append(fn.Versions, v.Number)
	}
	if s, err := parseSchedule(r.trigger()); err == nil && !r.Paused {
		fn.NextTick = s.next(r.Ticked)
	}
	jobs, err := c.Jobs(ctx, name, time.Time{}, keptRuns)
	if err != nil {
		return fn, err
	}
	for _, job := range jobs {
		if !job.Submitted.Before(r.Created.Truncate(time.Millisecond)) {
			fn.Runs = append(fn.Runs, run{}.with(job).Run)
		}
	}
	if access.From(ctx).Sees(r.Owner) {
		addTrigger(&fn, r, jobs)
	}
	if problem != nil {
		fn.Problem = cmp.Or(fn.Problem, problem.Error())
	}
	slices.SortStableFunc(fn.Runs, func(a, b api.Run) int { return b.Submitted.Compare(a.Submitted) })
	fn.Runs = fn.Runs[:min(len(fn.Runs), keptRuns)]
	return fn, nil
}

// addTrigger adds what only the record knows.
func addTrigger(fn *api.Function, r *record, jobs []api.Job) {
	for _, run := range r.Runs {
		if i := slices.IndexFunc(fn.Runs, func(listed api.Run) bool { return listed.Job == run.Job }); i >= 0 {
			fn.Runs[i] = run.with(jobs[i]).Run
		} else if run.Trigger != "" {
			if fn.Runs = append(fn.Runs, run.Run); !run.State.Ended() && run.Error != "" {
				if fn.Problem = run.Error; fn.Backlog != nil {
					*fn.Backlog += run.Files
				}
			}
		}
	}
	if r.Undelivered != "" {
		fn.Notes = append(fn.Notes, fmt.Sprintf("%s waiting; the last to fail: %s", english.Plural(len(r.Outbox), "message is", "messages are"), r.Undelivered))
	}
}

// with returns a run as its job's status has it.
func (r run) with(job api.Job) run {
	r.Job, r.Function, r.Version, r.Trigger, r.Outputs = job.ID, job.Function, job.Version, job.Trigger, job.Outputs
	r.State, r.Error, r.Submitted, r.Ended = job.State, job.Error, job.Submitted, job.Ended
	return r
}
