package sql

import (
	"fmt"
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
	Now       int64    // in Unix microseconds
	OneWorker bool     // so the one that plans will run every scan
	Surveyed  []int    // tables
	Surveys   []string // the stages that did it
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
			if table.Open() || q.mayWantText(tables, table) {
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
		if err := j.sortKeys(plan); err != nil {
			return err
		}
		if err := j.checkResult(t, plan.Query); err != nil {
			return err
		}
		if noteOddCells(plan); config.OneWorker && plan.Show != physical.Expected {
			foresee(t, plan)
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

func (j *job) checkResult(t *mr.Task, q *logical.Query) error {
	if j.check == nil {
		return nil
	}
	fields := make([]column.Field, len(q.Names))
	for i, name := range q.Names {
		fields[i] = column.Field{Name: name, Type: q.Root.Columns[i].Type}
	}
	return j.check(t, fields)
}

// noteOddCells has the summary name the cells that make text of columns which the query reads.
func noteOddCells(plan *physical.Plan) {
	for _, tree := range append(slices.Clone(plan.Query.Common), plan.Query.Root) {
		if tree == nil {
			continue
		}
		tree.Walk(func(n *logical.Node) {
			for i := 0; n.Op == logical.Scan && i < len(n.Fields); i++ {
				t := plan.Tables[n.Table]
				if c := t.Columns[n.Fields[i]]; c.Because != "" {
					t.Notes = append(t.Notes, fmt.Sprintf("the column %q is %s: %s", c.Name, c.Type, c.Because))
				}
			}
		})
	}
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

// mayWantText reports whether a query that cannot be bound could be, if a late
// cell made text of one of a table's columns, or of them all.
func (q *query) mayWantText(tables []*catalog.Table, t *catalog.Table) bool {
	const mostTried = 100
	columns := t.Columns
	defer func() { t.Columns = columns }()
	for only := -1; q.front == nil && only < min(len(columns), mostTried); only++ {
		t.Columns = slices.Clone(columns)
		changed := false
		for i, c := range columns {
			if c.Provisional && c.Type.Kind != column.Text && (only < 0 || i == only) {
				t.Columns[i].Type, changed = column.Text.Type(), true
			}
		}
		if changed {
			if _, err := q.bind(tables); err == nil {
				return true
			}
		}
	}
	return false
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
		note := strings.Trim(c.Doubt+"; "+c.Because, "; ")
		if note == "" && c.Provisional && c.Type.Kind != column.Text {
			note = "by the first rows"
		}
		for _, text := range []string{c.Name, c.Type.String(), note, strings.Join(how, "; ")} {
			row = append(row, logical.Constant(column.Text.Type(), column.Value{Text: text, Null: text == ""}))
		}
		q.Root.Rows, how = append(q.Root.Rows, row), nil
	}
	return q
}
