package disk

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"example.com/drover/blocks/files"
	"example.com/drover/coordinator/api"
	"example.com/drover/runtime/blob"
	"example.com/drover/runtime/output"
	"example.com/drover/runtime/task"
)

const jobsAtOnce = 8

// unstage removes the files that the job has not published.
func (r Remains) unstage(ctx context.Context, a *files.Access) (err error) {
	for _, out := range r.Staging {
		err = errors.Join(err, output.Purge(ctx, a, task.Output{Job: r.Job, Location: out}))
	}
	return err
}

// Conclude drops what a job that will never run again has no use for. Like Expire,
// it leaves blocks to the collector.
func (r Remains) Conclude(ctx context.Context, a *files.Access) error {
	return r.abandon(ctx, a, blob.WorkPrefix(r.Job), r.Uploads)
}

// Expire drops all that the job keeps.
func (r Remains) Expire(ctx context.Context, a *files.Access) error {
	return errors.Join(r.unstage(ctx, a), r.abandon(ctx, a, blob.JobPrefix(r.Job), slices.Concat(r.Uploads, r.Results)))
}

func (r Remains) abandon(ctx context.Context, a *files.Access, prefix string, folders []string) error {
	_, deleteErr := blob.DeletePrefix(ctx, a, prefix)
	releaseErr := a.Namespace.Release(ctx, r.Job)
	_, err := a.Namespace.Discard(ctx, folders...)
	return errors.Join(deleteErr, releaseErr, err)
}

// Clear frees at once what a resume of the job would need, and leaves its logs.
func (r Remains) Clear(ctx context.Context, a *files.Access) error {
	if problems := free(ctx, a, []Remains{r}, blob.WorkPrefix).Problems; len(problems) > 0 {
		return errors.New(strings.Join(problems, "; "))
	}
	return nil
}

// Remove frees at once all that some jobs keep, and returns those that may now be
// forgotten. It needs no room on the stores until it has made some. A job whose
// staged files cannot be removed must stay, since nothing else knows of them.
func Remove(ctx context.Context, a *files.Access, jobs []Remains) api.Removal {
	return free(ctx, a, jobs, blob.JobPrefix)
}

func free(ctx context.Context, a *files.Access, jobs []Remains, prefix func(job string) string) api.Removal {
	done := api.Removal{Jobs: []api.RemovedJob{}}
	var mu sync.Mutex
	note := func(bytes int64, err error) {
		mu.Lock()
		defer mu.Unlock()
		if done.Freed += bytes; err != nil && len(done.Problems) < 10 {
			done.Problems = append(done.Problems, strings.ReplaceAll(err.Error(), "\n", "; "))
		}
	}
	stuck := make([]error, len(jobs))
	var g errgroup.Group
	g.SetLimit(jobsAtOnce)
	for i, r := range jobs {
		g.Go(func() error {
			objects := prefix(r.Job)
			if stuck[i] = r.unstage(ctx, a); stuck[i] != nil {
				objects = blob.WorkPrefix(r.Job) // the rest has the notes of its S3 uploads
				note(0, fmt.Errorf("job %s stays, since its unpublished files cannot be removed: %w", r.Job, stuck[i]))
			}
			bytes, err := blob.DeletePrefix(ctx, a, objects)
			note(bytes, leftOver(errors.Join(err, a.Namespace.Release(ctx, r.Job))))
			return nil
		})
	}
	_ = g.Wait()
	var writers, folders []string
	for i, r := range jobs {
		if slices.ContainsFunc(r.Outputs, func(out string) bool { return strings.HasPrefix(out, "dfs:") }) {
			writers = append(writers, r.Job)
		}
		if folders = append(append(folders, r.Uploads...), r.Results...); stuck[i] == nil {
			done.Jobs = append(done.Jobs, api.RemovedJob{ID: r.Job, Outputs: append([]string{}, r.Shown.Outputs...), Tickets: r.Shown.Tickets})
		}
	}
	bytes, err := a.Namespace.Reclaim(ctx, writers, folders)
	if note(bytes, leftOver(err)); err != nil && len(folders) > 0 { // the collector does not take those
		done.Jobs = slices.DeleteFunc(done.Jobs, func(gone api.RemovedJob) bool {
			return slices.ContainsFunc(jobs, func(r Remains) bool { return r.Job == gone.ID && len(r.Uploads)+len(r.Results) > 0 })
		})
	}
	return done
}

func leftOver(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("some space is left for later: %w", err)
}

// StillRunning is the refusal to remove a job that has not ended.
func StillRunning(id string) error {
	return api.Errorf(api.Conflict, "", "job %s has not ended; wait for it, or run drover job cancel %[1]s", id)
}
