package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"example.com/drover/coordinator/api"
)

// However an embedded job stops in its reduce phase, a resume runs no map and no finished reducer.
func TestResumeEmbedded(t *testing.T) {
	t.Parallel()
	want := cleanOutcome(t)
	for name, c := range map[string]struct {
		stop  func(*stagedJob, *command)
		code  int
		says  string
		state api.State
	}{
		"Ctrl-C":  {func(_ *stagedJob, c *command) { _ = syscall.Kill(-c.Process.Pid, syscall.SIGINT) }, 130, "drover job resume 2", api.Cancelled},
		"SIGKILL": {func(_ *stagedJob, c *command) { _ = c.Process.Kill() }, -1, "", api.Failed},
		"job cancel": {func(j *stagedJob, _ *command) {
			if status := j.job("job", "status"); status.State != api.Running || status.Tasks.Running != 1 {
				j.t.Errorf("another command sees %+v", status)
			}
			j.exits(2, "another process", "job", "resume")
			j.ok("job", "cancel")
		}, 1, "cancelled", api.Cancelled},
		"failure": {func(j *stagedJob, _ *command) { j.open("fail-reduce", "reduce") }, 1, "told to fail", api.Failed},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t).with("DROVER_SLOTS=1")
			u.write("in", stagedInput())
			job := newStagedJob(u, "in", eachWord)
			job.open("map")
			client := job.begin("-o", "out", "--max-attempts", "1")
			job.await("reduce", 1)
			eventually(t, "the first reducer counts", func() bool { return u.job("job", "status").Tasks.Done == stagedMaps+1 })
			c.stop(job, client)
			if r := client.wait(); r.code != c.code || !strings.Contains(r.stderr, c.says) {
				t.Fatalf("exit %d: %s", r.code, r.stderr)
			}
			if parts, _ := filepath.Glob(u.path("out/[p_][aS]*")); len(parts) > 0 {
				t.Errorf("the output holds %v", parts)
			}
			if listed := decodeJSON[[]api.Job](t, u.ok("job", "ls", "--json").stdout); len(listed) != 1 || listed[0].State != c.state {
				t.Errorf("listed %+v", listed)
			}

			_ = os.Remove(filepath.Join(job.dir, "fail-reduce"))
			job.open("reduce")
			reduced := len(job.runs("reduced"))
			want.check(u, u.job("job", "resume"), "out")
			if maps, more := len(job.runs("mapped")), len(job.runs("reduced"))-reduced; maps != stagedMaps || more != stagedReducers-1 {
				t.Errorf("%d maps in all, and %d more reducers", maps, more)
			}
			u.exits(2, "already succeeded", "job", "resume")
		})
	}
}

func TestResumeRedoesWhatHasBeenDeleted(t *testing.T) {
	t.Parallel()
	u := newUser(t).with("DROVER_SLOTS=1", "DROVER_DATA_DIR=data")
	u.write("in", stagedInput())
	job := newStagedJob(u, "in", eachWord)
	job.open("map", "reduce", "fail-reduce")
	if r := job.begin("-o", "out", "--max-attempts", "1").wait(); r.code != 1 {
		t.Fatalf("exit %d", r.code)
	}
	for _, name := range []string{u.path("out"), u.path("data/store/jobs"), filepath.Join(job.dir, "fail-reduce")} {
		must(t, os.RemoveAll(name))
	}
	cleanOutcome(t).check(u, u.job("job", "resume"), "out")
}

func TestServeCarriesOnAfterARestartAndForgetsOldJobs(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	s, server := serve(t, "DROVER_SLOTS=1", "DROVER_HEARTBEAT=200ms", "DROVER_JOB_RETENTION=8s", "DROVER_DATA_DIR="+data)
	s.write("in", stagedInput())
	s.ok("fs", "put", "in", "dfs:///in")
	job := newStagedJob(s.user, "dfs:///in", eachWord)
	client := job.begin("-o", "dfs:///out")
	job.await("map", 1)
	eventually(t, "the maps count", func() bool { return s.job("job", "status").Tasks.Done == stagedFreeMaps })
	server.Kill()
	job.open("map", "reduce")
	server.Start()
	status := succeeded(t, client.wait())
	cleanOutcome(t).check(s.user, status, "dfs:///out")
	if mapped := job.runs("mapped"); len(mapped) != stagedMaps+1 {
		t.Errorf("maps ran as %v", mapped)
	}

	forgotten := func() bool {
		left, _ := filepath.Glob(filepath.Join(data, "store/jobs/*/*/*"))
		return s.run("job", "status", status.ID).code == 1 && len(left) == 0
	}
	eventually(t, "the job expires", forgotten)
	s.parts("dfs:///out")
}

func TestEmbeddedJobsExpire(t *testing.T) {
	t.Parallel()
	u := newUser(t).with("DROVER_SLOTS=1", "DROVER_DATA_DIR=data")
	u.write("in", stagedInput())
	job := newStagedJob(u, "in", eachWord)
	job.open("map", "reduce", "fail-reduce")
	failed := decodeJSON[api.Job](t, job.begin("-o", "out", "--max-attempts", "1").wait().stdout)
	eventually(t, "a later run removes it", func() bool {
		u.ok("run", "linecount", "in", "-o", "-", "--job-retention", "1s")
		return !u.exists("data/runs/" + failed.ID)
	})
	if left, _ := filepath.Glob(u.path("data/store/jobs/*/*/*")); len(left) > 0 || u.exists("out/_temporary") {
		t.Errorf("it has left %v, or its staged part", left)
	}
}

// The next command to open a killed job, or its expiry, ends it.
func TestAKilledJobLeavesItsOutputToALaterOne(t *testing.T) {
	t.Parallel()
	u := newUser(t).with("DROVER_SLOTS=1")
	u.write("in/a", "old\n")
	u.write("in/b", "wait\n")
	args := []string{"run", "each", "--command", "while grep -q wait {in}; do sleep 0.05; done; cp {in} {out}", "--ext", "o", "in", "-o", "out"}
	killed := u.start(args...)
	eventually(t, "the first file is published", func() bool { return u.exists("out/a.o") })
	id := u.job("job", "status").ID
	must(t, killed.Process.Kill())
	u.write("in/b", "go on\n")
	killed.wait()

	u.ok(append(args, "--update")...)
	u.write("in/a", "newer\n")
	u.ok(append(args, "--update")...)
	manifest := u.read("out/_manifest.jsonl")
	intact := func() {
		t.Helper()
		if !u.exists("out/_SUCCESS") {
			t.Error("the output no longer looks finished")
		}
		same(t, u.read("out/_manifest.jsonl"), manifest)
	}
	u.ok("job", "status", id)
	intact()
	u.exits(1, "another job has finished", "job", "resume", id)
	intact()
}

func TestAPerFileTaskRunsAgainIfItsStagedFilesAreGone(t *testing.T) {
	t.Parallel()
	u := newUser(t).with("DROVER_SLOTS=1")
	u.write("in/a", "a\n")
	obstacle := u.path("out/a.o")
	u.exits(1, "has appeared", "run", "each", "--command", "cp {in} {out}; [ -e $O.once ] || touch $O", "--env", "O="+obstacle, "--ext", "o", "in", "-o", "out")
	must(t, os.RemoveAll(u.path("out")))
	u.write("out/a.o.once", "")
	u.ok("job", "resume")
	same(t, u.read("out/a.o"), "a\n")
}
