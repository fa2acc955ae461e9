// Package aggregate groups the rows of tables, and counts and measures each group.
package aggregate

import (
	"errors"
	"slices"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/table"
	naming "example.com/drover/functions/table/format"
)

// Function is "drover run aggregate".
var Function = &mr.Function{
	Name:    "aggregate",
	Summary: "Count, sum and average the rows of CSV or JSON Lines, by group",
	Options: table.Options(
		mr.Option{Name: "by", Type: mr.List, Help: "columns to group by (default: all rows are one group)"},
		mr.Option{Name: "count", Type: mr.Bool, Help: "count the rows"},
		mr.Option{Name: "sum", Type: mr.List, Help: "columns to add up, exactly"},
		mr.Option{Name: "min", Type: mr.List, Help: "columns to take the least number, date or text of"},
		mr.Option{Name: "max", Type: mr.List, Help: "columns to take the greatest number, date or text of"},
		mr.Option{Name: "mean", Type: mr.List, Help: "columns to average"},
		mr.Option{Name: "as-text", Type: mr.List, Help: "columns that --min and --max compare as text, whatever they hold"},
	),
	Table: mr.OnlyCSV,
	Plan:  plan,
}

// An operation is how two partial results become one.
type operation uint8

const (
	add operation = iota
	least
	greatest
)

// A measure is an operation on a column of the query. A sum and a mean share one.
type measure struct {
	operation operation
	column    int
}

// A result is a column of the output.
type result struct {
	measure int
	mean    bool
}

type aggregation struct {
	query    table.Query // its columns begin with those of the key
	keys     int
	count    bool
	asText   []bool // for each column of the query
	measures []measure
	results  []result
	header   []string
}

func plan(s mr.Setup) (*mr.Plan, error) {
	a, err := parse(s.Options)
	if err != nil {
		return nil, err
	}
	reduce := mr.Stage{Name: "reduce", From: []string{"map"}, Run: a.reduce}
	if a.keys == 0 || s.Shape.Whole {
		reduce.Tasks = 1
	}
	fold := &mr.Fold{Merge: a.merge}
	if len(a.measures) == 0 {
		fold = mr.Sum
	}
	return &mr.Plan{
		Stages: []mr.Stage{a.query.Scan("scan"), {Name: "map", Read: &mr.Read{}, Run: a.mapRows, Fold: fold}, reduce},
		Pure:   true, Format: mr.CSV,
	}, nil
}

func parse(o mr.Options) (*aggregation, error) {
	format, err := table.ParseFormat(o)
	if err != nil {
		return nil, err
	}
	by := o.List("by")
	a := &aggregation{query: table.Query{Columns: slices.Clone(by), Format: format}, keys: len(by), count: o.Bool("count"), header: slices.Clone(by)}
	if a.count {
		a.header = append(a.header, "count")
	}
	for _, option := range []struct {
		name      string
		operation operation
	}{{"sum", add}, {"min", least}, {"max", greatest}, {"mean", add}} {
		for _, name := range o.List(option.name) {
			m := measure{option.operation, intern(&a.query.Columns, name)}
			a.results = append(a.results, result{intern(&a.measures, m), option.name == "mean"})
			a.header = append(a.header, option.name+"_"+name)
		}
	}
	if len(a.header) == 0 {
		return nil, errors.New("aggregate needs --by, --count, --sum, --min, --max or --mean")
	}
	a.header = naming.Distinct(a.header)
	for _, column := range a.query.Columns {
		a.asText = append(a.asText, slices.ContainsFunc(o.List("as-text"), func(name string) bool { return naming.Fold(name) == naming.Fold(column) }))
	}
	return a, nil
}

// intern returns the position of v in a list, adding it if need be.
func intern[T comparable](list *[]T, v T) int {
	if i := slices.Index(*list, v); i >= 0 {
		return i
	}
	*list = append(*list, v)
	return len(*list) - 1
}

// mapRows emits each row as a group of one. The value is a count and a partial
// for each measure.
func (a *aggregation) mapRows(t *mr.Task) error {
	key, value := make([]byte, 0, 64), mr.AppendInt(make([]byte, 0, 64), 1)
	return t.Pieces(func(p *mr.Piece) error {
		orders := make([]order, len(a.query.Columns))
		return a.query.Read(p, func(row *table.Row) (err error) {
			key = appendKey(key[:0], row.Cells[:a.keys])
			if len(a.measures) == 0 {
				t.EmitInt(key, 1)
				return nil
			}
			value = value[:mr.IntSize]
			for _, m := range a.measures {
				switch cell := row.Cells[m.column]; {
				case len(cell) == 0 || cell[0] <= ' ' && table.IsBlank(cell):
					value = appendHead(value, 0, 0)
				case m.operation == add:
					value, err = appendCell(value, row, m.column)
				default:
					value, err = a.appendOrdered(value, row, m.column, &orders[m.column])
				}
				if err != nil {
					return err
				}
			}
			t.Emit(key, value)
			return nil
		})
	})
}

func (a *aggregation) reduce(t *mr.Task) error {
	line := a.query.Header(a.header)
	if _, err := t.Write(line); err != nil {
		return err
	}
	// This is the value of no rows.
	none := append(mr.AppendInt(nil, 0), make([]byte, len(a.measures)*headSize)...)
	var acc []byte
	write := func(key []byte) (err error) {
		if line, err = a.appendRow(line[:0], key, acc); err == nil {
			_, err = t.Write(line)
		}
		return err
	}
	err := t.Groups(func(g *mr.Group) error {
		acc = append(acc[:0], none...)
		for value := range g.Values() {
			acc = a.merge(acc, value)
		}
		return write(g.Key)
	})
	if err == nil && acc == nil && a.keys == 0 {
		acc = none
		err = write(nil)
	}
	return err
}
