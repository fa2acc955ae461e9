package main

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"
)

func TestMain(m *testing.M) {
	launchIfAsked()
	os.Exit(m.Run())
}

func newBench(t *testing.T) (*bench, *bytes.Buffer) {
	var out bytes.Buffer
	b := newSuite(t.Context(), options{runs: 3, enough: 10 * time.Second, shrink: 1, data: t.TempDir()}, &out).whole
	t.Cleanup(b.close)
	return b, &out
}

func TestGeneratorsNeverChange(t *testing.T) {
	for want, k := range map[string]kind{
		"3ea4b9786a1e961d93c93390866ea0efadf42245ee87e557cb96b7c5c484e49f": text,
		"3228e18b8674de718fadfa9a5a1b369477efba32a8f702538c24e1353ef68b37": records,
		"44debd901103c89ba032d18a87944f35f00ff767449dc0b7f51b02c5c1b80b18": sales,
		"3737094da5747b31dc13982d0dde828219b91e610d745ddc9208d312da073109": links,
	} {
		sum := sha256.New()
		if err := k.write(sum, mib); err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprintf("%x", sum.Sum(nil)); got != want {
			t.Errorf("1 MiB of %s has the SHA-256 %s, want %s", k.name, got, want)
		}
	}
}

func TestInputsAreKeptOnlyWhenWhole(t *testing.T) {
	b, _ := newBench(t)
	if attempt(func() {
		b.kept("x", func(path string) { b.create(path, func(io.Writer) error { return io.ErrShortWrite }) })
	}) == nil || len(try(os.ReadDir(b.data))) > 0 {
		t.Fatal("a failed input passed, or left something behind")
	}
	b.shrink = 1024
	if got := filepath.Base(b.input(records, 128*mib)); got != "records-128k" {
		t.Errorf("the input is named %s", got)
	}
	b.kept("records-128k", func(string) { t.Error("it is made again") })
}

func TestDigests(t *testing.T) {
	b, _ := newBench(t)
	of := func(header bool, parts ...string) digest {
		dir := t.TempDir()
		b.must(os.WriteFile(filepath.Join(dir, "_manifest.jsonl"), []byte("not a part\n"), 0o666))
		for i, part := range parts {
			b.must(os.WriteFile(filepath.Join(dir, "part-"+strconv.Itoa(i)), []byte(part), 0o666))
		}
		return b.digest(dir, header)
	}
	want := of(false, "a\nb\nb\nc\n")
	for name, c := range map[string]struct {
		got            digest
		same, sameList bool
		descents       int64
	}{
		"in parts":       {of(false, "a\nb\n", "", "b\nc\n"), true, true, 0},
		"under headers":  {of(true, "h\na\nb\n", "h\n", "h\nb\nc\n"), true, true, 0},
		"shuffled":       {of(false, "b\nc\n", "a\nb\n"), true, false, 1},
		"one lost":       {of(false, "a\nb\nc\n"), false, false, 0},
		"a pair changed": {of(false, "a\na\na\nc\n"), false, false, 0},
		"split wrongly":  {of(false, "ab\n\nb\nc\n"), false, false, 1},
	} {
		same, sameList := c.got.differs(want, false) == nil, c.got.differs(want, true) == nil
		if same != c.same || sameList != c.sameList || c.got.descents != c.descents {
			t.Errorf("%s: same lines %v, in the same order %v, %d descents", name, same, sameList, c.got.descents)
		}
	}
	if of(false).differs(of(false), false) == nil {
		t.Error("two empty results agree")
	}
}

func TestRanks(t *testing.T) {
	want := map[string]float64{"1": 0.25, "2": 0.75}
	if err := ranksDiffer(map[string]float64{"1": 0.25000001, "2": 0.75}, want); err != nil {
		t.Error(err)
	}
	for _, wrong := range []map[string]float64{{"1": 0.2501, "2": 0.75}, {"1": 0.25, "3": 0.75}, {"1": 0.25, "2": 0.75, "3": 0}} {
		if ranksDiffer(wrong, want) == nil {
			t.Errorf("%v passes", wrong)
		}
	}
}

