package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"example.com/drover/coordinator/api"
)

// quickCluster has folders as stores, and the staged job's input at dfs:///in.
func quickCluster(t *testing.T, s shape) *cluster {
	s.folders, s.env = true, append([]string{"DROVER_HEARTBEAT=400ms"}, s.env...)
	c := startCluster(t, s)
	c.write("in", stagedInput())
	c.ok("fs", "put", "in", "dfs:///in")
	return c
}

// cutAt starts a proxy to a NATS server that passes on nothing from the moment a
// client sends a word. It returns its URL, and whether that has happened.
func cutAt(t *testing.T, natsURL, word string) (url string, isCut func() bool) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	var cut atomic.Bool
	relay := func(client net.Conn) {
		defer func() { _ = client.Close() }()
		server, err := net.Dial("tcp", strings.TrimPrefix(natsURL, "nats://"))
		if err != nil {
			return
		}
		defer func() { _ = server.Close() }()
		go func() { _, _ = io.Copy(client, server) }()
		for buf := make([]byte, 1<<20); ; {
			n, err := client.Read(buf)
			if cut.Load() || bytes.Contains(buf[:n], []byte(word)) {
				cut.Store(true)
				return
			}
			if _, sendErr := server.Write(buf[:n]); err != nil || sendErr != nil {
				return
			}
		}
	}
	go func() { // on a busy machine the client may give up a connection, and make another
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go relay(client)
		}
	}()
	return "nats://" + listener.Addr().String(), cut.Load
}

func TestAWorkerKilledAfterWriting(t *testing.T) {
	t.Parallel()
	want := cleanOutcome(t)
	for before, word := range map[string]string{"its report": "drover.reports", "its ack": "+ACK"} {
		t.Run("before "+before, func(t *testing.T) {
			t.Parallel()
			c := quickCluster(t, shape{noWorkers: true})
			url, cut := cutAt(t, c.nats[0].URL, word)
			doomed := c.startWorker("h1", "DROVER_NATS_URL="+url)
			job := newStagedJob(c.user, "dfs:///in", eachWord)
			job.open("map", "reduce")
			client := job.begin("-o", "dfs:///out")
			eventually(t, "the worker is cut off", cut)
			doomed.Kill()
			c.startWorker("h1")
			want.check(c.user, succeeded(t, client.wait()), "dfs:///out")
		})
	}
}

// With no coordinator to notice, JetStream alone hands a dead worker's task to another.
func TestJetStreamRedelivers(t *testing.T) {
	t.Parallel()
	c := quickCluster(t, shape{noWorkers: true})
	doomed := c.startWorker("h1")
	job := newStagedJob(c.user, "dfs:///in", eachWord)
	client := job.begin("-o", "dfs:///out")
	job.await("map", 1)
	gated := job.runs("mapped")[stagedFreeMaps]
	c.coordinators[0].Kill()
	doomed.Kill()
	c.startWorker("h1", "DROVER_SLOTS=3")
	eventually(t, "the task comes again", func() bool { return strings.Count(strings.Join(job.runs("mapped"), " "), gated) == 2 })
	job.open("map", "reduce")
	c.coordinators[0].Start()
	cleanOutcome(t).check(c.user, succeeded(t, client.wait()), "dfs:///out")
}

func TestAWorkerThatWakesAfterTheJobLeavesNothing(t *testing.T) {
	t.Parallel()
	c := quickCluster(t, shape{})
	job := newStagedJob(c.user, "dfs:///in", eachWord)
	client := job.begin("-o", "dfs:///out")
	job.await("map", 3)
	c.workers[0].Signal(syscall.SIGSTOP)
	job.open("map", "reduce")
	status := succeeded(t, client.wait())
	c.workers[0].Signal(syscall.SIGCONT)
	c.workers[0].Signal(syscall.SIGTERM) // it ends its attempt, one way or the other, before it leaves
	c.workers[0].Wait()
	c.ok("fs", "gc", "--now")
	cleanOutcome(t).check(c.user, c.status(status.ID), "dfs:///out")
	eventually(t, "the job's work files are gone", func() bool { return len(c.objects("jobs/*/work/*")) == 0 })
}

// objects lists the files in the folder stores that match a pattern.
func (c *cluster) objects(pattern string) (names []string) {
	for _, dir := range c.folders {
		found, _ := filepath.Glob(filepath.Join(dir, pattern))
		names = append(names, found...)
	}
	return names
}

func TestRandomKeysSurviveTheLossOfMapOutput(t *testing.T) {
	t.Parallel()
	c := quickCluster(t, shape{noWorkers: true})
	c.startWorker("h1")
	job := newStagedJob(c.user, "dfs:///in", `BEGIN { srand(seed) } { print rand() "\t" $0 }`)
	job.open("map")
	client := job.begin("-o", "dfs:///out")
	job.await("reduce", 1) // the first reducer has finished, and two have yet to start
	runs := c.objects("jobs/*/work/*")
	if len(runs) < stagedMaps {
		t.Fatalf("the store holds %v", runs)
	}
	for _, name := range runs[:stagedMaps/2] {
		must(t, os.Remove(name))
	}
	job.open("reduce")
	succeeded(t, client.wait())

	var got, want strings.Builder
	for line := range strings.Lines(c.parts("dfs:///out")) {
		var n int
		_, err := fmt.Sscan(line, &n)
		must(t, err)
		_, record, found := strings.Cut(line, "\t")
		if !found {
			record = "\n"
		}
		got.WriteString(strings.Repeat(record, n))
	}
	for text := stagedInput(); text != ""; text = text[stagedSplit:] {
		want.WriteString(text[len("00\n"):stagedSplit])
	}
	same(t, sortedLines(got.String()), sortedLines(want.String()))
	if n := len(job.runs("mapped")); n < stagedMaps+stagedMaps/2 {
		t.Errorf("only %d maps ran", n)
	}
}

