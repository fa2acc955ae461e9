// Package dbimport reads a table or a query from a database.
//
// It is one task, which holds all the connections. So they are counted exactly, they
// share a snapshot, and an attempt that follows a failure starts over with a new one.
//
// With `--since` the output is added to: the task is shipped the last mark, and writes a numbered part and
// the next mark. The commit checks that the last mark is still the one before, and publishes the mark after
// the part; a part that a crash leaves without one is replaced by the next run.
package dbimport

import (
	"cmp"
	"errors"
	"fmt"

	"example.com/drover/functions/internal/database"
	"example.com/drover/functions/mr"
	"example.com/drover/functions/table"
	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
)

const usualConnections, maxConnections = 4, 64

// Function is "drover run import".
var Function = &mr.Function{
	Name:    "import",
	Summary: "Read a table or a query from PostgreSQL or MySQL",
	Options: append(database.Options("from"), []mr.Option{
		{Name: "table", Type: mr.String, Help: "the table or view to read, as NAME or SCHEMA.NAME"},
		{Name: "query", Type: mr.String, Code: true, Help: "a query to read in place of a table"},
		{Name: "split-by", Type: mr.String, Help: "the column whose ranges are read in parallel (default: a table's pages or its primary key)"},
		{Name: "since", Type: mr.String, Help: "a column that grows, such as an id or a time: add to the output only the rows that are new"},
		{Name: "connections", Type: mr.Int, Help: "the most that are open at once (default 4)"},
		{Name: "format", Type: mr.String, Choices: []string{"parquet", "csv", "tsv", "jsonl", "xlsx"}, Help: "of the result (default: the output's extension, or parquet)"},
		{Name: "verbatim", Type: mr.Bool, Help: "write CSV cells that a spreadsheet would run as they are"},
	}...),
	Table:     &mr.Tabular{Shape: shape, Printed: mr.CSV},
	Adds:      "since",
	NeedsCode: true,
	OwnErrors: true,
	Inputs: func(_ mr.Options, scope mr.Scope) ([]string, error) {
		if scope.Given > 0 {
			return nil, errors.New("import takes no INPUT: name the database with --from, and its table with --table")
		}
		return nil, nil
	},
	Plan: plan,
}

func shape(o mr.Options, s mr.Shape) (mr.Shape, error) {
	given := mr.Format(o.String("format"))
	switch {
	case s.Format == mr.Sorted:
		return s, errors.New("only sql writes a keyed table; give it this step's result, with --key")
	case given != mr.Plain && s.Format != mr.Plain && given != s.Format:
		return s, fmt.Errorf("--format says %s, and the output's name says %s", given, s.Format)
	}
	s.Format, s.Suffixed = cmp.Or(given, s.Format, mr.Parquet), true
	return s, nil
}

func plan(s mr.Setup) (*mr.Plan, error) {
	switch o := s.Options; {
	case o.Has("table") == o.Has("query"):
		return nil, errors.New("import needs either --table or --query")
	case o.Has("connections") && (o.Int("connections") < 1 || o.Int("connections") > maxConnections):
		return nil, fmt.Errorf("--connections is from 1 to %d", maxConnections)
	}
	kind := cmp.Or(s.Shape.Format, mr.Parquet)
	read := func(t *mr.Task) error { return run(t, format.Kind(kind), s.Shape.Whole) }
	return &mr.Plan{Stages: []mr.Stage{{Name: "import", Run: read}}, Format: kind, PartPrefix: "part-", OmitEmpty: true}, nil
}

func run(t *mr.Task, kind format.Kind, alone bool) error {
	s := &source{task: t}
	defer s.close()
	if err := s.open(); err != nil {
		return err
	}
	out := &result{task: t, kind: kind, alone: alone, columns: s.columns}
	everything := s.all()
	var err error
	if t.Options.Has("since") {
		if out.increment, err = newIncrement(s, kind); err != nil {
			return err
		}
		everything = out.increment.unread()
	}
	if err := database.Settle(t.Context(), s.conn, s.columns, everything.query(), everything.args); err != nil {
		return err
	}
	var ranges []selection
	if out.increment != nil {
		ranges, err = out.increment.ranges()
	} else {
		ranges, err = s.divide(everything)
	}
	if err == nil {
		err = s.read(ranges, out.write)
	}
	if err != nil {
		return err
	}
	return out.close()
}

// A result writes the one part.
type result struct {
	task      *mr.Task
	kind      format.Kind
	alone     bool
	columns   []database.Column
	increment *increment // if only new rows are wanted

	writer format.Writer
	rows   int64
}

func (r *result) open() (err error) {
	if r.increment != nil {
		if err := r.task.BeginAddition(r.increment.next.Number); err != nil {
			return err
		}
	}
	fields := make([]column.Field, len(r.columns))
	for i, c := range r.columns {
		fields[i] = c.Field
	}
	options := table.WriteOptionsOf(r.task)
	options.Alone = r.alone
	r.writer, err = table.NewWriter(r.kind, r.task, fields, options)
	return mr.Fatal(err)
}

func (r *result) write(from selection, b *column.Batch) (err error) {
	if r.increment != nil {
		if b, err = r.increment.fresh(b, from.remembered); err != nil || b.Len == 0 {
			return err
		}
	}
	if r.writer == nil {
		if err := r.open(); err != nil {
			return err
		}
	}
	r.rows += int64(b.Len)
	// A failure of the store outranks this in the task. Any other is a value that the format cannot hold.
	return mr.Fatal(r.writer.Write(b))
}

// close leaves a part with no rows only where no earlier one has the columns.
func (r *result) close() (err error) {
	r.task.Count(mr.RowsImported, r.rows)
	if r.writer == nil && (r.increment == nil || r.increment.next.Number == 0) {
		err = r.open()
	}
	if err == nil && r.writer != nil {
		err = mr.Fatal(r.writer.Close())
	}
	if err != nil || r.increment == nil {
		return err
	}
	return r.increment.writeMark()
}
