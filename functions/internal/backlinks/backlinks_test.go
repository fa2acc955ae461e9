package backlinks_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"example.com/drover/functions/internal/backlinks"
	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/mrtest"
)

func TestListsEachSourceOnceInOrder(t *testing.T) {
	text := "# from to\nc a\n\n  b\ta \r\n\"c\" \"a\"\na ab\nb a\x01\na a\n"
	for size := 1; size <= len(text); size++ {
		got, err := mrtest.Run(backlinks.Function, mrtest.Job{Inputs: mrtest.Text(text), SplitSize: size, Reducers: 2})
		if want := []string{"a\x01\tb", "a\ta,b,c", "ab\ta"}; err != nil || !slices.Equal(got.Lines(), want) || got.Counters["repeated_links"] != 1 {
			t.Fatalf("split size %d: %+v, %v", size, got, err)
		}
	}
}

func TestATargetWithMoreSourcesThanFitInMemory(t *testing.T) {
	var text strings.Builder
	sources := make([]string, 50_000)
	for i := range sources {
		sources[i] = fmt.Sprint(i)
		text.WriteString(sources[i] + " hub\n")
	}
	slices.Sort(sources)
	got, err := mrtest.Run(backlinks.Function, mrtest.Job{Inputs: mrtest.Text(text.String()), Memory: 64 << 10})
	if err != nil || got.Output() != "hub\t"+strings.Join(sources, ",")+"\n" {
		t.Fatal("wrong list:", err)
	}
}

func TestBadLinesAreRejects(t *testing.T) {
	for line, want := range map[string]string{"a": "has 1", "a b c": "has 3", "a b 1": "has 3", "a,b": "has 1", "a, b": "comma", `"a b`: "quoted", `"" b`: "empty"} {
		job := mrtest.Job{Inputs: mrtest.Text("x y\nx y\n" + line)}
		if _, err := mrtest.Run(backlinks.Function, job); err == nil || !strings.Contains(err.Error(), "1.txt line 3") || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", line, err, want)
		}
		job.MaxRejects = 1
		if got, err := mrtest.Run(backlinks.Function, job); err != nil || got.Output() != "y\tx\n" || got.Rejects[0].Record != line {
			t.Errorf("%q with a reject allowed: %+v, %v", line, got, err)
		}
	}
}

func TestFormsOfAList(t *testing.T) {
	for _, c := range []struct {
		name, text string
		format     mr.Format
		options    mr.Options
		want       string // the result, or part of the error
	}{
		{text: "% sym weighted\n1 2 0.5\n2 3 1e3\n", want: "2\t1\n3\t2\n"},
		{text: "%C3%85land Sweden\n", want: "Sweden\t%C3%85land\n"},
		{text: "home about\n1 2\n2 3\n", want: "2\t1\n3\t2\nabout\thome\n"},
		{text: "Source,Target\nAnn Lee,Bo\nBo,\"Cy \"\"C\"\"\"\n", want: "Bo\tAnn Lee\nCy \"C\"\tBo\n"},
		{text: "# made today\nkind; Target; Source\nx; b; a\nkind; Target; Source\n", want: "b\ta\n"},
		{text: "note\tfrom\tto\n\ta\tb c\n", want: "b c\ta\n"},
		{text: "New York\tRome\nRome Oslo\n\"Los Angeles\"  Oslo\n", want: "Oslo\tLos Angeles,Rome\nRome\tNew York\n"},
		{text: "/a,b /c\n/c /d\n", want: "/c\t/a,b\n/d\t/c\n"},
		{text: "a,b,2\n", want: "b\ta\n"},
		{text: `{"src": 1, "dst": "b c"}` + "\n", want: "b c\t1\n"},
		{text: "x,y,count\n#a,b,2\n", format: mr.CSV, want: "b\t#a\n"},
		{text: "x y\na b\n", options: mr.Options{"from": {"y"}, "to": {"x"}}, want: "a\tb\n"},
		{text: "Ann Lee,Bo\n", name: "in.csv", want: "Bo\tAnn Lee\n"},
		{text: "Ann Lee,Bo\n", options: mr.Options{"separator": {"space"}}, want: "Lee,Bo\tAnn\n"},
		{text: "Ann Lee,Bo\n", want: "give --separator"},
		{text: "a b\n", options: mr.Options{"from": {"y"}}, want: "not a header"},
		{text: "u v Weight\na b 1\n", want: "b\ta\n"},
		{text: "target,weight\na,1\n", want: "not a header"},
		{text: "target,origin\na,b\n", format: mr.CSV, want: "not a header"},
		{text: "from,to\na\tb,c\n", want: "holds a tab"},
		{text: "u v w\na b 1\n", want: `"w" is not a number`},
		{text: "from,to\n\"a\tb\",c\n", want: "holds a tab"},
		{text: "%%MatrixMarket matrix\n2 2 1\n1 2 1\n", want: "Matrix Market"},
	} {
		for _, size := range []int{1, 9, 1000} {
			inputs := []mrtest.File{{Name: c.name, Data: c.text, Format: c.format}}
			got, err := mrtest.Run(backlinks.Function, mrtest.Job{Inputs: inputs, Options: c.options, SplitSize: size})
			if err == nil && got.Output() != c.want || err != nil && !strings.Contains(err.Error(), c.want) {
				t.Errorf("%q in splits of %d: %+v, %v; want %q", c.text, size, got, err, c.want)
			}
		}
	}
}

func FuzzSplitsDoNotChangeTheLinks(f *testing.F) {
	for _, text := range []string{"a b\n\"c d\"\te\n", "from;to;weight\na;\"b\";0,5\n", "% c\n1,2,3\n4 5\n"} {
		f.Add(text, uint8(3))
	}
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		job := mrtest.Job{Inputs: mrtest.Text(text), MaxRejects: len(text)}
		whole, err := mrtest.Run(backlinks.Function, job)
		job.SplitSize = int(size)
		cut, cutErr := mrtest.Run(backlinks.Function, job)
		if err != nil && !mr.IsFatal(err) || (err == nil) != (cutErr == nil) || whole.Output() != cut.Output() {
			t.Errorf("whole: %+v, %v; cut: %+v, %v", whole, err, cut, cutErr)
		}
	})
}
