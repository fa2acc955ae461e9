package spec

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"example.com/drover/blocks/files"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/registry"
	"example.com/drover/functions/mr"
	"example.com/drover/runtime/task"
)

// maxNesting is how deep deployed functions may call one another.
const maxNesting = 8

// A Call is what a job remembers of the deployed functions that it runs.
type Call struct {
	// Function and Version are set unless they are only steps of a caller's pipeline.
	Function string `json:"function,omitempty"`
	Version  int    `json:"version,omitempty"`
	Trigger  string `json:"trigger,omitempty"`
	// Folder, among the uploads, has the job's copy of their files and what a trigger has left for it.
	Folder string `json:"folder,omitempty"`
	// Asked is a digest of the caller's spec.
	Asked string `json:"asked"`
}

// Began reports whether a job was started with this spec. The functions that it calls may have changed since.
func (c *Checked) Began(id string, j *Job) bool {
	if j.Call != nil && c.job.Call != nil {
		return j.Call.Asked == c.job.Call.Asked
	}
	return bytes.Equal(task.Encode(j), task.Encode(c.For(id)))
}

// An Expander puts the steps of deployed functions in the place of their calls, for one job.
type Expander struct {
	Functions registry.Functions
	// Find returns a deployed function with its definition, or an error of the kind [api.NotFound].
	Find func(ctx context.Context, name string) (api.Function, error)
	// Job is the id that the job will have, and Trigger what starts it.
	Job, Trigger string
	Now          time.Time

	found  map[string]api.Function
	leads  map[string]bool   // of the outermost function
	copies map[string]string // by the path of a version's files, that of the job's copy
	call   *Call
	given  api.Spec
	steps  int
}

// IsPackage reports whether a function's name is the folder of a Go package.
func IsPackage(function string) bool {
	return strings.HasPrefix(function, ".") || strings.Contains(function, "/")
}

func (e *Expander) calls(s api.Step) bool {
	return e.Find != nil && s.Function != "" && s.Code == nil && e.Functions.Find(s.Function) == nil
}

// Calls reports whether a spec names a function that is not built in.
func (e *Expander) Calls(s api.Spec) bool {
	return e.calls(s.Step) || slices.ContainsFunc(s.Steps, e.calls)
}

// function returns what a step runs. Each deployed function is looked up once, so that the job has one version of it.
func (e *Expander) function(ctx context.Context, s api.Step, path string) (*mr.Function, error) {
	if !e.calls(s) {
		return Function(e.Functions, s, path)
	}
	found, ok := e.found[s.Function]
	if !ok {
		var err error
		if found, err = e.Find(ctx, s.Function); api.KindOf(err) == api.NotFound {
			return nil, invalid(join(path, "function"), "%v", err)
		} else if err != nil {
			return nil, err
		} else if e.found == nil {
			e.found = map[string]api.Function{}
		}
		e.found[s.Function] = found
	}
	return &found.Function, nil
}

// Described returns the functions with those that a spec calls, for finding its locations.
func (e *Expander) Described(ctx context.Context, s api.Spec) (registry.Functions, error) {
	functions := slices.Clone(e.Functions)
	err := eachStep(&s, func(step *api.Step, path string, _ []api.Step) error {
		if !e.calls(*step) || IsPackage(step.Function) { // which is yet to be built
			return nil
		}
		fn, err := e.function(ctx, *step, path)
		functions = append(functions, fn)
		return err
	})
	return functions, err
}

// eachStep lets visit change each step of a spec, which gets a list of its own.
func eachStep(s *api.Spec, visit func(step *api.Step, path string, earlier []api.Step) error) error {
	if len(s.Steps) == 0 {
		return visit(&s.Step, "", nil)
	} else if len(s.Steps) > MaxSteps {
		return invalid("steps", "more than %d", MaxSteps)
	}
	s.Steps = slices.Clone(s.Steps)
	for i := range s.Steps {
		if err := visit(&s.Steps[i], stepPath(i), s.Steps[:i]); err != nil {
			return err
		}
	}
	return nil
}

// Expand returns the spec without calls.
func (e *Expander) Expand(ctx context.Context, given api.Spec) (api.Spec, error) {
	if !e.Calls(given) {
		return given, nil
	}
	e.given, e.steps = given, 0
	e.call, e.copies = &Call{Trigger: e.Trigger, Asked: digest(string(task.Encode(given)))}, map[string]string{}
	s, err := e.expand(ctx, given, "", 0)
	if err != nil {
		return s, err
	}
	if len(given.Steps) == 0 {
		e.call.Function, e.call.Version, s.Name = given.Function, e.found[given.Function].Version, cmp.Or(given.Name, given.Function)
	}
	return e.finish(s), nil
}

