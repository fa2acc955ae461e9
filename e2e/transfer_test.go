package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/transfer"
	"example.com/drover/functions/builtin"
)

// carried lists the files that clients have left on a server.
func (u *user) carried() string {
	var files strings.Builder
	for line := range strings.Lines(u.run("fs", "ls", "-R", "dfs:///.drover").stdout) {
		if !strings.HasSuffix(line, "/\n") && !strings.Contains(line, "/shipped/") {
			files.WriteString(line)
		}
	}
	return files.String()
}

func TestPrintingResults(t *testing.T) {
	t.Parallel()
	s, _ := serve(t)
	embedded := newUser(t)
	for name, u := range map[string]*user{"embedded": embedded.with("DROVER_DATA_DIR=" + embedded.path(".data")), "server": s.user} {
		t.Run(name, func(t *testing.T) {
			u := u.in(t)
			u.write("t.csv", "\"k\nk\",n\na,1\nb,2\nc,3\nd,4\ne,5\n")
			same(t, u.ok("run", "linecount", ".", "-o", "-").stdout, "7\n")
			same(t, u.job("job", "status").Outputs[0], "-")
			table := u.ok("run", "aggregate", "--by", "k\nk", "--count", "--reducers", "8", "t.csv", "-o", "-").stdout
			rows, headed := strings.CutPrefix(table, "\"k\nk\",count\n")
			if !headed || sortedLines(rows) != "a,1\nb,1\nc,1\nd,1\ne,1\n" {
				t.Errorf("the table is %q", table)
			}
			u.write("long", strings.Repeat("line\n", 200_000))
			same(t, u.shell(`{ "$1" run sort long -o -; echo $? >code; } | head -n 1; cat code`, binary), "line\n0\n")
			u.exits(2, "pipe it to gzip", "run", "sort", "long", "-o", "-", "--compress", "gzip")
		})
	}
	if left, _ := os.ReadDir(embedded.path(".data/deliveries")); len(left) > 0 {
		t.Errorf("left %v", left)
	}
	eventually(t, "the server has dropped the uploads", func() bool { return s.carried() == "" })
}

func TestLocalFilesAgainstACluster(t *testing.T) {
	t.Parallel()
	c := startCluster(t, shape{folders: true})
	text := prose(5, 50_000)
	c.write("in/a b", text)
	c.write("in/d/q?.gz", gzipText("z z\n"))
	c.write("in/.secret", "stays here")

	r := c.exits(0, "uploading 2 files (49 KiB)", "run", "wordcount", "in", "-o", "out", "--reducers", "3", "--json")
	same(t, sortedLines(c.parts("out")), wordCounts(text+"z z\n"))
	if job := decodeJSON[api.Job](t, r.stdout); job.Counters["input_skipped"] != 1 || !strings.HasSuffix(job.Outputs[0], "/out") {
		t.Errorf("%+v", job)
	}
	for _, args := range [][]string{{"job", "status"}, {"job", "ls", "--json"}, {"job", "wait", "--json"}} {
		if shown := c.ok(args...).stdout; strings.Contains(shown, "dfs:") || !strings.Contains(shown, "/out") {
			t.Errorf("%v shows %s", args, shown)
		}
	}
	if job := c.job("run", "wordcount", "in", "-o", "dfs:///out", "--reducers", "3"); job.Tasks.Cached == 0 {
		t.Error("the same files, uploaded again, are mapped again")
	}
	for says, out := range map[string]string{"out exists": "out", "dfs:///out exists": "dfs:///out", "overlaps": "in/out"} {
		if r := c.exits(2, says, "run", "sort", "in", "-o", out); strings.Contains(r.stderr, "uploading") {
			t.Errorf("%s is refused after the upload", out)
		}
	}
	c.write("out/notes", "mine")
	c.ok("run", "sort", "in/**/*.gz", "-o", "out", "--overwrite")
	same(t, c.parts("out")+c.read("out/notes"), "z z\nmine")

	c.write("lib/large", strings.Repeat("x", 300_000))
	for _, size := range []string{"2 files", "1 file"} {
		c.exits(0, "uploading "+size, "run", "stream", "--file", "lib/large#side", "--mapper", `wc -c <side; echo "$DROVER_INPUT_FILE"`, "in/d", "-o", "shipped", "--overwrite")
		if got := strings.Fields(c.parts("shipped")); got[0] != "300000" || strings.Contains(got[1], "dfs:") || !strings.HasSuffix(got[1], "/in/d/q?.gz") {
			t.Errorf("the mapper saw %q", got)
		}
	}
	if err := syscall.Mkfifo(c.path("lib/pipe"), 0o600); err != nil {
		t.Fatal(err)
	}
	same(t, c.ok("run", "stream", "--file", "lib", "--mapper", "ls lib", "in/d", "-o", "-").stdout, "large\n")
	c.ok("job", "wait", c.submit("linecount", "in/d", "-o", "dfs:///submitted"))
	same(t, c.parts("dfs:///submitted"), "1\n")
	eventually(t, "the server has dropped the uploads", func() bool { return c.carried() == "" })

	c.write("cut.gz", gzipText(text)[:100])
	if r := c.exits(1, "/cut.gz is cut short", "run", "sort", "cut.gz", "-o", "failed"); strings.Contains(r.stderr, "dfs:") || c.exists("failed") {
		t.Error(r.stderr)
	}
}

