package app

import (
	"context"
	"errors"
	"fmt"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/spec"
	"example.com/drover/infra/engine"
)

// Run runs a job to its end, and brings home output that belongs on this
// machine. Watch sees each status. The error is nil if the job has ended,
// however it did.
func (a *App) Run(ctx context.Context, s api.Spec, watch func(api.Job)) (api.Job, error) {
	job, err := a.Submit(ctx, s, true)
	if err != nil {
		return job, err
	}
	if job, err = a.Follow(ctx, job, watch); err == nil && job.State == api.Succeeded && s.Function != api.Compaction("").Function {
		a.CompactIfDue(ctx, job.Outputs...)
	}
	return job, err
}

// Submit starts a job. Without stay, this process will not be there at its end.
func (a *App) Submit(ctx context.Context, s api.Spec, stay bool) (api.Job, error) {
	s, err := a.build(ctx, s)
	if err != nil {
		return api.Job{}, err
	}
	_, err = spec.Relocate(engine.Functions, s, func(p spec.Mention) (string, error) {
		if p.Role == spec.Output && !stay && spec.IsLocal(p.Location) {
			return "", Usage("submit needs a dfs:// or s3:// output, since nobody will be there to download it; or use run")
		}
		return p.Location, nil
	})
	if err != nil {
		return api.Job{}, err
	}
	c, err := a.openCourier()
	if err != nil {
		return api.Job{}, err
	}
	if a.embedded != nil { // a server's workers could not be told a password
		var passwords map[string]string
		s, passwords = spec.CutPasswords(engine.Functions, s)
		n, _ := a.Node()
		for name, value := range passwords {
			n.Secrets.Lend(name, value)
		}
	}
	return c.Submit(ctx, s)
}

// Follow is the rest of Run, for a job that has been submitted or resumed.
// Ctrl-C cancels the job. Any other signal leaves a server's job running.
func (a *App) Follow(ctx context.Context, job api.Job, watch func(api.Job)) (api.Job, error) {
	job, err := a.Watch(ctx, job, watch)
	if cause := context.Cause(ctx); cause != nil && !job.State.Ended() {
		if a.embedded == nil && !errors.Is(cause, ErrInterrupted) {
			return job, fmt.Errorf("%w; the job goes on: drover job wait %s", cause, job.ID)
		}
		ctx = context.WithoutCancel(ctx)
		jobs, _ := a.Jobs()
		if _, err = jobs.Cancel(ctx, job.ID); err == nil || api.KindOf(err) == api.Conflict { // too late to cancel
			job, err = a.Watch(ctx, job, watch)
		}
	}
	if err != nil {
		return job, err
	}
	return job, a.Deliver(ctx, job)
}

// Watch returns a job's status at its end or, after an error, the last one seen.
func (a *App) Watch(ctx context.Context, job api.Job, watch func(api.Job)) (api.Job, error) {
	jobs, err := a.Jobs()
	if err != nil {
		return job, err
	}
	for status, err := range jobs.Watch(ctx, job.ID) {
		if err != nil {
			return job, err
		}
		job = status
		watch(job)
	}
	return job, nil
}
