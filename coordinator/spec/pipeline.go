package spec

import (
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"example.com/drover/blocks/files"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/registry"
	"example.com/drover/functions/mr"
)

// notInNames keeps the name of a step from reading as a location.
const notInNames = "/:"

// checkSteps checks each step and how the steps refer to one another.
func checkSteps(functions registry.Functions, s api.Spec) ([]Step, error) {
	given, pipeline := s.Steps, len(s.Steps) > 0
	if !pipeline {
		given = []api.Step{s.Step}
		given[0].Name = ""
	} else if !reflect.DeepEqual(s.Step, api.Step{Name: s.Name, Overwrite: s.Overwrite, Update: s.Update}) {
		return nil, invalid("steps", "with steps, the function, input, output and their settings belong in each step")
	} else if len(given) > MaxSteps {
		return nil, invalid("steps", "more than %d", MaxSteps)
	}

	checked := make([]Step, len(given))
	for i, g := range given {
		path := ""
		if pipeline {
			path = stepPath(i)
			if err := checkStepName(given, i); err != nil {
				return nil, err
			}
		}
		var err error
		if checked[i], err = checkStep(functions, g, path, given[:i]); err != nil {
			return nil, err
		}
	}

	var steps []Step
	// By name, the step that holds the result, and the one that holds it for readers of tables.
	result, exact := map[string]int{}, map[string]int{}
	for i, step := range checked {
		if pipeline { // for the whole, these go to each step that takes them
			step.Overwrite = step.Overwrite || s.Overwrite && !step.PerFile && !files.IsTable(step.Output)
			step.Update = step.Update || s.Update && step.PerFile
		}
		for _, in := range step.Input {
			from, earlier := result[in]
			if step.tabular().Reads {
				from = exact[in]
			}
			switch {
			case !earlier && stepNamed(s.Steps, in) >= 0:
				return nil, invalid(step.Field("input"), "%q is not an earlier step; steps may not form a cycle", in)
			case !earlier:
				from = -1
			default:
				if err := step.checkReads(&steps[from]); err != nil {
					return nil, err
				}
				steps[from].Feeds = true
			}
			step.From = append(step.From, from)
		}
		if err := step.await(steps, result); err != nil {
			return nil, err
		}
		if shipped := ships(given[i+1:], step.Name); shipped && step.Outputless {
			return nil, invalid(step.Path, "step %q has no result to ship", step.Name)
		} else if shipped && step.Output == "" {
			step.Output, step.Passing, step.Overwrite = passingOutput("", i), true, false
		}
		exact[step.Name] = len(steps)
		var err error
		if steps, err = bring(functions, passExactly(append(steps, step), checked[i+1:])); err != nil {
			return nil, err
		}
		result[step.Name] = len(steps) - 1
	}
	for _, step := range steps {
		if step.Output == "" && !step.Feeds && !step.Outputless {
			if pipeline {
				return nil, invalid(step.Field("output"), "missing, and no step reads %q", step.Name)
			}
			return nil, invalid("output", "missing")
		}
	}
	return steps, nil
}

func checkStepName(steps []api.Step, i int) error {
	name, field := steps[i].Name, join(stepPath(i), "name")
	switch {
	case name == "":
		return invalid(field, "missing")
	case strings.ContainsAny(name, notInNames):
		return invalid(field, "%q would read as a location", name)
	case stepNamed(steps, name) != i:
		return invalid(field, "two steps are named %q", name)
	}
	return checkName(field, name)
}

// deliver moves the last step's output to a new step that copies its result.
func deliver(steps []Step, function string, options mr.Options) []Step {
	last := &steps[len(steps)-1]
	copier := Step{
		Step: api.Step{
			Name: last.Name, Function: function, Input: []string{last.Name}, Newline: "lf",
			Output: last.Output, Compress: last.Compress, Overwrite: last.Overwrite,
		},
		Path: last.Path, PartPrefix: last.PartPrefix, From: []int{len(steps) - 1}, Delivers: true, Passing: last.Passing,
		Settings: options, Shape: last.Shape, File: last.File, functions: last.functions,
	}
	last.Output, last.File, last.Passing, last.Feeds = "", false, false, true
	return append(steps, copier)
}

// A Condition compares a counter with a number.
type Condition struct {
	Counter string `json:"counter"`
	Op      string `json:"op"`
	Value   int64  `json:"value"`
}

var conditionForm = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*([^<>=!]*[^<>=!\s])\s*(<=|>=|==|!=|<|>|=)\s*(-?\d{1,18})\s*$`)
})

func (s *Step) checkRepeat() error {
	if s.Repeat == nil {
		return nil
	}
	if s.Repeat.Until != "" {
		m := conditionForm().FindStringSubmatch(s.Repeat.Until)
		if m == nil {
			return invalid(s.Field("repeat.until"), "%q is not a condition such as \"changed == 0\"", s.Repeat.Until)
		}
		value, _ := strconv.ParseInt(m[3], 10, 64)
		s.Until = &Condition{m[1], m[2], value}
	}
	return within(s.Field("repeat.max"), int64(s.Repeat.Max), 1, MaxRounds)
}

// Holds reports whether a value of the counter meets the condition.
func (c *Condition) Holds(n int64) bool {
	switch {
	case n < c.Value:
		return slices.Contains([]string{"<", "<=", "!="}, c.Op)
	case n > c.Value:
		return slices.Contains([]string{">", ">=", "!="}, c.Op)
	}
	return slices.Contains([]string{"=", "==", "<=", ">="}, c.Op)
}
