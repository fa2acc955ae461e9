// Package pagerank ranks the pages of a link graph.
//
// The links are parsed and shuffled once, into lists that every round reads
// beside the shares of rank that the round before it sent. Ranks are integers,
// so that their sums do not depend on splits or reducers.
package pagerank

import (
	"bytes"
	"fmt"
	"math"
	"strconv"

	"example.com/drover/functions/internal/links"
	"example.com/drover/functions/mr"
)

// Function prints "page TAB rank". The ranks add up to 1.
var Function = &mr.Function{
	Name: "pagerank", Summary: "Rank the pages of a link graph", Plan: plan,
	Options: append(links.Options(mr.Option{Name: "rounds", Type: mr.Int, Help: "iterate this many times, instead of until the ranks settle"}), links.WeightOptions...),
}

const (
	damping = 0.85
	// unit is the mean rank. The sum of all ranks must fit in an int64.
	unit     = 1 << 32
	maxPages = math.MaxInt64 / unit
	// A rank has settled when a round moves it by less than one part in precision.
	precision = 10_000_000
	// maxRounds is past any need, since errors shrink by the damping in each round.
	maxRounds = 300
)

// Counters.
const (
	pages     = "pages"
	deadEnds  = "pages_without_links"
	stranded  = mr.Internal + "stranded_rank" // of the pages without links, which all pages share
	unsettled = mr.Internal + "unsettled_pages"
)

func plan(s mr.Setup) (*mr.Plan, error) {
	loop := &mr.Loop{Stage: "rank", MaxRounds: maxRounds, Counter: unsettled}
	if s.Options.Has("rounds") {
		if loop = (&mr.Loop{Stage: "rank", MaxRounds: s.Options.Int("rounds")}); loop.MaxRounds < 1 {
			return nil, fmt.Errorf("--rounds must be at least 1, not %d", loop.MaxRounds)
		}
	}
	in, err := links.New(s.Options, true)
	if err != nil {
		return nil, err
	}
	round := func(t *mr.Task) error { return rank(t, t.Round == loop.MaxRounds-1) }
	return &mr.Plan{Pure: true, Loop: loop, Stages: []mr.Stage{
		{Name: "links", Read: &mr.Read{}, Run: func(t *mr.Task) error { return readLinks(t, in) }},
		{Name: "graph", From: []string{"links"}, Run: listLinks, Group: pageOf},
		{Name: "start", From: []string{"graph"}, Run: start, Group: pageOf, Fold: mr.Sum},
		{Name: "census", From: []string{"graph", "start"}, Run: census},
		{Name: "rank", From: []string{"graph", "census", "start"}, Run: round, Group: pageOf, Fold: mr.Sum},
		{Name: "write", From: []string{"census", "rank"}, Run: write},
	}}, nil
}

// start sends the first shares: every page has the mean rank.
func start(t *mr.Task) error {
	return t.Groups(func(g *mr.Group) error {
		visit(t, g, func(int64, int64) int64 { return unit }, true)
		return nil
	})
}

// census counts the pages, some of which are known only by the shares they get.
func census(t *mr.Task) error {
	var all, without int64
	err := t.Groups(func(g *mr.Group) error {
		if all++; !visit(t, g, func(int64, int64) int64 { return 0 }, false) {
			without++
		}
		return nil
	})
	t.Count(pages, all)
	t.Count(deadEnds, without)
	return err
}

// rank is one round.
func rank(t *mr.Task, last bool) error {
	n, spread := t.Totals[pages], t.Totals[stranded]
	if n > maxPages {
		return mr.Fatal(fmt.Errorf("the graph has %d pages; the limit is %d", n, maxPages))
	}
	if t.Round == 0 {
		spread = t.Totals[deadEnds] * unit
	}
	spread /= max(n, 1)

	var key []byte
	var lost, moving int64
	err := t.Groups(func(g *mr.Group) error {
		var rank int64
		linked := visit(t, g, func(shares, before int64) int64 {
			// The conversion keeps the product from being fused with the sum on
			// some processors only.
			rank = int64(float64(damping*float64(shares+spread)) + (1-damping)*unit)
			if max(rank-before, before-rank) > rank/precision {
				moving++
			}
			return rank
		}, !last)
		if !linked {
			lost += rank
		}
		key = append(append(key[:0], g.Key...), rankTag)
		t.EmitInt(key, rank)
		return nil
	})
	t.Count(stranded, lost)
	t.Count(unsettled, moving)
	return err
}

func write(t *mr.Task) error {
	total := float64(t.Totals[pages]) * unit
	var text []byte
	return t.Groups(func(g *mr.Group) error {
		for key, value := range g.Records() {
			if key[len(key)-1] == rankTag {
				text = appendRank(text[:0], float64(mr.DecodeInt(value))/total)
				t.Emit(g.Key[:len(g.Key)-1], text)
			}
		}
		return nil
	})
}

// appendRank writes eight digits and no exponent, which "sort -n" would ignore.
func appendRank(dst []byte, rank float64) []byte {
	var space [24]byte
	text, exponent, small := bytes.Cut(strconv.AppendFloat(space[:0], rank, 'g', 8, 64), []byte("e-"))
	if !small {
		return append(dst, text...)
	}
	places, _ := strconv.Atoi(string(exponent))
	dst = append(dst, "0."...)
	for range places - 1 {
		dst = append(dst, '0')
	}
	return append(append(dst, text[0]), text[min(2, len(text)):]...)
}
