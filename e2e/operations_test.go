package e2e

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"example.com/drover/infra/testenv"
)

// The steps are those of docs/operations.md, taken while a job runs.
func TestAddingAndRemovingAHost(t *testing.T) {
	t.Parallel()
	c := startCluster(t, shape{folders: true, stores: 2, env: []string{"DROVER_REPLICAS=2", "DROVER_BLOCK_SIZE=4KiB", "DROVER_DRAIN_TIMEOUT=100ms"}})
	text := prose(3, 200_000)
	c.request("PUT", "/v1/files/book", text)
	id := c.gatedJob()
	eventually(t, "the job runs", func() bool { return c.status(id).Tasks.Running == 2 })

	stop := func(p *testenv.Process) {
		p.Signal(syscall.SIGTERM)
		if code := p.Wait(); code != 0 {
			t.Fatalf("exit %d after SIGTERM", code)
		}
	}
	restart := func(stores []string, hosts ...string) {
		c.settings = append(c.settings, "DROVER_STORES="+strings.Join(stores, ","))
		for i, host := range hosts {
			stop(c.workers[i])
			c.workers[i] = c.startWorker(host)
		}
		stop(c.coordinators[0])
		env := slices.Concat(c.settings, []string{"DROVER_LISTEN=" + strings.TrimPrefix(c.url, "http://"), "DROVER_TOKEN=" + token})
		c.coordinators[0] = testenv.Run(t, testenv.Answers(c.url+"/readyz"), env, binary, "coordinator")
	}
	setting := c.setting("DROVER_STORES")
	stores := append(strings.Split(strings.TrimPrefix(setting, "DROVER_STORES="), ","), fmt.Sprintf("file://%s?host=h3&rack=r3", t.TempDir()))
	holds := func(host string) bool {
		return strings.Contains(c.request("GET", "/v1/stat/book", ""), `"host":"`+host+`"`)
	}

	restart(stores, "h1", "h2")
	c.workers = append(c.workers, c.startWorker("h3", "DROVER_SLOTS=2")) // one for the job
	if c.ok("fs", "rebalance"); !holds("h3") {
		t.Error("the new host has no block")
	}

	if c.ok("fs", "drain", "h1"); holds("h1") {
		t.Error("the drained host still has a block")
	}
	c.write("open", "")
	c.ok("job", "wait", id)
	stop(c.workers[0])
	c.workers = c.workers[1:]
	restart(stores[1:], "h2", "h3")

	c.ok("fs", "fsck")
	same(t, c.request("GET", "/v1/files/book", ""), text)
	same(t, sortedLines(c.parts("dfs:///out")), "a\nb\nc\n")
}
