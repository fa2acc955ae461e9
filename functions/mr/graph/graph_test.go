package graph_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/graph"
)

func names(list ...string) []string { return list }

var read = mr.Stage{Name: "m", Read: &mr.Read{}}

func TestWidthsAndWaits(t *testing.T) {
	plan := &mr.Plan{Stages: []mr.Stage{
		{Name: "scan a", Read: &mr.Read{Scan: true, Files: names("a"), SplitBytes: 9}},
		{Name: "scan b", Read: &mr.Read{Scan: true, Files: names("b")}},
		{Name: "a", Read: &mr.Read{Files: names("a")}},
		{Name: "constant"},
		{Name: "step", From: names("a"), Side: names("constant")},
		{Name: "gather", From: names("step"), Tasks: 2, Partitions: 3},
		{Name: "beside", From: names("a")},
		{Name: "after", From: names("gather")},
		{Name: "end", Side: names("after")},
	}, Loop: &mr.Loop{Stage: "step", Through: "gather", Replaces: "constant", MaxRounds: 2}}
	if err := graph.Check(plan, 1); err != nil {
		t.Fatal(err)
	}
	g := graph.New(plan, false, 7)
	var got []string
	for i, s := range g.Stages {
		got = append(got, fmt.Sprint(s.Name, ": ", s.Tasks, " to ", s.Partitions, g.Waits(i)))
	}
	want := names("scan a: 0 to 1 []", "scan b: 0 to 1 []", "a: 0 to 7 [0]", "constant: 1 to 1 []", "step: 7 to 2 [2 3]", "gather: 2 to 3 [4]",
		"beside: 7 to 1 [2]", "after: 3 to 1 [4 5]", "end: 1 to 0 [0 1 2 3 4 5 6 7]")
	if !slices.Equal(got, want) {
		t.Errorf("%q", got)
	}
	if _, side := g.Edges(4, 1); side[0] != (graph.Edge{Stage: 5, Name: "constant", Back: true}) {
		t.Errorf("the second round reads %+v", side)
	}
	if g.Stages[2].Read.SplitBytes != 9 || plan.Stages[2].Read.SplitBytes != 0 {
		t.Error("a stage is not cut as its scan was, or the plan has changed")
	}
}

func TestUnsoundPlansAreRefused(t *testing.T) {
	wide := mr.Stage{Name: "m", Read: &mr.Read{}, Partitions: 4}
	end := mr.Stage{Name: "end", Side: names("m")}
	share := func(to int, maker string) []mr.Share {
		return []mr.Share{{Partitions: mr.Range{To: to}, Makers: map[string]mr.Range{maker: {To: 1}}}}
	}
	for want, plan := range map[string]mr.Plan{
		"has 3 tasks, and":         {Stages: []mr.Stage{wide, {Name: "r", From: names("m"), Tasks: 3}}},
		"the job's number of":      {Stages: []mr.Stage{read, {Name: "a", From: names("m")}, {Name: "b", From: names("m"), Tasks: 3}}},
		"must have Partitions":     {Stages: []mr.Stage{read, {Name: "r", From: names("m"), Shares: share(1, "m")}}},
		"partitions 0 to 5":        {Stages: []mr.Stage{wide, {Name: "r", From: names("m"), Shares: share(5, "m")}}},
		"not in its From":          {Stages: []mr.Stage{wide, {Name: "r", From: names("m"), Shares: share(4, "x")}}},
		"neither Sends":            {Stages: []mr.Stage{{Name: "m", Sends: true}}},
		"two stages":               {Stages: []mr.Stage{read, read}},
		"needs Grown":              {Stages: []mr.Stage{read}, Grow: func(*mr.Progress) (mr.Growth, error) { return mr.Growth{}, nil }},
		"the loop's Through":       {Stages: []mr.Stage{read, {Name: "r", From: names("m")}, end}, Loop: &mr.Loop{Stage: "r", Through: "m", MaxRounds: 1}},
		"a stage before it":        {Stages: []mr.Stage{read, {Name: "r"}, end}, Loop: &mr.Loop{Stage: "r", Replaces: "m", MaxRounds: 1}},
		"both or neither":          {Stages: []mr.Stage{read, {Name: "r", From: names("m"), Sends: true}, end}, Loop: &mr.Loop{Stage: "r", MaxRounds: 1}},
		`"r" has 2 partitions`:     {Stages: []mr.Stage{wide, {Name: "r", From: names("m"), Partitions: 2}, end}, Loop: &mr.Loop{Stage: "r", MaxRounds: 2}},
		"1001 stages, and the lim": {Stages: make([]mr.Stage, graph.MaxStages+1)},
	} {
		if err := graph.Check(&plan, 1); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", want, err)
		}
	}
}

func TestAGrowthLeavesEarlierStagesAsTheyWere(t *testing.T) {
	g := graph.New(&mr.Plan{Stages: []mr.Stage{read}}, true, 7)
	ask := func(s mr.Stage) (mr.Growth, error) {
		return g.Ask(func(*mr.Progress) (mr.Growth, error) { return mr.Growth{Stages: []mr.Stage{s}, Last: true}, nil }, &mr.Progress{}, 1)
	}
	if _, err := ask(mr.Stage{Name: "r", From: names("m"), Tasks: 7}); err == nil {
		t.Error("seven tasks read one partition")
	}
	growth, err := ask(mr.Stage{Name: "r", From: names("m")})
	if next := g.With(&growth); err != nil || next.Stages[1].Tasks != 1 || !next.Final(1) || len(g.Stages) != 1 || !g.Open {
		t.Errorf("%+v, %v", next, err)
	}
}
