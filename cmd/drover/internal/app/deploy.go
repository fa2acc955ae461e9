package app

import (
	"context"
	"fmt"
	"slices"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/spec"
	"example.com/drover/functions/mr"
)

// Deployer returns the one that goes with Jobs.
func (a *App) Deployer() (api.Deployer, error) {
	jobs, err := a.Jobs()
	if err != nil {
		return nil, err
	} else if a.embedded != nil {
		return a.embedded.Catalog(), nil
	}
	return jobs.(api.Deployer), nil
}

// Deployed returns a deployed function with its definition.
func (a *App) Deployed(ctx context.Context, name string) (api.Function, error) {
	d, err := a.Deployer()
	if err != nil {
		return api.Function{}, err
	}
	return d.Definition(ctx, name)
}

// Deploy builds a definition's Go packages, sends its files and deploys it.
func (a *App) Deploy(ctx context.Context, name string, d api.Definition) (fn api.Function, err error) {
	d.Steps = slices.Clone(d.Steps)
	for i := 0; err == nil && i < len(d.Steps); i++ {
		err = a.buildDeployed(ctx, &d, &d.Steps[i], fmt.Sprintf("steps[%d]", i))
	}
	if err == nil {
		err = a.buildDeployed(ctx, &d, &d.Step, "")
	}
	if err != nil {
		return fn, err
	}
	c, err := a.openCourier()
	if err != nil {
		return fn, err
	}
	to, _ := a.Deployer()
	return c.Deploy(ctx, to, name, d)
}

// buildDeployed is buildStep for a step whose options are not all known.
func (a *App) buildDeployed(ctx context.Context, d *api.Definition, step *api.Step, path string) error {
	if !spec.IsPackage(step.Function) {
		return nil
	}
	program, err := a.Program(ctx, step.Function)
	if err != nil {
		return err
	}
	options, err := spec.SampleOptions(d, &program.Function, *step, path)
	if err != nil {
		return err
	}
	setup := mr.Setup{Options: options, Reducers: step.Reducers}
	if err := a.giveCode(ctx, program, step, setup); err != nil {
		return fmt.Errorf("%w\nIts plan is first made with the defaults, and made-up values where there are none. If it refuses those, deploy a spec that gives defaults", err)
	}
	step.Code.Setup, step.Code.Folder = &setup, ""
	return nil
}
