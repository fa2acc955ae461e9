package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"example.com/drover/blocks"
	"example.com/drover/infra/testenv"
)

// Each kind of process is killed and paused in each phase of a job. The client
// waits through it, and gets the output and counters of a clean run.
func TestFaults(t *testing.T) {
	t.Parallel()
	want := cleanOutcome(t)
	for _, kind := range []struct {
		name   string
		shape  shape
		victim func(dfsCluster) *testenv.Process
	}{
		{"worker", shape{}, func(c dfsCluster) *testenv.Process { return c.workers[0] }},
		{"coordinator", shape{standby: true}, dfsCluster.leader},
		{"store", shape{}, func(c dfsCluster) *testenv.Process { return c.minios[0].Process }},
		{"JetStream leader", shape{nats3: true}, dfsCluster.journalLeader},
	} {
		for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP} {
			t.Run(fmt.Sprint(kind.name, " ", signal), func(t *testing.T) {
				t.Parallel()
				s := kind.shape
				s.drives, s.env = 1, []string{"DROVER_HEARTBEAT=500ms"}
				c := startProxied(t, []string{"r1", "r2", "r3"}, s)
				for _, host := range []string{"h1", "h2", "h3"} {
					c.workers = append(c.workers, c.startWorker(host))
				}
				c.write("in", stagedInput())
				c.ok("fs", "put", "in", "dfs:///in")
				for _, phase := range []string{"map", "reduce", "commit"} {
					c.step(phase, func(t *testing.T) {
						c.awaitWorkers(3)
						var victim *testenv.Process
						output := "dfs:///" + phase
						job, r := c.strike(phase, output, func() {
							if victim = kind.victim(c); signal == syscall.SIGKILL {
								victim.Kill()
							} else {
								victim.Signal(signal)
							}
						})
						status := succeeded(t, r)
						if signal == syscall.SIGKILL {
							victim.Start()
						} else {
							victim.Signal(syscall.SIGCONT)
						}
						c.awaitWorkers(3)
						want.check(c.user, status, output)
						mapped := job.runs("mapped")
						again := func(n string) bool { return slices.Contains(mapped[:stagedFreeMaps], n) }
						if kind.name != "store" && slices.ContainsFunc(mapped[stagedFreeMaps:], again) {
							t.Errorf("finished maps ran again: %v", mapped)
						}
					})
				}
			})
		}
	}
}

// strike runs a job, and causes a fault in the middle of one of its phases.
func (c dfsCluster) strike(phase, output string, fault func()) (*stagedJob, result) {
	job := newStagedJob(c.user, "dfs:///in", eachWord)
	reached, struck := make(chan bool, 100), make(chan bool)
	if phase == "commit" {
		hook := putHook(func(key string, _ bool, forward func()) {
			if strings.HasPrefix(key, blocks.ManifestPrefix) && len(job.runs("reduced")) >= stagedReducers {
				reached <- true
				<-struck
			}
			forward()
		})
		c.onPut.Store(&hook)
	}
	client := job.begin("-o", output, "--no-backups")
	switch phase {
	case "map":
		job.await("map", 3)
		eventually(c.t, "the free maps count", func() bool { return c.job("job", "status").Tasks.Done == stagedFreeMaps })
	case "reduce":
		job.open("map")
		job.await("reduce", 3)
	case "commit":
		job.open("map", "reduce")
		eventually(c.t, "the commit begins", func() bool { return len(reached) > 0 })
	}
	fault()
	c.onPut.Store(nil)
	close(struck)
	job.open("map", "reduce")
	return job, client.wait()
}

func (c dfsCluster) leader() (leader *testenv.Process) {
	eventually(c.t, "a coordinator leads", func() bool {
		i := slices.IndexFunc(c.urls, func(url string) bool { return testenv.Answers(url + "/readyz")() })
		leader = c.coordinators[max(i, 0)]
		return i >= 0
	})
	return leader
}

func (c dfsCluster) journalLeader() *testenv.Process { return c.streamLeader("DROVER_JOURNAL") }

// streamLeader returns the NATS server that leads a stream.
func (c *cluster) streamLeader(name string) (leader *testenv.Process) {
	nc, err := nats.Connect(c.nats[0].URL)
	must(c.t, err)
	defer nc.Close()
	js, err := jetstream.New(nc)
	must(c.t, err)
	eventually(c.t, name+" has a leader and two followers", func() bool {
		ctx, cancel := context.WithTimeout(c.t.Context(), 2*time.Second)
		defer cancel()
		stream, err := js.Stream(ctx, name)
		if err != nil {
			return false
		}
		cluster := stream.CachedInfo().Cluster
		var i int
		_, err = fmt.Sscanf(cluster.Leader, "n%d", &i)
		leader = c.nats[i].Process
		return err == nil && len(cluster.Replicas) == 2
	})
	return leader
}
