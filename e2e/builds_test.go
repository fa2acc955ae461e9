package e2e

import (
	"bytes"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/autoscale"
	"example.com/drover/coordinator/client"
	"example.com/drover/infra/testenv"
)

// otherBuild returns the binary as it would be with one comment of its source changed.
func otherBuild(t *testing.T) string {
	const comment = "// Package sched is the scheduler"
	program, err := os.ReadFile(binary)
	must(t, err)
	if !bytes.Contains(program, []byte(comment)) {
		t.Fatalf("the binary does not hold %q", comment)
	}
	name := filepath.Join(t.TempDir(), "drover")
	// A file that this process has open for writing cannot be run, and its children inherit such files for a moment.
	write := exec.Command("sh", "-c", `cat > "$0" && chmod +x "$0"`, name)
	write.Stdin = bytes.NewReader(bytes.ReplaceAll(program, []byte(comment), []byte(strings.ToUpper(comment))))
	must(t, write.Run())
	if runtime.GOOS == "darwin" {
		must(t, exec.Command("codesign", "--force", "--sign", "-", name).Run())
	}
	return name
}

func TestWorkersOfOtherSourceAreRefused(t *testing.T) {
	t.Parallel()
	other := otherBuild(t)
	c := startCluster(t, shape{stores: 1, folders: true, noWorkers: true, env: []string{"DROVER_HEARTBEAT=500ms"}})
	start := func(program, role string, env ...string) *command {
		return c.with(slices.Concat(c.settings, env, []string{"DROVER_DATA_DIR=" + t.TempDir(), "DROVER_HOST=h1"})...).command(program, role).begin()
	}
	awaitRefusal := func(s service, worker *command, id string) {
		t.Helper()
		eventually(t, id+" is refused, and says why", func() bool {
			state, err := s.api.Cluster(t.Context())
			return err == nil && strings.Contains(worker.stderr.String(), "built from other source") &&
				slices.ContainsFunc(state.Workers, func(w api.Worker) bool { return w.ID == id && w.State == "refused" })
		})
	}
	c.write("in", "a\nb\nc\nd\n")
	c.ok("fs", "put", "in", "dfs:///in")
	// Each line is a task, and is marked by its worker, with a variable that tasks inherit. Only the first is let through at once.
	mapper := `cd "` + c.dir + `"; mkdir first || until [ -e gate ]; do sleep 0.05; done; echo $LC_MARK`
	args := []string{"stream", "--pure", "--mapper", mapper, "--reducer", "cat", "--reducers", "1", "--split-size", "2", "--no-backups", "dfs:///in", "-o"}

	stranger := start(other, "worker", "DROVER_WORKER_ID=stranger", "LC_MARK=other")
	awaitRefusal(c.service, stranger, "stranger")
	id := c.submit(append(args, "dfs:///mixed")...)
	eventually(t, "the job names the worker", func() bool { return strings.Contains(c.status(id).Waiting, "stranger is refused") })
	if shown := c.ok("cluster").stdout; !strings.Contains(shown, "stranger is refused: it was built from other source") {
		t.Errorf("drover cluster:\n%s", shown)
	}
	eventually(t, "the coordinator's log names it", func() bool { return strings.Contains(c.coordinators[0].Log(), "worker=stranger") })
	var demand autoscale.Demand
	must(t, c.api.Call(t.Context(), client.Request{Method: http.MethodGet, Path: "/v1/scale"}, &demand))
	if demand.Live != 0 || demand.Wanted == 0 {
		t.Errorf("the autoscaler is told %+v", demand)
	}

	// The two workers share a host, and so would share a lane.
	own := start(binary, "worker", "DROVER_WORKER_ID=own", "LC_MARK=own")
	eventually(t, "one task is done and the next runs", func() bool { n := c.status(id).Tasks; return n.Done == 1 && n.Running == 1 })

	// A coordinator of the other build takes over, and the workers change places.
	c.coordinators[0].Kill()
	addr := testenv.Addr(t)
	successor := start(other, "coordinator", "DROVER_LISTEN="+addr, "DROVER_TOKEN="+token)
	eventually(t, "the successor leads", testenv.Answers("http://"+addr+"/readyz"))
	next := connect(t, "http://"+addr)
	awaitRefusal(next, own, "own")
	c.write("gate", "")
	next.ok("job", "wait", id)
	same(t, next.parts("dfs:///mixed"), "other\nother\nother\nown\n")

	// Neither build is given the other's results from the cache.
	next.ok(slices.Concat([]string{"run"}, args, []string{"dfs:///theirs"})...)
	same(t, next.parts("dfs:///theirs"), strings.Repeat("other\n", 4))
	must(t, successor.Process.Signal(syscall.SIGTERM))
	successor.wait()
	c.coordinators[0].Start()
	c.ok(slices.Concat([]string{"run"}, args, []string{"dfs:///ours"})...)
	same(t, c.parts("dfs:///ours"), strings.Repeat("own\n", 4))
}
