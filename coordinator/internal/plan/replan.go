package plan

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	"example.com/drover/blocks/files"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/spec"
	"example.com/drover/functions/mr"
)

// replanned returns the step with the plan that an earlier one has written for it, if one has.
func (p *Planner) replanned(ctx context.Context, step *spec.Step) (*spec.Step, error) {
	if step.PlanFolder() == "" {
		return step, nil
	}
	at, err := files.Parse(step.PlanFolder())
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	_, err = p.Access.View().Select(ctx, at, files.Visitor{File: func(f files.File) error {
		if int64(text.Len())+f.Size > spec.MaxBytes {
			return fmt.Errorf("the plan of %s is larger than %s", step.Function, api.Size(spec.MaxBytes))
		}
		return p.Access.Copy(ctx, &text, f)
	}})
	if err != nil {
		return nil, err
	}
	var plan mr.Plan
	if err := json.Unmarshal(text.Bytes(), &plan); err != nil || len(plan.Stages) == 0 {
		return nil, fmt.Errorf("%s has returned no plan", step.Function)
	}
	if read := plan.Stages[0].Read; (read != nil && read.Documents != nil) != step.PerFile || plan.PartPrefix != step.PartPrefix {
		return nil, fmt.Errorf("with these options %s names its output otherwise than as it was deployed; deploy it with them as defaults", step.Function)
	}
	planned, code := *step, *step.Code
	code.Plan, planned.Code = api.PlanOf(&plan), &code
	return &planned, nil
}
