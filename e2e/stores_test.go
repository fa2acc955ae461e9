package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"example.com/drover/coordinator/api"
	"example.com/drover/infra/testenv"
)

// setting returns the cluster's value of a variable, as NAME=VALUE.
func (c *cluster) setting(name string) string {
	for _, pair := range slices.Backward(c.settings) {
		if strings.HasPrefix(pair, name+"=") {
			return pair
		}
	}
	return name + "="
}

// shows waits until "drover cluster" prints all of some texts.
func (s service) shows(texts ...string) {
	s.t.Helper()
	var shown string
	defer func() {
		if s.t.Failed() {
			s.t.Log(shown)
		}
	}()
	eventually(s.t, "the cluster shows "+strings.Join(texts, " and "), func() bool {
		shown = s.run("cluster").stdout
		return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(shown, text) })
	})
}

func (s service) awaitWaiting(id, text string) {
	s.t.Helper()
	eventually(s.t, "the job waits for "+text, func() bool {
		job := s.status(id)
		if job.State.Ended() {
			s.t.Fatalf("the job has %s: %s", job.State, job.Error)
		}
		return strings.Contains(job.Waiting, text)
	})
}

func absent(t *testing.T, name string) {
	t.Helper()
	if _, err := os.Stat(name); !os.IsNotExist(err) {
		t.Errorf("%s has been made (%v)", name, err)
	}
}

func TestAWorkerWithTheWrongStoreIsRefused(t *testing.T) {
	t.Parallel()
	for _, folders := range []bool{false, true} {
		c := startCluster(t, shape{stores: 1, folders: folders, noWorkers: true, env: []string{"DROVER_HEARTBEAT=500ms"}})
		text := prose(1, 300_000)
		c.write("in", text)
		c.ok("fs", "put", "in", "dfs:///in")
		right := c.setting("DROVER_STORES")
		var mistyped, place string
		if folders {
			place = filepath.Join(t.TempDir(), "unmounted")
			mistyped = strings.Replace(right, c.folders[0], place, 1)
		} else {
			place = filepath.Join(c.stores[0].Drives[0], "drovre")
			mistyped = strings.Replace(right, "/drover?", "/drovre?", 1)
		}
		unlabelled, _, _ := strings.Cut(mistyped, "?")
		bad := c.startWorker("h1", mistyped, "DROVER_WORKER_ID=typo")
		c.startWorker("h2", unlabelled, "DROVER_WORKER_ID=nameless")
		c.shows("typo is refused: store h1: ", "is not this cluster's store: it is empty or missing", "nameless is refused: its DROVER_STORES lacks the store h1")
		eventually(t, "the worker logs why", func() bool { return strings.Contains(bad.Log(), "is not this cluster's store") })

		id := c.submit("sort", "dfs:///in", "-o", "dfs:///out", "--split-size", "20KB")
		c.awaitWaiting(id, "is refused")
		c.startWorker("h1")
		c.ok("job", "wait", id)
		same(t, c.parts("dfs:///out"), sortedLines(text))
		c.ok("fs", "fsck")
		absent(t, place)
	}
}

func TestAFolderThatIsNotMountedTakesNoWrites(t *testing.T) {
	t.Parallel()
	c := startCluster(t, shape{stores: 2, folders: true, env: []string{"DROVER_HEARTBEAT=500ms"}})
	text := prose(2, 300_000)
	c.write("in", text)
	c.ok("fs", "put", "in", "dfs:///in")

	// The mount point is there, and empty.
	mount := c.folders[0]
	must(t, os.Rename(mount, mount+".disk"))
	must(t, os.Mkdir(mount, 0o700))
	c.ok("run", "sort", "dfs:///in", "-o", "dfs:///out", "--split-size", "20KB")
	c.shows("store h1: file://"+mount+" is not this cluster's store", "fsck --repair")
	c.coordinators[0].Kill()
	c.coordinators[0].Start()
	c.ok("fs", "put", "in", "dfs:///again")
	must(t, os.Remove(mount)) // which fails unless it is still empty

	must(t, os.Rename(mount+".disk", mount))
	eventually(t, "the store is back", func() bool {
		state, err := c.api.Cluster(t.Context())
		return err == nil && !slices.ContainsFunc(state.Stores, func(s api.Store) bool { return !s.Alive })
	})
	same(t, c.parts("dfs:///out"), sortedLines(text))

	// Its disk is replaced.
	must(t, os.RemoveAll(mount))
	c.exits(1, "damage", "fs", "fsck")
	c.ok("fs", "fsck", "--repair")
	must(t, os.RemoveAll(c.folders[1]))
	same(t, c.ok("fs", "cat", "/again").stdout, text)
}

