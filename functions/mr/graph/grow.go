package graph

import (
	"errors"
	"fmt"
	"slices"

	"example.com/drover/functions/mr"
)

// Ask calls a plan's Grow, and checks its answer for a step with a number of inputs.
func (g *Graph) Ask(grow func(*mr.Progress) (mr.Growth, error), p *mr.Progress, inputs int) (growth mr.Growth, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v", p)
		}
	}()
	idle := !slices.ContainsFunc(p.Stages, func(s mr.StageProgress) bool { return !s.Done })
	switch growth, err = grow(p); {
	case err != nil:
		return growth, err
	case len(growth.Stages) == 0 && growth.Last:
		return growth, errors.New("the plan was closed with no stage to write the output")
	case len(growth.Stages) == 0 && idle:
		return growth, errors.New("every stage has ended, and the plan has neither grown nor been closed")
	}
	for _, name := range growth.Aside {
		if s := p.Stage(name); s == nil || !s.Done || g.Stages[g.Index(name)].Read == nil || len(growth.Stages) == 0 {
			return growth, fmt.Errorf("stage %q cannot be set aside: it must read and be done, and the plan must grow", name)
		}
	}
	return growth, g.checkGrowth(&growth, inputs)
}

// CheckRead says why [mr.Progress.Read] cannot give a stage.
func (g *Graph) CheckRead(p *mr.Progress, name string) error {
	switch s := p.Stage(name); {
	case s == nil || !s.Done || !g.Stages[g.Index(name)].Sends:
		return fmt.Errorf("there is no stage %q that has Sends and is done", name)
	case s.Bytes() > mr.MaxRead:
		return fmt.Errorf("stage %q has sent %d bytes, and a plan may read %d", name, s.Bytes(), mr.MaxRead)
	}
	return nil
}

// Extend returns a function whose plan also has some stages that were added to it,
// and declares a format. Those named in coded get their code from [mr.Plan.Grown].
func Extend(fn *mr.Function, added []mr.Stage, coded []string, format mr.Format, columns []string) *mr.Function {
	extended := *fn
	extended.Plan = func(setup mr.Setup) (*mr.Plan, error) {
		given, err := fn.Plan(setup)
		if err != nil {
			return nil, err
		}
		if given.Grown == nil {
			return nil, errors.New("the function's plan has no Grown")
		}
		plan := *given
		plan.Stages, plan.Format, plan.Columns = slices.Clip(plan.Stages), format, columns
		for _, s := range added {
			if slices.ContainsFunc(plan.Stages, func(known mr.Stage) bool { return known.Name == s.Name }) {
				continue
			}
			var code mr.Stage
			if slices.Contains(coded, s.Name) {
				if code, err = plan.Grown(s.Name, s.Config); err != nil {
					return nil, fmt.Errorf("stage %q: %w", s.Name, err)
				}
			}
			s.Run, s.Partition, s.Group, s.Fold, s.Combine = code.Run, code.Partition, code.Group, code.Fold, code.Combine
			plan.Stages = append(plan.Stages, s)
		}
		return &plan, nil
	}
	return &extended
}
