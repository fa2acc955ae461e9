package e2e

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"example.com/drover/infra/testenv"
)

// streamPlaces runs a test embedded and against a server.
func streamPlaces(t *testing.T, test func(t *testing.T, u *user)) {
	t.Run("embedded", func(t *testing.T) { test(t, newUser(t)) })
	t.Run("serve", func(t *testing.T) {
		s, _ := serve(t)
		test(t, s.user)
	})
}

func TestStreamShipsFilesAndReports(t *testing.T) {
	t.Parallel()
	streamPlaces(t, func(t *testing.T, u *user) {
		u.write("in/a.txt", "b\na\n")
		u.write("tools/bin/tag", `while read -r line; do echo "$line	$GREETING $(basename "$DROVER_INPUT_FILE") $(cat side.txt)"; done
			echo reporter:counter:lines,tagged,2 >&2; echo a note from the mapper >&2; env >&2`)
		u.write("side.txt", "aside")
		u.shell("tar -C tools -czf tools.tgz bin")
		job := u.job("run", "stream", "--archive", "tools.tgz#kit", "--file", "side.txt", "--env", "GREETING=hello",
			"--mapper", "kit/bin/tag", "--reducer", "cat", "in", "-o", "out")
		same(t, u.read("out/part-r-00000"), "a\thello a.txt aside\nb\thello a.txt aside\n")
		if job.Counters["lines.tagged"] != 2 || job.Tasks.Total != 2 {
			t.Errorf("got %+v", job)
		}
		logs := u.ok("job", "logs", job.ID).stdout
		if !strings.Contains(logs, "a note from the mapper") || strings.Contains(logs, "reporter:") || strings.Contains(logs, token) {
			t.Errorf("the logs are:\n%s", logs)
		}
	})
}

func TestStreamBadLine(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "python3")
	u := newUser(t)
	u.write("numbers.txt", "1\nx\n3\n")
	args := []string{"run", "stream", "numbers.txt", "-o", "out", "--reducer", "awk '{sum += $1} END {print sum}'",
		"--mapper", `python3 -c 'import sys; [print(int(line)) for line in sys.stdin]'`}
	if r := u.exits(1, "numbers.txt line 2", args...); !strings.Contains(r.stderr, "ValueError") || u.exists("out/_SUCCESS") {
		t.Errorf("got %+v", r)
	}
	u.ok(append(args, "--max-rejects", "1")...)
	same(t, u.parts("out"), "4\n")
	if reject := decodeJSON[map[string]any](t, u.read("out/_rejects.jsonl")); reject["record"] != "x" || reject["line"] != 2.0 {
		t.Errorf("got %v", reject)
	}
}

func TestStreamNamesABadLineAmongManyFiles(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	for _, name := range strings.Split("abcdefghijklmnopqrstuvwxyz", "") {
		u.write("in/"+name, "1\n2\n")
	}
	u.write("in/t", "1\nx\n")
	args := []string{"run", "stream", "in", "-o", "out", "--split-size", "1MiB", "--mapper", "awk '/x/ {exit 1} {print}'"}
	u.exits(1, "in/t line 2", args...)
	u.ok(append(args, "--max-rejects", "1")...)
	same(t, u.parts("out"), strings.Repeat("1\n2\n", 19)+"1\n"+strings.Repeat("1\n2\n", 6))
}

func TestStreamSkipsEachHeaderOnce(t *testing.T) {
	t.Parallel()
	streamPlaces(t, func(t *testing.T, u *user) {
		for i := range 40 {
			u.write(fmt.Sprint("small/", i), "head\nrow\n")
		}
		u.write("large", "head\n"+strings.Repeat("row\n", 50_000))
		u.ok("fs", "put", "--block-size", "64KiB", "large", "dfs:///large")
		count := func(args ...string) result {
			return u.ok(append([]string{"run", "stream", "--mapper", "tail -n +2", "--reducer", "awk 'END {print NR}'", "-o", "-"}, args...)...)
		}
		same(t, count("small").stdout, "40\n")
		same(t, count("small", "--per-file=false", "--split-size", "1GiB").stdout, "79\n")
		matches(t, count("dfs:///large").stderr, "note: 3 mappers began in the middle of a file.*--whole-files")
		r := count("dfs:///large", "small", "--whole-files", "--max-rejects", "1", "--split-size", "1KiB")
		if same(t, r.stdout, "50040\n"); strings.Contains(r.stderr, "note:") {
			t.Errorf("got %s", r.stderr)
		}
	})
}

func TestStreamRetriesAFailedPipeline(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "bash")
	u := newUser(t)
	u.write("in", "a\n")
	job := u.job("run", "stream", "in", "-o", "out", "--env", "MARK="+u.path("mark"),
		"--mapper", `{ cat; echo reporter:counter:runs,counted,1 >&2; ! mkdir "$MARK"; } | cat`)
	if same(t, u.parts("out"), "a\n"); job.Tasks.Attempts != 2 || job.Counters["runs.counted"] != 1 {
		t.Errorf("got %+v", job)
	}
}

