package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"example.com/drover/blocks/dfs"
	"example.com/drover/coordinator/api"
)

// homeOf returns the index of the store that has a file's one replica.
func (c *cluster) homeOf(path string) (store int) {
	info := decodeJSON[dfs.FileInfo](c.t, c.request("GET", "/v1/stat/"+path, ""))
	_, err := fmt.Sscanf(info.Blocks[0].Replicas[0].Host, "h%d", &store)
	must(c.t, err)
	return store - 1
}

func TestDashboardWarnsOfDamage(t *testing.T) {
	t.Parallel()
	b := openTab(t)
	c := startCluster(t, shape{env: []string{"DROVER_REPAIR_AFTER=1h"}})
	c.request("PUT", "/v1/files/data/single?replicas=1", "one replica")
	c.request("PUT", "/v1/files/data/triple", "three replicas")
	ann := c.team("ann")
	store := c.stores[c.homeOf("data/single")]
	b.signIn(c.url, token).visit("files/data")
	b.shows("1 of 1", "3 of 3")

	t.Log("a dead store, long before a repair is due")
	store.Kill()
	b.shows("1 file is lost", "1 file has too few replicas", "dfs:///data/single (0 of 1)", "dfs:///data/triple (2 of 3)", "is down", "lost: 0 of 1", "under-replicated: 2 of 3")
	b.shoot("damage")
	for _, args := range [][]string{{"cluster"}, {"fs", "ls", "/data"}, {"fs", "stat", "/data/single"}} {
		if r := c.ok(args...); !strings.Contains(r.stdout+r.stderr, "dfs:///data/single is lost: 0 of 1 replicas") {
			t.Errorf("drover %s says %+v", args, r)
		}
	}
	if got := ann.gets(200, "GET", "/v1/warnings", ""); strings.TrimSpace(got) != `{"items":[]}` {
		t.Errorf("a team that cannot read the files is warned: %s", got)
	}
	b.click("nav a", "Cluster")
	b.shows("Stores up\n2 of 3", "Damaged files")
	b.shoot("damaged-cluster")
	store.Start()
	b.shows("Stores up\n3 of 3")
	b.hides("lost", "too few", "is down")

	t.Log("it comes back with an empty disk: one file is repaired, and the other stays lost")
	store.Kill()
	objects, err := filepath.Glob(filepath.Join(store.Drives[0], "drover", "*"))
	must(t, err)
	for _, name := range objects {
		must(t, os.RemoveAll(name))
	}
	store.Start()
	b.visit("files/data")
	b.shows("3 of 3")
	b.until("only the loss remains", func() bool {
		return strings.Join(strings.Fields(b.eval(`document.querySelector("#warnings").innerText`)), " ") ==
			"1 file is lost, with no good replica on a store that answers. dfs:///data/single (0 of 1)"
	})
	b.click("#warnings a", "single")
	b.shows("This file cannot be read", "0 of 1", "missing")
	b.shoot("lost-file")
	c.request("PUT", "/v1/files/data/single?replicas=1&overwrite=true", "one replica")
	b.hides("lost")
	b.shows("one replica")
}

func TestDashboardNamesWhatHasStopped(t *testing.T) {
	t.Parallel()
	b := openTab(t)
	c := startCluster(t, shape{stores: 2, folders: true, standby: true})
	c.request("PUT", "/v1/files/in", "a\n")
	b.signIn(c.url, token).visit("cluster")
	b.shows("Workers\n2")

	t.Log("a worker is killed")
	c.workers[1].Kill()
	b.shows("on h2 is lost", "1 lost in the last hour")
	b.holds(find("tr:has(.pill.lost)", "h2.*last heard"))
	b.shoot("lost-worker")
	if shown := c.ok("cluster").stdout; !strings.Contains(shown, " lost ") {
		t.Errorf("drover cluster says:\n%s", shown)
	}

	t.Log("the leader is stopped under a job, and the standby takes over")
	id := c.submit("stream", "--mapper", fmt.Sprintf("until [ -e '%s' ]; do sleep 0.05; done; cat", c.path("go")), "dfs:///in", "-o", "dfs:///out")
	b.visit("jobs/" + id)
	b.jobIs("running")
	standby := b.another()
	standby.signIn(c.urls[1], token).visit("jobs/" + id)
	standby.shows("This coordinator is not leading")
	c.coordinators[0].Signal(syscall.SIGSTOP)
	standby.jobIs("running")
	standby.hides("not leading")
	b.shows("The coordinator has not answered for 5 s: it is stopped", "This page is as of")
	b.holds(`getComputedStyle(document.querySelector(".title .pill")).color === getComputedStyle(document.querySelector(".facts")).color`)
	b.shoot("stopped")
	c.write("go", "")
	standby.jobIs(string(api.Succeeded))
	c.coordinators[0].Signal(syscall.SIGCONT)
	b.shows("This coordinator is not leading")

	t.Log("NATS is killed")
	c.coordinators[0].Kill()
	b.shows("The coordinator cannot be reached")
	c.nats[0].Kill()
	standby.shows("NATS cannot be reached")
	c.nats[0].Start()
	standby.hides("NATS", "This page is as of")
}
