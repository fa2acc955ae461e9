// Package queries makes tables and SQL queries from a seed, and compares answers.
// Every query has one right answer, whatever the order in which rows are met.
package queries

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"

	"example.com/drover/functions/table"
	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
)

// A kind is a type, and a promise about its values.
type kind string

const (
	integer kind = "BIGINT"        // far from overflow
	money   kind = "DECIMAL(18,2)" // likewise
	double  kind = "DOUBLE"        // NaN, infinite, or a small multiple of 1/4, so that sums are exact
	text    kind = "VARCHAR"
	truth   kind = "BOOLEAN"
	date    kind = "DATE"
	moment  kind = "TIMESTAMP"
	extreme kind = "INT8"          // any BIGINT
	wide    kind = "DECIMAL(30,4)" // some need more than 64 bits
	list    kind = "BIGINT[]"
	rough   kind = "DOUBLE, nearly" // its last digits depend on the order of rows
)

// schema is that of every table. Id is unique and never NULL.
var schema = []struct {
	name string
	kind kind
	held column.Type
}{
	{"id", integer, column.Int.Type()},
	{"k", integer, column.Int.Type()},
	{"n", integer, column.Int.Type()},
	{"m", money, column.DecimalOf(9, 2)},
	{"f", double, column.Double.Type()},
	{"s", text, column.Text.Type()},
	{"b", truth, column.Bool.Type()},
	{"d", date, column.Date.Type()},
	{"ts", moment, column.Timestamp.Type()},
	{"x", extreme, column.Int.Type()},
	{"w", wide, column.DecimalOf(30, 4)},
}

// Columns returns each column as its name, a separator and its type.
func Columns(separator string) (columns []string) {
	for _, c := range schema {
		columns = append(columns, c.name+separator+c.held.String())
	}
	return columns
}

// sizes lists the tables, the smallest first, with one cell in how many is NULL.
var sizes = []struct {
	name        string
	rows, nulls int
}{{"nil", 0, 1}, {"one", 1, 4}, {"blank", 3, 1}, {"few", 7, 4}, {"dense", 12, math.MaxInt}, {"more", 25, 5}, {"mid", 400, 8}, {"big", 24_000, 10}}

// A Table has the columns [Columns].
type Table struct {
	Name string
	rows *column.Store
}

// Tables returns the tables that queries read.
func Tables(seed uint64) (tables []Table) {
	r := rand.New(rand.NewPCG(seed, 0))
	var types []column.Type
	for _, c := range schema {
		types = append(types, c.held)
	}
	for _, size := range sizes {
		t := Table{size.name, column.NewStore(types)}
		for id := range size.rows {
			row := newRow(r, id, size.rows)
			for i := 1; i < len(row); i++ {
				if r.IntN(size.nulls) == 0 {
					row[i] = column.NullValue
				}
			}
			t.rows.Add(row...)
		}
		tables = append(tables, t)
	}
	return tables
}

var words = []string{"", " ", "a", "A", "ab", "abc", "a%", "b_c", "1", "07", "é", "日本", "x,y", `say "hi"`, "NULL", "a text that is longer than most"}

func newRow(r *rand.Rand, id, rows int) []column.Value {
	spread := int64(rows/4 + 4)
	near := func() int64 { return r.Int64N(spread) - 2 }
	k, f, s, x := near(), float64(near())/4, words[r.IntN(len(words))], near()
	w, _ := column.Power(20).Add(column.Widen(near()))
	if r.IntN(2) == 0 {
		k, w = 1, column.Widen(near()*5000) // the hot key
	}
	if r.IntN(8) == 0 && id < 100 {
		f = []float64{math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1)}[r.IntN(4)]
	}
	if r.Int64N(spread) > 20 {
		s += fmt.Sprint(near())
	}
	if r.IntN(2) == 0 {
		x = []int64{math.MinInt64 + 1, math.MaxInt64, math.MaxInt64 - 1, 1 << 32, 1<<53 + 1}[r.IntN(5)]
	}
	day := column.Days(2024, 2, 27) + near()
	return []column.Value{
		{Int: int64(id)}, {Int: k}, {Int: near()}, {Int: near() * 25}, {Float: f}, {Text: s}, column.BoolValue(r.IntN(2) == 0),
		{Int: day}, {Int: (day*4 + near()) * column.MicrosPerDay / 4}, {Int: x}, column.DecimalValue(schema[len(schema)-1].held, w),
	}
}

// Files writes the table as at most so many files.
func (t Table) Files(kind format.Kind, most int) (files []string, err error) {
	var fields []column.Field
	for _, c := range schema {
		fields = append(fields, column.Field{Name: c.name, Type: c.held})
	}
	for from, share := 0, t.rows.Len/most+1; from == 0 || from < t.rows.Len; from += share {
		var file bytes.Buffer
		var part column.Batch
		w, err := table.NewWriter(kind, &file, fields, table.WriteOptions{Verbatim: true})
		if err != nil {
			return nil, err
		}
		part.Slice(&t.rows.Batch, from, min(from+share, t.rows.Len))
		if err := errors.Join(part.Each(w.Write), w.Close()); err != nil {
			return nil, err
		}
		files = append(files, file.String())
	}
	return files, nil
}

func commas(items []string) string { return strings.Join(items, ", ") }
