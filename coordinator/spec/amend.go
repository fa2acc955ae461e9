package spec

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/registry"
	"example.com/drover/functions/mr"
)

// Amend returns a spec with the fields of some YAML or JSON in place of its own.
func Amend(functions registry.Functions, s api.Spec, changes []byte) (api.Spec, error) {
	tree, err := readTree(changes)
	if err != nil {
		return s, invalid("", "the changes are not YAML or JSON: %v", err)
	}
	changed := s
	changed.Options, changed.Env, changed.Code = nil, nil, nil
	if err := (decoder{functions}).decode(tree, &changed, ""); err != nil {
		return s, err
	}
	if changed.Code == nil && changed.Function == s.Function {
		changed.Code = s.Code
	}
	fn, _ := Function(functions, changed.Step, "") // Check says what is wrong
	changed.Step = Overlay(fn, s.Step, changed.Step)
	return changed, CheckCodeFits(s.Step, changed.Step)
}

// Overlay returns a later step, with those of an earlier one's options and
// variables that it does not set. An option of NAME=VALUE pairs keeps its other names.
func Overlay(fn *mr.Function, earlier, later api.Step) api.Step {
	options := map[string]any{}
	maps.Copy(options, earlier.Options)
	for key, value := range later.Options {
		for old := range earlier.Options {
			if strings.ReplaceAll(old, "_", "-") != strings.ReplaceAll(key, "_", "-") {
				continue
			}
			if delete(options, old); fn != nil {
				value = overlayPairs(fn, key, earlier.Options[old], value)
			}
		}
		options[key] = value
	}
	if !slices.Equal(earlier.Input, later.Input) {
		later.Arrivals = ""
	}
	env := map[string]string{}
	maps.Copy(env, earlier.Env)
	maps.Copy(env, later.Env)
	if later.Options, later.Env = nil, nil; len(options) > 0 {
		later.Options = options
	}
	if len(env) > 0 {
		later.Env = env
	}
	return later
}

func overlayPairs(fn *mr.Function, key string, earlier, later any) any {
	o, _ := findOption(fn, key)
	old, _ := optionValues(o, earlier, "")
	pairs, err := optionValues(o, later, "")
	if !o.Pairs || err != nil {
		return later
	}
	return append(slices.DeleteFunc(old, func(pair string) bool {
		return slices.ContainsFunc(pairs, func(other string) bool { return pairName(o, other) == pairName(o, pair) })
	}), pairs...)
}

// pairName returns the NAME of an option's NAME=VALUE, without any type.
func pairName(o mr.Option, pair string) string {
	name, _, _ := strings.Cut(pair, "=")
	if o.Binds {
		name, _, _ = strings.Cut(name, ":")
	}
	return name
}

// CheckCodeFits refuses to change what a built Go function's plan was made from.
func CheckCodeFits(earlier, later api.Step) error {
	if later.Code != nil && later.Code == earlier.Code &&
		(later.Reducers != earlier.Reducers || len(later.Input) != len(earlier.Input) || !reflect.DeepEqual(later.Options, earlier.Options)) {
		return invalid("options", "the plan of %s was made for the job's options, reducers and number of inputs; to change them, build it again", later.Function)
	}
	return nil
}

// Named returns the inputs that a step's options name, as they are written there.
func Named(functions registry.Functions, s api.Step) []string {
	fn, _ := Function(functions, s, "")
	if fn == nil || fn.Inputs == nil {
		return nil
	}
	options, err := Options(fn, s.Options, "")
	if err != nil { // Check says so
		return nil
	}
	named, _ := fn.Inputs(options, scopeOf(s, nil))
	return named
}

// LocalFiles lists the paths on a client's machine that a spec names, sorted.
func LocalFiles(functions registry.Functions, s api.Spec) (paths []string) {
	_, _ = Relocate(functions, s, func(p Mention) (string, error) {
		if IsLocal(p.Location) && p.Location != "-" {
			paths = append(paths, p.Location)
		}
		return p.Location, nil
	})
	slices.Sort(paths)
	return paths
}

// Unbuilt returns a spec as its user would write it: with the folder of each Go package in place of its code.
func Unbuilt(s api.Spec) api.Spec {
	for _, step := range stepsOf(&s) {
		// Code that is not local was sent as it is, and its folder is only the sender's word.
		if c := step.Code; c != nil && c.Folder != "" && slices.ContainsFunc(slices.Collect(maps.Values(c.Executables)), IsLocal) {
			step.Function, step.Code = c.Folder, nil
		}
	}
	return s
}

// Unnamed returns a spec whose options are to name their inputs anew.
func Unnamed(s api.Spec) api.Spec {
	for _, step := range stepsOf(&s) {
		step.NamedInput = nil
	}
	return s
}