func TestATaskLongerThanTheAckWaitRunsOnce(t *testing.T) {
	t.Parallel()
	c := quickCluster(t, shape{stores: 1, env: []string{"DROVER_SLOTS=2", "DROVER_HEARTBEAT=1s"}})
	if job := c.job("run", "stream", "--mapper", "sleep 12; wc -l", "dfs:///in", "-o", "dfs:///out"); job.Tasks.Attempts != 1 {
		t.Errorf("%+v", job.Tasks)
	}
}

func TestATaskThatKillsItsWorker(t *testing.T) {
	t.Parallel()
	c := quickCluster(t, shape{stores: 1, env: []string{"DROVER_SLOTS=2"}})
	c.write("poison.txt", "x\n")
	c.ok("fs", "put", "poison.txt", "dfs:///")
	innocent := c.submit("stream", "--mapper", "sleep 0.3; wc -l", "--split-size", fmt.Sprint(stagedSplit), "dfs:///in", "-o", "dfs:///lines")
	guilty := c.submit("stream", "--mapper", fmt.Sprintf("touch '%s'; sleep 1000", c.path("kill")), "dfs:///poison.txt", "-o", "dfs:///out")
	eventually(t, "the job ends", func() bool {
		if c.exists("kill") {
			c.workers[0].Kill()
			must(t, os.Remove(c.path("kill")))
			c.workers[0].Start()
		}
		return c.status(guilty).State.Ended()
	})
	c.exits(1, "poison.txt", "job", "wait", guilty)
	c.ok("job", "wait", innocent)
}

func TestJetStreamRestoredDuringAJob(t *testing.T) {
	t.Parallel()
	c := quickCluster(t, shape{})
	job := newStagedJob(c.user, "dfs:///in", eachWord)
	client := job.begin("-o", "dfs:///out")
	job.await("map", 3)
	server, backup := c.nats[0], t.TempDir()
	server.Kill()
	must(t, os.CopyFS(backup, os.DirFS(server.Dir)))
	server.Start()
	job.open("map")
	job.await("reduce", 3)
	server.Kill()
	must(t, os.RemoveAll(server.Dir))
	must(t, os.CopyFS(server.Dir, os.DirFS(backup)))
	server.Start()
	job.open("reduce")
	cleanOutcome(t).check(c.user, succeeded(t, client.wait()), "dfs:///out")
}

func TestSIGTERMCostsNoAttempt(t *testing.T) {
	t.Parallel()
	c := quickCluster(t, shape{stores: 1, env: []string{"DROVER_DRAIN_TIMEOUT=100ms", "DROVER_HEARTBEAT=2s"}})
	job := newStagedJob(c.user, "dfs:///in", eachWord)
	client := job.begin("-o", "dfs:///out", "--max-attempts", "1")
	for i := range 5 {
		job.await("map", i+1)
		c.workers[0].Signal(syscall.SIGTERM)
		if code := c.workers[0].Wait(); code != 0 {
			t.Fatalf("the worker exited with %d", code)
		}
		c.workers[0].Start()
	}
	job.open("map", "reduce")
	status := succeeded(t, client.wait())
	cleanOutcome(t).check(c.user, status, "dfs:///out")
	attempts, err := c.api.Attempts(t.Context(), status.ID, api.Page{})
	must(t, err)
	for _, a := range attempts.Items {
		if a.Outcome != "succeeded" && a.Outcome != "returned" {
			t.Errorf("%+v", a)
		}
	}
}

func TestAWorkerThatFailsEverythingIsSetAside(t *testing.T) {
	t.Parallel()
	c := quickCluster(t, shape{stores: 1})
	c.write("broken/wc", "#!/bin/sh\nexit 9\n")
	c.startWorker("h1", "PATH="+c.path("broken")+":"+os.Getenv("PATH"), "DROVER_WORKER_ID=broken")
	c.awaitWorkers(2)
	id := c.submit("stream", "--mapper", fmt.Sprintf("wc -l && until [ -e '%s' ]; do sleep 0.05; done", c.path("open")),
		"--split-size", fmt.Sprint(stagedSplit), "dfs:///in", "-o", "dfs:///out")
	eventually(t, "the worker rests", func() bool { return strings.Contains(c.ok("cluster").stdout, "resting") })
	c.write("open", "")
	c.ok("job", "wait", id)
}

func TestAStragglerIsOvertaken(t *testing.T) {
	t.Parallel()
	c := quickCluster(t, shape{})
	// The first attempt of all never ends, and leaves the id of its process.
	mapper := fmt.Sprintf("if mkdir '%s' 2>/dev/null; then echo $$ >'%s'; sleep 1000; fi; wc -l", c.path("first"), c.path("pid"))
	job := c.job("run", "stream", "--mapper", mapper, "--split-size", fmt.Sprint(stagedSplit), "dfs:///in", "-o", "dfs:///out")
	if job.Tasks.Speculative == 0 || strings.Count(c.parts("dfs:///out"), "\n") != stagedMaps {
		t.Errorf("%+v", job.Tasks)
	}
	var pid int
	_, err := fmt.Sscan(c.read("pid"), &pid)
	must(t, err)
	eventually(t, "the loser has been stopped", func() bool { return syscall.Kill(pid, 0) != nil })
}
