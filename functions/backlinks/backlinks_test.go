package backlinks_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"example.com/drover/functions/backlinks"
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
	for line, want := range map[string]string{"a": "has 1", "a b c": "has 3", "a,b": "comma", "a, b": "comma", "a;b": "comma", `"a b"`: "quoted"} {
		job := mrtest.Job{Inputs: mrtest.Text("x y\n" + line)}
		if _, err := mrtest.Run(backlinks.Function, job); err == nil || !strings.Contains(err.Error(), "1.txt line 2") || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", line, err, want)
		}
		job.MaxRejects = 1
		if got, err := mrtest.Run(backlinks.Function, job); err != nil || got.Output() != "y\tx\n" || got.Rejects[0].Record != line {
			t.Errorf("%q with a reject allowed: %+v, %v", line, got, err)
		}
	}
}

func TestTitlesAndHeadersAreNotLinks(t *testing.T) {
	const spaced, tabbed = "a b\nb c\nc a\n", "a\tb\nb\tc\nc\ta\n"
	for text, titles := range map[string]int{
		"Source\tTarget\na b\n":                1,
		"# links\n\nfrom to\n" + spaced:        1,
		"src dst\n" + spaced + "src dst\n":     2,
		"Link report\t\n" + tabbed:             1,
		"Link report\nMarch 2024\n\n" + spaced: 2,
		"Link report\n\nfrom\tto\n" + tabbed:   2,
		"node1 node2\n1 2\n2 3\n":              1,
		"x y\n" + spaced:                       0,
		"a x\n\n" + tabbed:                     0,
		"x y\n\na b\n\nb c\n\nc a\n\n":         0,
		"root 0\n1 2\n2 3\n":                   0,
		"from to\nto a\n":                      0,
		spaced + "from to\n":                   0,
	} {
		for _, size := range []int{1, 9, 1000} {
			got, err := mrtest.Run(backlinks.Function, mrtest.Job{Inputs: mrtest.Text(text), SplitSize: size, MaxRejects: 9})
			if err != nil || len(got.Rejects) != titles {
				t.Errorf("%q in splits of %d: %+v, %v; want %d titles", text, size, got, err, titles)
			}
		}
	}
}
