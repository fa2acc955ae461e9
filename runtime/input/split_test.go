package input_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"example.com/drover/blocks/files"
	"example.com/drover/functions/mr"
	"example.com/drover/infra/testenv/inputs"
	"example.com/drover/infra/testenv/places"
	"example.com/drover/runtime/input"
	"example.com/drover/runtime/task"
)

func TestCheckAndListRefuse(t *testing.T) {
	places.Each(t, func(t *testing.T, p *places.Place) {
		p.Write(map[string]string{"in/a": "a", "done/_SUCCESS": ""})
		cases := map[[2]string]string{
			{"absent", "out"}: "does not exist", {"done", "out"}: "has no files", {"in/*.gz", "out"}: "matches no files",
			{"in", "in/out"}: "overlaps", {"in/a", "in"}: "overlaps", {"in", "out"}: "",
		}
		if p.Root.Kind == files.Local {
			p.Write(map[string]string{"old/part-r-00000": "a", "linked/.keep": ""})
			p.Must(os.Symlink("../old/part-r-00000", p.URL("linked/a")))
			cases[[2]string{"linked", "old"}] = "overlaps"
		}
		for c, want := range cases {
			for _, allow := range []bool{false, true} {
				r := input.Request{Job: "j", Inputs: []string{"", p.URL(c[0])}, Output: p.URL(c[1]), AllowEmpty: allow}
				_, listed := input.List(t.Context(), p.Access, r)
				for _, err := range []error{input.Check(t.Context(), &p.System, r), listed} {
					if fine := want == "" || allow && strings.Contains(want, "no files"); fine != (err == nil) ||
						!fine && (!files.IsRefusal(err) || !strings.Contains(err.Error(), want)) {
						t.Errorf("%v, allow-empty %v: %v", c, allow, err)
					}
				}
			}
		}
	})
}

func TestMoreFilesThanAPage(t *testing.T) {
	places.Each(t, func(t *testing.T, p *places.Place) {
		list := map[string]string{"in/_skipped/a": "x", "in/.hidden": "x"}
		for i := range input.PageEntries + 1 {
			list[fmt.Sprint("in/", i)] = "x"
		}
		p.Write(list)
		l := inputs.List(t, p, "in")
		splits, skipped := inputs.Cut(t, p, l, input.Cut{Size: 1 << 20, Read: mr.Read{SkipUnderscore: true}})
		got, _, err := inputs.ReadAll(t, p, splits, task.Text{})
		if in := l.Inputs[0]; len(got) != input.PageEntries+1 || len(splits) != 1 || skipped != 2 || in.Files != in.Bytes || in.Skipped != 1 || err != nil {
			t.Errorf("%d files in %d splits, %d skipped, %v", len(got), len(splits), skipped, err)
		}
		if known := splits[0].Identity != ""; known != (p.Root.Kind != files.Local) {
			t.Errorf("the identity is %q", splits[0].Identity)
		}
	})
}

func TestAnEditLeavesOtherSplitsAlone(t *testing.T) {
	p := places.New(t, files.DFS, 1)
	random := rand.New(rand.NewPCG(5, 6))
	files := map[string]string{}
	for i := range 3000 {
		files[fmt.Sprintf("in/%04d", i)] = strings.Repeat("x", 50+random.IntN(100))
	}
	p.Write(files)
	identities := func() (ids []string) {
		splits, _ := inputs.Cut(t, p, inputs.List(t, p, "in"), input.Cut{Size: 4000})
		for _, s := range splits {
			if ids = append(ids, s.Identity); s.Bytes > 4000 {
				t.Fatalf("a split has %d bytes", s.Bytes)
			}
		}
		return ids
	}
	old := identities()
	for i := range 10 {
		name := fmt.Sprintf("in/%04d", 300*i)
		if i%2 == 0 {
			p.Write(map[string]string{name + "new": strings.Repeat("y", 500)})
		} else {
			p.Write(map[string]string{name: strings.Repeat("y", len(files[name]))})
		}
		now := identities()
		changed := slices.DeleteFunc(slices.Clone(now), func(id string) bool { return slices.Contains(old, id) })
		if len(changed) < 1 || len(changed) > 6 || len(now) < 100 || len(now) > 200 {
			t.Errorf("edit %d changed %d of %d splits", i, len(changed), len(now))
		}
		old = now
	}
}

func TestWholeAndSingleFiles(t *testing.T) {
	p := places.New(t, files.DFS, 1)
	p.BlockSize = 100
	p.Write(map[string]string{"in/a": strings.Repeat("x", 250), "in/b": "b", "in/c": "", "in/d": strings.Repeat("x", 251)})
	splits, _ := inputs.Cut(t, p, inputs.List(t, p, "in"), input.Cut{Size: 1000, Read: mr.Read{WholeUpTo: 250, OneFile: true}})
	var got []int64
	for _, s := range splits {
		got = append(got, s.Bytes)
	}
	if !slices.Equal(got, []int64{250, 1, 0, 100, 100, 51}) {
		t.Errorf("got %v", got)
	}
}

