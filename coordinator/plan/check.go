package plan

import (
	"context"
	"errors"
	"slices"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/spec"
	"example.com/drover/runtime/input"
	"example.com/drover/runtime/location"
)

// Check looks at the locations that a job reads, before anything is started.
func (p *Planner) Check(ctx context.Context, id string, j *spec.Job) error {
	for i := range j.Steps {
		step := &j.Steps[i]
		files, code := cargoes(id, step)
		if err := input.CheckText(step.Text()); err != nil {
			return api.Errorf(api.Invalid, step.Field("encoding"), "%v", err)
		}
		request := inputRequest(id, step)
		if step.PerFile {
			_, plan, err := step.Plan(slices.Repeat([]int64{-1}, len(step.Input)))
			if err != nil {
				return err
			}
			request.Documents = plan.Stages[0].Read.Documents
		}
		if err := input.Check(ctx, p.Access, request); err != nil {
			return Refusal(step, err)
		}
		for _, name := range step.LocationOptions() {
			if err := input.Check(ctx, p.Access, input.Request{Job: id, Inputs: []string{name}}); err != nil {
				return Refusal(step, err)
			}
		}
		if err := input.CheckManifest(ctx, p.Access, step.Documents(), step.Text()); err != nil {
			return Refusal(step, err)
		}
		for _, cargo := range []input.Cargo{files, code} {
			if err := input.CheckCargo(ctx, p.Access, cargo); err != nil {
				return Refusal(step, err)
			}
		}
		if err := checkOverlaps(j, i); err != nil {
			return Refusal(step, err)
		}
	}
	return nil
}

// checkOverlaps keeps the output of step i apart from the locations of the other steps.
func checkOverlaps(j *spec.Job, i int) error {
	if j.Steps[i].Output == "" {
		return nil
	}
	out, err := location.Parse(j.Steps[i].Output)
	if err != nil {
		return err
	}
	for k := range j.Steps {
		other := &j.Steps[k]
		for _, name := range append(inputRequest("", other).Inputs, other.Output) {
			if l, err := location.Parse(name); k != i && err == nil && location.Overlap(l, out) {
				return location.Refusef("the output %s overlaps %s; to read a step's result, give the step's name as input", out, l)
			}
		}
	}
	return nil
}

// Refusal turns what the user must mend about a step's locations into the API's
// error. Other errors pass unchanged.
func Refusal(step *spec.Step, err error) error {
	r, ok := errors.AsType[*location.Refusal](err)
	switch {
	case !ok:
		return err
	case r.Conflict:
		return api.Errorf(api.Conflict, step.Path, "%v", err)
	}
	return api.Errorf(api.Invalid, step.Path, "%v", err)
}