func TestStreamCachesOnlyWhenPure(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("in", "b\na\n")
	u.ok("fs", "put", "in", "dfs:///in")
	for flag, want := range map[string]int{"--pure": 1, "--pure=false": 0} {
		args := []string{"run", "stream", flag, "--mapper", "cat", "--reducer", "cat", "dfs:///in", "-o", "out", "--overwrite"}
		u.ok(args...)
		if job := u.job(args...); job.Tasks.Cached != want {
			t.Errorf("%s: got %+v", flag, job.Tasks)
		}
		same(t, u.parts("out"), "a\nb\n")
	}
}

// A lifeline is a named pipe, which ends once every process that holds it has.
type lifeline struct {
	t    *testing.T
	pipe *os.File
}

// hang returns a mapper that never ends and has a grandchild, both on a lifeline.
func hang(u *user) (mapper string, l lifeline) {
	must(u.t, syscall.Mkfifo(u.path("lifeline"), 0o600))
	pipe, err := os.OpenFile(u.path("lifeline"), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	must(u.t, err)
	u.t.Cleanup(func() { _ = pipe.Close() })
	return `exec 3>'` + pipe.Name() + `'; (trap '' TERM INT HUP; echo >&3; sleep 1000) & sleep 1000 | cat`, lifeline{u.t, pipe}
}

func (l lifeline) read() (int, error) {
	_ = l.pipe.SetReadDeadline(time.Now().Add(time.Second))
	return l.pipe.Read(make([]byte, 1))
}

func (l lifeline) awaitStart() {
	eventually(l.t, "the mapper runs", func() bool { n, _ := l.read(); return n > 0 })
}

func (l lifeline) awaitEnd() {
	eventually(l.t, "the mapper's processes have ended", func() bool { _, err := l.read(); return errors.Is(err, io.EOF) })
}

func TestStreamLeavesNoProcess(t *testing.T) {
	t.Parallel()
	t.Run("timeout", func(t *testing.T) {
		u := newUser(t)
		u.write("in", "a\n")
		mapper, l := hang(u)
		u.exits(1, "--task-timeout", "run", "stream", "--mapper", mapper, "in", "-o", "out", "--task-timeout", "4s", "--max-attempts", "1")
		l.awaitStart()
		l.awaitEnd()
	})
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			u := newUser(t)
			u.write("in", "a\n")
			mapper, l := hang(u)
			c := u.start("run", "stream", "--mapper", mapper, "in", "-o", "out")
			l.awaitStart()
			must(t, c.Process.Signal(signal))
			c.wait()
			l.awaitEnd()
		})
	}
	t.Run("cancel", func(t *testing.T) {
		s, _ := serve(t)
		s.write("in", "a\n")
		s.ok("fs", "put", "in", "dfs:///in")
		mapper, l := hang(s.user)
		id := s.submit("stream", "--mapper", mapper, "dfs:///in", "-o", "dfs:///out")
		l.awaitStart()
		s.ok("job", "cancel", id)
		l.awaitEnd()
	})
}

func TestEachRunsAScriptWithCRLF(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("in/a", "a\n")
	u.write("up", "#!/bin/sh\r\ncat \"$1\"\r\necho end\r\n")
	u.ok("run", "each", "--file", "up", "--command", "up {in}", "--ext", "t", "in", "-o", "out")
	same(t, u.read("out/a.t"), "a\nend\n")
	u.shell("tar -czf kit.tgz up")
	u.exits(1, "kit/up has CRLF line ends", "run", "each", "--archive", "kit.tgz#kit", "--command", "sh kit/up {in}", "--ext", "t", "in", "-o", "failed")
}

func TestEachFile(t *testing.T) {
	t.Parallel()
	streamPlaces(t, func(t *testing.T, u *user) {
		names := []string{"a+b", "a b", "a%20b", "x,y", "q?", "p.*>", "$(id)", "-rf", "it's", `"q"`, "new\nline", "sub/deep"}
		for _, name := range names {
			u.write("in/"+name+".txt", "of "+name)
		}
		u.write("in/torn.txt", "torn")
		args := []string{"run", "each", "--ext", "up", "in", "-o", "out", "--command",
			`if grep -q torn "{in}"; then echo cannot read this >&2; exit 1; fi; tr a-z A-Z <{in} >{out}; echo spoilt >{in}`}
		u.exits(3, "", args...)
		for _, name := range names {
			same(t, u.read("out/"+name+".up"), strings.ToUpper("of "+name))
			same(t, u.read("in/"+name+".txt"), "of "+name)
		}
		if rejects := u.read("out/_rejects.jsonl"); !strings.Contains(rejects, "cannot read this") || u.exists("out/torn.up") || u.exists("out/_SUCCESS") {
			t.Errorf("the rejects are %s", rejects)
		}
		u.write("in/torn.txt", "mended")
		u.ok(append(args, "--update")...)
		if same(t, u.read("out/torn.up"), "MENDED"); !u.exists("out/_SUCCESS") {
			t.Error("the update left no _SUCCESS")
		}
	})
}
