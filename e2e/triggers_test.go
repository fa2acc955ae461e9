package e2e

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"example.com/drover/coordinator/api"
	"example.com/drover/infra/testenv"
)

const copier = `
function: copy
trigger: {upload: "dfs:///inbox/**/*.txt"}
output: dfs:///out/${run}
`

// awaitRuns waits until a function has so many runs, all ended and with no files waiting, and returns them oldest first.
func (s service) awaitRuns(name string, n int) (runs []api.Run) {
	s.t.Helper()
	eventually(s.t, fmt.Sprintf("%s has ended %d runs", name, n), func() bool {
		fn, err := s.api.Function(s.t.Context(), name)
		must(s.t, err)
		runs = fn.Runs
		return len(runs) >= n && caughtUp(fn) && !slices.ContainsFunc(runs, func(r api.Run) bool { return !r.State.Ended() })
	})
	if slices.Reverse(runs); len(runs) != n && n > 0 {
		s.t.Fatalf("want %d runs: %+v", n, runs)
	}
	return runs
}

// caughtUp reports whether a function is known to have no file waiting.
func caughtUp(fn api.Function) bool {
	return fn.Backlog == nil && fn.Problem == "" || fn.Backlog != nil && *fn.Backlog == 0
}

// lastRead waits for a function's nth run, and returns the lines that it wrote, sorted.
func (s service) lastRead(name string, n int) string {
	s.t.Helper()
	return sortedLines(s.parts(s.awaitRuns(name, n)[n-1].Outputs[0]))
}

func TestUploadTrigger(t *testing.T) {
	t.Parallel()
	s, _ := serve(t)
	put := func(name, text string) { s.request("PUT", "/v1/files/inbox/"+name+"?overwrite=true", text+"\n") }
	put("old.txt", "old")
	s.deploy("f", copier)
	put("a.txt", "a")
	same(t, s.lastRead("f", 1), "a\n")

	put("b.tmp", "b")
	put(".hidden.txt", "hidden")
	s.ok("fs", "mv", "/inbox/b.tmp", "/inbox/deep/b.txt")
	same(t, s.lastRead("f", 2), "b\n")

	// A backlog outlasts a pause, a deploy that watches more, and a rollback.
	s.ok("function", "pause", "f")
	put("a.txt", "a again")
	put("gone.txt", "gone")
	put("c.txt", "c")
	s.ok("fs", "rm", "/inbox/gone.txt")
	s.deploy("f", strings.Replace(copier, "**/*.txt", "**", 1))
	s.ok("function", "rollback", "f")
	s.ok("fs", "gc", "--now")
	if fn := s.function("f"); *fn.Backlog != 2 || len(fn.Runs) != 2 || !fn.Paused {
		t.Fatalf("paused: %+v", fn)
	}
	s.ok("job", "rm", "--all")
	s.ok("function", "resume", "f")
	same(t, s.lastRead("f", 3), "a again\nc\n")

	// A failed run keeps its files as they were, and holds up no other.
	s.deploy("f", fmt.Sprintf(`
function: stream
max_attempts: 1
options: {mapper: "read l; [ $l != bad -o -e '%s' ] && echo $l"}
trigger: {upload: "dfs:///inbox/**/*.txt"}
output: dfs:///out/${run}
`, s.path("mended")))
	put("d.txt", "bad")
	failed := s.awaitRuns("f", 4)[3]
	put("d.txt", "good")
	same(t, s.lastRead("f", 5), "good\n")
	s.ok("fs", "rm", "-r", "--skip-trash", "/inbox")
	s.ok("fs", "gc", "--now")
	s.write("mended", "")
	if failed.State != api.Failed || failed.Files != 1 {
		t.Fatalf("%+v", failed)
	}
	same(t, s.ok("job", "rerun", failed.Job, "-o", "-").stdout, "bad\n")
	s.ok("job", "resume", failed.Job)
	same(t, s.parts("dfs:///out/"+failed.Job), "bad\n")

	// The files of a run that is refused wait for a version that can run.
	s.request("PUT", "/v1/files/taken/x", "x")
	if said := s.deploy("f", strings.Replace(copier, "out/${run}", "taken", 1)).stderr; !strings.Contains(said, "has no ${run}") {
		t.Errorf("deploy said %q", said)
	}
	put("e.txt", "e")
	eventually(t, "the refusal is shown", func() bool {
		fn := s.function("f")
		return strings.Contains(fn.Problem, "dfs:///taken exists") && *fn.Backlog == 1
	})
	s.deploy("f", copier)
	same(t, s.lastRead("f", 7), "e\n")
}

