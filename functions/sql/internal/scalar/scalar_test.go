package scalar_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/drover/functions/sql/internal/bind"
	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/scalar"
	"example.com/drover/functions/sql/internal/syntax"
	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
)

// fields are the columns of the one table that the tests' expressions read.
var fields = []column.Field{
	{Name: "i", Type: column.Int.Type()}, {Name: "j", Type: column.Int.Type()},
	{Name: "price", Type: column.DecimalOf(15, 2)}, {Name: "rate", Type: column.DecimalOf(15, 2)},
	{Name: "big", Type: column.DecimalOf(38, 2)}, {Name: "x", Type: column.Double.Type()},
	{Name: "s", Type: column.Text.Type()}, {Name: "u", Type: column.Text.Type()},
	{Name: "d", Type: column.Date.Type()}, {Name: "b", Type: column.Bool.Type()},
}

type catalog struct{}

func (catalog) Table(syntax.Source) (_ int, columns []format.Column, _ error) {
	for _, field := range fields {
		columns = append(columns, format.Column{Name: field.Name, Type: field.Type})
	}
	return 0, columns, nil
}

const selectPrefix = "SELECT "

// bound returns a list of expressions, and the columns that they read.
func bound(list string) ([]*logical.Expr, []logical.Column, error) {
	statement, err := syntax.Parse(selectPrefix + list + " FROM t")
	if err != nil {
		return nil, nil, err
	}
	query, err := bind.Bind(statement, catalog{}, nil)
	if err != nil {
		return nil, nil, err
	}
	return query.Root.Exprs, query.Root.Inputs[0].Columns, nil
}

func mustBind(t testing.TB, list string) ([]*logical.Expr, []logical.Column) {
	t.Helper()
	exprs, input, err := bound(list)
	if err != nil {
		t.Fatalf("%s: %v", list, err)
	}
	return exprs, input
}

func answer(text string) (string, error) {
	exprs, _, err := bound("(" + text + ")")
	if err != nil {
		return "error", err
	}
	v, err := scalar.Eval(exprs[0])
	if err != nil {
		return "error", err
	}
	return column.String(exprs[0].Type, v) + "  ::  " + exprs[0].Type.String(), nil
}

// Each line of testdata has an expression and what DuckDB 1.5 makes of it, with
// its integer types written as BIGINT, and HUGEINT as DECIMAL(38,0).
func TestAnswersAreDuckDBs(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.txt")
	if len(files) == 0 {
		t.Fatal("there are no cases")
	}
	for _, file := range files {
		cases, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(cases)) {
			text, want, _ := strings.Cut(strings.TrimSpace(line), "  =>")
			if got, err := answer(text); strings.TrimSpace(got) != strings.TrimSpace(want) {
				t.Errorf("%s: %s\n got  %s (%v)\nwant%s", file, text, got, err, want)
			}
		}
	}
}

func TestTextLiteralsAreNotRounded(t *testing.T) {
	for text, want := range map[string]string{"2 = '1.5'": "false", "3 > '2.5'": "true", "1.25 < '1.251'": "true", "3 * '0.5'": "1.5", "1 + '2'": "3"} {
		if got, err := answer(text); !strings.HasPrefix(got, want+" ") {
			t.Errorf("%s is %s (%v), not %s", text, got, err, want)
		}
	}
}

func TestHugeResultsAreRefused(t *testing.T) {
	for _, text := range []string{
		"repeat('ab', 9223372036854775807)", "lpad('a', 1000000000000, 'x')", "printf('%99999999999d', 1)",
		"replace(repeat('a', 100000), 'a', repeat('b', 100000))", "range(9223372036854775807)",
	} {
		if _, err := answer(text); err == nil || !strings.Contains(err.Error(), "256 MiB") {
			t.Errorf("%s: %v", text, err)
		}
	}
}

