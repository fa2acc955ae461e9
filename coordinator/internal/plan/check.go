package plan

import (
	"context"
	"errors"
	"slices"
	"strings"

	"example.com/drover/blocks/files"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/spec"
	"example.com/drover/runtime/documents"
	"example.com/drover/runtime/input"
	"example.com/drover/runtime/ship"
)

// Check looks at the locations that a job reads, before anything is started.
func (p *Planner) Check(ctx context.Context, id string, j *spec.Job) error {
	if err := CheckOverlaps(j.Steps); err != nil {
		return err
	}
	ahead := forecast{Planner: p}
	for i := range j.Steps {
		step := &j.Steps[i]
		files, code := cargoes(id, j, step)
		if err := input.CheckText(step.Text()); err != nil {
			return api.Errorf(api.Invalid, step.Field("encoding"), "%v", err)
		}
		request := inputRequest(id, step)
		if step.PerFile && step.PlanFolder() == "" {
			_, plan, err := step.Plan(slices.Repeat([]int64{-1}, len(step.Input)))
			if err != nil {
				return err
			}
			request.Documents = plan.Stages[0].Read.Documents
		}
		if fn, err := step.Func(); err == nil {
			request.Untried = fn.OwnErrors // its first stage tries every file, and fails in the same words
		}
		see, counts, err := measure(step)
		if request.See = see; err != nil {
			return err
		}
		if err := input.Check(ctx, &p.Access.System, request); err != nil {
			return Refusal(step, err)
		}
		if err := ahead.add(step, counts); err != nil {
			return err
		}
		for _, name := range slices.DeleteFunc(step.LocationOptions(), step.Awaited) {
			if err := input.Check(ctx, &p.Access.System, input.Request{Job: id, Inputs: []string{name}}); err != nil {
				return Refusal(step, err)
			}
		}
		if d := request.Documents; d != nil && !step.Awaited(d.Manifest) {
			if err := documents.CheckManifest(ctx, &p.Access.System, d, step.Text()); err != nil {
				return Refusal(step, err)
			}
		}
		for _, cargo := range []ship.Cargo{files, code} {
			if err := ship.Check(ctx, p.Access, cargo); err != nil {
				return Refusal(step, err)
			}
		}
	}
	p.keepMemo(ctx, id, j)
	return nil
}

// CheckOverlaps keeps each output apart from the other steps' locations, and from
// the sides of any step that does not wait for it.
func CheckOverlaps(steps []spec.Step) error {
	sides := make([][]spec.Side, len(steps))
	for k := range steps {
		sides[k] = steps[k].Sides()
	}
	for i := range steps {
		writer := &steps[i]
		out, err := files.Parse(writer.Output)
		if err != nil { // it has none, or Reserve refuses it
			continue
		}
		for k := range steps {
			other := &steps[k]
			for _, name := range append(inputRequest("", other).Inputs, other.Output) {
				if l, err := files.Parse(name); k != i && err == nil && files.Overlap(l, out) {
					return api.Errorf(api.Invalid, writer.Path, "the output %s overlaps %s; to read a step's result, give the step's name as input", out, l)
				}
			}
			for _, side := range sides[k] {
				if other.Awaited(side.Location) || !meets(side, writer, out, k == i) {
					continue
				}
				advice := "to ship a step's result, give the step's name"
				if k == i {
					advice = "a step cannot read what it writes"
				} else if k < i {
					advice = "put the step that writes it first"
				}
				return api.Errorf(api.Invalid, side.Field, "%s overlaps the output %s; %s", side.Location, out, advice)
			}
		}
	}
	return nil
}

// meets reports whether a side may hold something that a step writes to its output.
func meets(side spec.Side, writer *spec.Step, out files.Location, own bool) bool {
	real := *writer
	real.Output = out.Real().String()
	for _, name := range []string{side.Location, side.Location + "#" + side.Name} { // a # may be part of a path
		at, err := files.Parse(name)
		switch at = at.Real(); {
		case err != nil || !files.Overlap(at, out):
		case !out.Real().Holds(at):
			return true
		case own && writer.PerFile && side.Location == writer.Documents().Manifest:
			_, base := at.Split()
			return files.IsMarker(base) || strings.HasSuffix(base, writer.Documents().Ext)
		case real.Writes(at):
			return true
		}
	}
	return false
}

// Refusal turns what the user must mend about a step's locations into the API's
// error. Other errors pass unchanged.
func Refusal(step *spec.Step, err error) error {
	r, ok := errors.AsType[*files.Refusal](err)
	switch {
	case !ok:
		return err
	case r.Conflict:
		return api.Errorf(api.Conflict, step.Path, "%v", err)
	}
	return api.Errorf(api.Invalid, step.Path, "%v", err)
}
