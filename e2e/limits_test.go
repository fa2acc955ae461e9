package e2e

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"example.com/drover/coordinator/api"
	"example.com/drover/infra/testenv"
)

func TestJobsThatTheCoordinatorCannotHoldAreRefused(t *testing.T) {
	t.Parallel()
	u := newUser(t).with("DROVER_COORDINATOR_MEMORY=1536KiB") // for 1,024 tasks
	u.write("in", strings.Repeat("a line\n", 5000))
	u.write("sparse/a", "first\n")
	u.write("sparse/b", "")
	must(t, os.Truncate(u.path("sparse/b"), 1<<40))
	u.write("rounds.yaml", "{function: sort, input: in, output: out, reducers: 10, repeat: {max: 100}}")
	u.write("steps.yaml", `steps: [{name: a, function: sort, input: in, reducers: 300}, {name: b, function: copy, input: [a, a, a], output: out}]`)
	for command, says := range map[string]string{
		"linecount --split-size 1 --coordinator-memory 64GiB sparse -o out": "a split size of 1 B cuts 1.0 TiB into 1,099,511,627,782 splits, and the limit is 5,000,000; a size without a unit is in bytes: did you mean 1MiB?",
		"linecount --split-size 16 in -o out":                               "into 2,188 splits, and the limit is 1,024 tasks in the coordinator's 1.5 MiB of memory",
		"linecount sparse -o out":                                           "256 MiB cuts 1.0 TiB into 4,096 splits",
		"wordcount --reducers 2000 in -o out":                               "the job would have 2,000 tasks or more",
		"-f rounds.yaml":                                                    "fewer reducers, rounds or steps",
		"-f steps.yaml":                                                     "the job would have 1,200 tasks or more",
	} {
		u.exits(2, says, strings.Fields("run "+command)...)
	}
	same(t, u.ok("job", "ls", "--json").stdout, "[]\n")

	// These show only as the job is planned.
	u.exits(1, "into 5,000 splits or so, and the limit is 1,0", "hadoop", "jar", "hadoop-streaming.jar", "-mapper", "cat",
		"-inputformat", "org.apache.hadoop.mapred.lib.NLineInputFormat", "-input", "file://"+u.path("in"), "-output", "file://"+u.path("out"))
	u.exits(1, "more tasks in the coordinator's", "run", "aggregate", "--count", "--split-size", "50", "in", "-o", "out")
	u.write("until.yaml", "{function: sort, input: in, output: out, reducers: 10, repeat: {max: 10000, until: never > 0}}")
	u.exits(1, "more tasks in the coordinator's", "run", "-f", "until.yaml", "--coordinator-memory", "512KiB")

	same(t, u.ok("run", "linecount", "--split-size", "70", "in", "-o", "-").stdout, "5000\n")
}

func TestJobsShareTheCoordinatorsMemory(t *testing.T) {
	t.Parallel()
	c := startCluster(t, shape{stores: 1, folders: true, noWorkers: true, env: []string{"DROVER_COORDINATOR_MEMORY=1536KiB"}})
	c.write("in", strings.Repeat("a line\n", 600))
	c.ok("fs", "put", "in", "dfs:///in")
	submit := func(splitSize, output string) string {
		return c.submit("linecount", "--no-cache", "--split-size", splitSize, "dfs:///in", "-o", "dfs:///"+output)
	}
	planned := func(id string) func() bool { return func() bool { return c.status(id).Tasks.Total > 0 } }
	first := submit("7", "first")
	eventually(t, "the first job is planned", planned(first))
	second := submit("7", "second")
	eventually(t, "the second says why it waits", func() bool { return strings.Contains(c.status(second).Waiting, "coordinator's memory") })
	eventually(t, "a small job is planned all the same", planned(submit("1MiB", "small")))

	c.startWorker("h1", "DROVER_SLOTS=4")
	for id, output := range map[string]string{first: "first", second: "second"} {
		c.ok("job", "wait", id)
		same(t, c.parts("dfs:///"+output), "600\n")
	}
}

func TestAJobThatOutlivesThreeCoordinatorsInPlanningFails(t *testing.T) {
	t.Parallel()
	bucket := testenv.S3(t)
	s, server := serve(t, bucket.Env()...)
	s.write("in", "a\n")
	s.ok("run", "copy", "in", "-o", "s3://"+testenv.Bucket+"/in")
	s.write("job.yaml", fmt.Sprintf(`steps:
- {name: gate, function: stream, input: in, options: {mapper: "until [ -e %s ]; do sleep 0.05; done; cat"}}
- {name: last, function: linecount, input: [gate, "s3://%s/in"], output: "dfs:///out"}`, s.path("gate"), testenv.Bucket))
	id := s.submit("-f", "job.yaml")
	bucket.Signal(syscall.SIGSTOP)
	s.write("gate", "")
	for range 3 {
		eventually(t, "the last step is being planned", func() bool {
			job := s.status(id)
			return job.Tasks.Done == 1 && strings.Contains(job.Waiting, "list the input")
		})
		server.Kill()
		server.Start()
	}
	if job, err := api.Wait(t.Context(), s.api, id); err != nil || !strings.Contains(job.Error, "the coordinator stopped 3 times while it tried to list the input") {
		t.Fatalf("%+v: %v", job, err)
	}
	bucket.Signal(syscall.SIGCONT)
	s.ok("job", "resume", id)
	same(t, s.parts("dfs:///out"), "2\n")
}