// batchOf makes a batch of which only some columns are there.
func batchOf(columns map[string]*column.Vector) *column.Batch {
	b := &column.Batch{Columns: make([]*column.Vector, len(fields))}
	for i, field := range fields {
		if v := columns[field.Name]; v != nil {
			v.Type, b.Columns[i], b.Len = field.Type, v, v.Len()
		}
	}
	return b
}

func coded(codes []int32, texts ...string) *column.Vector {
	return &column.Vector{Held: column.Codes, Codes: codes, Dict: &column.Dict{Texts: texts}}
}

func run(t *testing.T, list string, columns map[string]*column.Vector) ([]*column.Vector, error) {
	t.Helper()
	program, err := scalar.Compile(mustBind(t, list))
	if err != nil {
		t.Fatal(err)
	}
	return program.Run(batchOf(columns))
}

func TestErrorNamesValueAndPlace(t *testing.T) {
	for _, c := range []struct{ text, place, message string }{
		{"1 + CAST(s AS bigint)", "CAST", "cannot cast 'seven' to BIGINT"},
		{"2 * sqrt(i)", "sqrt", "sqrt(-4.0): the number is negative"},
		{"i * 9223372036854775807", "*", "-4 * 9223372036854775807: the result overflows BIGINT"},
	} {
		_, err := run(t, c.text, map[string]*column.Vector{"s": coded([]int32{1, 0}, "seven", "7"), "i": {Ints: []int64{1, -4}}})
		placed, ok := errors.AsType[*logical.Error](err)
		if !ok || err.Error() != c.message || placed.At != len(selectPrefix)+strings.Index(c.text, c.place)+1 {
			t.Errorf("%s: %v, as %#v", c.text, err, placed)
		}
	}
}

func TestWorkIsSharedAndCodesStay(t *testing.T) {
	out, err := run(t, "upper(s) || '!', upper(s) || '!', CASE WHEN s = 'a' THEN 'x' ELSE 'y' END, random(), random()",
		map[string]*column.Vector{"s": coded([]int32{1, 0, 1}, "a", "b")})
	if err != nil {
		t.Fatal(err)
	}
	if out[0] != out[1] || out[3] == out[4] {
		t.Error("equal expressions must be worked out once, unless they are volatile")
	}
	if out[0].Held != column.Codes || out[0].Text(2) != "B!" || out[2].Held != column.Codes || out[2].Text(1) != "x" {
		t.Errorf("got %+v and %+v", out[0], out[2])
	}
}

func TestColumnsAreComparedUncast(t *testing.T) {
	for text, want := range map[string]bool{
		"price < 24": true, "price >= 0.06 - 0.01": true, "i = 2.0": true, "3e0 < i": true, "price IN (1, 2.5)": true,
		"d < date '1995-01-01' + interval 1 year": true, "price < big": true,
		"i < 2.5": false, "price < 0.001": false, "d < timestamp '1995-01-01 12:00'": false, "i = 1e17": false,
	} {
		exprs, _ := mustBind(t, text)
		uncast := true
		exprs[0].Walk(func(e *logical.Expr) { uncast = uncast && !e.Is(logical.Cast) })
		if uncast != want {
			t.Errorf("%s: uncast is %v", text, uncast)
		}
	}
}

func TestWhatTheOptimiserIsTold(t *testing.T) {
	for text, want := range map[string]bool{
		"price * (1 - rate) / i > big": false, "s LIKE 'a%' OR substring(s, 1, 2) IN ('a')": false, "year(d + interval 1 day)": false,
		"try_cast(s AS date)": false, "s::date": true, "1 + ln(x)": true, "regexp_matches(s, u)": true, "i::decimal(4,0)": true,
	} {
		if exprs, _ := mustBind(t, text); scalar.MayFail(exprs[0]) != want {
			t.Errorf("MayFail(%s) is not %v", text, want)
		}
	}
	for name, want := range map[string]bool{"=": true, "+": true, "not": true, "cast": true, "and": false, "in": false, "is null": false, "coalesce": false, "concat": false} {
		if scalar.Strict(name) != want {
			t.Errorf("Strict(%s) is not %v", name, want)
		}
	}
}
