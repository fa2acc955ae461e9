package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// gated is a command that copies its input, but waits at the line "wait" until the file "go" exists.
func (u *user) gated() string {
	return fmt.Sprintf(`tee seen; while grep -q wait seen && [ ! -e %q ]; do sleep 0.05; done`, u.path("go"))
}

// killAt runs a job until a condition holds.
func (u *user) killAt(holds func() bool, args ...string) {
	u.t.Helper()
	c := u.start(args...)
	eventually(u.t, "the job has got far enough", holds)
	must(u.t, c.Process.Kill())
	c.wait()
	u.write("go", "")
}

func (u *user) done(tasks int) func() bool {
	return func() bool {
		r := u.run("job", "status", "--json")
		return r.code == 0 && strings.Contains(r.stdout, `"running"`) && strings.Contains(r.stdout, fmt.Sprintf(`"done": %d,`, tasks))
	}
}

func TestResumeRemakesStagedPartsThatDiffer(t *testing.T) {
	t.Parallel()
	u := newUser(t).with("DROVER_SLOTS=1")
	u.write("in", stagedInput())
	job := newStagedJob(u, "in", eachWord)
	job.open("map")
	u.killAt(func() bool { return len(job.runs("reduced")) == 2 && u.done(stagedMaps+1)() }, append([]string{"run", "-o", "out"}, job.args...)...)
	staged, _ := filepath.Glob(u.path("out/_temporary/*/*"))
	for _, name := range staged {
		name, _ = filepath.Rel(u.dir, name)
		u.forge(name, strings.Repeat("\x00", len(u.read(name))))
	}
	job.open("reduce")
	cleanOutcome(t).check(u, u.job("job", "resume"), "out")
	if n := len(job.runs("mapped")); n != stagedMaps {
		t.Errorf("%d maps ran", n)
	}
}

// Tasks have several documents, and the outputs differ at each run.
func TestResumeRemakesPublishedFilesThatDiffer(t *testing.T) {
	t.Parallel()
	for _, update := range []string{"--update=false", "--update"} {
		u := newUser(t).with("DROVER_SLOTS=1")
		args := []string{"run", "each", "--command", u.gated() + "; echo $$", "--ext", "o", "in", "-o", "out", update}
		want := ""
		for i := 10; i < 50; i++ {
			u.write(fmt.Sprint("in/", i), fmt.Sprintln(i))
			want += fmt.Sprintln(i)
		}
		if update == "--update" { // the resumed job will not have planned these
			u.ok(args...)
		}
		u.write("in/50", "50\n")
		u.write("in/51", "51\n")
		u.write("in/z", "wait\n")
		u.killAt(func() bool { return u.exists("out/51.o") }, args...)
		kept := u.read("out/30.o")
		u.write("out/10.o", "")
		u.forge("out/13.o", strings.Repeat("x", len(u.read("out/13.o"))))
		u.shell("rm out/16.o out/51.o; echo mine >new; mv new out/18.o")
		r := u.exits(0, "10.o, 13.o, 18.o", "job", "resume")
		same(t, u.shell("head -qn 1 out/*.o"), want+"50\n51\nwait\n")
		same(t, u.read("out/30.o"), kept)
		if lines := strings.Count(u.read("out/_manifest.jsonl"), "\n"); lines != 43 {
			t.Errorf("%d entries after %s", lines, r.stderr)
		}
		u.makes(0, 43, append(args, "--update")...)
	}
}

