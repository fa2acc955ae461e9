package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/drover/coordinator/api"
	"example.com/drover/infra/testenv"
)

func TestProcessesWaitForNATS(t *testing.T) {
	t.Parallel()
	servers, _ := testenv.NATSCluster(t)
	r := newRelay(t)
	c := startOn(t, r.url)
	worker, quitter := c.startWorker("h1"), c.startWorker("h2")
	c.names("NATS cannot be reached")
	logs(t, worker, "NATS cannot be reached")
	logs(t, quitter, "NATS cannot be reached")
	if quitter.Signal(syscall.SIGTERM); quitter.Wait() != 0 {
		t.Error("a worker that waits does not stop cleanly")
	}

	r.open(t, servers[0])
	c.works()
	streams := 0
	for info := range dialJetStream(t, servers[0].URL).ListStreams(t.Context()).Info() {
		if streams++; info.Config.Replicas != 3 {
			t.Errorf("%s has %d replicas", info.Config.Name, info.Config.Replicas)
		}
	}
	if streams != 4 {
		t.Errorf("there are %d streams", streams)
	}
}

// NATS is wrong from the start, is mended, goes wrong again and is mended again. No process of Drover's is restarted.
func TestTroubleWithNATSIsNamedAndPasses(t *testing.T) {
	t.Parallel()
	sound := testenv.NATSConfig{Token: "s3cret"}
	for cause, wrong := range map[string]testenv.NATSConfig{
		"NATS refuses the credentials": {Token: "another"},
		"NATS has no JetStream":        {Token: sound.Token, NoJetStream: true},
		"NATS's storage is full":       {Token: sound.Token, Limits: "max_file_store: 1"},
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			server := testenv.NewNATS(t, wrong)
			server.Start()
			c := startOn(t, strings.Replace(server.URL, "//", "//"+sound.Token+"@", 1))
			worker := c.startWorker("h1")
			c.write("file", "text")
			for range 2 {
				refusals := strings.Count(server.Log(), "authentication error")
				c.names(cause)
				c.says(cause, "fs", "put", "file", "dfs:///file")
				if wrong.Token != sound.Token {
					logs(t, worker, cause)
					eventually(t, "each is refused again and again", func() bool { return strings.Count(server.Log(), "authentication error") > refusals+10 })
				}
				for _, config := range []testenv.NATSConfig{sound, wrong} {
					server.Kill()
					server.Configure(config)
					if server.Start(); config == sound {
						c.works()
					}
				}
			}
			if log := c.coordinators[0].Log() + worker.Log(); strings.Contains(log, sound.Token) {
				t.Errorf("the token is in a log:\n%s", log)
			}
		})
	}
}

func TestNATSWithoutMemoryStorage(t *testing.T) {
	t.Parallel()
	for _, limit := range []string{"max_memory_store: 0", "max_memory_store: 100"} {
		t.Run(limit, func(t *testing.T) {
			t.Parallel()
			server := testenv.NewNATS(t, testenv.NATSConfig{Limits: limit})
			server.Start()
			c := startOn(t, server.URL)
			c.startWorker("h1")
			c.works()
		})
	}
	t.Run("three servers", func(t *testing.T) {
		t.Parallel()
		_, url := testenv.NATSClusterWith(t, testenv.NATSConfig{Limits: "max_memory_store: 0"})
		c := startOn(t, url)
		c.startWorker("h1")
		c.works()
		// A new leader must read the journal.
		c.coordinators[0].Kill()
		c.coordinators[0].Start()
		c.works()
	})
}

func TestAFullNATSDiskIsNamed(t *testing.T) {
	t.Parallel()
	unshare := testenv.Need(t, "unshare")
	const mount = `mount -t tmpfs -o size=8m small "$DIR"`
	probe := exec.Command(unshare, "-rm", "sh", "-c", mount)
	if probe.Env = append(os.Environ(), "DIR="+t.TempDir()); probe.Run() != nil {
		testenv.Unsupported(t, "a tmpfs in a user namespace")
	}
	// The shell keeps the tmpfs, and starts the server again when it ends.
	server := testenv.NewNATS(t, testenv.NATSConfig{}, unshare, "-rm", "sh", "-c", mount+` && while :; do "$@" --pid "$DIR/pid"; done`, "sh")
	server.Start()
	c := startOn(t, server.URL)
	c.startWorker("h1")
	c.works()

	disk := fmt.Sprintf("/proc/%d/root%s/", server.Pid(), server.Dir)
	if os.WriteFile(disk+"filler", make([]byte, 8<<20), 0o600) == nil {
		t.Fatal("the disk is not full")
	}
	c.names("NATS's disk is full")

	must(t, os.Remove(disk+"filler"))
	pid, err := os.ReadFile(disk + "pid")
	must(t, err)
	must(t, syscall.Kill(decodeJSON[int](t, string(pid)), syscall.SIGTERM))
	c.works()
}