func TestTriggersChainButDoNotCycle(t *testing.T) {
	t.Parallel()
	s, _ := serve(t)
	s.deploy("first", "{function: aggregate, options: {by: [k], count: true}, trigger: {upload: 'dfs:///a/*.csv'}, output: 'dfs:///b/${run}'}")
	s.deploy("second", "{function: linecount, trigger: {upload: 'dfs:///b'}, output: 'dfs:///a/counts/${run}'}")
	s.request("PUT", "/v1/files/a/x.csv", "k\n1\n2\n2\n")
	same(t, s.lastRead("second", 1), "2\n") // it knows the table's header, and takes no marker for a file

	for definition, says := range map[string]string{
		"{function: copy, trigger: {upload: 'dfs:///c/**'}, output: 'dfs:///c/${run}'}":                                      "third would trigger itself",
		"{function: sql, options: {query: FROM input}, trigger: {upload: 'dfs:///a/counts'}, output: 'dfs:///a/${run}.csv'}": "through first and second",
	} {
		s.write("third.yaml", definition)
		s.exits(2, says, "deploy", "third.yaml")
	}
}

func TestEachFileIsInOneRunThroughFaults(t *testing.T) {
	t.Parallel()
	c := startCluster(t, shape{stores: 1, folders: true, standby: true, env: []string{"DROVER_HEARTBEAT=300ms"}})
	c.deploy("f", copier)
	const bursts, each = 20, 50
	var want strings.Builder
	for burst := range bursts {
		for i := range each {
			line := fmt.Sprintf("%02d-%02d\n", burst, i)
			c.write(fmt.Sprintf("%d/%d.txt", burst, i), line)
			want.WriteString(line)
		}
		c.ok("fs", "put", fmt.Sprint(burst), fmt.Sprint("dfs:///inbox/", burst))
		if burst%2 == 0 { // the fault then falls on the run, and otherwise on the noticing
			eventually(t, "the burst is taken", func() bool {
				fn, err := c.api.Function(t.Context(), "f")
				return err == nil && caughtUp(fn)
			})
		}
		switch burst % 5 {
		case 1, 2:
			leader := slices.IndexFunc(c.urls, func(url string) bool { return testenv.Answers(url + "/readyz")() })
			c.coordinators[max(leader, 0)].Kill()
			c.coordinators[max(leader, 0)].Start()
		case 4:
			c.nats[0].Kill()
			c.nats[0].Start()
		}
	}
	var taken int64
	for _, run := range c.awaitRuns("f", 0) {
		if taken += run.Files; run.State != api.Succeeded {
			t.Errorf("%+v", run)
		}
	}
	same(t, sortedLines(c.ok("fs", "cat", "dfs:///out/*/part-*").stdout), want.String())
	if taken != bursts*each {
		t.Errorf("the runs took %d files", taken)
	}
}

func TestUploadStartsTheFleetAndOutlastsJetStream(t *testing.T) {
	t.Parallel()
	c := startCluster(t, shape{stores: 1, folders: true, noWorkers: true, env: []string{"DROVER_HEARTBEAT=300ms"}})
	c.write("up.sh", "tr a-z A-Z")
	c.deploy("f", strings.Replace(copier, "function: copy", "function: stream\nfiles: up.sh\noptions: {mapper: sh up.sh}", 1))

	// A run that is waiting when JetStream is lost starts again.
	c.request("PUT", "/v1/files/inbox/a.txt", "a\n")
	eventually(t, "a worker is wanted", func() bool { return c.demand().Wanted > 0 })
	c.coordinators[0].Kill()
	c.nats[0].Kill()
	must(t, os.RemoveAll(c.nats[0].Dir))
	c.nats[0].Start()
	c.coordinators[0].Start()
	c.ok("fs", "fsck", "--rebuild")
	c.with(c.settings...).start("autoscale", "--min", "0", "--max", "2", "--hold", "200ms")
	same(t, c.lastRead("f", 1), "A\n")
	c.awaitWorkers(0)

	c.request("PUT", "/v1/files/inbox/b.txt", "b\n")
	same(t, c.lastRead("f", 2), "B\n")
	c.awaitWorkers(0)
}

