package sort_test

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/mrtest"
	"example.com/drover/functions/sort"
	"example.com/drover/infra/testenv"
)

func TestEqualsGNUSort(t *testing.T) {
	program := testenv.Need(t, "sort")
	if version, _ := exec.Command(program, "--version").Output(); !strings.Contains(string(version), "GNU") {
		testenv.Missing(t, "GNU sort")
	}
	parts := []string{"a", "A", "é", "\x00", "\xff", " ", " ", "\t", ",", ",", "-", ".", "0", "1", "9", "10", "+", "e", "\n", "\n", strings.Repeat("7", 130)}
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 1))
		var text strings.Builder
		for range r.IntN(2000) {
			text.WriteString(parts[r.IntN(len(parts))])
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
		gnu := exec.Command(program, args...)
		gnu.Env, gnu.Stdin = []string{"LC_ALL=C"}, strings.NewReader(text.String())
		want, err := gnu.Output()
		if err != nil {
			t.Fatal(err)
		}
		got, err := mrtest.Run(sort.Function, mrtest.Job{
			Inputs: mrtest.Text(text.String()), Options: options,
			SplitSize: 1 + text.Len()/(1+r.IntN(8)), Reducers: r.IntN(5), Memory: 4 << 10 << r.IntN(6),
		})
		if err != nil || got.Output() != string(want) {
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