func TestTooFewNATSServers(t *testing.T) {
	t.Parallel()
	const cause = "too few NATS servers"
	t.Run("one", func(t *testing.T) {
		t.Parallel()
		c := startOn(t, testenv.NATS(t).URL, "DROVER_NATS_REPLICAS=3")
		c.names(cause)
		c.exits(1, cause, "cluster")
	})
	t.Run("one of three", func(t *testing.T) {
		t.Parallel()
		servers, url := testenv.NATSCluster(t)
		servers[1].Kill()
		servers[2].Kill()
		c := startOn(t, url)
		c.startWorker("h1")
		c.names("most of its servers must be up")
		// Two would keep streams going, but make new ones only if their leader has heard of the third.
		servers[1].Start()
		servers[2].Start()
		c.works()
	})
}

func TestProcessesEndIfTheirConnectionIsClosedForGood(t *testing.T) {
	t.Parallel()
	r := newRelay(t).open(t, testenv.NATS(t))
	c := startOn(t, r.url)
	worker := c.startWorker("h1")
	c.awaitWorkers(1)
	r.garbles.Store(true)
	for _, p := range []*testenv.Process{c.coordinators[0], worker} {
		if logs(t, p, "closed the connection for good"); p.Wait() != 1 {
			t.Errorf("it ends with %d", p.Wait())
		}
	}
}

// The leader loses its term while calls of every kind wait for its journal.
func TestCallsRideThroughAFailover(t *testing.T) {
	t.Parallel()
	c := startCluster(t, shape{folders: true, stores: 1, noWorkers: true, standby: true})
	c.request("PUT", "/v1/files/in", "a\n")
	submit := func(output string) string { return c.submit("linecount", "dfs:///in", "-o", "dfs:///"+output) }
	resumed, cancelled := submit("resumed"), submit("cancelled")
	c.ok("job", "cancel", resumed)

	c.nats[0].Signal(syscall.SIGSTOP)
	var calls errgroup.Group
	ctx := t.Context()
	calls.Go(func() error { return errorOf(c.api.Resume(ctx, resumed)) })
	eventually(t, "the leader is held up", func() bool {
		ctx, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
		defer cancel()
		return errorOf(c.api.Job(ctx, resumed)) != nil
	})
	const submits = 16
	for i := range submits {
		spec := api.Spec{Step: api.Step{Function: "linecount", Input: []string{"dfs:///in"}, Output: fmt.Sprint("dfs:///out", i)}}
		calls.Go(func() error { return errorOf(c.api.Submit(ctx, spec, "")) })
	}
	calls.Go(func() error { return errorOf(c.api.Cancel(ctx, cancelled)) })
	calls.Go(func() error { return errorOf(c.api.Jobs(ctx, api.Page{})) })
	calls.Go(func() error { return errorOf(c.api.Attempts(ctx, resumed, api.Page{})) })
	calls.Go(func() error { return errorOf(c.api.Logs(ctx, resumed, api.Page{})) })
	calls.Go(func() error { return errorOf(c.api.Rejects(ctx, resumed, api.Page{})) })
	mkdir := c.start("fs", "mkdir", "dfs:///folder")
	logs(t, c.coordinators[0], "not leading")
	c.nats[0].Signal(syscall.SIGCONT)
	must(t, calls.Wait())
	if r := mkdir.wait(); r.code != 0 {
		t.Errorf("mkdir: %s", r.stderr)
	}

	// A command's first call finds only a standby.
	leader := dfsCluster{cluster: c}.leader()
	leader.Kill()
	submit("last")
	jobs, err := c.api.Jobs(ctx, api.Page{})
	if must(t, err); len(jobs.Items) != submits+3 {
		t.Errorf("there are %d jobs", len(jobs.Items))
	}
}

func errorOf[T any](_ T, err error) error { return err }
