package sql

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/sql/internal/bind"
	"example.com/drover/functions/sql/internal/catalog"
	"example.com/drover/functions/sql/internal/flow"
	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/syntax"
	"example.com/drover/functions/table"
	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
)

// A front is a function whose options stand for a query.
type front interface {
	sources() []catalog.Source
	// compose returns the query, in which table i is ti, and the names of its result's columns.
	compose(views []*view) (query string, names []string, err error)
	// result returns the sink of the query's rows.
	result(t *mr.Task, fields []column.Field) (flow.Sink, error)
}

// frontTable has a front write CSV, unless its output's name says otherwise.
var frontTable = &mr.Tabular{Reads: true, Shape: func(_ mr.Options, s mr.Shape) (mr.Shape, error) {
	if s.Format == mr.Sorted {
		return s, errors.New("only sql writes a keyed table; give it this step's result, with --key")
	}
	s.Format = cmp.Or(s.Format, mr.CSV)
	s.Suffixed = s.Format != mr.CSV
	return s, nil
}}

// typed reports whether a front's result is of a format that has types.
func typed(s mr.Shape) bool { return s.Format != mr.Plain && !s.Format.HasHeader() }

// copiedType returns the type as which a column is copied: text, unless both its files and the result have types.
func copiedType(s mr.Shape, v *view, c format.Column) column.Type {
	if !typed(s) || c.Type.Kind == column.Null || slices.ContainsFunc(v.found, func(f *format.File) bool { return !f.Kind.Binary() }) || c.Provisional {
		return column.Text.Type()
	}
	return c.Type
}

// planFront gives every part the header, and lets tasks be cached.
func planFront(s mr.Setup, f front) (*mr.Plan, error) {
	if err := table.CheckOptions(s.Options); err != nil {
		return nil, err
	}
	p := (&job{Setup: s, front: f}).start()
	if p.Format, p.Pure = cmp.Or(s.Shape.Format, mr.CSV), true; s.Shape.Suffixed {
		p.PartPrefix = "part-"
	}
	return p, nil
}

// frontSource returns a table whose cells are text, but for the columns that more options name.
func frontSource(name string, inputs []int, given, more mr.Options) catalog.Source {
	more[format.AsText] = []string{"true"}
	for _, option := range table.Options() {
		if given.Has(option.Name) {
			more[option.Name] = given[option.Name]
		}
	}
	return catalog.Source{Name: name, Inputs: inputs, Options: more}
}

// A view is a table as a front's query sees it. The front adds the columns that
// it reads, with the types that it wants, and calls column i ci.
type view struct {
	*catalog.Table
	found []*format.File // its files and their surveyed pieces
	own   []format.Column
}

// add returns what the query calls a column that is read as a type.
func (v *view) add(c format.Column, t column.Type) string {
	i := slices.IndexFunc(v.Columns[len(v.own):], func(other format.Column) bool { return other.Name == c.Name && other.Type.Equal(t) })
	if i < 0 {
		i, v.Columns = len(v.Columns)-len(v.own), append(v.Columns, format.Column{Name: c.Name, Type: t, Distinct: coarse(c.Distinct)})
	}
	return fmt.Sprint("c", len(v.own)+i)
}

// coarse rounds an estimate, so that the plan and its cached tasks outlive small changes of the input.
func coarse(n int64) int64 { return min(n, 1) << (bits.Len64(uint64(n)) &^ 1) }

// find returns a column that every file must have, unless --allow-missing is given.
func (v *view) find(name string) (format.Column, error) {
	namesIn := map[string][]string{}
	for _, f := range v.found {
		namesIn[f.Path] = append(namesIn[f.Path], columnNames(f.Columns)...)
	}
	for _, f := range v.found {
		names := namesIn[f.Path]
		if !v.Options.Bool("allow-missing") && !slices.ContainsFunc(names, func(other string) bool { return format.Fold(other) == format.Fold(name) }) {
			return format.Column{}, fmt.Errorf("%s: %w", f.Path, format.NoColumn(name, slices.Compact(slices.Sorted(slices.Values(names)))))
		}
	}
	if i := format.Find(columnNames(v.own), name); i >= 0 {
		return v.own[i], nil
	}
	if slices.ContainsFunc(v.own, func(c format.Column) bool { return format.Fold(c.Name) == format.Fold(name) }) || v.Open() {
		return format.Column{}, format.NoColumn(name, columnNames(v.own))
	}
	return format.Column{Name: name}, nil
}

func columnNames(columns []format.Column) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	return names
}

// views gives the binder a front's tables.
type views []*view

func (vs views) Table(s syntax.Source) (int, []format.Column, error) {
	i := int(s.Name[1] - '0')
	columns := slices.Clone(vs[i].Columns)
	for at := range columns {
		columns[at].Name = fmt.Sprint("c", at)
	}
	return i, columns, nil
}

// bindFront adds to the tables what the front reads of them.
func (q *query) bindFront(tables []*catalog.Table) (*logical.Query, error) {
	all := make(views, len(tables))
	for i, t := range tables {
		t.Columns, t.Folders, t.Rows = slices.Clip(t.Columns[:len(t.Columns)-t.Folders]), 0, coarse(t.Rows)
		all[i] = &view{t, q.found[i], t.Columns}
	}
	text, names, err := q.front.compose(all)
	if err != nil {
		return nil, mr.Fatal(err)
	}
	statement, err := syntax.Parse(text)
	if err != nil {
		return nil, err
	}
	statement.Composed = true
	bound, err := bind.Bind(statement, all, nil)
	if err == nil {
		copy(bound.Names, names)
	}
	return bound, err
}

func quoteText(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// A part writes a front's rows.
type part struct {
	format.Writer
	typed bool
	lone  column.Vector
	batch column.Batch
}

func newPart(t *mr.Task, s mr.Shape, fields []column.Field) (*part, error) {
	w, err := table.NewWriter(format.Kind(cmp.Or(s.Format, mr.CSV)), t, fields, table.WriteOptionsOf(t))
	return &part{Writer: w, typed: typed(s)}, mr.Fatal(err)
}

// Push quotes a lone empty cell, or it would be a blank line.
func (p *part) Push(b *column.Batch) error {
	if v := b.Columns[0]; len(b.Columns) == 1 && v.HasNulls() && !p.typed {
		p.lone.Reset(column.Text.Type(), column.Texts, b.Len)
		for i := range b.Len {
			if p.lone.Texts[i] = ""; !v.IsNull(i) {
				p.lone.Texts[i] = column.String(v.Type, v.Value(i))
			}
		}
		p.batch = column.Batch{Len: b.Len, Columns: append(p.batch.Columns[:0], &p.lone)}
		b = &p.batch
	}
	return mr.Fatal(p.Write(b))
}

func (p *part) Finish() error { return mr.Fatal(p.Close()) }
