package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"example.com/drover/coordinator/api"
)

const wideMaps, wideReducers = 64, 64

// wideInput has few keys, whose values tell the order of their lines.
func wideInput() (lines []string) {
	random := rand.New(rand.NewPCG(5, 6))
	for i := range wideMaps * 1024 {
		lines = append(lines, fmt.Sprintf("%04d\t%016x%016x%016x%010d\n", random.IntN(3000), random.Uint64(), random.Uint64(), random.Uint64(), i))
	}
	return lines
}

func byKey(lines []string) []string {
	return slices.SortedStableFunc(slices.Values(lines), func(a, b string) int { return strings.Compare(a[:4], b[:4]) })
}

func mergeStage(job api.Job) (stage api.Stage) {
	if i := slices.IndexFunc(job.Stages, func(s api.Stage) bool { return s.Name == "merge map" }); i >= 0 {
		stage = job.Stages[i]
	}
	return stage
}

// runReads returns how many requests have read runs since the last call.
func (c *cluster) runReads() (n int) {
	for _, relay := range c.relays {
		for _, r := range relay.Take().Requests {
			if r.Method == "GET" && r.Range != "" && (strings.Contains(r.URL, "/work/") || strings.Contains(r.URL, "/cache/")) {
				n++
			}
		}
	}
	return n
}

// successes returns the host of each attempt that has succeeded in a stage.
func (c *cluster) successes(id, name string) (hosts []string) {
	stages := c.status(id).Stages
	stage := stages[slices.IndexFunc(stages, func(s api.Stage) bool { return s.Name == name })]
	attempts, err := c.api.Attempts(c.t.Context(), id, api.Page{Limit: 1000})
	must(c.t, err)
	for _, a := range attempts.Items {
		if a.Stage == stage.Number && a.Outcome == "succeeded" {
			hosts = append(hosts, a.Host)
		}
	}
	return hosts
}

func TestAWideShuffleIsMergedOnEachStore(t *testing.T) {
	t.Parallel()
	c, lines := startCluster(t, shape{relayed: true}), wideInput()
	c.write("in", strings.Join(lines, ""))
	c.ok("fs", "put", "in", "dfs:///in")
	wide := []string{"--split-size", "64KiB", "--reducers", fmt.Sprint(wideReducers)}

	// The first line of each key wins. The second time, the maps come from the cache.
	firsts := slices.CompactFunc(byKey(lines), func(a, b string) bool { return a[:4] == b[:4] })
	for round, output := range []string{"dfs:///first", "dfs:///again"} {
		c.runReads()
		job := c.job(append([]string{"run", "sort", "dfs:///in", "-o", output, "--key", "1", "--separator", `\t`, "--unique"}, wide...)...)
		// Each run is read once and each merged run by each reducer. Attempts may be repeated on a busy machine.
		reads, merges := c.runReads(), mergeStage(job).Done
		if merges == 0 || merges > len(c.stores) || reads < wideMaps || reads > 3*(wideMaps+merges*wideReducers) || round == 1 && job.Tasks.Cached == 0 {
			t.Errorf("%d reads of runs, not about %d, in %+v", reads, wideMaps+merges*wideReducers, job)
		}
		same(t, c.parts(output), strings.Join(firsts, ""))
	}

	gate := c.path("gate")
	reducer := fmt.Sprintf("until [ -e '%s' ]; do sleep 0.05; done; cat", gate)
	id := c.submit(append([]string{"stream", "dfs:///in", "-o", "dfs:///lost", "--mapper", "cat", "--reducer", reducer}, wide...)...)
	eventually(t, "the runs are merged", func() bool { s := mergeStage(c.status(id)); return s.Total > 0 && s.Done == s.Total })
	merged := c.successes(id, "merge map")
	c.stores[merged[0][1]-'1'].Kill()
	c.write("gate", "")
	c.ok("job", "wait", id)
	// A merge task that a busy host has left to another may have lost none of its makers.
	local := len(slices.Compact(slices.Sorted(slices.Values(merged)))) == len(c.stores)
	if maps, merges := c.successes(id, "map"), c.successes(id, "merge map"); len(merges) <= len(merged) || local && len(maps) <= wideMaps {
		t.Errorf("%d maps and %d merges have succeeded, though a store was lost", len(maps), len(merges))
	}
	got := slices.Collect(strings.Lines(c.parts("dfs:///lost")))
	same(t, strings.Join(byKey(got), ""), strings.Join(byKey(lines), ""))
}
