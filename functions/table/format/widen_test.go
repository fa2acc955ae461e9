package format

import (
	"slices"
	"strings"
	"testing"

	"example.com/drover/functions/table/column"
)

func TestWidening(t *testing.T) {
	integer, double, text := column.Int.Type(), column.Double.Type(), column.Text.Type()
	ab := column.StructOf(column.Field{Name: "a", Type: integer}, column.Field{Name: "b", Type: text})
	ca := column.StructOf(column.Field{Name: "c", Type: text}, column.Field{Name: "A", Type: double})
	for _, c := range []struct {
		from, other column.Type
		value       column.Value
		want        string
	}{
		{integer, column.DecimalOf(5, 2), column.Value{Int: -3}, "DECIMAL(21,2) -3.00"},
		{integer, column.DecimalOf(38, 30), column.Value{Int: 3}, "VARCHAR 3"},
		{integer, double, column.Value{Int: 1 << 53}, "DOUBLE 9007199254740992.0"},
		{integer, double, column.Value{Int: 1<<53 + 1}, "DOUBLE 9007199254740993 cannot"},
		{column.DecimalOf(38, 18), column.Float.Type(), column.Value{Wide: column.Widen(15e17)}, "DOUBLE 1.5"},
		{column.Date.Type(), column.TimestampTZ.Type(), column.Value{Int: 1}, "TIMESTAMP WITH TIME ZONE 1970-01-02 00:00:00+00"},
		{column.Date.Type(), column.TimestampNS.Type(), column.Value{Int: 200000}, "TIMESTAMP_NS 2517-08-01 cannot"},
		{column.Date.Type(), integer, column.Value{}, "VARCHAR 1970-01-01"},
		{column.Bytes.Type(), text, column.Value{Text: "é"}, "VARCHAR é"},
		{column.Null.Type(), ab, column.NullValue, "STRUCT(a BIGINT, b VARCHAR) NULL"},
		{column.ListOf(ab), column.ListOf(ca), column.Nest(column.ListOf(ab), column.Nest(ab, column.Value{Int: 1}, column.Value{Text: "x"})),
			"STRUCT(a DOUBLE, b VARCHAR, c VARCHAR)[] [{'a': 1.0, 'b': x, 'c': NULL}]"},
	} {
		wide, _ := Widest(c.from, c.other)
		var dst column.Vector
		got := wide.String() + " "
		if err := Convert(&dst, column.Repeat(c.from, c.value, 1), wide); err != nil {
			got += err.Error()
		} else {
			got += column.String(wide, dst.Value(0))
		}
		if !strings.HasPrefix(got, c.want) || !Holds(wide, c.other) {
			t.Errorf("%s and %s: %s, want %s", c.from, c.other, got, c.want)
		}
	}
}

func TestNamesThatDifferInCase(t *testing.T) {
	names, positions := Align([]string{"Unit Price", "a", "A"}, []string{"A", "unit_price"})
	if !slices.Equal(names, []string{"Unit Price", "a", "A"}) || !slices.Equal(positions[1], []int{2, 0}) {
		t.Fatal(names, positions)
	}
	r := Request{Names: names, Fields: []column.Field{{Name: "Unit Price"}, {Name: "a"}, {Name: "A"}}}
	for i, want := range []int{1, -1, 0} {
		if got := r.Find([]string{"A", "unit_price"}, i); got != want {
			t.Errorf("%s is at %d", names[i], got)
		}
	}
}

func TestTally(t *testing.T) {
	for want, step := range map[int64]int64{100: 0, 1000: 1000} { // the same values in each part, or new ones
		var tally Tally
		for part := range int64(10) {
			tally.Add(column.Int.Type(), Stats{Bounded: true, Min: column.Value{Int: part * step}, Max: column.Value{Int: part*step + 999}}, 100, 5000)
		}
		if got := tally.Estimate(column.Int.Type(), Stats{}); got != want {
			t.Errorf("%d, want %d", got, want)
		}
	}
}
