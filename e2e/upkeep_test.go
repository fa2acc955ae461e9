package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/drover/blocks"
	"example.com/drover/blocks/dfs"
	"example.com/drover/blocks/namespace"
	"example.com/drover/infra/testenv"
)

// traffic returns the bytes that a process has read and written, on sockets and files.
func traffic(t *testing.T, p *testenv.Process) int64 {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/io", p.Pid()))
	if err != nil {
		testenv.Unsupported(t, "counting a process's bytes")
	}
	var read, written int64
	_, err = fmt.Sscanf(string(text), "rchar: %d\nwchar: %d", &read, &written)
	must(t, err)
	return read + written
}

func TestNoBlockPassesThroughTheCoordinator(t *testing.T) {
	t.Parallel()
	const size = 32 << 20
	c := startCluster(t, shape{stores: 4, noWorkers: true, env: []string{
		"DROVER_REPLICAS=2", "DROVER_BLOCK_SIZE=4MiB", "DROVER_REPAIR_AFTER=1s", "DROVER_SCRUB_INTERVAL=5s",
	}})
	text := strings.Repeat(prose(1, size/64), 64)
	c.write("data/big", text)
	for i := range 10 {
		c.write(fmt.Sprint("data/small/", i), fmt.Sprint(i, text[:400_000]))
	}
	c.ok("fs", "put", "data", "dfs:///data")
	worker := c.startWorker("h1")
	c.awaitWorkers(1)

	// Moved is the least that the work reads and writes.
	counted := func(what string, moved int64, work func()) {
		ours, theirs := traffic(t, c.coordinators[0]), traffic(t, worker)
		work()
		ours, theirs = traffic(t, c.coordinators[0])-ours, traffic(t, worker)-theirs
		// It probes the stores all the while, so the bound is only less than a block, or the files to repack.
		if t.Logf("%s: %d bytes through the coordinator, %d through the worker", what, ours, theirs); ours > min(moved, 4<<20) || theirs < moved {
			t.Errorf("%s moves %d bytes", what, moved)
		}
	}
	counted("fsck", 2*size, func() { c.ok("fs", "fsck") })
	counted("setrep", 2*size, func() { c.ok("fs", "setrep", "3", "/data") })
	counted("drain", 8<<20, func() { c.ok("fs", "drain", c.holder("/data/big")) })
	c.ok("fs", "drain", "--cancel", "h1", "h2", "h3", "h4")
	counted("rebalance", 8<<20, func() { c.ok("fs", "rebalance") })
	c.ok("fs", "rm", "--skip-trash", "/data/small/[0-5]")
	counted("repacking", 4*4*400_000, func() { c.ok("fs", "gc", "--now") })
	dead := c.holder("/data/big")
	counted("repair", 8<<20, func() {
		c.stores[dead[1]-'1'].Kill()
		eventually(t, "the dead store's replicas are replaced", func() bool {
			return !strings.Contains(c.request("GET", "/v1/stat/data/big", ""), `"host":"`+dead+`"`)
		})
	})
	counted("scrub", 3*size, func() {
		before := traffic(t, worker)
		eventually(t, "the scrub has read all", func() bool { return traffic(t, worker)-before > 3*size })
	})
	same(t, c.ok("fs", "cat", "/data/big", "/data/small/9").stdout, text+"9"+text[:400_000])
	same(t, c.ok("job", "ls", "--json").stdout, "[]\n")
}

func (s service) firstBlock(path string) dfs.FileBlock {
	return decodeJSON[dfs.FileInfo](s.t, s.request("GET", "/v1/stat"+path, "")).Blocks[0]
}

// holder returns a host that has the first block of a file.
func (s service) holder(path string) string { return s.firstBlock(path).Replicas[0].Host }

func TestUpkeepWaitsForWorkersAndOutlivesItsLeader(t *testing.T) {
	t.Parallel()
	c := startCluster(t, shape{folders: true, noWorkers: true, standby: true, env: []string{"DROVER_REPLICAS=1", "DROVER_REPAIR_AFTER=1h", "DROVER_HEARTBEAT=500ms"}})
	text := prose(1, 100_000)
	c.request("PUT", "/v1/files/book", text)
	c.ok("fs", "fsck", "--quick")
	if d := c.demand(); d.Wanted != 0 {
		t.Fatalf("with nothing to mend, the demand is %+v", d)
	}

	setrep := c.start("fs", "setrep", "--json", "3", "/book")
	setrep.awaitSaid("0 of 1 tasks done; waiting for a worker")
	if d := c.demand(); d.Wanted != 1 || d.Jobs != 0 {
		t.Errorf("the demand is %+v", d)
	}
	c.shows("saving blocks with one replica left")
	c.ok("fs", "gc", "--now")

	c.coordinators[0].Kill()
	c.url = c.urls[1]
	c.startWorker("h1")
	if r := setrep.wait(); r.code != 0 || !decodeJSON[namespace.Health](t, r.stdout).Healthy || len(c.firstBlock("/book").Replicas) != 3 {
		t.Fatalf("%+v", r)
	}

	// No scrub or routine repair is due for hours.
	replica := filepath.Join(c.folders[0], blocks.DataPrefix, c.firstBlock("/book").ID)
	right, err := os.ReadFile(replica)
	must(t, err)
	rot := func() { must(t, os.WriteFile(replica, append([]byte("DRVB\x00\x00\x00\x01?"), right[9:]...), 0o600)) }
	mended := func() bool {
		now, _ := os.ReadFile(replica)
		return string(now) == string(right)
	}
	rot()
	same(t, c.ok("fs", "cat", "--host", "h1", "/book").stdout, text)
	eventually(t, "what a client has found rotten is mended", mended)
	must(t, os.Remove(replica))
	same(t, c.ok("run", "copy", "dfs:///book", "-o", "-").stdout, text)
	eventually(t, "what a task has found missing is mended", mended)
}
