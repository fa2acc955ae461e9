package e2e

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"example.com/drover/blocks"
	"example.com/drover/blocks/dfs"
)

func TestDFSOutlivesItsReplicas(t *testing.T) {
	t.Parallel()
	c := startDFS(t, []string{"r1", "r1", "r2"}, "DROVER_REPAIR_AFTER=1h")
	worker := c.startWorker("h3")
	files := c.putSample("data", 1)
	big := c.blocksOf("/data/big")

	c.step("any two hosts killed", func(*testing.T) {
		c.minios[1].Kill()
		c.minios[2].Kill()
		for alive := range 3 {
			c.readsBack("data", files)
			if alive < 2 {
				c.minios[alive].Kill()
				c.minios[alive+1].Start()
			}
		}
		c.exits(1, "record stores", "fs", "mkdir", "/refused")
		if r := c.exits(1, "damage", "fs", "fsck"); !strings.Contains(r.stdout, "1 of 3 replicas  dfs:///data/big") {
			c.t.Errorf("fsck prints\n%s", r.stdout)
		}
	})
	c.step("a drive of the last host deleted", func(t *testing.T) {
		must(t, os.RemoveAll(c.minios[2].Drives[1]))
		c.readsBack("data", files)
		c.minios[0].Start()
		c.minios[1].Start()
	})
	c.step("wrong bytes", func(t *testing.T) {
		right := c.spoil("h1", big[2])
		c.spoil("h2", big[2])
		if h := c.health(); h.Corrupt != 2 || fmt.Sprint(h.Damaged) != "[{dfs:///data/big corrupt 1 3}]" {
			t.Errorf("%+v", h)
		}
		worker.Kill()                               // or it would mend what the readers report
		for _, host := range []string{"h1", "h2"} { // so that the first one tried is wrong
			same(t, c.ok("fs", "cat", "--host", host, "/data/big").stdout, files["big"])
		}
		worker.Start()
		c.ok("fs", "fsck", "--repair")
		same(t, c.replica("h1", big[2]), right)
		same(t, c.replica("h2", big[2]), right)
	})
	c.step("a frozen host", func(t *testing.T) {
		c.minios[0].Signal(syscall.SIGSTOP)
		defer c.minios[0].Signal(syscall.SIGCONT)
		same(t, c.ok("fs", "cat", "--host", "h1", "/data/big").stdout, files["big"])
	})
	c.step("every replica gone", func(t *testing.T) {
		c.spoil("h1", big[4])
		for _, store := range []string{"h2", "h3"} {
			must(t, c.site(store).Delete(t.Context(), blocks.DataPrefix+big[4].ID))
		}
		if r := c.exits(1, "dfs:///data/big", "fs", "cat", "/data/big"); !strings.HasPrefix(files["big"], r.stdout) {
			t.Error("wrong bytes were printed")
		}
		if c.exits(1, "dfs:///data/big", "fs", "get", "dfs:///data/big", "copy"); c.exists("copy") {
			t.Error("a partial file was left")
		}
		if h := c.health("--repair"); fmt.Sprint(h.Damaged) != "[{dfs:///data/big lost 0 3}]" {
			t.Errorf("%+v", h)
		}
		c.ok("fs", "put", "--overwrite", "data/big", "dfs:///data/big")
		c.ok("fs", "fsck")
	})
}

func TestDFSHealsItself(t *testing.T) {
	t.Parallel()
	c := startDFS(t, []string{"r1", "r1", "r2", "r2", "r3"}, "DROVER_REPAIR_AFTER=500ms", "DROVER_SCRUB_INTERVAL=1s")
	c.startWorker("h3", "DROVER_SLOTS=8")
	files := c.putSample("data", 1)
	racks := func(b dfs.FileBlock) []string {
		set := map[string]bool{}
		for _, r := range b.Replicas {
			set[r.Rack] = true
		}
		return slices.Sorted(maps.Keys(set))
	}

	c.step("a rotten replica and a missing one", func(t *testing.T) {
		big := c.blocksOf("/data/big")
		right := c.spoil(big[0].Replicas[0].Store, big[0])
		must(t, c.site(big[1].Replicas[0].Store).Delete(t.Context(), blocks.DataPrefix+big[1].ID))
		eventually(t, "both are mended", func() bool {
			copies := 0
			for _, site := range c.direct.All() {
				if c.replica(site.Name, big[0]) == right {
					copies++
				}
			}
			return copies == 3 && c.health().Healthy
		})
	})
	c.step("a rack lost", func(t *testing.T) {
		c.minios[0].Kill()
		c.minios[1].Kill()
		c.readsBack("data", files)
		c.readsBack("later", c.putSample("later", 100))
		eventually(t, "the replicas are on the other racks", func() bool {
			return !slices.ContainsFunc(c.blocksOf("/data/big"), func(b dfs.FileBlock) bool {
				return len(b.Replicas) != 3 || fmt.Sprint(racks(b)) != "[r2 r3]"
			})
		})
		state, err := c.api.Cluster(t.Context())
		if must(t, err); state.Stores[0].Alive || !state.Stores[2].Alive || state.Stores[2].Bytes == 0 {
			t.Errorf("the stores are %+v", state.Stores)
		}
		c.minios[0].Start()
		c.minios[1].Start()
	})
	c.step("moving replicas and names under a job", func(t *testing.T) {
		mapper := fmt.Sprintf("until [ -e '%s' ]; do sleep 0.05; done; cat", c.path("open"))
		id := c.submit("stream", "--mapper", mapper, "--split-size", "1GB", "dfs:///data", "-o", "dfs:///lines")
		eventually(t, "the job has its tasks", func() bool { return c.status(id).Tasks.Total > 0 })
		c.ok("fs", "mv", "/data/small", "/moved")
		c.ok("fs", "rm", "-r", "--skip-trash", "/data", "/moved")
		c.ok("fs", "put", "later", "dfs:///data")
		c.ok("fs", "gc", "--now")
		c.ok("fs", "rebalance")
		c.ok("fs", "setrep", "2", "/later")
		c.ok("fs", "drain", "h5")
		for info, err := range c.site("h5").List(t.Context(), blocks.DataPrefix) {
			t.Errorf("the drained store holds %s (%v)", info.Key, err)
		}
		c.minios[4].Kill()
		c.write("open", "")
		c.ok("job", "wait", id)
		same(t, sortedLines(c.parts("dfs:///lines")), sortedLines(strings.Join(slices.Collect(maps.Values(files)), "")))
		for _, b := range c.blocksOf("/later/big") {
			if len(b.Replicas) != 2 || len(racks(b)) != 2 {
				t.Errorf("a block is on %v", b.Replicas)
			}
		}
		c.ok("fs", "fsck")
	})
}
