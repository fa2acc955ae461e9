package e2e

import (
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"example.com/drover/blocks/ingest"
)

// piped starts an ingest of standard input, and returns both ends of its pipe too.
func (u *user) piped(args ...string) (c *command, r, w *os.File) {
	r, w, err := os.Pipe()
	must(u.t, err)
	u.t.Cleanup(func() { _, _ = r.Close(), w.Close() })
	c = u.command(append([]string{binary, "ingest", "-"}, args...)...)
	c.Stdin = r
	return c.begin(), r, w
}

func pour(t *testing.T, w io.Writer, values ...string) {
	t.Helper()
	_, err := io.WriteString(w, strings.Join(values, "\n")+"\n")
	must(t, err)
}

func TestIngestFlushesOnASignal(t *testing.T) {
	t.Parallel()
	u, whole := newUser(t), numbered(0, 100_000) // more than a pipe holds, so the command has begun to read
	for signal, code := range map[syscall.Signal]int{syscall.SIGTERM: 0, syscall.SIGINT: 130} {
		folder := fmt.Sprint("dfs:///", code)
		c, _, w := u.piped(folder, "--roll", "1h")
		pour(t, w, append(whole, `{"n":100000}`)...)
		_, err := w.WriteString(`{"n":1`)
		must(t, err)
		c.end(signal, code)
		u.holdsOnce(folder, 100_001)
		same(t, u.ok("fs", "cat", folder+"/.aside").stdout, `{"n":1`)
	}

	// A writer that goes on finds the pipe cut between records, and its next reader gets the others.
	c, r, w := u.piped("dfs:///in", "--roll", "1h")
	pour(t, w, whole...)
	const n = 1_000_000
	more := strings.Join(numbered(len(whole), n), "\n")
	must(t, c.Process.Signal(syscall.SIGTERM))
	go func() {
		_, _ = io.WriteString(w, more)
		_ = w.Close()
	}()
	c.wait()
	next := u.command(binary, "ingest", "-", "dfs:///in")
	next.Stdin = r
	next.begin().wait()
	u.holdsOnce("dfs:///in", n)
}

func TestATriggerSeesEachRolledFile(t *testing.T) {
	t.Parallel()
	c := startCluster(t, shape{stores: 1})
	team, b := c.team("ann"), newJetStream(t)
	const in = "dfs:///teams/ann/in"
	c.deploy("f", "function: sql\noptions: {query: \"SELECT n FROM input\"}\ntrigger: {upload: \""+in+"\"}\noutput: dfs:///out/${run}\n")
	b.send("0", "not\na row")
	team.ok("ingest", b.url(), in, "--until-end", "--columns", "n", "--set-aside")

	// Several pipes share the folder, and their files appear while they are open.
	var running []*command
	for i := range 2 {
		ingest, _, w := team.piped(in, "--header", "--roll", "50ms")
		pour(t, w, "n", fmt.Sprint(1+2*i))
		ingest.awaitWords(".csv.gz: 1 record", 1)
		pour(t, w, fmt.Sprint(2+2*i))
		ingest.awaitWords(".csv.gz: 1 record", 2)
		running = append(running, ingest)
	}
	team.holdsOnce(in, 5)
	same(t, team.ingested(in), "n\n0\nn\n1\nn\n2\nn\n3\nn\n4\n")
	eventually(t, "the runs have read every file", func() bool {
		return c.run("sql", "SELECT sum(n) n FROM 'dfs:///out/*'").stdout == "n\n10\n"
	})
	c.awaitRuns("f", 0)
	c.holdsOnce("dfs:///out/*", 5)
	for _, ingest := range running {
		ingest.end(syscall.SIGTERM, 0)
	}
}

func TestIngestKeepsWhatStorageDoesNotTake(t *testing.T) {
	t.Parallel()
	s, server := serve(t)
	team := s.team("ann").with("TMPDIR=" + s.dir)
	c, _, w := team.piped("dfs:///teams/ann", "--roll", "10ms")
	pour(t, w, "a")
	c.awaitWords(".txt.gz: ", 1)
	server.Kill()
	pour(t, w, "b")
	c.awaitWords("waiting for", 1)
	server.Start()
	c.awaitWords(".txt.gz: ", 2)
	same(t, s.ingested("dfs:///teams/ann"), "a\nb\n")

	s.ok("token", "revoke", "ann")
	pour(t, w, "c")
	if r := c.wait(); r.code != 1 || !strings.Contains(r.stderr, "since the last file is in "+s.dir) {
		t.Errorf("%+v", r)
	}
	same(t, s.shell("gzip -dc drover-ingest-*/*.gz"), "c\n")
}

func TestATablesHeaderNeedsNoFlag(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	ingest := func(folder, text string, code int, flags ...string) {
		t.Helper()
		c, _, w := u.piped(append(flags, folder, "--roll-size", "4")...)
		pour(t, w, text)
		must(t, w.Close())
		if r := c.wait(); r.code != code || code != 0 && !strings.Contains(r.stderr, "--header=false") {
			t.Errorf("%q: exit %d: %s", text, r.code, r.stderr)
		}
	}
	ingest("dfs:///sure", "name,n\nann,1\nbob,2\ncy,4", 0)
	same(t, u.ok("sql", "SELECT sum(n) n FROM 'dfs:///sure'").stdout, "n\n7\n")
	ingest("dfs:///titled", "Sales\r\n\r\nname;n;price (€)\r\nann;1;2,5\r\nbob;2;1\r\ncy;4;1", 0)
	same(t, u.ok("sql", "SELECT sum(n) n FROM 'dfs:///titled'").stdout, "n\n7\n")
	const words = "name,city\nann,rome\nbob,oslo"
	ingest("dfs:///unsure", words, 2)
	same(t, u.ok("fs", "cat", "dfs:///unsure/.aside").stdout, words+"\n")
	ingest("dfs:///lines", words, 0, "--header=false")
	same(t, u.ingested("dfs:///lines"), words+"\n")
}

func TestAHeaderThatComesAloneWaitsForItsFirstRow(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	c, _, w := u.piped("dfs:///slow", "--roll-size", "4")
	pour(t, w, "name,km/h", "")
	time.Sleep(2 * ingest.PollWait) // the pause is the input
	pour(t, w, "ann,1", "bob,2", "cy,4")
	must(t, w.Close())
	if r := c.wait(); r.code != 0 {
		t.Fatal(r.stderr)
	}
	same(t, u.ok("sql", `SELECT sum("km/h") n FROM 'dfs:///slow'`).stdout, "n\n7\n")
}
