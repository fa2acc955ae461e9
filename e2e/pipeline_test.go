package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/drover/coordinator/api"
)

const branches = `
name: branches
steps:
  - {name: counts, function: wordcount, input: %[1]sin, reducers: 3}
  - {name: rare, function: grep, input: counts, options: {pattern: "\t1$"}}
  - {name: sorted, function: sort, input: rare, output: %[1]srare}
  - {name: words, function: linecount, input: counts, output: %[1]swords}
  - {name: again, function: linecount, input: [sorted, %[1]sin], output: %[1]sagain}
`

func TestPipeline(t *testing.T) {
	t.Parallel()
	text := prose(3, 400_000)
	counts, rare := wordCounts(text), ""
	for line := range strings.Lines(counts) {
		if strings.HasSuffix(line, "\t1\n") {
			rare += line
		}
	}
	for root, u := range map[string]*user{"./": newUser(t), "dfs:///": startCluster(t, shape{folders: true}).user} {
		u.write("in", text)
		u.ok("fs", "put", "in", "dfs:///in")
		u.write("job.yaml", fmt.Sprintf(branches, root))
		job := u.job("run", "-f", "job.yaml")
		same(t, u.parts(root+"rare"), rare)
		same(t, u.parts(root+"words"), fmt.Sprintln(strings.Count(counts, "\n")))
		same(t, u.parts(root+"again"), fmt.Sprintln(strings.Count(rare+text, "\n")))
		if status := u.ok("job", "status", job.ID).stdout; len(job.Outputs) != 3 || !strings.Contains(status, "stage counts reduce") {
			t.Errorf("outputs %v, and the status\n%s", job.Outputs, status)
		}
		u.exits(2, "exists", "run", "-f", "job.yaml")
		u.ok("run", "-f", "job.yaml", "--overwrite")
	}
}

func TestAWrongPipelineStartsNothing(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("in", "a\n")
	for says, second := range map[string]string{
		"cycle":                   "{name: b, function: sort, input: b, output: out}",
		`the nearest is "first"`:  "{name: b, function: sort, input: frist, output: out}",
		"overlaps":                "{name: b, function: sort, input: first, output: good/inner}",
		`the nearest is "input"`:  "{name: b, function: sort, inptu: first, output: out}",
		`no step reads "b"`:       "{name: b, function: sort, input: first}",
		"steps[1].options.patern": "{name: b, function: grep, input: first, output: out, options: {patern: x}}",
	} {
		u.write("job.yaml", "steps:\n- {name: first, function: sort, input: in, output: good}\n- "+second)
		u.exits(2, says, "run", "-f", "job.yaml")
	}
	if u.exists("good") || u.ok("job", "ls", "--json").stdout != "[]\n" {
		t.Error("something was started")
	}
}

// Two steps that each wait for the other can finish only side by side. The
// third fails until it is mended, and its input is lost meanwhile.
func TestPipelineStepsRunTogetherAndResume(t *testing.T) {
	t.Parallel()
	u := newUser(t).with("DROVER_SLOTS=2", "DROVER_DATA_DIR=data")
	text := prose(4, 200_000)
	u.write("in", text)
	u.write("job.yaml", fmt.Sprintf(`
max_attempts: 1
steps:
  - {name: a, function: stream, input: in, env: &env {G: %q}, options: {mapper: 'touch $G/a; until [ -e $G/b ]; do sleep 0.05; done; cat'}}
  - {name: b, function: stream, input: in, env: *env, options: {mapper: 'touch $G/b; until [ -e $G/a ]; do sleep 0.05; done; cat'}}
  - {name: c, function: stream, input: [a, b], env: *env, output: out, options: {mapper: 'test -e $G/mended && cat'}}
  - {name: d, function: linecount, input: a, output: lines}
`, u.dir))
	u.exits(1, `step "c"`, "run", "-f", "job.yaml")
	if u.exists("lines/_SUCCESS") {
		t.Error("a failed job has published")
	}
	lost, _ := filepath.Glob(u.path("data/store/jobs/*/work/*"))
	if len(lost) != 2 {
		t.Fatalf("between the steps lie %v", lost)
	}
	must(t, os.Remove(lost[0]))
	u.write("mended", "")
	u.ok("job", "resume")
	same(t, u.parts("out"), text+text)
	same(t, u.parts("lines"), fmt.Sprintln(strings.Count(text, "\n")))
}

