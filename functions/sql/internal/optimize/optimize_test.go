package optimize_test

import (
	"slices"
	"testing"
	"time"

	"example.com/drover/functions/sql/internal/bind"
	"example.com/drover/functions/sql/internal/casetest"
	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/optimize"
	"example.com/drover/functions/sql/internal/syntax"
	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
)

func number(name string, distinct int64) format.Column {
	return format.Column{Name: name, Type: column.Int.Type(), Distinct: distinct}
}

func key(name string, rows int64) format.Column {
	c := number(name, rows)
	c.NoNulls = true
	return c
}

// Plans show these tables as 0, 1 and 2.
var (
	names  = []string{"sales", "shops", "towns"}
	tables = []optimize.Table{
		{Rows: 1_000_000, Columns: []format.Column{number("shop", 1000), number("item", 50_000), number("price", 100)}},
		{Rows: 1000, Columns: []format.Column{key("id", 1000), number("town", 20), {Name: "code", Type: column.Text.Type()}}},
		{Rows: 20, Columns: []format.Column{key("nr", 20), number("size", 20)}},
	}
)

type catalog struct{}

func (catalog) Table(s syntax.Source) (int, []format.Column, error) {
	i := slices.Index(names, s.Name)
	return i, tables[i].Columns, nil
}

func TestPlans(t *testing.T) {
	casetest.Run(t, func(t *testing.T, text string) string {
		statement, err := syntax.Parse(text)
		if err != nil {
			t.Fatal(text, err)
		}
		q, err := bind.Bind(statement, catalog{}, nil)
		if err != nil {
			t.Fatal(text, err)
		}
		if err := optimize.Optimize(q, tables, time.Unix(0, 0)); err != nil {
			return "! " + err.Error()
		}
		return logical.Explain(q)
	})
}
