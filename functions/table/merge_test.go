package table

import (
	"fmt"
	"slices"
	"testing"

	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
)

func TestMerge(t *testing.T) {
	ints := func(name string, least, most int64) format.Column {
		return format.Column{Name: name, Type: column.Int.Type(), Stats: format.Stats{Bounded: true, Min: column.Value{Int: least}, Max: column.Value{Int: most}, NoNulls: true}}
	}
	file := func(path string, columns ...format.Column) *format.File {
		return &format.File{Path: path, Kind: format.Parquet, Rows: 5, Counted: true, Columns: columns}
	}
	columns, err := Merge([]*format.File{
		file("a", ints("id", 1, 5), ints("early", 1, 2), ints("day", 1, 2), ints("big", 1, 1<<60+1), ints("empty", 1, 2)),
		nil,
		file("b", format.Column{Name: "day", Type: column.Date.Type()}, ints("ID", 6, 9), format.Column{Name: "big", Type: column.Double.Type()},
			format.Column{Name: "empty", Type: column.Text.Type(), Stats: format.Stats{AllNull: true}}),
	})
	var got []string
	for _, c := range columns {
		got = append(got, fmt.Sprint(c.Name, " ", c.Type, " ", c.Max.Int, c.NoNulls, ": ", c.Because))
	}
	want := []string{
		"id BIGINT 9 true: ", "early BIGINT 2 false: ", "day VARCHAR 0 false: it is BIGINT in a and DATE in b",
		"big VARCHAR 0 false: a holds 1152921504606846977, which the DOUBLE of other files would round", "empty BIGINT 2 false: ",
	}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("%q, %v", got, err)
	}
}
