package e2e

import (
	"fmt"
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
		"panic": "in.txt line 2: panic: told to (moody.go:", "crash": "crashed: panic: told to", "hoard": "out of memory", "bad": "in.txt line 2: told to",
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

// lookup sends each line as a batch, and writes it with how often it is in the whole input.
const lookup = `package lookup

import (
	"errors"

	"example.com/drover/functions/mr"
)

func send(t *mr.Task) error {
	return t.Lines(func(line []byte) error {
		t.Send(len(line)%t.Partitions, line)
		return nil
	})
}

func each(batches mr.Batches, fn func([]byte)) error {
	for batch, ok := batches.Next(); ok; batch, ok = batches.Next() {
		fn(batch)
	}
	return batches.Err()
}

func look(t *mr.Task) error {
	counts, err := mr.Broadcast(t, "counts", func() (map[string]int64, int64, error) {
		t.Count("loads", 1)
		counts := map[string]int64{}
		return counts, 1 << 20, each(t.Batches("all"), func(line []byte) { counts[string(line)]++ })
	})
	if err != nil || !t.Reserve(t.Memory/2) {
		return errors.Join(err, errors.New("no memory"))
	}
	return each(t.Batches("parts"), func(line []byte) { t.EmitInt(line, counts[string(line)]) })
}

var Function = &mr.Function{Plan: func(mr.Setup) (*mr.Plan, error) {
	return &mr.Plan{Stages: []mr.Stage{
		{Name: "all", Read: &mr.Read{}, Sends: true, Run: send},
		{Name: "parts", Read: &mr.Read{}, Sends: true, Run: send},
		{Name: "look", From: []string{"parts"}, Side: []string{"all"}, Run: look},
	}}, nil
}}
`

func TestGoFunctionSendsBatchesAndSharesABroadcast(t *testing.T) {
	t.Parallel()
	s, _ := serve(t, "DROVER_SLOTS=1")
	words := strings.Fields(prose(2, 300_000))
	counts := map[string]int{}
	for _, word := range words {
		counts[word]++
	}
	var want strings.Builder
	for _, word := range words {
		fmt.Fprintf(&want, "%s\t%d\n", word, counts[word])
	}
	s.write("lookup/lookup.go", lookup)
	s.write("in.txt", strings.Join(words, "\n"))
	const tasks = 12
	job := s.job("run", "./lookup", "in.txt", "-o", "out", "--split-size", "50000", "--reducers", fmt.Sprint(tasks))
	same(t, sortedLines(s.parts("out")), sortedLines(want.String()))
	if loads := job.Counters["loads"]; loads < 1 || loads >= tasks {
		t.Errorf("%d tasks loaded the broadcast", loads)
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
