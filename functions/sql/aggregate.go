package sql

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/sql/internal/catalog"
	"example.com/drover/functions/table"
	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
)

// Aggregate is "drover run aggregate".
var Aggregate = &mr.Function{
	Name:    "aggregate",
	Summary: "Count, sum and average the rows of a table, by group",
	Options: table.Options(
		mr.Option{Name: "by", Type: mr.List, Help: "columns to group by (default: all rows are one group)"},
		mr.Option{Name: "count", Type: mr.Bool, Help: "count the rows"},
		mr.Option{Name: "sum", Type: mr.List, Help: "columns to add up, exactly"},
		mr.Option{Name: "min", Type: mr.List, Help: "columns to take the least number, date or text of"},
		mr.Option{Name: "max", Type: mr.List, Help: "columns to take the greatest number, date or text of"},
		mr.Option{Name: "mean", Type: mr.List, Help: "columns to average"},
		mr.Option{Name: "as-text", Type: mr.List, Help: "columns that --min and --max compare as text, whatever they hold"},
	),
	Table: frontTable,
	Plan:  planAggregate,
}

// A measure is an option of aggregate, for one column.
type measure struct{ option, column string }

type aggregation struct {
	mr.Setup
	by       []string
	measures []measure
	header   []string
}

func planAggregate(s mr.Setup) (*mr.Plan, error) {
	a := &aggregation{Setup: s, by: s.Options.List("by"), header: slices.Clone(s.Options.List("by"))}
	if s.Options.Bool("count") {
		a.measures, a.header = append(a.measures, measure{option: "count"}), append(a.header, "count")
	}
	for _, option := range []string{"sum", "min", "max", "mean"} {
		for _, name := range s.Options.List(option) {
			a.measures, a.header = append(a.measures, measure{option, name}), append(a.header, option+"_"+name)
		}
	}
	if len(a.header) == 0 {
		return nil, errors.New("aggregate needs --by, --count, --sum, --min, --max or --mean")
	}
	a.header = format.Distinct(a.header)
	return planFront(s, a)
}

func (a *aggregation) asText(name string) bool {
	return slices.ContainsFunc(a.Options.List("as-text"), func(other string) bool { return format.Fold(other) == format.Fold(name) })
}

func (a *aggregation) sources() []catalog.Source {
	o := a.Options
	inputs := make([]int, len(a.InputBytes))
	for i := range inputs {
		inputs[i] = i
	}
	return []catalog.Source{frontSource("the input", inputs, o, mr.Options{
		format.AsKey:     a.by,
		format.AsNumber:  slices.Concat(o.List("sum"), o.List("mean")),
		format.AsOrdered: slices.DeleteFunc(slices.Concat(o.List("min"), o.List("max")), a.asText),
	})}
}

// compose selects the keys, and then a column for each measure; for a mean, its sum and its count.
func (a *aggregation) compose(views []*view) (string, []string, error) {
	var items []string
	for _, name := range a.by {
		o, err := operandOf(views[0], name)
		if err != nil {
			return "", nil, err
		}
		if t := copiedType(a.Shape, o.view, o.Column); o.member == "" {
			items = append(items, o.as(t))
		} else {
			items = append(items, o.text())
		}
	}
	grouping := ""
	if len(items) > 0 {
		grouping = " GROUP BY " + strings.Join(items, ", ")
	}
	for _, m := range a.measures {
		item, err := a.item(views[0], m)
		if err != nil {
			return "", nil, err
		}
		items = append(items, item)
	}
	query := "SELECT " + strings.Join(items, ", ") + " FROM t0" + grouping
	views[0].Closed = true
	return query, nil, nil
}