func TestRows(t *testing.T) {
	const want = "a,b\n1.5,\"x,\n\"\"y\"\n,\"\"\n1000000,nan\n"
	for got, same := range map[string]bool{
		want: true,
		"A,B\r\n1000000.0000001,nan\r\n,\"\"\r\n1.50,\"x,\n\"\"y\"\r\n": true,
		strings.Replace(want, "1000000", "1000000.01", 1):               false,
		strings.Replace(want, ",\"\"\n", ",\n", 1):                      false,
		strings.Replace(want, "\n,", "\n0,", 1):                         false,
		strings.Replace(want, "nan", "nan,", 1):                         false,
		want + "\n":                                                     false,
		"":                                                              false,
	} {
		if err := rowsDiffer(got, want); (err == nil) != same {
			t.Errorf("%q: %v", got, err)
		}
	}
}

func TestSummary(t *testing.T) {
	if got, want := summary([]cost{{9, 1, 5}, {1, 3, 7}, {2, 8, 6}}), (cost{2, 3, 7}); got != want {
		t.Errorf("of three: %v, want %v", got, want)
	}
	if got := median([]time.Duration{100, 2, 4, 1}); got != 3 {
		t.Errorf("of four: %d, want 3", got)
	}
}

func TestPeakIsTheCommandsOwn(t *testing.T) {
	b, _ := newBench(t)
	ballast := bytes.Repeat([]byte{1}, int(256*mib))
	c, out := b.exec([]string{"WORD=hello"}, "sh", "-c", "echo $WORD")
	if out != "hello\n" || c.Wall <= 0 || c.Peak < 100*kib || c.Peak >= int64(len(ballast)) {
		t.Errorf("it printed %q and cost %+v", out, c)
	}
	if end := attempt(func() { b.shell("echo why >&2; false | cat") }); end == nil || !strings.Contains(end.Error(), "why\n") {
		t.Errorf("a failed pipeline gave %v", end)
	}
}

func TestGroups(t *testing.T) {
	cleaned := 0
	all := []group{{name: "g", title: "Title", cases: []benchCase{
		{"left-out", func(*bench) { t.Error("it ran") }},
		{"ratios", func(b *bench) {
			b.faster("a", time.Second, "peer", 3*time.Second, 3)
			b.faster("b", time.Second, "peer", 500*time.Millisecond, 1)
			b.within("c", 3*time.Second, "base", 2*time.Second, 1.3)
			b.larger("d", mib, "base", 2*mib, 1.05)
		}},
		{"breaks", func(b *bench) { b.Cleanup(func() { cleaned++ }); b.Fatal("on purpose") }},
		{"skips", func(b *bench) { panic(&stop{error: errors.New("no program"), skip: true}) }},
	}}}
	table := `
### Title

| Case | Drover | Against | Ratio | Target | Result |
|---|---|---|---|---|---|
| a | 1.00 s | peer 3.00 s | 3.00× as fast | ≥ 3× | met |
| b | 1.00 s | peer 500 ms | 0.50× as fast | ≥ 1× | **missed** |
| c | 3.00 s | base 2.00 s | 1.50× as long | ≤ 1.3× | **missed** |
| d | 1 MiB | base 2 MiB | 0.50× as large | ≤ 1.05× | met |
| breaks | **failed** |  |  |  |  |
`
	for keepGoing, want := range map[bool]string{false: table, true: table + "| skips | skipped: no program |  |  |  |  |\n"} {
		b, out := newBench(t)
		b.keepGoing, b.skip, cleaned = keepGoing, regexp.MustCompile("g/left"), 0
		b.runGroup(b.selected(all)[0])
		if out.String() != want || b.failed != 1 || b.met != 2 || b.missed != 2 || cleaned != 1 {
			t.Errorf("keep going %v: %d failed, %d met, %d missed, %d cleaned\n%s", keepGoing, b.failed, b.met, b.missed, cleaned, out)
		}
	}
}