func TestUploadTriggerOnS3(t *testing.T) {
	t.Parallel()
	env := testenv.S3(t).Env()
	s, _ := serve(t, append(env, "DROVER_SLOTS=1")...)
	s.user = s.with(env...)
	inbox := "s3://" + testenv.Bucket + "/inbox/"
	put := func(name, text string) {
		s.write("file", text+"\n")
		s.ok("fs", "cp", "--overwrite", "file://"+s.path("file"), inbox+name)
	}
	put("old.txt", "old")
	s.deploy("f", fmt.Sprintf(`
function: stream
split_size: 4
options: {mapper: "touch '%s'; while [ -e '%s' ]; do sleep 0.05; done; cat"}
trigger: {upload: "%s*.txt", poll: 100ms, quiet: 0s}
output: dfs:///out/${run}
`, s.path("begun"), s.path("shut"), inbox))
	put("a.txt", "a")
	same(t, s.lastRead("f", 1), "a\n")

	// An object that is replaced under a run fails it, and the next has the others too.
	s.ok("function", "pause", "f")
	put("a.txt", "a 2")
	put("b.txt", "b 1")
	put("c.log", "c")
	s.write("shut", "")
	must(t, os.Remove(s.path("begun")))
	s.ok("function", "resume", "f")
	eventually(t, "the first task runs", func() bool { return s.exists("begun") })
	s.ok("function", "pause", "f")
	put("b.txt", "b 2")
	must(t, os.Remove(s.path("shut")))
	eventually(t, "both objects wait", func() bool { return *s.function("f").Backlog == 2 })
	s.ok("function", "resume", "f")
	same(t, s.lastRead("f", 3), "a 2\nb 2\n")
}

func TestNotifySignsAndRetries(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	var key string
	var told []api.Run
	up := false
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		body, _ := io.ReadAll(r.Body)
		mac := hmac.New(sha256.New, []byte(key))
		_, _ = fmt.Fprintf(mac, "%s.%s", r.Header.Get("Drover-Timestamp"), body)
		if !up || r.Header.Get("Drover-Signature") != fmt.Sprintf("sha256=%x", mac.Sum(nil)) {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		told = append(told, decodeJSON[api.Run](t, string(body)))
	}))
	defer receiver.Close()
	s, server := serve(t)
	s.request("PUT", "/v1/files/in", "a\n")
	fn := decodeJSON[api.Function](t, s.request("POST", "/v1/functions/f", `
function: stream
max_attempts: 1
params: {code: 0}
options: {mapper: cat; exit $DROVER_PARAM_CODE}
input: dfs:///in
output: dfs:///out/${run}
notify: {url: "`+receiver.URL+`/private", when: [failed]}
`))
	s.ok("run", "f")
	s.exits(1, "", "run", "f", "--code", "1")
	eventually(t, "the failure to deliver is shown", func() bool { return strings.Contains(s.ok("function", "show", "f").stdout, "answered 502") })
	if shown := s.ok("function", "show", "f", "--json").stdout + server.Log(); strings.Contains(shown, "private") || strings.Contains(shown, fn.SigningKey) {
		t.Errorf("the URL or the key is shown:\n%s", shown)
	}
	server.Kill()
	mu.Lock()
	key, up = fn.SigningKey, true
	mu.Unlock()
	server.Start()
	eventually(t, "the message is delivered", func() bool { return len(s.function("f").Notes) == 0 })
	mu.Lock()
	defer mu.Unlock()
	if len(told) != 1 || told[0].State != api.Failed || told[0].Function != "f" || told[0].Error == "" {
		t.Errorf("%+v", told)
	}
}