func TestUpdatingALocalOutputThroughAServer(t *testing.T) {
	t.Parallel()
	s, _ := serve(t)
	args := []string{"run", "each", "--command", "grep -v bad {in} >{out}", "--ext", "o", "in", "-o", "out"}
	for name, text := range map[string]string{"same": "1\n", "edited": "2\n", "d/mended": "bad\n"} {
		s.write("in/"+name, text)
	}
	s.exits(3, "/out/_rejects.jsonl", args...)
	if rejects := s.read("out/_rejects.jsonl"); s.exists("out/_SUCCESS") || !strings.Contains(rejects, "/in/d/mended") || strings.Contains(rejects, "dfs:") {
		t.Fatal(rejects)
	}
	s.exits(2, "--update", args...)
	s.write("in/edited", "3\n")
	s.write("in/d/mended", "4\n")
	s.write("out/mine", "5\n")
	if job := s.job(append(args, "--update")...); job.Counters["documents"] != 2 {
		t.Errorf("%v", job.Counters)
	}
	same(t, s.shell(`cd out; cat same.o edited.o d/mended.o mine; grep -c . _manifest.jsonl; ls -d _*`), "1\n3\n4\n5\n3\n_SUCCESS\n_manifest.jsonl\n")
}

func TestWaitAndResumeDeliver(t *testing.T) {
	t.Parallel()
	s, _ := serve(t)
	s.write("in", "line\n")
	for next, signal := range map[string]syscall.Signal{"wait": syscall.SIGKILL, "resume": syscall.SIGINT} {
		const mapper = `: >"$T.began"; until [ -e "$T.go" ]; do sleep 0.05; done; cat`
		run := s.start("run", "stream", "--mapper", mapper, "--env", "T="+s.path(next), "in", "-o", next)
		eventually(t, "the task runs", func() bool { return s.exists(next + ".began") })
		s.exits(2, "is writing to", "run", "sort", "in", "-o", next)
		must(t, run.Process.Signal(signal))
		run.wait()
		s.write(next+".go", "")
		jobs, err := s.api.Jobs(t.Context(), api.Page{Limit: 1})
		must(t, err)
		s.exits(0, "/"+next+"\n", "job", next, jobs.Items[0].ID)
		same(t, s.parts(next), "line\n")
	}
}

func TestTheGoClientCarriesLocalFiles(t *testing.T) {
	t.Parallel()
	s, _ := serve(t)
	ctx, state := t.Context(), t.TempDir()
	s.write("in/a.log", "a\n")
	s.write("in/.hidden.log", "h\n")
	names := map[string]any{"mapper": `cat; echo "$DROVER_INPUT_FILE"`}
	courier := transfer.New(s.api, builtin.All(), state)
	job, err := courier.Submit(ctx, api.Spec{Steps: []api.Step{
		{Name: "a", Function: "stream", Options: names, Input: []string{s.path("in/*.log")}, Output: s.path("out")},
		{Name: "b", Function: "stream", Options: names, Input: []string{"a"}, Output: "-"},
	}})
	must(t, err)
	courier.Close(ctx)
	job, err = api.Wait(ctx, s.api, job.ID)
	must(t, err)
	same(t, strings.Join(job.Outputs, " "), s.path("out")+" -")
	if job.Counters["input_skipped"] != 1 {
		t.Error(job.Counters)
	}

	var printed strings.Builder
	later := transfer.New(s.api, builtin.All(), state)
	later.Stdout = &printed
	must(t, later.Deliver(ctx, job))
	same(t, s.parts("out"), "a\n"+s.path("in/a.log")+"\n")
	same(t, printed.String(), s.parts("out")+s.path("out/part-m-00000")+"\n")
	eventually(t, "the server has dropped the copies", func() bool { return s.carried() == "" })
}

func TestAnUpdateSendsNothingInPlaceOfTheOutput(t *testing.T) {
	t.Parallel()
	s, _ := serve(t)
	const text = "drover: this file has stayed with the client\n" // which once stood for such a file
	args := []string{"run", "each", "--command", "cp {in} {out}", "--ext", "o", "in", "-o", "out", "--update"}
	s.write("in/a", text)
	s.ok(args...)
	same(t, s.read("out/a.o"), text)

	s.write("in/b", text)
	s.write("in/taken", "new\n")
	s.write("out/taken.o", "mine\n")
	s.write("in/empty", "filled\n")
	s.write("out/empty.o", "")
	s.exits(3, s.path("out/_rejects.jsonl"), args...)
	same(t, s.shell("cd out; cat a.o b.o taken.o empty.o; grep -c 'does not list' _rejects.jsonl"), text+text+"mine\nfilled\n1\n")
	if carried := s.carried(); strings.Contains(carried, "a.o") || strings.Contains(carried, "taken.o") || strings.Contains(carried, s.path("in")) {
		t.Error(carried)
	}
	if manifest := s.read("out/_manifest.jsonl"); strings.Count(manifest, "\n") != 3 || strings.Contains(manifest, ".drover") {
		t.Error(manifest)
	}
}
