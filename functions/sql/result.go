package sql

import (
	"cmp"
	"errors"
	"fmt"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/sql/internal/flow"
	"example.com/drover/functions/sql/internal/keyed"
	"example.com/drover/functions/table"
	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
)

// Aligned is the format of a result that is for people to read.
const Aligned = "table"

// shape settles how the result is written. An aligned one is plain lines.
func shape(o mr.Options, s mr.Shape) (mr.Shape, error) {
	given := mr.Format(o.String("format"))
	switch s.Partitioned = o.Has("partition-by"); {
	case s.Format == mr.Sorted && (given != mr.Plain || s.Partitioned):
		return s, errors.New("a keyed table has no --format or --partition-by")
	case s.Format == mr.Sorted && !o.Has("key"):
		return s, errors.New("a keyed table needs --key COLUMN")
	case s.Format != mr.Sorted && o.Has("key"):
		return s, errors.New("--key is for -o table://NAME")
	case given != mr.Plain && s.Format != mr.Plain && given != s.Format:
		return s, fmt.Errorf("--format says %s, and the output's name says %s", given, s.Format)
	case o.Has("max-rows") && (given != Aligned || o.Int("max-rows") < 0):
		return s, errors.New("--max-rows takes a count, for --format table; for other formats use LIMIT")
	case given == Aligned && s.Partitioned:
		return s, errors.New("--partition-by needs -o FOLDER, and a format that can be read back")
	case given == Aligned:
		return mr.Shape{Whole: true}, nil
	}
	s.Format, s.Suffixed = cmp.Or(given, s.Format, mr.CSV), true
	return s, nil
}

// relay returns the options of a step that writes another's result as those options ask.
func relay(o mr.Options) mr.Options {
	relayed := mr.Options{"query": {wholeInput}}
	for _, name := range []string{"partition-by", "max-rows", "verbatim", "key"} {
		if o.Has(name) {
			relayed[name] = o[name]
		}
	}
	return relayed
}

// result returns the sink that writes a task's share of the result.
func (j *job) result(t *mr.Task, fields []column.Field) (flow.Sink, error) {
	if j.front != nil {
		return j.front.result(t, fields)
	}
	if j.Shape.Format == mr.Plain {
		return newAligned(t, fields, j.Options.Int("max-rows")), nil
	}
	if j.Shape.Format == mr.Sorted {
		return keyed.NewLoader(t, fields, j.Options.String("key"), j.Columns)
	}
	if !j.Shape.Format.HasHeader() { // a column is then known only by its name
		for i, name := range format.Distinct(format.Names(fields)) {
			fields[i].Name = name
		}
	}
	p := &parts{task: t, kind: format.Kind(j.Shape.Format), options: table.WriteOptionsOf(t), fields: fields}
	p.options.Alone = j.Shape.Whole
	if j.Shape.Partitioned {
		return newPartitioner(p, j.Options.List("partition-by"))
	}
	return p, nil
}

// parts writes a task's files, one at a time, and none that would have no rows.
type parts struct {
	task    *mr.Task
	kind    format.Kind
	options table.WriteOptions
	fields  []column.Field
	writer  format.Writer // of the file in hand
}

func (p *parts) open(fields []column.Field) (err error) {
	p.writer, err = table.NewWriter(p.kind, p.task, fields, p.options)
	return mr.Fatal(err)
}

func (p *parts) Push(b *column.Batch) error {
	if p.writer == nil {
		if err := p.open(p.fields); err != nil {
			return err
		}
	}
	// A failure of the store outranks this in the task. Any other is a value that the format cannot hold.
	return mr.Fatal(p.writer.Write(b))
}

// Finish has the first task, if it has no rows, write the columns, in case no task has any.
func (p *parts) Finish() error {
	if p.writer == nil {
		if p.task.Index > 0 {
			return nil
		}
		if err := cmp.Or(p.task.BeginSpare(), p.open(p.fields)); err != nil {
			return err
		}
	}
	return mr.Fatal(p.writer.Close())
}
