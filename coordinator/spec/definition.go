package spec

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/drover/blocks/files"
	"example.com/drover/coordinator/api"
	"example.com/drover/functions/mr"
)

// These stand for what only a call can say, while a definition is checked.
const (
	sample         = "271828"
	sampleLocation = "dfs:///" + sample
)

// samples returns options for the required parameters.
func samples(fn *mr.Function) map[string]any {
	options := map[string]any{}
	for _, o := range fn.Options {
		switch {
		case !o.Required:
		case len(o.Choices) > 0:
			options[o.Name] = o.Choices[0]
		case o.Type == mr.Bool:
			options[o.Name] = "true"
		case o.Type == mr.Location:
			options[o.Name] = sampleLocation + o.Name
		default:
			options[o.Name] = sample
		}
	}
	return options
}

// SampleOptions returns the options with which a step of a definition runs fn if the caller
// gives none. Required ones have made-up values.
func SampleOptions(d *api.Definition, fn *mr.Function, s api.Step, path string) (mr.Options, error) {
	described := Describe("", d)
	values, err := valuesOf(described, samples(described), "", sample, time.Now().UTC().Format(time.DateOnly))
	if err != nil {
		return nil, err
	}
	f := filler{of: described, values: values, leads: map[string]bool{}}
	given := f.options(fn, s.Options, path, func(mr.Option) bool { return true })
	if f.err != nil {
		return nil, f.err
	}
	return Options(fn, given, path)
}

// Zone returns the time zone of a trigger that has been checked, or of none.
func Zone(t *api.Trigger) *time.Location {
	if t != nil {
		if zone, err := time.LoadLocation(t.Zone); err == nil {
			return zone
		}
	}
	return time.UTC
}

// TriggerCall returns the spec of a run that a trigger starts. The date may be empty, for today.
func TriggerCall(name, upload, job, date string) (s api.Spec) {
	if s.Function = name; date != "" {
		s.Options = map[string]any{DateParam: date}
	}
	if upload != "" {
		s.Input, s.Arrivals = []string{upload}, "dfs://"+ArrivalsOf(job)
	}
	return s
}

// CheckDefinition checks the parameters and steps of a function that is to be deployed, and settles
// their types. No parameter may have the name of one of the flags. It returns the spec of a typical call.
func (e *Expander) CheckDefinition(ctx context.Context, name string, version int, d *api.Definition, flags []string) (api.Spec, error) {
	if err := cmp.Or(checkParams(name, d, flags), checkOwnFields(d.Spec), CheckPasswords(e.Functions, d.Spec)); err != nil {
		return api.Spec{}, err
	}
	s, leads, err := e.try(ctx, name, version, d)
	retyped := false
	for _, param := range slices.Sorted(maps.Keys(leads)) {
		if p := d.Params[param]; p.Type != mr.Location {
			if cmp.Or(p.Type, mr.String) != mr.String {
				return s, invalid("params."+param, "it begins a location, so its type must be location")
			}
			d.Params, p.Type, retyped = maps.Clone(d.Params), mr.Location, true
			d.Params[param] = p
		}
	}
	if retyped {
		s, _, err = e.try(ctx, name, version, d)
	}
	return s, err
}

func checkOwnFields(s api.Spec) error {
	return eachStep(&s, func(step *api.Step, path string, _ []api.Step) error {
		if name := maskedName(step.Env); name != "" {
			return invalid(join(path, "env."+name), "its value is masked; give the value")
		} else if step.Arrivals != "" {
			return invalid(join(path, "arrivals"), "only a trigger sets this")
		}
		return nil
	})
}

// SecretsIn lists the secrets that a definition names.
func (e *Expander) SecretsIn(d *api.Definition) (names []string) {
	if d.Notify != nil && d.Notify.Secret != "" {
		names = append(names, d.Notify.Secret)
	}
	s := d.Spec
	for _, step := range stepsOf(&s) {
		names = append(names, step.Secrets...)
		if fn, err := Function(e.Functions, *step, ""); err == nil {
			for _, o := range fn.Options {
				if o.Type == mr.Secret {
					names = append(names, secretOption(fn, o, step.Options)...)
				}
			}
		}
	}
	return names
}

