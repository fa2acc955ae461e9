package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/google/uuid"

	"example.com/drover/blocks/files"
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
	return a.Follow(ctx, job, watch)
}

// Submit starts a job. Without stay, this process will not be there at its end.
func (a *App) Submit(ctx context.Context, s api.Spec, stay bool) (api.Job, error) {
	s, err := a.build(ctx, s)
	if err != nil {
		return api.Job{}, err
	}
	s, err = spec.Relocate(engine.Functions, s, func(p spec.Place) (string, error) {
		if p.Role == spec.Output && !stay && spec.IsLocal(p.Location) {
			return "", Usage("submit needs a dfs:// or s3:// output, since nobody will be there to download it; or use run")
		}
		if p.Role == spec.Output && p.Location == Stdout {
			return p.Location, nil
		}
		if _, err := os.Lstat(p.Location); err != nil && p.Role == spec.Input && len(s.Steps) > 0 && !strings.ContainsAny(p.Location, "/*?[{") {
			return "", api.Errorf(api.Invalid, p.Field, "%q is neither a step nor a file%s", p.Location, spec.Suggest(p.Location, spec.StepNames(s.Steps)))
		}
		if _, err := os.Lstat(p.Location); err != nil && p.Role == spec.Shipped && slices.Contains(spec.StepNames(s.Steps), p.Location) {
			return "", api.Errorf(api.Invalid, p.Field, "%q is neither an earlier step nor a file", p.Location)
		}
		// No shell has seen a path in a spec or in quotes.
		if rest, ok := strings.CutPrefix(p.Location, "~/"); ok {
			home, err := os.UserHomeDir()
			if err != nil {
				return "", Usage("%s: %w", p.Location, err)
			}
			p.Location = home + "/" + rest
		}
		l, err := files.Parse(p.Location)
		return l.String(), err
	})
	if err != nil {
		return api.Job{}, err
	}
	jobs, err := a.Jobs()
	if err != nil {
		return api.Job{}, err
	}
	s, ferry, err := a.carry(ctx, s)
	if err != nil {
		return api.Job{}, err
	}
	key := uuid.NewString()
	if ferry.remote {
		key = a.clientName() + "/" + key
	}
	job, err := jobs.Submit(ctx, s, key)
	return job, ferry.submitted(ctx, job, err)
}

// clientName tells a server this data folder's jobs from those of other users, whose
// paths may be the same. Where it cannot be kept, every command has its own.
func (a *App) clientName() string {
	s, _ := a.Settings() // there is no job without them
	saved, _ := os.ReadFile(s.Path("client"))
	id, err := uuid.ParseBytes(saved)
	if err != nil {
		id = uuid.New()
		_ = errors.Join(os.MkdirAll(s.DataDir, 0o700), os.WriteFile(s.Path("client"), []byte(id.String()), 0o600))
	}
	host, _ := os.Hostname() // machines may be copies of one image
	return uuid.NewSHA1(id, []byte(host)).String()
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
	return a.Deliver(ctx, job)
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

// IsPackage reports whether a function's name is the folder of a Go package.
func IsPackage(function string) bool {
	return strings.HasPrefix(function, ".") || strings.Contains(function, "/")
}
