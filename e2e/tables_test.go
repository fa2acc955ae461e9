package e2e

import (
	"compress/gzip"
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestCSVReportExample(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	must(t, os.CopyFS(u.path("examples/csv-report"), os.DirFS("../examples/csv-report")))
	same(t, u.ok("run", "-f", "examples/csv-report/report.yaml").stdout, `region,colour,count,sum_quantity,sum_amount,max_date
,blue,1,2,14.5,2024-03-09
North,blue,2,5,36.25,2024-03-02
North,red,3,4,39.8,2024-03-05
South,green,1,10,1100.1,2024-03-08
South,red,1,1,9.95,2024-03-04
`)
}

// The real reader, unlike the SDK's test helper, splits files before it decodes them.
func TestTablesInSmallSplits(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("in/a.csv", "\uFEFFTitle\r\n\r\nk;n;t\r\na;0,5;\"x\r\nb;9;\r\n\"\r\nb;x;\r\nb;2;z")
	u.write("in/b.jsonl", `{"K":"a","n":1}`+"\n"+`{"K":"b","n":0.25}`+"\n")
	var packed strings.Builder
	w := gzip.NewWriter(&packed)
	_, err := w.Write([]byte("n,k\n10,\"a\"\n"))
	must(t, err)
	must(t, w.Close())
	u.write("in/c.csv.gz", packed.String())
	u.write("names.csv", "k,name\na,\"Ann\nLee\"\n")

	for _, size := range []string{"1", "7", "1MiB"} {
		sum := []string{"run", "aggregate", "--by", "k", "--sum", "n", "--reducers", "1", "--split-size", size, "in"}
		u.exits(1, `a.csv line 7: n: "x" is not a number`, append(sum, "-o", "failed"+size)...)
		u.ok(append(sum, "--max-rejects", "1", "-o", "sum"+size)...)
		same(t, u.parts("sum"+size), "k,sum_n\na,11.5\nb,2.25\n")
	}
	for reducers := range 2 {
		got := u.ok("run", "join", "--on", "k", "--split-size", "9", "--reducers", fmt.Sprint(2*reducers), "in", "names.csv", "-o", "-").stdout
		same(t, sortedLines(got), sortedLines("k,n,t,name\na,\"0,5\",\"x\r\nb;9;\r\n\",\"Ann\nLee\"\na,1,,\"Ann\nLee\"\na,10,,\"Ann\nLee\"\n"))
	}
}

func TestTheSummarySaysWhatATableHid(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("a.csv", "Report\nk,n\n=A1,1\n")
	u.write("b.csv", "k,m\nother,2\n")
	notes := strings.Join(u.job("run", "join", "--on", "k", "--type", "left", "a.csv", "b.csv", "-o", "out").Notes, "\n")
	for _, want := range []string{"skipped 1 line above the table", "apostrophe, which --verbatim leaves off: 1", "no row of LEFT matches"} {
		if !strings.Contains(notes, want) {
			t.Errorf("%q is not among the notes:\n%s", want, notes)
		}
	}
	if notes := u.job("run", "join", "--on", "k", "b.csv", "b.csv", "-o", "same").Notes; len(notes) > 0 {
		t.Errorf("got the notes %q", notes)
	}
}
