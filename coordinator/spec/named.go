package spec

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"example.com/drover/blocks/files"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/internal/access"
	"example.com/drover/coordinator/registry"
	"example.com/drover/functions/mr"
)

// scopeOf returns the scope of a step, in which no folder can be seen.
func scopeOf(s api.Step, earlier []api.Step) mr.Scope {
	steps := StepNames(earlier)
	for _, name := range s.NamedInput { // a deployed function's options know its steps without the call's name
		for more := s.Deployed != "" && stepNamed(earlier, name) >= 0; more; {
			if _, name, more = strings.Cut(name, "."); more && !slices.Contains(steps, name) {
				steps = append(steps, name)
			}
		}
	}
	return mr.Scope{Steps: steps, Given: len(s.Input), List: func(string) ([]string, bool) { return nil, false }}
}

// namedInput returns the inputs that a step's options name, as its client has resolved them if it has.
func namedInput(fn *mr.Function, options mr.Options, s api.Step, path string, scope mr.Scope) (named []string, err error) {
	if fn.Inputs != nil {
		if named, err = fn.Inputs(options, scope); err != nil {
			return nil, objection(fn, path, err)
		}
	}
	if len(s.NamedInput) == 0 {
		return named, nil
	} else if len(s.NamedInput) != len(named) {
		return nil, invalid(join(path, "named_input"), "it has %d inputs, and the options name %d", len(s.NamedInput), len(named))
	}
	return s.NamedInput, nil
}

// objection returns what a function has against its step.
func objection(fn *mr.Function, path string, err error) error {
	if fn.OwnErrors {
		return invalid(path, "%v", err)
	}
	return invalid(path, "%s: %v", fn.Name, err)
}

// NameInputs settles the inputs that options name only by their folder, where that is
// of one of some kinds. What else is wrong with the spec, it leaves for [Check].
func NameInputs(ctx context.Context, functions registry.Functions, s api.Spec, view *files.View, kinds ...files.Kind) (_ api.Spec, err error) {
	n := namer{ctx, functions, view, kinds}
	s.Steps = slices.Clone(s.Steps)
	err = n.name(&s.Step, "", nil)
	for i := 0; err == nil && i < min(len(s.Steps), MaxSteps); i++ {
		err = n.name(&s.Steps[i], stepPath(i), s.Steps[:i])
	}
	return s, err
}

type namer struct {
	ctx       context.Context
	functions registry.Functions
	view      *files.View
	kinds     []files.Kind
}

func (n namer) name(s *api.Step, path string, earlier []api.Step) error {
	fn, _ := Function(n.functions, *s, path)
	if fn == nil || fn.Inputs == nil {
		return nil
	}
	options, _ := Options(fn, s.Options, path)
	if options == nil {
		return nil
	}
	var looked bool
	var fault error
	scope := scopeOf(*s, earlier)
	scope.List = func(folder string) ([]string, bool) {
		at, err := files.Parse(folder)
		if err == nil && !slices.Contains(n.kinds, at.Kind) {
			return nil, false
		}
		var names []string
		if looked = true; err == nil {
			err = access.From(n.ctx).MayRead(folder)
		}
		if err == nil {
			names, err = n.list(at)
		}
		fault = cmp.Or(fault, err)
		return names, true
	}
	named, err := fn.Inputs(options, scope)
	switch {
	case !looked:
		return nil
	case files.IsRefusal(fault):
		return invalid(path, "%v", fault)
	case fault != nil:
		return fault
	case err != nil:
		return objection(fn, path, err)
	}
	for i := 0; i < len(named) && len(named) == len(s.NamedInput); i++ {
		if IsLocal(named[i]) || s.Deployed != "" && strings.Contains(named[i], "${") { // only the client knows its folder, or it has been filled
			named[i] = s.NamedInput[i]
		}
	}
	s.NamedInput = named
	return nil
}

// list returns the names in a folder, but for dot files and job markers. It enters no other folder.
func (n namer) list(at files.Location) (names []string, err error) {
	if at.Kind == files.S3 { // where any name shows that the folder is there
		if names, err = n.members(at); err == nil && len(names) > 0 {
			return names, nil
		}
	}
	if _, kind, err := n.view.Stat(n.ctx, at); err != nil {
		return nil, err
	} else if kind != files.Folder {
		return nil, files.Refusef("there is no folder %v", at)
	}
	return n.members(at)
}

func (n namer) members(at files.Location) (names []string, err error) {
	err = n.view.Walk(n.ctx, at, files.Visitor{
		Shallow: true,
		// Nothing is wanted, so that a broken link among the others does no harm.
		Wants: func(name string, _ bool) bool {
			if !strings.HasPrefix(name, ".") && !files.IsMarker(name) {
				names = append(names, name)
			}
			return false
		},
		File: func(files.File) error { return nil }, Folder: func(files.File) error { return nil },
	})
	return names, err
}