func TestSplitsFollowBlocks(t *testing.T) {
	p := places.New(t, files.DFS, 2)
	p.BlockSize = 100
	p.Write(map[string]string{"a": strings.Repeat("x", 250)})
	for size, want := range map[int64]string{1000: "100 100 50 ", 60: "50 50 50 50 50 "} {
		splits, _ := inputs.Cut(t, p, inputs.List(t, p, "a"), input.Cut{Size: size})
		got := ""
		for _, s := range splits {
			if got += fmt.Sprint(s.Bytes, " "); !slices.Equal(s.Hosts, []string{"h0"}) || s.Label != p.URL("a") {
				t.Errorf("%s on %v", s.Label, s.Hosts)
			}
		}
		if got != want {
			t.Errorf("size %d: %s", size, got)
		}
	}
}

func TestLinesPerSplit(t *testing.T) {
	p := places.New(t, files.Local, 1)
	p.Write(map[string]string{"a": "1\r\n2\r3\n\n5"})
	splits, _ := inputs.Cut(t, p, inputs.List(t, p, "a"), input.Cut{Read: mr.Read{LinesPerSplit: 2}})
	var got []string
	for _, s := range splits {
		files, _, _ := inputs.ReadAll(t, p, []input.Planned{s}, task.Text{})
		got = append(got, files["a"])
	}
	if !slices.Equal(got, []string{"1\n2\n", "3\n\n", "5\n"}) {
		t.Errorf("%q", got)
	}
}

func TestSamplesAreSmallAndEven(t *testing.T) {
	p := places.New(t, files.Local, 1)
	var text strings.Builder
	for i := range 400_000 {
		fmt.Fprintf(&text, "%09d\n", 2500*i)
	}
	p.Write(map[string]string{"in/a": text.String()[:1_000_000], "in/b": text.String()[1_000_000:], "z.gz": inputs.Gzipped(text.String())})
	for name, digits := range map[string]string{"in": "0123456789", "z.gz": "0"} {
		splits, _ := inputs.Cut(t, p, inputs.List(t, p, name), input.Cut{Size: 1 << 20, Read: mr.Read{Sample: true}})
		got, counters, err := inputs.ReadAll(t, p, splits, task.Text{})
		sample := got["a"] + got["b"] + got["z.gz"]
		if err != nil || len(sample) > text.Len()/4 || len(counters) > 0 {
			t.Errorf("%s: %d bytes, %v, %v", name, len(sample), counters, err)
		}
		for _, first := range digits {
			if n := strings.Count(sample, "\n"+string(first)); n < 1000 || name == "in" && n > 2000 {
				t.Errorf("%s: %d lines begin with %c", name, n, first)
			}
		}
	}
}

func TestPlanningReadsNoLinesThatTasksHaveMeasured(t *testing.T) {
	p := places.New(t, files.S3, 1)
	p.Write(map[string]string{"in/a": inputs.Numbered(30_000), "in/b": "", "in/c": inputs.Gzipped("1\n2\n"), "in/d": strings.Repeat("1\r\n2\r3\n", 500)})
	l, byLines := inputs.List(t, p, "in"), input.Cut{Read: mr.Read{LinesPerSplit: 1000}}
	want, _ := inputs.Cut(t, p, l, byLines)
	byLines.Measured = &input.Measured{}
	whole, _ := inputs.Cut(t, p, l, input.Cut{Size: 5000, Measure: 1000, Read: mr.Read{WholeUpTo: math.MaxInt64}})
	for _, s := range whole {
		marks, err := inputs.Open(t, p, s, task.Stage{}).Measure(t.Context(), p.Access, task.Text{}, func() {})
		p.Must(err)
		byLines.Measured.Blobs = append(byLines.Measured.Blobs, task.Blob{Data: marks})
	}
	m := inputs.Metered(p)
	if got, _ := inputs.Cut(t, p, l, byLines); len(got) != 30+1+1+2 || !reflect.DeepEqual(got, want) || m.Gets.Load() > 0 {
		t.Errorf("%d splits, after %d requests", len(got), m.Gets.Load())
	}
}

func TestLargeFilesShareTheTasksThatGlanceAtThem(t *testing.T) {
	p, large := places.New(t, files.Local, 1), strings.Repeat("x", 2000)
	p.Write(map[string]string{"in/a.bin": large, "in/b.bin": large, "in/c.txt": large, "in/d.txt": large})
	splits, _ := inputs.Cut(t, p, inputs.List(t, p, "in"), input.Cut{Size: 1000, Read: mr.Read{Binary: true, WholeUpTo: 2000, Glance: ".bin"}})
	var got []int64
	for _, s := range splits {
		got = append(got, s.Bytes)
	}
	if !slices.Equal(got, []int64{4000, 2000, 2000}) {
		t.Errorf("got %v", got)
	}
}
