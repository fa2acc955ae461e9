package syntax

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"example.com/drover/functions/sql/internal/logical"
)

// What queries mean, and the errors of their syntax, are tested with the binder.

var sourceCases = [][2]string{
	{"select (select 1 from b) from a, 'x.csv', a join B on true", "b; a; x.csv; B"},
	{"with t as (from t), v as (from T) from v, (with w as (from t) from w), w", "t; w"},
	{"with recursive r as (from a union all from r) from r", "a"},
	{`from "sales/x.parquet", "my table"`, "sales/x.parquet; my table"},
	{"from read_csv('x', delim = ';'), read_csv('x', separator => ';'), 'x'", "x map[format:[csv] separator:[;]]; x"},
	{"from read_csv('x', header = false, names = ['a', 'b'], quote = '')", "x map[columns:[a,b] format:[csv] no-header:[true] no-quotes:[true]]"},
	{"from read_csv('x', skip = 2, header = true, nullstr = ['NA', '-'])", "x map[format:[csv] header-line:[3] null:[NA -]]"},
	{"from read_csv('x', header := true, columns = {a: 'INT'}, null => '', short_rows => false)", "x map[columns:[a:INT] format:[csv] header-line:[1] null:[]]"},
	{"from read_parquet(['x', 'y'], union_by_name = true)", "x map[format:[parquet]]; y map[format:[parquet]]"},
	{"from read_lines('x'), read_xlsx('x', sheet => 'S')", "x map[format:[lines]]; x map[format:[xlsx] sheet:[S]]"},
	{"describe read_json('x', format = 'array')", "x map[format:[jsonl]]"},
}

func TestSources(t *testing.T) {
	for _, c := range sourceCases {
		s, err := Parse(c[0])
		if err != nil {
			t.Fatalf("%s: %v", c[0], err)
		}
		var got []string
		for _, source := range Sources(s) {
			got = append(got, strings.TrimSuffix(fmt.Sprint(source.Name+source.Location, " ", source.Options), " map[]"))
		}
		if got := strings.Join(got, "; "); got != c[1] {
			t.Errorf("%s reads %s, want %s", c[0], got, c[1])
		}
	}
}

func TestKinds(t *testing.T) {
	for _, c := range []struct {
		text  string
		kind  Kind
		table bool
	}{
		{"\ufeff-- note\r\nselect /* a /* b */ c */ 1;; -- end", Select, false},
		{"describe t", Describe, true},
		{"DESC 'x.csv';", Describe, true},
		{"describe from t", Describe, false},
		{"describe (select 1)", Describe, false},
		{"explain (select 1)", Explain, false},
		{"explain analyze select 1", ExplainAnalyze, false},
	} {
		if s, err := Parse(c.text); err != nil || s.Kind != c.kind || (s.Described != nil) != c.table {
			t.Errorf("%q: got %+v, %v", c.text, s, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range sourceCases {
		f.Add(c[0])
	}
	f.Add(`select e'\x41\'', $q$'$q$, 1_0.e-3, "a""b", x::struct(a int[])[1:], sum(a) over (w rows 1 preceding) from t window w as ()`)
	f.Fuzz(func(t *testing.T, text string) {
		_, err := Parse(text)
		if placed, ok := errors.AsType[*logical.Error](err); err != nil && (!ok || placed.At < 1 || placed.At > len(text)+1) {
			t.Errorf("the error has no place: %v", err)
		}
	})
}
