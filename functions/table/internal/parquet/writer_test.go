package parquet

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
	"example.com/drover/functions/table/internal/formattest"
)

func write(fields []column.Field, rows [][]column.Value, batch int) (string, error) {
	var file strings.Builder
	w, err := NewWriter(&file, fields)
	if err == nil {
		err = formattest.Write(w, fields, rows, batch)
	}
	return file.String(), err
}

func randomType(r *rand.Rand, depth int) column.Type {
	kinds := column.Map
	if depth == 0 {
		kinds = column.Interval
	}
	switch kind := 1 + column.Kind(r.IntN(int(kinds))); kind {
	case column.Decimal:
		return column.DecimalOf([]int{9, 18, 38}[r.IntN(3)], 2)
	case column.List:
		return column.ListOf(randomType(r, depth-1))
	case column.Struct:
		return column.StructOf(column.Field{Name: "a", Type: column.ListOf(randomType(r, depth-1))}, column.Field{Name: "b", Type: randomType(r, depth-1)})
	case column.Map:
		return column.MapOf(column.Text.Type(), randomType(r, depth-1))
	default:
		return kind.Type()
	}
}

// randomValue takes one of so many, and is NULL with some chance.
func randomValue(r *rand.Rand, t column.Type, variety int64, nulls float64) column.Value {
	n := r.Int64N(variety)
	switch {
	case r.Float64() < nulls:
		return column.NullValue
	case t.IsNested():
		parts := make([]column.Value, r.IntN(4))
		if t.Kind == column.Struct {
			parts = make([]column.Value, len(t.Fields))
		}
		for i := range parts {
			if parts[i] = randomValue(r, t.Part(i), variety, nulls); t.Kind == column.Map {
				parts[i] = column.Nest(t.Element(), column.Value{Text: strconv.Itoa(i)}, randomValue(r, t.Element().Part(1), variety, nulls))
			}
		}
		return column.Nest(t, parts...)
	case t.Kind == column.Bool:
		return column.Value{Int: n % 2}
	case t.Kind == column.Interval:
		return column.Value{Wide: column.Span{Months: int32(n % 20), Days: 1, Micros: 1000 * n}.Wide()}
	case t.Storage() == column.Floats:
		return column.Value{Float: []float64{float64(float32(n) / 8), math.NaN(), math.Inf(-1)}[max(n%100-97, 0)]}
	case t.Storage() == column.Texts:
		return column.Value{Text: strings.Repeat(fmt.Sprint("é", n), int(n%4))}
	case t.Storage() == column.Wides:
		digits, _ := column.Widen(n - 2).Rescale(int(n % 29))
		return column.Value{Wide: digits}
	}
	return column.Value{Int: n - 2}
}

func TestRandomTablesComeBack(t *testing.T) {
	for seed, size := range []int{0, 1, 9, 100, 100, 100, 100, 100, 3000, 3000, 3000, pageEntries + 3000, groupRows + 3000} {
		r := rand.New(rand.NewPCG(uint64(seed), 0))
		fields, rows, want := []column.Field{{Name: "id", Type: column.Int.Type()}}, make([][]column.Value, size), make([]string, size)
		for i := range rows {
			rows[i], want[i] = []column.Value{{Int: int64(i)}}, strconv.Itoa(i)
		}
		for c := range min(30, 2+150000/(size+1)) {
			typ, variety, nulls := randomType(r, 2), []int64{1, 5, 1000, 1e9}[r.IntN(4)], []float64{0, 0, 0.001, 0.06, 0.3, 1}[r.IntN(6)]
			fields = append(fields, column.Field{Name: fmt.Sprint("c", c), Type: typ})
			for i := range rows {
				v := randomValue(r, typ, variety, nulls)
				rows[i], want[i] = append(rows[i], v), want[i]+"|"+column.String(typ, v)
			}
		}
		data, err := write(fields, rows, 1+r.IntN(column.BatchRows))
		if err != nil {
			t.Fatal(err)
		}
		for _, every := range []int{1, 3, 2500} {
			keep := func(line string) bool {
				id, _, _ := strings.Cut(line, "|")
				n, _ := strconv.Atoi(id)
				return n%every == 0
			}
			read := formattest.Read{Reader: Reader, Data: data, Keep: keep, SplitSize: 1 + len(data)/every + len(data)/4, Path: []string{"", "dfs://"}[r.IntN(2)]}
			got := read.Must(t)
			if !slices.Equal(got.Lines, slices.DeleteFunc(slices.Clone(want), func(line string) bool { return !keep(line) })) {
				t.Fatalf("seed %d, every %d rows of %s differ", seed, every, got.Types())
			}
			for i, c := range got.Columns {
				belies := func(row []column.Value) bool {
					v := row[i]
					return v.Null && c.NoNulls || !v.Null && (c.AllNull || c.Bounded && (column.Compare(c.Type, v, c.Min) < 0 || column.Compare(c.Type, v, c.Max) > 0))
				}
				if !c.Type.Equal(fields[i].Type) || slices.ContainsFunc(rows, belies) {
					t.Fatalf("seed %d: %s is described as %+v", seed, fields[i].Type, c)
				}
			}
		}
	}
}

