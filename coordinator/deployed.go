package coordinator

import (
	"context"
	"maps"
	"slices"
	"time"

	"example.com/drover/blocks/files"
	"example.com/drover/blocks/namespace"
	"example.com/drover/blocks/object"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/internal/access"
	"example.com/drover/coordinator/internal/job"
	"example.com/drover/coordinator/spec"
)

// Launch is Submit for a caller that has an expander of its own, as a trigger has.
func (c *Coordinator) Launch(ctx context.Context, e *spec.Expander, given api.Spec, key string) (api.Job, error) {
	// A local path here is a client's.
	checked, err := e.Prepare(object.WithPatience(ctx, object.Brief), given, c.cfg.Access.View(), files.DFS, files.S3)
	if err != nil {
		return api.Job{}, err
	}
	return c.Start(ctx, checked, key)
}

// JobsOf lists, newest first, up to limit of a deployed function's jobs that have not ended before a time.
func (c *Coordinator) JobsOf(ctx context.Context, function string, since time.Time, limit int) ([]api.Job, error) {
	return ask(ctx, c, func(t *term) (list []api.Job, _ error) {
		for _, j := range slices.Backward(t.jobs.All) {
			if len(list) == limit {
				break
			}
			if call := j.Spec.Call; call != nil && call.Function == function && (j.Ended == 0 || j.Ended >= job.At(since)) && access.From(ctx).Sees(j.Spec.Owner) {
				list = append(list, t.sched.Status(j))
			}
		}
		return list, nil
	})
}

// copyFiles gives a new job its own copy of the files of the functions that it runs.
func (t *term) copyFiles(ctx context.Context, copies map[string]string) error {
	var ops []namespace.Op
	for _, from := range slices.Sorted(maps.Keys(copies)) {
		ops = append(ops, namespace.Copy(from, copies[from], true))
	}
	if len(ops) == 0 {
		return nil
	}
	return t.Access.Namespace.Commit(ctx, "", ops...)
}
