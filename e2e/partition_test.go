package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"example.com/drover/coordinator/api"
	"example.com/drover/infra/testenv"
)

// A split cluster has NATS, the coordinator and the client on one host of a network,
// and a store and a worker on each of three more.
type splitCluster struct {
	*user
	network *testenv.Network
	centre  *testenv.Host
	hosts   []*testenv.Host
}

func startSplitCluster(t *testing.T) splitCluster {
	c := splitCluster{network: testenv.NewNetwork(t)}
	c.centre = c.network.Host()
	var stores []string
	for i := range 3 {
		c.hosts = append(c.hosts, c.network.Host())
		stores = append(stores, c.hosts[i].MinIO().Store(fmt.Sprint("h", i+1), fmt.Sprint("r", i+1)))
	}
	direct := []string{"NO_PROXY=*", "no_proxy=*"}
	settings := slices.Concat(newUser(t).env, direct, []string{
		"DROVER_NATS_URL=" + c.centre.NATS(), "DROVER_STORES=" + strings.Join(stores, ","), "DROVER_SLOTS=1", "DROVER_HEARTBEAT=500ms",
		"DROVER_LISTEN=127.0.0.1:7070", "DROVER_TOKEN=" + token, fmt.Sprint("DROVER_BLOCK_SIZE=", dfsBlock),
	})
	testenv.Run(t, nil, settings, c.centre.Command(binary, "coordinator")...)
	for i, host := range c.hosts { // a command learns its host from USER, which it inherits
		testenv.Run(t, nil, slices.Concat(settings, []string{"DROVER_DATA_DIR=" + t.TempDir(), fmt.Sprint("DROVER_HOST=h", i+1), fmt.Sprint("USER=h", i+1)}), host.Command(binary, "worker")...)
	}
	c.user = newUser(t).with(direct...).with("DROVER_URL=http://127.0.0.1:7070", "DROVER_TOKEN="+token)
	return c
}

// drover starts a command of the client.
func (c splitCluster) drover(args ...string) *command {
	return c.command(append(c.centre.Command(binary), args...)...).begin()
}

// prints returns the output of a command that must succeed.
func (c splitCluster) prints(args ...string) string {
	c.t.Helper()
	r := c.drover(args...).wait()
	if r.code != 0 {
		c.t.Fatalf("drover %q: exit %d\n%s", args, r.code, r.stderr)
	}
	return r.stdout
}

func (c splitCluster) awaitWhole() {
	eventually(c.t, "every store and worker is at work", func() bool {
		var state api.Cluster
		return json.Unmarshal([]byte(c.drover("cluster", "--json").wait().stdout), &state) == nil && len(state.Workers) == 3 &&
			!slices.ContainsFunc(state.Workers, func(w api.Worker) bool { return w.State != "active" }) &&
			!slices.ContainsFunc(state.Stores, func(s api.Store) bool { return !s.Alive })
	})
}

// A host is cut off when some reducers have read their runs, and others have not
// begun. No connection is refused or reset: its packets just stop arriving.
func TestAHostIsCutOffInTheMiddleOfAShuffle(t *testing.T) {
	t.Parallel()
	// Random lines do not compress into runs that would travel in reports.
	var in strings.Builder
	var want []string
	random := rand.New(rand.NewPCG(1, 2))
	for i := range stagedMaps {
		fmt.Fprintf(&in, "%049d\n", i)
		for range stagedSplit/50 - 1 {
			want = append(want, fmt.Sprintf("%016x%016x%017x", random.Uint64(), random.Uint64(), random.Uint64()))
			fmt.Fprintln(&in, want[len(want)-1])
		}
	}
	slices.Sort(want)
	// Each host's first map waits for the others', so that each has a run.
	const mapper = `touch "$G/at-map-$USER"; until [ -e "$G/map" ]; do sleep 0.05; done; read n; echo $n >>"$G/mapped"; echo reporter:counter:test,maps,1 >&2; cat`
	const reducer = `mkdir "$G/first" 2>/dev/null || { touch "$G/at-reduce-$$"; until [ -e "$G/$USER" ]; do sleep 0.05; done; }; cat`
	for _, test := range []struct {
		name    string
		dropped []string // of h1's packets
		lost    bool     // its runs are
	}{
		{"both ways", []string{"from %s", "to %s"}, true},
		{"it hears and is not heard", []string{"from %s"}, true},
		{"only its worker reaches its store", []string{"to %s ipproto tcp dport " + testenv.StorePort}, true},
		{"its worker reaches no other store", []string{"to %s ipproto tcp sport " + testenv.StorePort}, false},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			c := startSplitCluster(t)
			c.awaitWhole()
			c.write("in", in.String())
			c.prints("fs", "put", "in", "dfs:///in")
			job := &stagedJob{user: c.user, dir: t.TempDir()}
			// Backups would hide what hangs.
			client := c.drover("run", "stream", "dfs:///in", "-o", "dfs:///out", "--env", "G="+job.dir, "--mapper", mapper, "--reducer", reducer,
				"--split-size", fmt.Sprint(stagedSplit), "--reducers", "12", "--no-backups", "--json")
			job.await("map", 3)
			job.open("map")
			job.await("reduce", 3)
			for i, selector := range test.dropped {
				test.dropped[i] = fmt.Sprintf(selector, c.hosts[0].IP)
			}
			c.network.Drop(test.dropped...)
			job.open("h2", "h3")
			eventually(t, "the lost runs are made again", func() bool { return !test.lost || len(job.runs("mapped")) > stagedMaps })
			job.open("h1")

			status := succeeded(t, client.wait())
			if status.Tasks.Attempts == status.Tasks.Total || status.Counters["test.maps"] != stagedMaps || status.Counters["records_emitted"] != int64(len(want)) {
				t.Errorf("%+v, with the counters %v", status.Tasks, status.Counters)
			}
			c.network.Drop()
			same(t, sortedLines(c.prints("fs", "cat", "/out")), strings.Join(want, "\n")+"\n")
			c.awaitWhole()
			c.prints("fs", "fsck", "--repair")
		})
	}
}