// Each round passes the least label along the edges, which are read only once.
func TestRepeatUntilACounterSettles(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("labels", "1\tL 1\n2\tL 2\n3\tL 3\n4\tL 4\n8\tL 8\n9\tL 9\n")
	u.write("edges", "1\tE 2\n2\tE 3\n3\tE 4\n8\tE 9\n")
	u.write("reduce.awk", `
function flush(   i) {
	if (best < own) print "reporter:counter:cc,changed,1" > "/dev/stderr"
	print node "\tL " best
	if (best != sent) { for (i in to) print i "\tM " best; print "reporter:counter:cc,changed,1" > "/dev/stderr" }
	print node "\tS " best
}
$1 != node { if (NR > 1) flush(); node = $1; best = 1e9; sent = -1; split("", to) }
$2 == "E" { to[$3] = 1; next }
$2 == "S" { sent = $3; next }
$2 == "L" { own = $3 }
$3 < best { best = $3 }
END { if (NR) flush() }`)
	spec := `
function: stream
input: [labels, edges]
output: %s
files: reduce.awk
reducers: 2
repeat: {max: %d, until: cc.changed == 0}
options: {pure: true, mapper: 'tee -a %s', reducer: awk -f reduce.awk}
`
	labels := func(output string) (text string) {
		for line := range strings.Lines(u.parts(output)) {
			if strings.Contains(line, "L") {
				text += line
			}
		}
		return sortedLines(text)
	}
	rounds := func(job api.Job) int { return job.Stages[len(job.Stages)-2].Round + 1 }

	u.write("job.yaml", fmt.Sprintf(spec, "all", 50, u.path("read")))
	job := u.job("run", "-f", "job.yaml")
	same(t, labels("all"), "1\tL 1\n2\tL 1\n3\tL 1\n4\tL 1\n8\tL 8\n9\tL 8\n")
	if edges := strings.Count(u.read("read"), "E"); rounds(job) != 5 || edges != 4 || !u.exists("all/part-r-00001") {
		t.Errorf("%d rounds read %d edges", rounds(job), edges)
	}

	u.write("job.yaml", fmt.Sprintf(spec, "two", 2, u.path("read")))
	if job := u.job("run", "-f", "job.yaml"); rounds(job) != 2 {
		t.Errorf("%d rounds", rounds(job))
	}
	same(t, labels("two"), "1\tL 1\n2\tL 1\n3\tL 2\n4\tL 3\n8\tL 8\n9\tL 8\n")
}

// As when a shell expands a pattern. Their listing is larger than a message.
func TestThousandsOfInputArguments(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	args := []string{"run", "linecount", "-o", "out"}
	for i := range 6000 {
		args = append(args, fmt.Sprint("in/", i))
		u.write(args[len(args)-1], "line\n")
	}
	u.ok(args...)
	same(t, u.parts("out"), "6000\n")
	u.ok("job", "logs") // replays the journal
}

func TestAStepReadsOnlyThePartsOfAnEarlierOne(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("in", "b\na\n")
	u.write("kept [1]/notes.txt", "mine\n")
	u.write("job.yaml", `
overwrite: true
steps:
  - {name: first, function: sort, input: in, output: "kept [1]"}
  - {name: second, function: sort, input: first, output: out}`)
	u.ok("run", "-f", "job.yaml")
	same(t, u.parts("out"), "a\nb\n")
}

func TestARepeatedStepAccountsForItsOutput(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("t.csv", "n,sum_n\n1,1\nbad,1\n")
	u.write("job.yaml", "{function: aggregate, input: t.csv, output: out, options: {sum: n}, max_rejects: 1, repeat: {max: 1}}")
	if job := u.job("run", "-f", "job.yaml"); job.Counters["output_bytes"] != int64(len(u.parts("out"))) {
		t.Errorf("counted %v", job.Counters)
	}
	if rejects := u.read("out/_rejects.jsonl"); !strings.Contains(rejects, "bad,1") {
		t.Error(rejects)
	}
}
