package spec

import (
	"cmp"
	"slices"

	"example.com/drover/blocks/files"
	"example.com/drover/coordinator/api"
	"example.com/drover/functions/mr"
	"example.com/drover/runtime/task"
)

// inline makes a function's spec the steps of a pipeline. Its last gets the name of the call, and the others NAME.STEP.
func (e *Expander) inline(s api.Spec, name string) api.Spec {
	if len(s.Steps) == 0 {
		s.Name = name
		return api.Spec{Steps: []api.Step{s.Step}}
	}
	own, steps := s.Steps, slices.Clone(s.Steps)
	rename := func(list []string, shipped bool) []string {
		list = slices.Clone(list)
		for i, item := range list {
			if step, folder := SplitShipped(item); shipped && stepNamed(own, step) >= 0 {
				list[i] = name + "." + step + "#" + cmp.Or(folder, step)
			} else if stepNamed(own, item) >= 0 {
				list[i] = name + "." + item
			}
		}
		return list
	}
	for i := range steps {
		step := &steps[i]
		step.Name, step.Input, step.NamedInput, step.Files = name+"."+step.Name, rename(step.Input, false), rename(step.NamedInput, false), rename(step.Files, true)
		e.settleWriting(step, s.Step)
	}
	steps[len(steps)-1].Name = name
	return api.Spec{Steps: steps}
}

// settleWriting gives a step the one of overwrite and update that it takes, as those beside steps are given.
func (e *Expander) settleWriting(s *api.Step, whole api.Step) {
	if isPerFile(e.planOf(*s)) {
		s.Update = s.Update || whole.Update
	} else if !files.IsTable(s.Output) {
		s.Overwrite = s.Overwrite || whole.Overwrite
	}
}

// planOf returns a step's plan, or nil if Check will find fault with it.
func (e *Expander) planOf(s api.Step) *mr.Plan {
	step := Step{Step: s, functions: e.Functions}
	fn, err := step.Func()
	if err == nil {
		step.Settings, err = Options(fn, s.Options, "")
	}
	if err != nil {
		return nil
	}
	step.Input = make([]string, max(len(s.Input)+len(s.NamedInput), 1))
	_, plan, _ := step.Plan(slices.Repeat([]int64{-1}, len(step.Input)))
	return plan
}

// serve gives a function's steps what their call says of input, output and the like.
func (e *Expander) serve(s *api.Spec, call api.Step, path string) error {
	rest := call
	rest.Name, rest.Function, rest.Options, rest.Deployed, rest.Input, rest.Arrivals, rest.Output = "", "", nil, "", nil, "", ""
	rest.Reducers, rest.SplitSize, rest.MaxRejects, rest.Encoding, rest.Newline, rest.Compress = 0, 0, 0, "", "", ""
	rest.AllowEmpty, rest.Overwrite, rest.Update = false, false, false
	if len(s.Steps) <= 1 {
		rest.Repeat = nil
	}
	if string(task.Encode(rest)) != string(task.Encode(api.Step{})) {
		return invalid(join(path, "function"), "%s is deployed, so it takes no files, archives, env or secrets from its caller, and repeats only if it has one step", call.Function)
	}
	taken, last := false, &s.Step
	_ = eachStep(s, func(step *api.Step, _ string, earlier []api.Step) error {
		fn, _ := Function(e.Functions, *step, "") // instance has found it
		options, _ := Options(fn, step.Options, "")
		if last = step; takesInput(fn, options, *step, earlier) || len(s.Steps) <= 1 && len(step.Input) > 0 && call.Arrivals == "" {
			if taken = true; len(call.Input) > 0 {
				step.Input, step.Arrivals = call.Input, call.Arrivals
			}
			step.Encoding, step.Newline = cmp.Or(call.Encoding, step.Encoding), cmp.Or(call.Newline, step.Newline)
		}
		step.Reducers, step.SplitSize = cmp.Or(call.Reducers, step.Reducers), cmp.Or(call.SplitSize, step.SplitSize)
		step.MaxRejects, step.AllowEmpty = cmp.Or(call.MaxRejects, step.MaxRejects), call.AllowEmpty || step.AllowEmpty
		if e.settleWriting(step, call); len(s.Steps) == 0 { // Check names the one that does not fit
			step.Overwrite, step.Update = step.Overwrite || call.Overwrite, step.Update || call.Update
		}
		return nil
	})
	if len(call.Input) > 0 && !taken && call.Arrivals == "" {
		return invalid(join(path, "input"), "%s has its own input, and takes none", call.Function)
	}
	last.Output, last.Compress, last.Repeat = cmp.Or(call.Output, last.Output), cmp.Or(call.Compress, last.Compress), cmp.Or(call.Repeat, last.Repeat)
	return nil
}

func isPerFile(plan *mr.Plan) bool {
	return plan != nil && plan.Stages[0].Read != nil && plan.Stages[0].Read.Documents != nil
}

// finish does for the functions' steps what has to wait until all their settings are known.
func (e *Expander) finish(s api.Spec) api.Spec {
	var steps []api.Step
	_ = eachStep(&s, func(step *api.Step, _ string, _ []api.Step) error {
		if step.Deployed == "" {
			steps = append(steps, *step)
			return nil
		}
		*step = e.withCopies(*step)
		// What changes with every run would keep results from being reused.
		if plan := e.planOf(*step); plan != nil && plan.Pure || isPerFile(plan) && (step.Update || s.Update) {
			delete(step.Env, paramVariable(runParam))
			delete(step.Env, paramVariable(DateParam))
		}
		named := *step
		if len(s.Steps) == 0 {
			named.Name = step.Deployed
		}
		steps = append(steps, withPlan(named)...)
		return nil
	})
	if len(s.Steps) == 0 && len(steps) > 1 {
		s.Step = api.Step{Name: s.Name}
	}
	if len(s.Steps) > 0 || len(steps) > 1 {
		s.Steps = steps
	}
	return s
}
