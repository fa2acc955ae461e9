package pagerank_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"example.com/drover/functions/internal/pagerank"
	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/mrtest"
)

// powerIteration is the textbook method, in floating point.
func powerIteration(links [][2]string, rounds int) map[string]float64 {
	degree, rank := map[string]float64{}, map[string]float64{}
	for _, l := range links {
		degree[l[0]]++
		rank[l[0]], rank[l[1]] = 0, 0
	}
	n := float64(len(rank))
	for page := range rank {
		rank[page] = 1 / n
	}
	for range rounds {
		dangling, next := 0.0, map[string]float64{}
		for page, r := range rank {
			if degree[page] == 0 {
				dangling += r
			}
		}
		for page := range rank {
			next[page] = 0.15/n + 0.85*dangling/n
		}
		for _, l := range links {
			next[l[1]] += 0.85 * rank[l[0]] / degree[l[0]]
		}
		rank = next
	}
	return rank
}

func TestEqualsPowerIteration(t *testing.T) {
	for seed := range uint64(10) {
		r := rand.New(rand.NewPCG(seed, 1))
		page := func() string { return strconv.Itoa(r.IntN(1+r.IntN(200))) + "\x01"[:r.IntN(2)] }
		var links [][2]string
		for range r.IntN(600) {
			links = append(links, [2]string{page(), page()})
		}
		links = append(links, [2]string{page(), strings.Repeat("long", 40)})
		for i := 0; seed == 1 && i < 12_000; i++ { // more than one list holds
			links = append(links, [2]string{"hub", page()})
		}
		text := []byte("# a comment\n\n")
		for _, l := range links {
			text = fmt.Appendf(text, "%s\t%s\n", l[0], l[1])
		}
		job, rounds := mrtest.Job{Inputs: mrtest.Text(string(text))}, 200
		if seed%3 > 0 {
			rounds = 1 + r.IntN(4)
			job.Options = mr.Options{"rounds": {strconv.Itoa(rounds)}}
		}
		got, err := mrtest.Run(pagerank.Function, job)
		if err != nil {
			t.Fatal(err)
		}
		want := powerIteration(links, rounds)
		if len(got.Lines()) != len(want) || got.Counters["pages"] != int64(len(want)) || got.Rounds > rounds {
			t.Fatalf("seed %d: %d of %d pages in %d rounds", seed, len(got.Lines()), len(want), got.Rounds)
		}
		for _, line := range got.Lines() {
			page, number, _ := strings.Cut(line, "\t")
			if rank, _ := strconv.ParseFloat(number, 64); !(math.Abs(rank/want[page]-1) < 2e-6) {
				t.Fatalf("seed %d: page %q has rank %s, want %g", seed, page, number, want[page])
			}
		}
		job.SplitSize, job.Reducers, job.Memory = len(text)/5+1, 3, 16<<10
		if again, err := mrtest.Run(pagerank.Function, job); err != nil || !slices.Equal(again.Lines(), got.Lines()) {
			t.Fatalf("seed %d: the ranks depend on splits, reducers or memory: %v", seed, err)
		}
	}
}

func TestSmallRanksHaveNoExponent(t *testing.T) {
	for pages, want := range map[int]string{20_000: "0.00005", 12_800: "0.000078125"} {
		var ring []byte
		for i := range pages {
			ring = fmt.Appendf(ring, "%d %d\n", i, (i+1)%pages)
		}
		got, err := mrtest.Run(pagerank.Function, mrtest.Job{Inputs: mrtest.Text(string(ring))})
		if err != nil || got.Lines()[0] != "0\t"+want {
			t.Errorf("got %.30q, %v; want %s", got.Output(), err, want)
		}
	}
}

func TestNoLinks(t *testing.T) {
	if got, err := mrtest.Run(pagerank.Function, mrtest.Job{Inputs: mrtest.Text("")}); err != nil || got.Output() != "" || got.Rounds != 1 {
		t.Fatal(got, err)
	}
}

func TestRoundsMustBePositive(t *testing.T) {
	if _, err := mrtest.Run(pagerank.Function, mrtest.Job{Options: mr.Options{"rounds": {"0"}}}); err == nil {
		t.Fatal("--rounds 0 was accepted")
	}
}

// A weight of n halves stands for n copies of a link.
func TestWeightsDivideARank(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	page := func() string { return "p" + strings.Repeat(" ", r.IntN(2)) + strconv.Itoa(r.IntN(30)) }
	text, links := "from;to;weight\nidle;p0;0\np0;idle;1\n", [][2]string{{"p0", "idle"}, {"p0", "idle"}}
	for i := range 6000 {
		link, n := [2]string{page(), page()}, 1+r.IntN(4)
		if i > 100 { // more than one list holds
			link[0] = "hub"
		}
		text += fmt.Sprintf("%s;%s;%d,%d\n", link[0], link[1], n/2, n%2*5)
		links = append(links, slices.Repeat([][2]string{link}, n)...)
	}
	got, err := mrtest.Run(pagerank.Function, mrtest.Job{Inputs: mrtest.Text(text), SplitSize: 9000, Reducers: 2, Options: mr.Options{"rounds": {"5"}}})
	want := powerIteration(links, 5)
	if err != nil || len(got.Lines()) != len(want) {
		t.Fatalf("%+v, %v; want %d pages", got, err, len(want))
	}
	for _, line := range got.Lines() {
		name, digits, _ := strings.Cut(line, "\t")
		if rank, _ := strconv.ParseFloat(digits, 64); math.Abs(rank-want[name]) > 1e-7 {
			t.Errorf("%q has the rank %v, want %v", name, rank, want[name])
		}
	}

	job := mrtest.Job{Inputs: mrtest.Text("a b -1\nb a 1\n")}
	if _, err := mrtest.Run(pagerank.Function, job); err == nil || !strings.Contains(err.Error(), "--unweighted") {
		t.Errorf("a negative weight: %v", err)
	}
	job.Options = mr.Options{"unweighted": {"true"}}
	if got, err := mrtest.Run(pagerank.Function, job); err != nil || got.Output() != "a\t0.5\nb\t0.5\n" {
		t.Errorf("unweighted: %+v, %v", got, err)
	}
}
