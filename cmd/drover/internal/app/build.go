package app

import (
	"context"
	"fmt"
	"slices"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/spec"
	"example.com/drover/functions/mr"
	"example.com/drover/infra/gofunc"
)

// Program builds the Go function in a folder, once.
func (a *App) Program(ctx context.Context, dir string) (*gofunc.Program, error) {
	s, err := a.Settings()
	if err != nil || a.programs[dir] != nil {
		return a.programs[dir], err
	}
	if a.programs[dir], err = gofunc.Build(ctx, dir, s.Path("functions")); err != nil {
		return nil, Usage("%w", err)
	}
	return a.programs[dir], nil
}

// build gives its code to each step that names a Go package.
func (a *App) build(ctx context.Context, s api.Spec) (api.Spec, error) {
	s.Steps = slices.Clone(s.Steps)
	for i := range s.Steps {
		if err := a.buildStep(ctx, &s.Steps[i], fmt.Sprintf("steps[%d]", i)); err != nil {
			return s, err
		}
	}
	err := a.buildStep(ctx, &s.Step, "")
	return s, err
}

func (a *App) buildStep(ctx context.Context, step *api.Step, path string) error {
	if !spec.IsPackage(step.Function) {
		return nil
	}
	program, err := a.Program(ctx, step.Function)
	if err != nil {
		return err
	}
	options, err := spec.Options(&program.Function, step.Options, path)
	if err != nil {
		return err
	}
	return a.giveCode(ctx, program, step, mr.Setup{Options: options, Reducers: step.Reducers, InputBytes: slices.Repeat([]int64{-1}, len(step.Input))})
}

func (a *App) giveCode(ctx context.Context, program *gofunc.Program, step *api.Step, setup mr.Setup) error {
	platforms, err := a.platforms(ctx)
	if err != nil {
		return err
	}
	if step.Code, err = program.Code(ctx, setup, platforms...); err != nil {
		return Usage("%w", err)
	}
	step.Function = program.Function.Name
	return nil
}

// platforms lists what a server's workers run on; none means this machine.
func (a *App) platforms(ctx context.Context) (platforms []string, err error) {
	c, err := a.Client()
	if c == nil {
		return nil, err
	}
	cluster, err := c.Cluster(ctx)
	for _, w := range cluster.Workers {
		if w.State != "refused" {
			platforms = append(platforms, w.Platform)
		}
	}
	if len(platforms) == 0 { // workers that have yet to be started are most likely like their coordinator
		platforms = append(platforms, cluster.Platform)
	}
	slices.Sort(platforms)
	return slices.Compact(platforms), err
}
