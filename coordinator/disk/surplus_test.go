package disk

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/spec"
	"example.com/drover/functions/builtin"
)

func TestSurplus(t *testing.T) {
	const mib = 1 << 20
	failed := func(work, target string, bytes int64) Remains {
		return Remains{Work: work, Target: target, Bytes: bytes}
	}
	succeeded := func(work, target string) Remains { return Remains{Work: work, Target: target, Succeeded: true} }
	for name, c := range map[string]struct {
		size    int64
		jobs    []Remains // a, b, c..., the oldest first
		cleared string
	}{
		"the same work":                {0, []Remains{failed("w", "1", mib), failed("w", "2", mib)}, "a"},
		"the same output":              {0, []Remains{failed("v", "1", mib), failed("w", "1", mib)}, "a"},
		"a success there":              {0, []Remains{failed("v", "1", mib), succeeded("w", "1")}, "a"},
		"a success elsewhere":          {0, []Remains{failed("w", "1", mib), succeeded("w", "2")}, ""},
		"an earlier success":           {0, []Remains{succeeded("w", "1"), failed("w", "1", mib)}, ""},
		"small jobs":                   {1, []Remains{failed("w", "1", mib-1), failed("w", "1", 99*mib), failed("w", "1", 1)}, ""},
		"a share of the free space":    {0, []Remains{failed("u", "1", mib), failed("v", "2", 4*mib), failed("w", "3", 6*mib)}, "a"},
		"the oldest first":             {5 * mib, []Remains{failed("u", "1", mib), failed("v", "2", 9*mib), failed("w", "3", mib)}, "ab"},
		"never the newest":             {1, []Remains{failed("v", "1", mib), failed("w", "2", 99*mib)}, "a"},
		"a setting as the only rule":   {9 * mib, []Remains{failed("w", "1", mib), failed("w", "1", mib)}, ""},
		"superseded jobs take no room": {0, []Remains{failed("v", "2", mib), failed("w", "1", 9*mib), failed("w", "1", 9*mib)}, "b"},
	} {
		for i := range c.jobs {
			c.jobs[i].Job, c.jobs[i].Worked = string(rune('a'+i)), time.Unix(int64(i), 0)
		}
		stores := func() []api.Store { return []api.Store{{Free: 150 * mib}, {Free: 50 * mib}} }
		if got := strings.Join(slices.Sorted(maps.Keys(Bound{c.size, stores}.Surplus(c.jobs))), ""); got != c.cleared {
			t.Errorf("%s: cleared %q, want %q", name, got, c.cleared)
		}
	}
}

func TestJobsAreKnownByTheirUsersNames(t *testing.T) {
	const uploads, results = "dfs:///.drover/uploads/", "dfs:///.drover/results/"
	for _, c := range []struct {
		a, b         string // function, command, input and output
		work, target bool
	}{
		{"stream cat " + uploads + "k/0/in " + results + "k/out", "stream cat " + uploads + "q/0/in " + results + "q/out", true, true},
		{"stream cat " + uploads + "k/0/in " + results + "k/out", "stream cat " + uploads + "q/0/other " + results + "q/elsewhere", false, false},
		{"stream cat dfs:///in " + results + "k", "stream tac dfs:///in " + results + "q", false, true},
		{"stream cat dfs:///in " + results + "k", "stream cat dfs:///other " + results + "q", false, false},
		{"stream cat /in /out", "stream cat /in /out", true, true},
		{"stream cat /in /out", "stream cat /other /elsewhere", false, false},
		{"stream cat /in -", "stream tac /in -", false, true},
		{"each cat dfs:///in dfs:///out", "each cat dfs:///other dfs:///out", false, false},
	} {
		var work, target [2]string
		for i, text := range []string{c.a, c.b} {
			words := strings.Fields(text)
			options := map[string]any{"mapper": words[1]}
			if words[0] == "each" {
				options = map[string]any{"command": words[1], "ext": "t"}
			}
			j, err := spec.Check(builtin.All(), api.Spec{Step: api.Step{Function: words[0], Options: options, Input: words[2:3], Output: words[3]}, Transfer: &api.Transfer{Key: "ab"[i:]}})
			if err != nil {
				t.Fatal(err)
			}
			stored := j.For("id")
			stored.Open(builtin.All())
			work[i], target[i] = identify(&stored, "")
		}
		if (work[0] == work[1]) != c.work || (target[0] == target[1]) != c.target {
			t.Errorf("%+v: work %q, target %q", c, work, target)
		}
	}
}