// Prepare expands a spec, names its inputs and checks it. The view sees locations of
// some kinds; where local ones are not among them, a parameter cannot name one.
func (e *Expander) Prepare(ctx context.Context, given api.Spec, view *files.View, kinds ...files.Kind) (*Checked, error) {
	s, err := e.Expand(ctx, given)
	if err == nil && e.call != nil && !slices.Contains(kinds, files.Local) {
		err = Remote(e.Functions, s)
	}
	if err == nil {
		s, err = NameInputs(ctx, e.Functions, s, view, kinds...)
	}
	if err != nil {
		return nil, err
	}
	return e.Check(s)
}

// Check is [Check] for what Expand has returned.
func (e *Expander) Check(s api.Spec) (*Checked, error) {
	checked, err := Check(e.Functions, s)
	if fault, ok := errors.AsType[*api.Error](err); ok && e.call != nil && e.call.Function != "" && e.Trigger == "" && strings.HasPrefix(fault.Message, "missing") {
		for field, advice := range map[string]string{"input": "give an INPUT", "output": "give -o OUTPUT"} {
			if strings.HasSuffix(fault.Field, field) {
				return nil, invalid(field, "missing; %s has none of its own, so %s", e.call.Function, advice)
			}
		}
	}
	if err == nil && e.call != nil {
		if len(e.copies) > 0 || e.Trigger != "" {
			e.call.Folder = RunFolder(e.Job)
		}
		checked.job.Call, checked.ID, checked.Copies = e.call, e.Job, e.copies
		checked.SubmittedAs(e.given)
	}
	return checked, err
}

func (e *Expander) expand(ctx context.Context, s api.Spec, date string, depth int) (api.Spec, error) {
	var steps []api.Step
	err := eachStep(&s, func(step *api.Step, path string, _ []api.Step) error {
		if !e.calls(*step) {
			steps = append(steps, *step)
			return nil
		}
		inner, err := e.instance(ctx, *step, path, date, depth)
		if err != nil {
			return err
		}
		s.NoCache, s.NoBackups = s.NoCache || inner.NoCache, s.NoBackups || inner.NoBackups
		s.MaxAttempts, s.TaskTimeout = cmp.Or(s.MaxAttempts, inner.MaxAttempts), cmp.Or(s.TaskTimeout, inner.TaskTimeout)
		if path == "" {
			s.Priority = cmp.Or(s.Priority, inner.Priority)
			err = e.serve(&inner, *step, path)
			s.Step, s.Steps, steps = inner.Step, inner.Steps, inner.Steps
			return err
		}
		inner = e.inline(inner, step.Name)
		err = e.serve(&inner, *step, path)
		steps = append(steps, inner.Steps...)
		return err
	})
	if len(s.Steps) > 0 {
		s.Steps = steps
	}
	return s, err
}

// instance returns the spec of the function that a step calls, with its values and without calls.
func (e *Expander) instance(ctx context.Context, call api.Step, path, date string, depth int) (api.Spec, error) {
	fn, err := e.function(ctx, call, path)
	if err != nil {
		return api.Spec{}, err
	}
	found := e.found[fn.Name]
	s := found.Definition.Spec
	if e.steps += len(s.Steps) + 1; depth == maxNesting || e.steps > 2*MaxSteps {
		return s, invalid(join(path, "function"), "%s calls itself, or functions call one another more than %d deep or for over %d steps", fn.Name, maxNesting, MaxSteps)
	}
	f := filler{of: fn, call: path, leads: map[string]bool{}}
	if depth == 0 {
		e.leads, date = f.leads, e.Now.In(Zone(found.Trigger)).Format(time.DateOnly)
	}
	if f.values, err = valuesOf(fn, call.Options, path, e.Job, date); err != nil {
		return s, err
	}
	err = eachStep(&s, func(step *api.Step, path string, earlier []api.Step) error {
		runs, err := e.function(ctx, *step, path)
		if err == nil {
			*step = f.step(runs, *step, path, earlier)
			step.Deployed = fn.Name
		}
		return cmp.Or(err, f.err)
	})
	if err != nil {
		return s, err
	}
	return e.expand(ctx, s, f.values.String(DateParam), depth+1)
}
