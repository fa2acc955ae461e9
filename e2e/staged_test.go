package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"example.com/drover/coordinator/api"
)

// A stagedJob is a word count whose tasks wait at gates, so that a test can
// strike at a known moment. Of its 12 maps the first 9 to start pass freely, and
// of its 4 reducers the first.
type stagedJob struct {
	*user
	dir  string
	args []string
}

const (
	stagedMaps     = 12
	stagedFreeMaps = 9
	stagedReducers = 4
	stagedSplit    = dfsBlock / 4 // too large for its result to travel in a report
)

// stagedInput is one file, in which each split begins with its number.
func stagedInput() string {
	var text strings.Builder
	for i := range stagedMaps {
		fmt.Fprintf(&text, "%02d\n%s\n", i, prose(uint64(i), stagedSplit)[:stagedSplit-4])
	}
	return text.String()
}

// newStagedJob returns a job over stagedInput. Its mapper is an awk program.
func newStagedJob(u *user, input, mapper string) *stagedJob {
	j := &stagedJob{user: u, dir: u.t.TempDir()}
	gate := func(phase string) string {
		return fmt.Sprintf(`touch "$G/at-%s-$$"; until [ -e "$G/%[1]s" ]; do sleep 0.05; done; [ ! -e "$G/fail-%[1]s" ] || { echo told to fail >&2; exit 7; }`, phase)
	}
	j.args = []string{
		"stream", input, "--env", "G=" + j.dir, "--split-size", fmt.Sprint(stagedSplit), "--reducers", fmt.Sprint(stagedReducers),
		"--mapper", fmt.Sprintf(`read n; echo $n >>"$G/mapped"; awk '!seen[$0]++ && ++n <= %d' "$G/mapped" | grep -qx $n || { %s; }; echo reporter:counter:test,maps,1 >&2; awk -v seed=$$ '%s'`,
			stagedFreeMaps, gate("map"), mapper),
		"--reducer", fmt.Sprintf(`echo >>"$G/reduced"; mkdir "$G/first" 2>/dev/null || { %s; }; uniq -c`, gate("reduce")),
	}
	return j
}

const eachWord = `{ for (i = 1; i <= NF; i++) print $i }`

// begin runs the job, with more arguments.
func (j *stagedJob) begin(args ...string) *command {
	return j.start(slices.Concat([]string{"run"}, j.args, args, []string{"--json"})...)
}

func (j *stagedJob) open(gates ...string) {
	for _, gate := range gates {
		must(j.t, os.WriteFile(filepath.Join(j.dir, gate), nil, 0o600))
	}
}

// await returns once n attempts wait at a gate.
func (j *stagedJob) await(gate string, n int) {
	j.t.Helper()
	eventually(j.t, fmt.Sprintf("%d attempts reach the %s gate", n, gate), func() bool {
		waiting, _ := filepath.Glob(filepath.Join(j.dir, "at-"+gate+"-*"))
		return len(waiting) >= n
	})
}

// runs lists what "mapped" or "reduced" has noted, a line for each start.
func (j *stagedJob) runs(log string) []string {
	data, _ := os.ReadFile(filepath.Join(j.dir, log))
	return strings.Split(string(data), "\n")[:strings.Count(string(data), "\n")]
}

// An outcome is what must not depend on faults.
type outcome struct {
	parts    string
	counters map[string]int64
}

var clean struct {
	sync.Mutex
	outcome
}

// cleanOutcome is that of the job run embedded, with its gates open.
func cleanOutcome(t *testing.T) outcome {
	clean.Lock()
	defer clean.Unlock()
	if clean.parts != "" {
		return clean.outcome
	}
	u := newUser(t)
	u.write("in", stagedInput())
	j := newStagedJob(u, "in", eachWord)
	j.open("map", "reduce")
	job := succeeded(t, j.begin("-o", "out").wait())
	if job.Counters["test.maps"] != stagedMaps {
		t.Fatalf("the clean run counts %v", job.Counters)
	}
	clean.outcome = outcome{u.parts("out"), job.Counters}
	return clean.outcome
}

func (want outcome) check(u *user, job api.Job, output string) {
	u.t.Helper()
	same(u.t, u.parts(output), want.parts)
	if !maps.Equal(job.Counters, want.counters) {
		u.t.Fatalf("counters\n got %v\nwant %v", job.Counters, want.counters)
	}
}

// succeeded returns the status that a command printed for a job that must have succeeded.
func succeeded(t *testing.T, r result) api.Job {
	t.Helper()
	if r.code != 0 {
		t.Fatalf("exit %d: %s", r.code, r.stderr)
	}
	return decodeJSON[api.Job](t, r.stdout)
}
