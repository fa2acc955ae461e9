package sql

import (
	"errors"
	"fmt"
	"math"
	"runtime/debug"
	"slices"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/physical"
	"example.com/drover/functions/sql/internal/run"
	"example.com/drover/functions/sql/internal/stage"
	"example.com/drover/functions/table"
	"example.com/drover/functions/table/column"
)

// Function is "drover sql".
var Function = &mr.Function{
	Name:    "sql",
	Summary: "Answer a SQL query over Parquet, CSV, JSON, Avro and workbooks",
	Options: append([]mr.Option{
		{Name: "query", Type: mr.String, Code: true, Required: true, Help: "the query"},
		{Name: "table", Type: mr.Repeated, Pairs: true, Help: "NAME=LOCATION: a table that the query names"},
		{Name: "tables", Type: mr.String, Help: "a folder in which each file or folder is a table"},
		{Name: "param", Type: mr.Repeated, Pairs: true, Binds: true, Help: "NAME[:TYPE]=VALUE: the value of $NAME in the query"},
		{Name: "format", Type: mr.String, Choices: []string{"csv", "tsv", "jsonl", "parquet", "xlsx", Aligned}, Help: "of the result (default: the output's extension, or csv)"},
		{Name: "partition-by", Type: mr.List, Help: "columns whose values name the output's folders, as key=value"},
		{Name: "key", Type: mr.String, Help: "the column that gives each row its key, for the output table://NAME"},
		{Name: "max-rows", Type: mr.Int, Help: "the most rows that the format table shows, or 0 for all"},
		{Name: "join-method", Type: mr.String, Choices: []string{stage.Broadcast, stage.Shuffle}, Help: "how to join (default: by the tables' sizes)"},
	}, tableOptions...),
	Table:     &mr.Tabular{Shape: shape, Reads: true, Relay: relay},
	OwnErrors: true,
	Inputs:    inputs,
	Plan:      plan,
}

// tableOptions say how every table is read, unless the query says otherwise for it.
var tableOptions = slices.DeleteFunc(table.Options(), func(o mr.Option) bool { return o.Name == "format" })

func plan(s mr.Setup) (_ *mr.Plan, err error) {
	if s.Shape == (mr.Shape{}) {
		s.Shape, err = shape(s.Options, s.Shape)
	}
	if err == nil {
		err = table.CheckOptions(s.Options)
	}
	p := (&job{Setup: s}).start()
	p.Format, p.PartPrefix, p.OmitEmpty = s.Shape.Format, "part-", true
	return p, err
}

// A job is one run of the function. It is made for every task, so it parses the query only where that is needed.
type job struct {
	mr.Setup
	front front // if set, it stands for the query

	// check, if set, may refuse the result's columns before any row is read.
	check func(*mr.Task, []column.Field) error
}

func (j *job) start() *mr.Plan {
	read := &mr.Read{Binary: true, Aside: true, WholeUpTo: math.MaxInt64, Glance: ".parquet"}
	return &mr.Plan{
		Stages: []mr.Stage{{Name: physical.Describe, Read: read, Sends: true, Run: j.guard(j.describe)}},
		Grow:   j.grow,
		Grown:  j.code,
	}
}

// code returns what a stage that was added runs.
func (j *job) code(name string, config []byte) (mr.Stage, error) {
	switch physical.Role(name) {
	case physical.Planning:
		return configured(j, config, j.plan)
	case physical.Survey:
		return configured(j, config, survey)
	case physical.Starts:
		return configured(j, config, func(t *mr.Task, o *mr.Options) error {
			return t.Pieces(func(p *mr.Piece) error { return table.Starts(p, *o) })
		})
	}
	return configured(j, config, func(t *mr.Task, f *physical.Fragment) error { return run.Fragment(t, f, j.result) })
}

func configured[T any](j *job, config []byte, body func(*mr.Task, *T) error) (mr.Stage, error) {
	decoded, err := physical.Decode[T](config)
	return mr.Stage{Run: j.guard(func(t *mr.Task) error { return body(t, decoded) })}, err
}

// guard makes a fault in the query fail the job at once, and shows its place.
func (j *job) guard(body func(*mr.Task) error) func(*mr.Task) error {
	return func(t *mr.Task) (err error) {
		defer func() {
			if cause := recover(); cause != nil {
				_, _ = t.Log().Write(debug.Stack())
				err = fmt.Errorf("the query met a bug in Drover: %v", cause) // not Fatal, so that the job and its log are kept
			}
		}()
		if err = body(t); errors.As(err, new(*logical.Error)) {
			return mr.Fatal(locate(j.Options.String("query"), err))
		}
		return err
	}
}