func TestACoordinatorWithAMistypedBucketMakesNone(t *testing.T) {
	t.Parallel()
	c := startCluster(t, shape{stores: 1, noWorkers: true})
	c.request("PUT", "/v1/files/a", "a\n")
	c.coordinators[0].Signal(syscall.SIGTERM)
	c.coordinators[0].Wait()
	env := slices.Concat(c.settings, []string{
		strings.Replace(c.setting("DROVER_STORES"), "/drover?", "/drovre?", 1), "DROVER_LISTEN=" + strings.TrimPrefix(c.url, "http://"), "DROVER_TOKEN=" + token,
	})
	testenv.Run(t, testenv.Answers(c.url+"/readyz"), env, binary, "coordinator")
	c.shows("/drovre is not this cluster's store")
	c.exits(1, "is not this cluster's store", "fs", "mkdir", "/d")
	absent(t, filepath.Join(c.stores[0].Drives[0], "drovre"))
}

func TestALiveClustersStoresAreNotTakenOver(t *testing.T) {
	t.Parallel()
	c := startCluster(t, shape{stores: 2, folders: true, noWorkers: true})
	stores := c.setting("DROVER_STORES")
	stray := newUser(t).with(stores)
	refused := func(u *user, args ...string) {
		t.Helper()
		r := u.exits(1, "belongs to the namespace of the cluster on NATS at 127.0.0.1:", args...)
		if !strings.Contains(r.stderr, "DROVER_URL") || strings.Contains(r.stderr, "fsck") {
			t.Errorf("%q: %s", args, r.stderr)
		}
	}
	for _, folder := range c.folders {
		eventually(t, "the stores are enrolled", func() bool { _, err := os.Stat(folder + "/identity"); return err == nil })
	}
	refused(stray, "fs", "mkdir", "/first") // before the cluster has stored anything
	c.request("PUT", "/v1/files/a", "a\n")

	otherServer, _ := serve(t, stores)
	otherCluster := startCluster(t, shape{stores: 1, folders: true, noWorkers: true, env: []string{stores}})
	for _, u := range []*user{stray, otherServer.user, otherCluster.user} {
		refused(u, "fs", "ls")
		refused(u, "fs", "fsck", "--rebuild")
		refused(u, "fs", "fsck", "--repair")
		refused(u, "fs", "gc", "--now")
	}
	c.request("PUT", "/v1/files/b", "b\n")
	c.ok("fs", "fsck", "--quick")

	stray.ok("fs", "fsck", "--rebuild", "--take-over")
	same(t, stray.ok("fs", "cat", "/a", "/b").stdout, "a\nb\n")
	c.exits(1, "belongs to the namespace of the data folder", "fs", "mkdir", "/lost")
	stray.ok("fs", "mkdir", "/kept")
	c.ok("fs", "fsck", "--rebuild", "--take-over")
	c.ok("fs", "stat", "/kept")

	// A JetStream that is gone needs no consent to be replaced.
	c.coordinators[0].Kill()
	c.nats[0].Kill()
	otherCluster.ok("fs", "fsck", "--rebuild")
	same(t, otherCluster.ok("fs", "cat", "/b").stdout, "b\n")
}