func TestTheTutorialsReportReadsOnlyNewLogs(t *testing.T) {
	t.Parallel()
	data := "DROVER_DATA_DIR=" + t.TempDir()
	u := newUser(t).with(data)
	report, err := os.ReadFile("../examples/log-report/report.yaml")
	must(t, err)
	u.deploy("report", strings.Replace(string(report), "0 2 * * *", "@every 1s", 1))
	u.write("1.jsonl", `{"path": "/a", "status": 500, "ms": 1}`)
	u.ok("fs", "put", "1.jsonl", "dfs:///logs/1.jsonl")

	s, _ := serve(t, data)
	same(t, s.ok("fs", "cat", s.awaitRuns("report", 1)[0].Outputs[0]).stdout, "path,requests,errors,slow\n/a,1,1,0\n")
	s.request("PUT", "/v1/files/logs/web/2.jsonl", `{"path": "/b", "status": 200, "ms": 900}`)
	same(t, s.ok("fs", "cat", s.awaitRuns("report", 2)[1].Outputs[0]).stdout, "path,requests,errors,slow\n/b,1,0,1\n")
}

func TestPerFileRunsAddToOneOutput(t *testing.T) {
	t.Parallel()
	s, _ := serve(t)
	s.deploy("f", "{function: each, options: {command: tr a-z A-Z, ext: up, match: txt}, update: true, trigger: {upload: 'dfs:///in'}, output: 'dfs:///up'}")
	for i, name := range []string{"a/x.txt", "notes.md", "y.txt"} {
		s.request("PUT", "/v1/files/in/"+name, name+"\n")
		if run := s.awaitRuns("f", i+1)[i]; run.State != api.Succeeded {
			t.Fatalf("%+v", run)
		}
	}
	same(t, s.ok("fs", "cat", "/up/a/x.up", "/up/y.up").stdout, "A/X.TXT\nY.TXT\n")
	s.ok("verify", "dfs:///up")
}

func TestADocumentKeepsTheFilesThatCameEarlier(t *testing.T) {
	t.Parallel()
	s, _ := serve(t)
	s.request("PUT", "/v1/files/list.csv", "document,file\nboth,x/a/1.txt\nboth,x/a/2.txt\n")
	s.request("PUT", "/v1/files/in/x/a/1.txt", "1\n")
	s.request("PUT", "/v1/files/in/x/a/below/0.txt", "0\n")
	s.request("PUT", "/v1/files/in/x/0.txt", "0\n")
	for name, option := range map[string]string{"folders": "group: folder", "listed": "manifest: 'dfs:///list.csv'"} {
		s.deploy(name, fmt.Sprintf("{function: each, options: {command: 'cat {in}', ext: all, %s}, update: true, trigger: {upload: 'dfs:///in'}, output: 'dfs:///%s'}", option, name))
	}
	s.request("PUT", "/v1/files/in/x/a/2.txt", "2\n")
	s.awaitRuns("folders", 1)
	s.awaitRuns("listed", 1)
	same(t, s.ok("fs", "cat", "/folders/**/*.all", "/listed/both.all").stdout, "1\n2\n1\n2\n")
}

func TestUploadsLoadAKeyedTable(t *testing.T) {
	t.Parallel()
	s, _ := serve(t)
	s.ok("table", "create", "people")
	const load = "{function: sql, options: {query: FROM input, key: id}, trigger: {upload: 'dfs:///in'}, output: 'table://people'}"
	if said := s.deploy("f", strings.Replace(load, "FROM input", `"FROM 'dfs:///in'"`, 1)).stderr; !strings.Contains(said, "reads its whole input") {
		t.Errorf("deploy said %q", said)
	}
	same(t, s.deploy("f", load).stderr, "")
	for i, rows := range []string{"id,name\n1,ann\n2,bob\n", "no,key\n1,2\n", "id,name\n2,bea\n"} {
		s.request("PUT", fmt.Sprintf("/v1/files/in/%d.csv", i), rows)
		if run := s.awaitRuns("f", i+1)[i]; (run.State == api.Failed) != (i == 1) {
			t.Fatalf("%+v", run)
		}
	}
	same(t, s.ok("table", "scan", "people").stdout, "1\tname\tann\n2\tname\tbea\n")
}
