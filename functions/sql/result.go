package sql

import (
	"example.com/drover/functions/mr"
	"example.com/drover/functions/sql/internal/flow"
	"example.com/drover/functions/table"
	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
)

// result returns the sink that writes a task's part of the result.
func (j *job) result(t *mr.Task, fields []column.Field) (flow.Sink, error) {
	w, err := table.NewWriter(format.CSV, t, fields, table.WriteOptions{})
	return part{w}, err
}

type part struct{ format.Writer }

func (p part) Push(b *column.Batch) error { return p.Write(b) }
func (p part) Finish() error              { return p.Close() }
