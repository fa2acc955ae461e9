package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/autoscale"
)

func (s service) demand() autoscale.Demand {
	s.t.Helper()
	return decodeJSON[autoscale.Demand](s.t, s.request("GET", "/v1/scale", ""))
}

// gatedJob starts a job of three tasks, which wait until the file "open" exists.
func (s service) gatedJob() string {
	s.t.Helper()
	s.request("PUT", "/v1/files/gated", "a\nb\nc\n")
	mapper := fmt.Sprintf("until [ -e '%s' ]; do sleep 0.05; done; cat", s.path("open"))
	return s.submit("stream", "--mapper", mapper, "--split-size", "2", "dfs:///gated", "-o", "dfs:///out")
}

func TestAutoscaleFromZeroAndBack(t *testing.T) {
	t.Parallel()
	c := startCluster(t, shape{folders: true, noWorkers: true})
	if d := c.demand(); d.Wanted != 0 {
		t.Fatalf("idle, the demand is %+v", d)
	}
	id := c.gatedJob()
	eventually(t, "the job says that it waits for a worker", func() bool { return strings.Contains(c.status(id).Waiting, "worker") })
	if d := c.demand(); d.Wanted == 0 {
		t.Fatalf("with a job waiting, the demand is %+v", d)
	}

	scaler := c.with(c.settings...).start("autoscale", "--min", "0", "--max", "2", "--hold", "1s")
	eventually(t, "two tasks run at once", func() bool { return c.status(id).Tasks.Running == 2 })
	if listing := c.ok("cluster").stdout; strings.Count(listing, "auto-") != 2 || !strings.Contains(listing, "1 active job; 1 task waiting, 2 running") {
		t.Errorf("drover cluster printed:\n%s", listing)
	}
	c.write("open", "")
	c.ok("job", "wait", id)
	same(t, sortedLines(c.parts("dfs:///out")), "a\nb\nc\n")
	c.awaitWorkers(0)
	if state := decodeJSON[api.Cluster](t, c.ok("cluster", "--json").stdout); state.Queue.Attempts["lost"] > 0 || c.demand().Wanted != 0 {
		t.Errorf("afterwards: %+v", state)
	}

	c.ok("run", "linecount", "dfs:///gated", "-o", "dfs:///lines") // and up again
	same(t, c.parts("dfs:///lines"), "3\n")
	must(t, scaler.Process.Signal(syscall.SIGTERM))
	if r := scaler.wait(); r.code != 0 {
		t.Errorf("the autoscaler exited with %d: %s", r.code, r.stderr)
	}
	c.awaitWorkers(0)
}

func TestWorkersDieWithTheAutoscaler(t *testing.T) {
	t.Parallel()
	c := startCluster(t, shape{folders: true, noWorkers: true, env: []string{"DROVER_HEARTBEAT=300ms"}})
	scaler := c.with(c.settings...).start("autoscale", "--min", "2", "--max", "2")
	c.awaitWorkers(2)
	must(t, scaler.Process.Kill())
	c.awaitWorkers(0)
}

func TestAutoscaleThroughACommand(t *testing.T) {
	t.Parallel()
	c := startCluster(t, shape{folders: true, stores: 1, env: []string{"DROVER_READ_TOKEN=reads"}})
	c.exits(2, "needs --max", "autoscale")
	c.exits(2, "DROVER_NATS_URL", "autoscale", "--max", "1")
	c.with("DROVER_TOKEN=reads").start("autoscale", "--max", "5", "--hold", "0s", "--storeless", "--slots", "1", "--command", "echo {n} > size")
	size := func(n string) func() bool { return func() bool { return c.exists("size") && c.read("size") == n+"\n" } }
	eventually(t, "the command has run for 0", size("0"))
	id := c.gatedJob()
	eventually(t, "two workers are asked for, beside the storage host's", size("2"))
	c.write("open", "")
	c.ok("job", "wait", id)
	eventually(t, "the command has run for 0 again", size("0"))
}

func TestWorkerExitsWhenIdle(t *testing.T) {
	t.Parallel()
	c := startCluster(t, shape{folders: true, noWorkers: true})
	c.with(c.settings...).ok("worker", "--exit-idle", "200ms")
	c.awaitWorkers(0)
}