// secretOption returns every value that an option may have, however its name is spelled.
func secretOption(fn *mr.Function, o mr.Option, given map[string]any) (names []string) {
	for key, value := range given {
		if found, _ := findOption(fn, key); found.Name == o.Name {
			values, _ := optionValues(o, value, "")
			names = append(names, values...)
		}
	}
	if len(names) == 0 && o.Default != "" {
		return []string{o.Default}
	}
	return names
}

// try checks a call with made-up values. What they are to blame for is left to each real call.
func (e *Expander) try(ctx context.Context, name string, version int, d *api.Definition) (s api.Spec, leads map[string]bool, err error) {
	fn := Describe(name, d)
	e.found = map[string]api.Function{name: {Function: *fn, Version: version, Trigger: d.Trigger, Definition: d}}
	call := api.Spec{Step: api.Step{Function: name, Options: samples(fn)}}
	if d.Trigger != nil {
		for _, param := range slices.Sorted(maps.Keys(call.Options)) {
			return s, nil, invalid("params."+param, "a trigger gives no values, so it needs a default")
		}
		call, e.Trigger = TriggerCall(name, d.Trigger.Upload, e.Job, ""), "any"
	}
	if s, err = e.Expand(ctx, call); err == nil {
		if d.Trigger == nil {
			s = e.completed(s)
		}
		_, err = e.Check(s)
	}
	if len(call.Options) > 0 && api.KindOf(err) == api.Invalid && strings.Contains(err.Error(), sample) {
		s, err = api.Spec{}, nil
	}
	return s, e.leads, err
}

// completed gives a function's spec the input and output that it leaves to its caller.
func (e *Expander) completed(s api.Spec) api.Spec {
	last := &s.Step
	_ = eachStep(&s, func(step *api.Step, _ string, earlier []api.Step) error {
		fn, _ := Function(e.Functions, *step, "")
		if options, _ := Options(fn, step.Options, ""); takesInput(fn, options, *step, earlier) {
			step.Input = []string{sampleLocation}
			if e.planOf(*step) == nil { // it may need two
				step.Input = append(step.Input, sampleLocation)
			}
		}
		last = step
		return nil
	})
	if fn, _ := Function(e.Functions, *last, ""); !fn.Outputless {
		last.Output = cmp.Or(last.Output, "dfs:///output")
	}
	return s
}

// Doubts says what in a definition may not work as its author means.
func (e *Expander) Doubts(d *api.Definition) (notes []string) {
	s := d.Spec
	_ = eachStep(&s, func(step *api.Step, path string, _ []api.Step) error {
		fn, err := Function(e.Functions, *step, path)
		for _, key := range slices.Sorted(maps.Keys(step.Options)) {
			for _, param := range append(slices.Sorted(maps.Keys(d.Params)), runParam, DateParam) {
				mark := "${" + param + "}"
				if err != nil || !strings.Contains(fmt.Sprint(step.Options[key]), mark) || namesInput(fn, *step, mark) {
					continue
				}
				if o, _ := findOption(fn, key); o.Code {
					notes = append(notes, fmt.Sprintf("%s is code, so %s stays as it is: a command has $%s, and a query $%s", join(path, "options."+key), mark, paramVariable(param), variable(param)))
				}
			}
		}
		fixed := step.Output != "" && !files.IsTable(step.Output) && !strings.Contains(step.Output, "${"+runParam+"}") && !step.Overwrite && !step.Update && !d.Overwrite && !d.Update &&
			(err != nil || step.Options[fn.Adds] == nil)
		if t := d.Trigger; t != nil && fixed && (t.Schedule == "" || !strings.Contains(step.Output, "${"+DateParam+"}")) {
			notes = append(notes, join(path, "output")+" has no ${run}, so a second run may find that it exists; add that, or overwrite or, for a per-file function, update")
		}
		return nil
	})
	return notes
}

// namesInput reports whether a text is in an input that a step's options name.
func namesInput(fn *mr.Function, s api.Step, text string) bool {
	options, err := Options(fn, s.Options, "")
	scope := scopeOf(s, nil)
	if err == nil && takesInput(fn, options, s, nil) {
		scope.Given = 1
	}
	named, _ := namedInput(fn, options, s, "", scope)
	return slices.ContainsFunc(named, func(in string) bool { return strings.Contains(in, text) })
}
