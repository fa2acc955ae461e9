package coordinator

import (
	"context"
	"maps"
	"slices"

	"example.com/drover/blocks/namespace"
	"example.com/drover/coordinator/spec"
	"example.com/drover/runtime/location"
)

// dropCarried removes what a client has uploaded for a job, or has yet to
// download, from the given folders of dfs://.
func (t *term) dropCarried(ctx context.Context, j *spec.Job, folders ...string) error {
	ops := map[string]namespace.Op{}
	for i := range j.Steps {
		step := &j.Steps[i]
		names := slices.Concat(step.Input, step.Files, step.Archives, step.LocationOptions(), []string{step.Output})
		if step.Code != nil {
			names = slices.AppendSeq(names, maps.Values(step.Code.Executables))
		}
		for _, name := range names {
			at, _ := location.Parse(name)
			for _, folder := range folders {
				if path, ok := at.Within(folder); ok {
					op := namespace.Remove(path)
					op.SkipTrash = true
					ops[path] = op
				}
			}
		}
	}
	if len(ops) == 0 {
		return nil
	}
	return t.Access.Namespace.Commit(ctx, "", slices.Collect(maps.Values(ops))...)
}
