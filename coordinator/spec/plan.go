package spec

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/drover/functions/mr"
)

// checkPlan guards the planner, since the plan of a Go function comes from a client.
func checkPlan(plan *mr.Plan, inputs int) error {
	if len(plan.Stages) == 0 || len(plan.Stages) > MaxSteps {
		return fmt.Errorf("its plan has %d stages", len(plan.Stages))
	}
	if err := checkFormat(plan); err != nil {
		return err
	}
	var earlier []string
	for _, stage := range plan.Stages {
		for _, name := range slices.Concat(stage.From, stage.Side) {
			if !slices.Contains(earlier, name) {
				return fmt.Errorf("stage %q reads %q, which is not an earlier stage", stage.Name, name)
			}
		}
		switch {
		case slices.Contains(earlier, stage.Name):
			return fmt.Errorf("two stages are named %q", stage.Name)
		case (stage.Read == nil) == (len(stage.From) == 0):
			return fmt.Errorf("stage %q must have either Read or From", stage.Name)
		case stage.Tasks < 0 || stage.Tasks > MaxReducers:
			return fmt.Errorf("stage %q has %d tasks", stage.Name, stage.Tasks)
		case stage.Read != nil && stage.Read.Documents != nil && len(plan.Stages) > 1:
			return fmt.Errorf("stage %q reads documents, so it must be the only stage", stage.Name)
		case stage.Read != nil && slices.ContainsFunc(stage.Read.Inputs, func(i int) bool { return i < 0 || i >= inputs }):
			return fmt.Errorf("stage %q reads an input that is not among the %d given", stage.Name, inputs)
		}
		earlier = append(earlier, stage.Name)
	}
	if loop := plan.Loop; loop != nil {
		i := slices.Index(earlier, loop.Stage)
		if i < 0 || i == len(earlier)-1 || len(plan.Stages[i].From) == 0 {
			return fmt.Errorf("the loop's stage %q must be a From stage other than the last", loop.Stage)
		}
		if loop.MaxRounds < 1 || loop.MaxRounds > MaxRounds {
			return fmt.Errorf("a loop has from 1 to %d rounds, not %d", MaxRounds, loop.MaxRounds)
		}
	}
	return checkReaders(plan)
}

func checkFormat(plan *mr.Plan) error {
	switch {
	case !plan.Format.Known():
		return fmt.Errorf("there is no format %q", plan.Format)
	case len(plan.Columns) > 0 && plan.Format.Separator() == 0:
		return errors.New("columns need the format csv or tsv")
	case plan.Format != mr.Plain && plan.PartPrefix != "" && !strings.HasPrefix(plan.PartPrefix, "part-"):
		return errors.New(`the names of parts that have a format must begin with "part-"`)
	case plan.Format != mr.Plain && plan.Stages[0].Read != nil && plan.Stages[0].Read.Documents != nil:
		return errors.New("a plan that reads documents writes no parts, so it has no format")
	}
	return nil
}

// checkReaders makes sure that all who read a stage expect the same partitions.
func checkReaders(plan *mr.Plan) error {
	const broadcast = -1
	expected := map[string]int{}
	for _, stage := range plan.Stages {
		from := stage.From
		if plan.Loop != nil && plan.Loop.Stage == stage.Name {
			from = append(slices.Clone(from), stage.Name)
		}
		for i, name := range slices.Concat(from, stage.Side) {
			tasks := stage.Tasks
			if i >= len(from) {
				tasks = broadcast
			}
			if before, ok := expected[name]; ok && before != tasks {
				return fmt.Errorf("the stages that read %q must all have it in From with equal Tasks, or all in Side", name)
			}
			expected[name] = tasks
		}
	}
	return nil
}