// counting is a file of three row groups. Its texts repeat at first, and then outgrow the dictionary.
func counting(t *testing.T) string {
	fields := []column.Field{{Name: "id", Type: column.Int.Type()}, {Name: "few", Type: column.Int.Type()}, {Name: "text", Type: column.Text.Type()}}
	rows := make([][]column.Value, 2*groupRows+10)
	for i := range rows {
		rows[i] = []column.Value{{Int: int64(i)}, {Int: int64(i % 7 * 100)}, {Text: strconv.Itoa(max(i, 30000))}}
	}
	data, err := write(fields, rows, 1000)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestRowGroupsAreSkipped(t *testing.T) {
	wanted := func(s []format.Stats) bool { return s[0].Min.Int != groupRows }
	got := formattest.Read{Reader: Reader, Data: counting(t), Request: format.Request{Wanted: wanted}}.Must(t)
	if len(got.Lines) != groupRows+10 || got.Columns[1].Distinct != 7 || !got.Columns[0].NoNulls {
		t.Fatalf("%d rows of %+v", len(got.Lines), got.Columns)
	}
	for i, line := range got.Lines[:groupRows] {
		if line != fmt.Sprintf("%d|%d|%d", i, i%7*100, max(i, 30000)) {
			t.Fatalf("row %d is %s", i, line)
		}
	}
}

func TestRowGroupsAreBounded(t *testing.T) {
	rows, random := make([][]column.Value, 40), rand.NewChaCha8([32]byte{})
	for i := range rows {
		blob := make([]byte, groupBytes/16)
		_, _ = random.Read(blob)
		rows[i] = []column.Value{{Text: string(blob)}}
	}
	data, err := write([]column.Field{{Name: "blob", Type: column.Bytes.Type()}}, rows, len(rows))
	if err != nil {
		t.Fatal(err)
	}
	if f, err := readFooter(strings.NewReader(data), int64(len(data))); err != nil || len(f.Groups) != 3 {
		t.Fatal(f, err)
	}
}

func TestWhatParquetCannotHoldIsRefused(t *testing.T) {
	text := column.Text.Type()
	list, table := column.ListOf(text), column.MapOf(text, text)
	for _, c := range []struct {
		column.Type
		column.Value
		want string
	}{
		{text, column.Value{Text: "\xe9"}, "--encoding"},
		{list, column.Nest(list, column.Value{Text: "\xe9"}), "--encoding"},
		{table, column.Nest(table, column.Nest(table.Element(), column.NullValue, column.Value{})), "key that is NULL"},
		{column.Interval.Type(), column.Value{Wide: column.Span{Micros: 1}.Wide()}, "whole milliseconds"},
		{column.Date.Type(), column.Value{Int: 1 << 40}, "range"},
	} {
		_, err := write([]column.Field{{Name: "c", Type: c.Type}}, [][]column.Value{{c.Value}}, 1)
		if err == nil || !strings.Contains(err.Error(), c.want) || errors.Is(err, column.ErrNotUTF8) != (c.want == "--encoding") {
			t.Errorf("%s: %v", c.Type, err)
		}
	}
}
