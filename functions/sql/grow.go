package sql

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/zeebo/xxh3"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/sql/internal/physical"
	"example.com/drover/functions/sql/internal/stage"
)

// grow adds the stages that can start now.
func (j *job) grow(p *mr.Progress) (mr.Growth, error) {
	plans, latest := 0, 0
	for i, s := range p.Stages {
		if physical.Role(s.Name) == physical.Planning {
			plans, latest = plans+1, i
		}
	}
	if plans == 0 {
		return mr.Growth{Stages: []mr.Stage{planStage(1, &planning{Now: time.Now().UnixMicro(), OneWorker: p.Workers == 1})}}, nil
	}
	if !p.Stages[latest].Done {
		return mr.Growth{}, nil
	}
	sent, err := p.Read(p.Stages[latest].Name)
	if err != nil || len(sent) != 1 {
		return mr.Growth{}, errors.Join(errors.New("the query's plan cannot be read"), err)
	}
	plan, err := decodePlan(sent[0])
	if err != nil {
		return mr.Growth{}, err
	}
	for i := range plan.Tables {
		if slices.ContainsFunc(p.Stages[latest:], func(s mr.StageProgress) bool { return s.Counters[fmt.Sprint(physical.Misfit, i)] > 0 }) {
			plan.Survey = append(plan.Survey, i)
		}
	}
	if len(plan.Survey) > 0 {
		return planAgain(plans+1, plan, p.Stages[latest:], p.Slots)
	}
	settings := stage.Settings{Suffix: suffix(plans), OneTask: j.Shape.Whole, Join: j.Options.String("join-method")}
	if j.front != nil && j.Reducers > 0 {
		settings.Join = stage.Shuffle
	}
	growth, err := stage.Grow(plan, p, settings)
	for _, s := range growth.Stages {
		if j.front != nil && s.Read != nil {
			s.Read.SplitBytes = 0 // the job's own changes seldom, which keeps tasks in the cache
		}
	}
	if growth.Last {
		for _, t := range plan.Tables {
			growth.Notes = append(growth.Notes, t.Notes...)
		}
	}
	return growth, err
}

// lastPlan saves decoding a plan each time that it grows.
var lastPlan atomic.Pointer[decodedPlan]

type decodedPlan struct {
	sum  xxh3.Uint128
	plan physical.Plan
}

// decodePlan returns a plan whose query and tables may be shared.
func decodePlan(data []byte) (*physical.Plan, error) {
	last, sum := lastPlan.Load(), xxh3.Hash128(data)
	if last == nil || last.sum != sum {
		plan, err := physical.Decode[physical.Plan](data)
		if err != nil {
			return nil, err
		}
		plan.Survey = slices.Clip(plan.Survey)
		last = &decodedPlan{sum, *plan}
		lastPlan.Store(last)
	}
	return new(last.plan), nil
}

// suffix ends the names of the stages of a job's nth plan.
func suffix(n int) string {
	if n == 1 {
		return ""
	}
	return fmt.Sprint("-take", n)
}

func planStage(n int, config *planning) mr.Stage {
	return mr.Stage{
		Name: physical.Planning + suffix(n), Side: append([]string{physical.Describe}, config.Surveys...), Sends: true, Config: physical.Encode(config),
	}
}

// planAgain surveys the tables that a plan asks for, and then makes the nth plan.
// It waits for the stages of the last one, of which the first planned it.
func planAgain(n int, plan *physical.Plan, stages []mr.StageProgress, slots int) (growth mr.Growth, err error) {
	for _, s := range stages[1:] {
		if !s.Done {
			return mr.Growth{}, nil
		}
		if physical.Role(s.Name) == physical.Starts {
			continue
		}
		if f, err := physical.Decode[physical.Fragment](s.Config); err == nil && f.Scan != nil {
			growth.Aside = append(growth.Aside, s.Name)
		}
	}
	config, err := physical.Decode[planning](stages[0].Config)
	if err != nil {
		return growth, err
	}
	for _, i := range plan.Survey {
		t := plan.Tables[i]
		for _, batch := range stage.Batches(t, t.Files, slots) {
			name := fmt.Sprint(physical.Survey, "-", len(config.Surveys)+1)
			batch.Read.Aside, config.Surveys = true, append(config.Surveys, name)
			growth.Stages = append(append(growth.Stages, stage.Starts(name, batch.Kind, t.Options, batch.Read)...),
				mr.Stage{Name: name, Read: batch.Read, Sends: true, Config: physical.Encode(surveying{i, batch.Kind, t.Options})})
		}
		config.Surveyed = append(config.Surveyed, i)
	}
	growth.Stages = append(growth.Stages, planStage(n, config))
	return growth, nil
}
