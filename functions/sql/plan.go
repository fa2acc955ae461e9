package sql

import (
	"slices"
	"strings"
	"time"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/sql/internal/bind"
	"example.com/drover/functions/sql/internal/catalog"
	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/optimize"
	"example.com/drover/functions/sql/internal/physical"
	"example.com/drover/functions/sql/internal/syntax"
	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
)

// A planning is the config of a stage that plans the query. The plan depends on
// nothing else but the files, so a task that runs again makes the same one.
type planning struct {
	Now      int64    // in Unix microseconds
	Surveyed []int    // tables
	Surveys  []string // the stages that did it
}

// plan sends a physical.Plan.
func (j *job) plan(t *mr.Task, config *planning) error {
	q, err := j.parse()
	if err != nil {
		return err
	}
	tables, err := q.tables(t, config)
	if err != nil {
		return err
	}
	plan := &physical.Plan{Tables: tables, Show: map[syntax.Kind]physical.Show{syntax.Explain: physical.Expected, syntax.ExplainAnalyze: physical.Measured}[q.Kind]}
	if plan.Query, err = q.bind(tables); err != nil {
		// What the query names may be a key that comes late in a file of JSON.
		for i, table := range tables {
			if table.Open() {
				plan.Survey = append(plan.Survey, i)
			}
		}
		if plan.Query = nil; plan.Survey == nil {
			return err
		}
	} else {
		known := make([]optimize.Table, len(tables))
		for i, table := range tables {
			known[i] = optimize.Table{Rows: table.Rows, Columns: table.Columns}
		}
		if err := optimize.Optimize(plan.Query, known, time.UnixMicro(config.Now)); err != nil {
			return err
		}
		if err := j.sortPartitions(plan); err != nil {
			return err
		}
	}
	for _, table := range tables { // the plan is read each time that it grows, and needs no stats
		for i, c := range table.Columns {
			table.Columns[i] = format.Column{Name: c.Name, Type: c.Type, Provisional: c.Provisional}
		}
	}
	t.Send(0, physical.Encode(plan))
	return nil
}

func (q *query) tables(t *mr.Task, config *planning) ([]*catalog.Table, error) {
	files, err := findings(t, physical.Describe)
	if err != nil {
		return nil, err
	}
	surveys, err := findings(t, config.Surveys...)
	tables := make([]*catalog.Table, len(q.sources))
	q.found = map[int][]*format.File{}
	for i := 0; i < len(tables) && err == nil; i++ {
		if q.found[i] = slices.Concat(files[i], surveys[i]); q.front != nil && len(files[i]) == 0 {
			tables[i] = &catalog.Table{Source: q.sources[i]}
		} else if tables[i], err = catalog.New(q.sources[i], files[i], surveys[i], slices.Contains(config.Surveyed, i)); err != nil {
			err = &logical.Error{At: q.named[i].At, Err: err}
		}
	}
	return tables, err
}

// A library gives the binder a query's tables.
type library struct {
	named  []syntax.Source
	tables []*catalog.Table
}

func (l library) Table(s syntax.Source) (int, []format.Column, error) {
	i := slices.IndexFunc(l.named, func(other syntax.Source) bool {
		return other.Key() == s.Key()
	})
	return i, l.tables[i].Columns, nil
}

func (q *query) bind(tables []*catalog.Table) (*logical.Query, error) {
	if q.front != nil {
		return q.bindFront(tables)
	}
	if q.Described != nil {
		return description(tables[0].Columns, tables[0].How), nil
	}
	bound, err := bind.Bind(q.Statement, library{q.named, tables}, q.params)
	if err != nil || q.Kind != syntax.Describe {
		return bound, err
	}
	columns := make([]format.Column, len(bound.Names))
	for i, name := range bound.Names {
		columns[i] = format.Column{Name: name, Type: bound.Root.Columns[i].Type}
	}
	return description(columns, nil), nil
}

// description returns a query that lists some columns, and beside the first says how their files are read.
func description(columns []format.Column, how []string) *logical.Query {
	q := &logical.Query{Root: &logical.Node{Op: logical.Values}, Names: []string{"column_name", "column_type", "note", "read_as"}}
	for _, name := range q.Names {
		q.Root.Columns = append(q.Root.Columns, q.NewColumn(name, column.Text.Type()))
	}
	for _, c := range columns {
		var row []*logical.Expr
		for _, text := range []string{c.Name, c.Type.String(), strings.Trim(c.Doubt+"; "+c.Because, "; "), strings.Join(how, "; ")} {
			row = append(row, logical.Constant(column.Text.Type(), column.Value{Text: text, Null: text == ""}))
		}
		q.Root.Rows, how = append(q.Root.Rows, row), nil
	}
	return q
}
