package sort_test

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"example.com/drover/functions/internal/sort"
	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/mrtest"
	"example.com/drover/infra/testenv"
)

func TestEqualsGNUSort(t *testing.T) {
	program := testenv.Need(t, "sort")
	if version, _ := exec.Command(program, "--version").Output(); !strings.Contains(string(version), "GNU") {
		testenv.Missing(t, "GNU sort")
	}
	parts := []string{"a", "A", "é", "\x00", "\xff", " ", " ", "\t", ",", ",", "-", ".", "0", "1", "9", "10", "\n", "\n", strings.Repeat("7", 130)}
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 1))
		var text strings.Builder
		for range r.IntN(2000) {
			text.WriteString(parts[r.IntN(len(parts))])
			if seed%4 == 0 && r.IntN(500) == 0 { // a line that makes up much of the input
				text.WriteString(strings.Repeat(parts[r.IntN(3)][:r.IntN(2)]+"\n", r.IntN(900)))
			}
		}
		options, args := mr.Options{}, []string{}
		for _, flag := range []string{"numeric", "reverse", "unique"} {
			if r.IntN(2) == 0 {
				options[flag], args = []string{"true"}, append(args, "--"+flag)
			}
		}
		if field := r.IntN(4); field > 0 {
			options["key"], args = []string{strconv.Itoa(field)}, append(args, fmt.Sprintf("-k%d,%[1]d", field))
		}
		if separator := []string{"", ",", "\t", " "}[r.IntN(4)]; separator != "" {
			options["separator"], args = []string{separator}, append(args, "-t", separator)
		}
		got, err := mrtest.Run(sort.Function, mrtest.Job{
			Inputs: mrtest.Text(text.String()), Options: options, MaxRejects: 1000,
			SplitSize: 1 + text.Len()/(1+r.IntN(8)), Reducers: r.IntN(5), Memory: 4 << 10 << r.IntN(6),
		})
		if err != nil {
			t.Fatal(err)
		}
		rejected := map[string]bool{}
		for _, reject := range got.Rejects {
			rejected[reject.Record] = true
		}
		kept := slices.DeleteFunc(slices.Collect(strings.Lines(text.String())), func(line string) bool { return rejected[strings.TrimSuffix(line, "\n")] })
		gnu := exec.Command(program, args...)
		gnu.Env, gnu.Stdin = []string{"LC_ALL=C"}, strings.NewReader(strings.Join(kept, ""))
		want, err := gnu.Output()
		if err != nil || got.Output() != string(want) || len(rejected) > 0 && !options.Has("key") && !options.Has("numeric") {
			t.Fatalf("seed %d, %q: %v\ngot  %.400q\nwant %.400q", seed, args, err, got.Output(), want)
		}
	}
}

func TestPartsAreEven(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	var text strings.Builder
	for range 20_000 {
		fmt.Fprintf(&text, "https://example.com/a/long/common/prefix/%08d\n", r.IntN(1+r.IntN(1e8)))
	}
	got, err := mrtest.Run(sort.Function, mrtest.Job{Inputs: mrtest.Text(text.String()), SplitSize: 50_000, Reducers: 5})
	if err != nil {
		t.Fatal(err)
	}
	for i, part := range got.Parts {
		if lines := strings.Count(part, "\n"); lines < 3500 || lines > 4500 {
			t.Errorf("part %d has %d lines, want about 4000", i, lines)
		}
	}
}

func TestBadOptionsAreNamed(t *testing.T) {
	for name, value := range map[string]string{"key": "0", "separator": "ab"} {
		if _, err := mrtest.Run(sort.Function, mrtest.Job{Options: mr.Options{name: {value}}}); err == nil || !strings.Contains(err.Error(), "--"+name) {
			t.Errorf("--%s %s: %v", name, value, err)
		}
	}
}

func TestSignsAndExponentsCount(t *testing.T) {
	want := []string{"-1E3", "-2.5e-1", "0e9", "title", "9e-05", ".0001", "1.25e-2", "2em", "+5", "7 1,000", "1.234e+1", "999", "1e3", "1000.5", "1e300"}
	lines := slices.Clone(want)
	slices.Reverse(lines)
	got, err := mrtest.Run(sort.Function, mrtest.Job{Inputs: mrtest.Text(strings.Join(lines, "\n")), Options: mr.Options{"numeric": {"true"}}})
	if err != nil || got.Output() != strings.Join(want, "\n")+"\n" {
		t.Fatalf("%+v, %v", got, err)
	}
}

func TestKeysThatWouldBeMisreadAreRejects(t *testing.T) {
	for _, c := range []struct{ options, line, says string }{
		{"numeric=true", "1,234 a", `"1,234" is not a number`},
		{"numeric=true", "１２", "not a number"},
		{"numeric=true", "$9", "not a number"},
		{"numeric=true", "1e1000", "not a number"},
		{"numeric=true separator=,", "1,234", ""},
		{"numeric=true key=2 separator=;", "a;2,5", "not a number"},
		{"numeric=true key=2 separator=;", "a;1 234", "not a number"},
		{"numeric=true key=2 separator=,", `a,"12"`, "not a number"},
		{"numeric=true key=2 separator=,", "a;12", "no field 2"},
		{"numeric=true key=2 separator=,", "a1,", ""},
		{"numeric=true key=2 separator=,", "name,amount", ""},
		{"key=2", "a,b", "no field 2"},
		{"key=2", "word,", ""},
	} {
		options := mr.Options{}
		for option := range strings.FieldsSeq(c.options) {
			name, value, _ := strings.Cut(option, "=")
			options[name] = []string{value}
		}
		_, err := mrtest.Run(sort.Function, mrtest.Job{Inputs: mrtest.Text(c.line), Options: options})
		if (err == nil) != (c.says == "") || err != nil && !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s on %q: %v", c.options, c.line, err)
		}
	}
}