func TestFilesThatGoWhileTheJobRunsAreMadeAgain(t *testing.T) {
	t.Parallel()
	u := newUser(t).with("DROVER_SLOTS=1")
	for _, name := range []string{"a", "b", "c"} {
		u.write("in/"+name, name+"\n")
	}
	u.write("in/z", "wait\n")
	start := func(output string, more ...string) *command {
		must(t, os.RemoveAll(u.path("go")))
		return u.start(append([]string{"run", "each", "--command", u.gated(), "--ext", "o", "--split-size", "1", "in", "-o", output}, more...)...)
	}
	succeeds := func(c *command) {
		u.write("go", "")
		if r := c.wait(); r.code != 0 || !strings.Contains(r.stderr, "are made again") {
			t.Fatal(r.stderr)
		}
	}

	c := start("out")
	eventually(t, "files are published", func() bool { return u.exists("out/a.o") && u.exists("out/b.o") })
	u.shell("rm out/a.o; : >out/b.o; ln -s nowhere out/broken")
	succeeds(c)
	same(t, u.shell("cat out/*.o; grep -c . out/_manifest.jsonl"), "a\nb\nc\nwait\n4\n")

	c = start("dfs:///out")
	eventually(t, "a file is published", func() bool { return u.run("fs", "rm", "dfs:///out/a.o").code == 0 })
	succeeds(c)
	same(t, u.ok("fs", "cat", "dfs:///out/*.o").stdout, "a\nb\nc\nwait\n")

	// These are outputs that --update has passed over.
	u.shell("rm out/broken out/c.o out/z.o")
	c = start("out", "--update")
	eventually(t, "a file is published", func() bool { return u.exists("out/c.o") })
	u.shell("rm out/a.o; : >out/b.o")
	succeeds(c)
	same(t, u.shell("cat out/*.o; grep -vc stale out/_manifest.jsonl"), "a\nb\nc\nwait\n4\n")

	// Each of two tasks takes away what the other has made.
	u.write("two/a", "b\n")
	u.write("two/b", "a\n")
	u.exits(1, "keep being removed", "run", "each", "--ext", "o", "--split-size", "1", "two", "-o", "taken", "--command",
		fmt.Sprintf(`other=%q/$(cat).o; if ! mkdir %q; then until rm "$other"; do sleep 0.05; done; fi; echo made`, u.path("taken"), u.path("first")))
	if u.exists("taken/_SUCCESS") {
		t.Error("it has a _SUCCESS")
	}
}

func TestARestartedServerRemakesDeletedFiles(t *testing.T) {
	t.Parallel()
	data := "DROVER_DATA_DIR=" + t.TempDir()
	s, server := serve(t, "DROVER_SLOTS=1", data)
	s.write("in/a", "a\n")
	s.write("in/b", "wait\n")
	id := s.submit("each", "--command", s.gated(), "--ext", "o", "in", "-o", "dfs:///out")
	eventually(t, "a file is published", func() bool { return s.run("fs", "rm", "dfs:///out/a.o").code == 0 })
	server.Kill()
	s.write("go", "")
	server.Start()
	s.ok("job", "wait", id)
	same(t, s.ok("fs", "cat", "dfs:///out/*.o").stdout, "a\nwait\n")
}

func TestResumeChecksWhatAnEarlierStepHasCommitted(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]func(*user){
		"zeroed":   func(u *user) { u.forge("first/part-r-00000", "\x00\x00\x00\x00") },
		"emptied":  func(u *user) { u.write("first/part-r-00000", "") },
		"deleted":  func(u *user) { must(t, os.RemoveAll(u.path("first"))) },
		"unmarked": func(u *user) { must(t, os.Remove(u.path("first/_SUCCESS"))) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			u.write("in", "b\na\n")
			u.write("job.yaml", fmt.Sprintf(`
max_attempts: 1
steps:
  - {name: first, function: sort, input: in, output: first, reducers: 1}
  - {name: second, function: stream, input: first, files: first, output: out, options: {mapper: 'test -e %s && cat - first/*'}}
`, u.path("mended")))
			u.exits(1, `step "second"`, "run", "-f", "job.yaml")
			damage(u)
			u.write("mended", "")
			u.ok("job", "resume")
			same(t, u.parts("first")+u.parts("out"), "a\nb\na\nb\na\nb\n")
		})
	}
}

func TestResumeRefusesToRemakeWhatWasPublishedFrom(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("in", "a\n")
	u.write("job.yaml", `
max_attempts: 1
steps:
  - {name: first, function: sort, input: in, output: first, reducers: 1}
  - {name: second, function: sort, input: first, output: second}
  - {name: third, function: stream, input: second, output: out, options: {mapper: 'false'}}
`)
	u.exits(1, `step "third"`, "run", "-f", "job.yaml")
	u.shell("rm first/part-*")
	u.exits(1, `since step "second" began to publish`, "job", "resume")
	same(t, u.shell("ls first"), "_SUCCESS\n")
}

func TestResumeChecksTheInputOfFinishedTasks(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		change func(*user)
		want   string
	}{
		"edited": {func(u *user) { u.write("in/a", "longer\n") }, ""},
		"forged": {func(u *user) { u.forge("in/a", "new\n") }, "new\nzzzz\n"},
		"chmod":  {func(u *user) { u.shell("chmod 600 in/*") }, "old\nzzzz\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			u.write("in/a", "old\n")
			u.write("in/b", "zzzz\n")
			u.exits(1, "reduce", "run", "stream", "--mapper", "cat", "--reducer", "test -e "+u.path("mended")+" && cat", "--max-attempts", "1", "in", "-o", "out")
			u.write("mended", "")
			if c.change(u); c.want == "" {
				u.exits(1, "in/a has changed", "job", "resume")
				return
			}
			u.ok("job", "resume")
			same(t, u.parts("out"), c.want)
		})
	}
}
