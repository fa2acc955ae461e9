package e2e

import (
	"strings"
	"testing"
)

// moody does to each line what the line says.
const moody = `package moody

import (
	"bytes"
	"fmt"
	"os"

	"example.com/drover/functions/mr"
)

var hoard [][]byte

var Function = &mr.Function{Plan: mr.MapReduce{Map: func(t *mr.Task, line []byte) error {
	fmt.Printf("saw %s\n", line)
	switch string(line) {
	case "panic":
		panic("told to")
	case "crash":
		go panic("told to")
		select {}
	case "hoard":
		for range 2048 {
			hoard = append(hoard, bytes.Repeat(line, 200_000))
		}
	case "bad":
		return mr.Bad("told to")
	}
	side, err := os.ReadFile("side.txt")
	t.Emit(line, fmt.Appendf(side, " %s %q", os.Getenv("COLOUR"), os.Getenv("DROVER_TOKEN")))
	return err
}}.Plan}
`

func TestNewFunctionRunsWithNoNetwork(t *testing.T) {
	t.Parallel()
	text := prose(1, 200_000)
	remote := startCluster(t, shape{folders: true})
	for _, u := range []*user{newUser(t), remote.user} {
		u = u.with("GOPROXY=off")
		u.write("in.txt", text)
		u.ok("new", "counter")
		u.ok("run", "./counter", "in.txt", "-o", "out", "--split-size", "30000", "--reducers", "3")
		same(t, sortedLines(u.parts("out")), wordCounts(text))

		u.write("few.txt", "a b a\n")
		same(t, u.ok("run", "./counter", "--min-count", "2", "few.txt", "-o", "-").stdout, "a\t2\n")
		u.exits(2, "not empty", "new", ".")
		u.write("counter/typo.go", "package counter\n\nvar _ = missing\n")
		u.exits(2, "typo.go:3", "run", "./counter", "in.txt", "-o", "never")
	}
}

func TestGoFunctionFailsOnlyItsAttempt(t *testing.T) {
	t.Parallel()
	s, _ := serve(t, "DROVER_MEMORY=128MiB", "DROVER_SLOTS=2")
	s.write("moody/moody.go", moody)
	s.write("side.txt", "side")
	run := []string{"run", "./moody", "in.txt", "-o", "out", "--file", "side.txt", "--env", "COLOUR=red", "--max-attempts", "1"}
	for line, says := range map[string]string{
		"panic": "panic: told to (moody.go:", "crash": "crashed: panic: told to", "hoard": "out of memory", "bad": "in.txt line 2: told to",
	} {
		s.write("in.txt", "fine\n"+line+"\n")
		s.exits(1, says, run...)
	}
	s.write("in.txt", "bad\nfine\n")
	job := s.job(append(run, "--max-rejects", "1")...)
	same(t, s.parts("out"), "fine\tside red \"\"\n")
	if log := s.ok("job", "logs", job.ID).stdout; job.Rejects != 1 || !strings.Contains(log, "saw fine") {
		t.Errorf("%d rejects, and the log %q", job.Rejects, log)
	}
}

func TestPageRankSettles(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	// With the dead end's rank shared out, a = 0.075 + 0.425b and a + b = 1.
	u.write("links.txt", "a b\n")
	got := sortedLines(u.ok("run", "pagerank", "links.txt", "--reducers", "2", "-o", "-").stdout)
	if !strings.HasPrefix(got, "a\t0.350877") || !strings.Contains(got, "\nb\t0.649122") {
		t.Errorf("got %q", got)
	}
}