func (a *aggregation) item(v *view, m measure) (string, error) {
	if m.option == "count" {
		return "count(*)", nil
	}
	o, err := operandOf(v, m.column)
	if err != nil {
		return "", err
	}
	adds, function := m.option == "sum" || m.option == "mean", strings.Replace(m.option, "mean", "sum", 1)
	t := column.Text.Type()
	if adds || !a.asText(m.column) {
		if t, err = o.measured(); err != nil {
			return "", err
		}
	}
	switch {
	case t.Kind == column.Bytes:
		function = "long_" + function
	case t.IsNumber():
	case adds:
		return "", fmt.Errorf("%s holds %s, and not only numbers", m.column, t)
	case t.Kind >= column.Date && t.Kind <= column.TimestampTZ:
		return fmt.Sprintf("trim(arg_%s(%s, %s))", function, o.text(), o.as(t)), nil
	default:
		return fmt.Sprintf("%s(%s) FILTER (WHERE trim(%[2]s) <> '')", function, o.text()), nil
	}
	if m.option == "mean" {
		return fmt.Sprintf("%s(%s), count(%[2]s)", function, o.as(t)), nil
	}
	return fmt.Sprintf("%s(%s)", function, o.as(t)), nil
}

// An operand is a column, or a member of one.
type operand struct {
	view *view
	format.Column
	member string      // what the query writes after the column to reach it
	inner  column.Type // its type
}

// operandOf takes a name with points for a path, unless a column has it.
func operandOf(v *view, name string) (*operand, error) {
	c, err := v.find(name)
	if err == nil && (c.Type.Kind != column.Null || !strings.Contains(name, ".")) {
		return &operand{view: v, Column: c}, nil
	}
	path := strings.Split(name, ".")
	top, other := v.find(path[0])
	if other != nil || len(path) == 1 || top.Type.Kind != column.Struct && top.Type.Kind != column.JSON {
		return &operand{view: v, Column: c}, err
	}
	o := &operand{view: v, Column: top, inner: top.Type}
	for _, key := range path[1:] {
		names := format.Names(o.inner.Fields)
		if i := format.Find(names, key); o.inner.Kind == column.JSON {
			o.member += " -> " + quoteText(key)
		} else if i >= 0 && o.inner.Kind == column.Struct {
			o.member, o.inner = o.member+"["+quoteText(names[i])+"]", o.inner.Fields[i].Type
		} else {
			return nil, fmt.Errorf("%s: %w", name, format.NoColumn(key, names))
		}
	}
	return o, nil
}

func (o *operand) as(t column.Type) string {
	if o.member != "" {
		t = o.Type
	}
	return "(" + o.view.add(o.Column, t) + o.member + ")"
}

func (o *operand) text() string {
	switch text := o.as(column.Text.Type()); {
	case o.member == "":
		return text
	case o.inner.Kind == column.JSON:
		return "nullif(" + text + " ->> '$', '')"
	default:
		return "nullif(" + text + "::VARCHAR, '')"
	}
}

// measured returns the type by which the operand is added or compared. Bytes stands for numbers of any length.
func (o *operand) measured() (column.Type, error) {
	if o.member != "" {
		return o.inner, nil
	}
	if o.Doubt != "" {
		return o.Type, errors.New(o.Doubt)
	}
	numbers, others := 0, 0
	for _, f := range o.view.found {
		if i := format.Find(columnNames(f.Columns), o.Name); i >= 0 {
			if t := f.Columns[i].Type; t.IsNumber() || t.Kind == column.Bytes {
				numbers++
			} else if t.Kind != column.Null {
				others++
			}
		}
	}
	switch {
	case o.Type.Kind == column.Null:
		return column.Int.Type(), nil
	case numbers > 0 && others == 0 && !o.Type.IsNumber():
		return column.Bytes.Type(), nil
	case o.Type.Kind == column.Text && o.Because != "":
		return o.Type, fmt.Errorf("%s mixes numbers, dates or text, since %s: give --null for what stands for an empty cell, or --as-text %[1]s", o.Name, o.Because)
	case o.Type.Kind == column.Bytes:
		return column.Text.Type(), nil
	}
	return o.Type, nil
}
