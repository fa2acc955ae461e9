package relay_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"example.com/drover/functions/internal/copylines"
	"example.com/drover/functions/internal/grep"
	"example.com/drover/functions/internal/linecount"
	"example.com/drover/functions/internal/sort"
	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/mrtest"
	"example.com/drover/functions/sql"
)

func TestRowsStayWholeUnderOneHeader(t *testing.T) {
	for seed := range uint64(40) {
		r := rand.New(rand.NewPCG(seed, 1))
		format := []mr.Format{mr.CSV, mr.TSV, mr.Delimited}[seed%3]
		cell := func() (text string) {
			for range r.IntN(5) {
				text += []string{"x", "y", ",", "\t", `"`, "\n", " "}[r.IntN(7)]
			}
			return text
		}
		header := string(format.AppendRow(nil, "a\nx", "n"))
		var rows []string
		job := mrtest.Job{SplitSize: 1 + r.IntN(60), ChunkSize: 1 + r.IntN(40), Reducers: 1 + r.IntN(3), OneSplit: seed%2 == 0}
		for _, name := range []string{"1", "2", "3"} {
			file := mrtest.File{Name: name, Data: header, Format: format}
			for range r.IntN(12) {
				rows = append(rows, string(format.AppendRow(nil, cell(), strconv.Itoa(len(rows)))))
				file.Data += rows[len(rows)-1]
			}
			job.Inputs = append(job.Inputs, file)
		}
		check := func(fn *mr.Function, options mr.Options, header string, want ...string) {
			t.Helper()
			job.Options = options
			result, err := mrtest.Run(fn, job)
			if err != nil {
				t.Fatalf("seed %d, %s: %v", seed, fn.Name, err)
			}
			got := ""
			for _, part := range result.Parts {
				rest, ok := strings.CutPrefix(part, header)
				if got += rest; !ok {
					t.Errorf("seed %d, %s: a part is %q", seed, fn.Name, part)
				}
			}
			if got != strings.Join(want, "") {
				t.Errorf("seed %d, %s %v: got %q, want %q", seed, fn.Name, options, got, want)
			}
		}
		check(linecount.Function, nil, "", strconv.Itoa(len(rows))+"\n")
		check(sql.Aggregate, mr.Options{"count": {"true"}}, "count\n", strconv.Itoa(len(rows))+"\n")
		check(copylines.Function, nil, header, rows...)
		for _, invert := range []bool{false, true} {
			want := slices.DeleteFunc(slices.Clone(rows), func(row string) bool { return strings.Contains(row, "x") == invert })
			check(grep.Function, mr.Options{"pattern": {"x"}, "invert": {strconv.FormatBool(invert)}}, header, want...)
		}
		slices.Reverse(rows)
		check(sort.Function, mr.Options{"key": {[]string{"2", "N"}[seed%2]}, "numeric": {"true"}, "reverse": {"true"}}, header, rows...)
	}
}

func TestADeclaredTableHasOnlyRows(t *testing.T) {
	job := mrtest.Job{
		Inputs:  []mrtest.File{{Name: "t", Data: "a,b,c\na,b,c\n,,\nTotal,,3\n", Format: mr.CSV}},
		Options: mr.Options{"count": {"true"}, "separator": {";"}},
	}
	if got, err := mrtest.Run(sql.Aggregate, job); err != nil || got.Output() != "count\n3\n" {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestAQuoteThatIsNeverClosedFailsTheJob(t *testing.T) {
	for text, want := range map[string]string{"k\na\n\"b\nc\n": "1.txt line 3", "\"k\na\n": "1.txt line 1"} {
		_, err := mrtest.Run(copylines.Function, mrtest.Job{Inputs: mrtest.Text(text), Options: mr.Options{"header": {"true"}}})
		if !mr.IsFatal(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestPlainLinesThatMayLackTheirHeaderAreAnExcerpt(t *testing.T) {
	for text, want := range map[string]mr.Format{
		"USA,n\n1,USA\n2,Peru\n":              mr.Plain,
		"id,land\n1,USA\n2,Peru\n":            mr.Excerpt,
		"USA sales\nid,land\n1,USA\n2,Peru\n": mr.Excerpt,
	} {
		got, err := mrtest.Run(grep.Function, mrtest.Job{Inputs: mrtest.Text(text), Options: mr.Options{"pattern": {"USA"}}})
		if err != nil || got.Format != want {
			t.Errorf("%q: got %+v, %v; want %q", text, got, err, want)
		}
	}
}
