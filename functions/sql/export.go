package sql

import (
	"errors"
	"fmt"
	"slices"

	"example.com/drover/functions/internal/dbexport"
	"example.com/drover/functions/mr"
	"example.com/drover/functions/sql/internal/flow"
	"example.com/drover/functions/sql/internal/physical"
	"example.com/drover/functions/sql/internal/run"
	"example.com/drover/functions/table"
	"example.com/drover/functions/table/column"
)

// Export is "drover run export": a query of its whole input, whose result one task loads into a database.
var Export = &mr.Function{
	Name:       "export",
	Summary:    "Write a table into PostgreSQL or MySQL, all rows or none",
	Options:    append(dbexport.Options(), readOptions...),
	Table:      &mr.Tabular{Reads: true, Shape: func(mr.Options, mr.Shape) (mr.Shape, error) { return mr.Shape{Whole: true}, nil }},
	Outputless: true,
	NeedsCode:  true,
	OwnErrors:  true,
	Plan:       planExport,
}

// readOptions are those of tables that say nothing of writing.
var readOptions = slices.DeleteFunc(slices.Clone(tableOptions), func(o mr.Option) bool { return o.Name == "verbatim" })

// The roles of the stages that follow the query's.
const loading, committing, tidying = "load", "commit", "tidy"

// maxLoads ends an export whose staged rows keep disappearing.
const maxLoads = 10

// An export is the config of those stages.
type export struct {
	Step     string
	Load     string // the stage
	Fragment []byte
}

func planExport(s mr.Setup) (*mr.Plan, error) {
	j := &job{Setup: s, check: dbexport.Check}
	j.Options, j.Shape = mr.Options{"query": {wholeInput}}, mr.Shape{Whole: true}
	for _, o := range readOptions {
		j.Options[o.Name] = s.Options[o.Name]
	}
	p := j.start()
	p.Grow, p.Grown = j.growExport, j.exportCode
	return p, table.CheckOptions(j.Options)
}

func (j *job) growExport(p *mr.Progress) (mr.Growth, error) {
	last, loads := p.Stages[len(p.Stages)-1], 0
	for _, s := range p.Stages {
		loads += int(column.Bit(physical.Role(s.Name) == loading))
	}
	next := func(role string, config export) mr.Stage {
		config.Step = p.Step
		return mr.Stage{Name: role + suffix(loads), Sends: role != tidying, Config: physical.Encode(config)}
	}
	switch role := physical.Role(last.Name); {
	case loads > 0 && !last.Done:
		return mr.Growth{}, nil
	case role == loading:
		commit := next(committing, export{Load: last.Name})
		commit.Side = []string{last.Name}
		return mr.Growth{Stages: []mr.Stage{commit}}, nil
	case role == committing && last.Counters[dbexport.Gone] == 0:
		return mr.Growth{Stages: []mr.Stage{next(tidying, export{})}, Last: true}, nil
	case loads == maxLoads:
		return mr.Growth{}, errors.New("the staged rows keep disappearing from the database")
	}
	growth, err := j.grow(p)
	if err != nil || !growth.Last {
		return growth, err
	}
	if loads++; loads > 1 {
		growth.Notes = nil
	}
	write := &growth.Stages[len(growth.Stages)-1]
	load := next(loading, export{Fragment: write.Config})
	write.Name, write.Sends, write.Config, growth.Last = load.Name, true, load.Config, false
	return growth, nil
}

func (j *job) exportCode(name string, config []byte) (mr.Stage, error) {
	switch physical.Role(name) {
	case loading:
		return configured(j, config, func(t *mr.Task, e *export) error {
			f, err := physical.Decode[physical.Fragment](e.Fragment)
			if err != nil {
				return fmt.Errorf("stage %s: %w", name, err)
			}
			return dbexport.Load(t, e.Step, func(open func([]column.Field) (*dbexport.Sink, error)) error {
				return run.Fragment(t, f, func(_ *mr.Task, fields []column.Field) (flow.Sink, error) { return open(fields) })
			})
		})
	case committing:
		return configured(j, config, func(t *mr.Task, e *export) error { return dbexport.Commit(t, e.Step, e.Load) })
	case tidying:
		return configured(j, config, func(t *mr.Task, e *export) error { return dbexport.Tidy(t, e.Step) })
	}
	return j.code(name, config)
}
