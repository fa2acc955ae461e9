package child_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/mrtest"
	"example.com/drover/runtime/child"
	"example.com/drover/runtime/child/guest"
	"example.com/drover/runtime/executor"
)

const asChild = "DROVER_TEST_FUNCTION"

var functions = map[string]*mr.Function{
	"obey":      {Plan: mr.MapReduce{Map: obey, Reduce: mr.WriteSum, Ordered: true}.Plan},
	"obey once": {Plan: mr.MapReduce{Map: obey}.Plan},
	"documents": {Plan: func(mr.Setup) (*mr.Plan, error) {
		return &mr.Plan{Stages: []mr.Stage{{Name: "copy", Read: &mr.Read{Documents: &mr.Documents{Ext: ".out"}}, Run: copyDocuments}}}, nil
	}},
	"batches": {Plan: func(mr.Setup) (*mr.Plan, error) {
		return &mr.Plan{Stages: []mr.Stage{
			{Name: "side", Read: &mr.Read{}, Sends: true, Run: sendLines},
			{Name: "send", Read: &mr.Read{}, Sends: true, Run: sendLines},
			{Name: "read", From: []string{"send"}, Side: []string{"side"}, Run: readBatches},
		}}, nil
	}},
	"scan": {Plan: func(mr.Setup) (*mr.Plan, error) {
		return &mr.Plan{Stages: []mr.Stage{
			{Name: "scan", Read: &mr.Read{Scan: true}, Run: func(t *mr.Task) error {
				return t.Pieces(func(p *mr.Piece) error { return p.Transition(1, 0) })
			}},
			{Name: "look", Read: &mr.Read{}, Run: lookAround},
		}}, nil
	}},
}

func TestMain(m *testing.M) {
	if fn := functions[os.Getenv(asChild)]; fn != nil {
		guest.Main(fn)
		return
	}
	os.Exit(m.Run())
}

var hoard [][]byte

func obey(t *mr.Task, line []byte) error {
	switch string(line) {
	case "bad":
		return mr.Bad("no good")
	case "fatal":
		return mr.Fatal(errors.New("give up"))
	case "panic":
		panic("oh dear")
	case "panic elsewhere":
		go panic("far away")
		time.Sleep(time.Hour)
	case "exit":
		os.Exit(0)
	case "hoard":
		for range 1024 {
			hoard = append(hoard, slices.Repeat([]byte{1}, 1<<20))
		}
		time.Sleep(time.Hour)
	case "hang":
		fmt.Println("hanging")
		time.Sleep(time.Hour)
	case "print":
		fmt.Printf("out of %s\x00", t.Attempt)
		fmt.Fprintln(os.Stderr, "and err")
	case "pid":
		t.EmitInt(line, int64(os.Getpid()))
	case "look":
		side, err := os.ReadFile("side.txt")
		t.Emit(side, []byte(os.Getenv("COLOUR")+" "+os.Getenv("DROVER_INPUT_FILE")))
		return err
	default:
		t.Count("lines", 1)
		t.EmitInt(line, 1)
	}
	return nil
}

func sendLines(t *mr.Task) error {
	return t.Lines(func(line []byte) error {
		t.Send(len(line)%t.Partitions, line)
		return nil
	})
}

func readBatches(t *mr.Task) error {
	join := func(stage string) (all []byte, err error) {
		batches := t.Batches(stage)
		for batch, ok := batches.Next(); ok; batch, ok = batches.Next() {
			all = append(append(all, batch...), ' ')
		}
		return all, batches.Err()
	}
	side, err := mr.Broadcast(t, "side", func() ([]byte, int64, error) {
		_, _ = fmt.Fprintln(t.Log(), "loading")
		all, err := join("side")
		return all, t.Memory / 2, err
	})
	own, failure := join("send")
	t.Emit(own, fmt.Append(slices.Clip(side), t.Reserve(t.Memory/4), t.Reserve(t.Memory/8)))
	return errors.Join(err, failure)
}

func copyDocuments(t *mr.Task) error {
	return t.Documents(func(d *mr.Document) error {
		path, err := d.Local(0)
		if err != nil {
			return err
		}
		data, err := os.ReadFile(path)
		if err != nil || len(data) == 0 {
			return errors.New("nothing to copy")
		}
		d.Pages = len(data)
		_, err = d.Write(data)
		return err
	})
}

func lookAround(t *mr.Task) error {
	return t.Pieces(func(p *mr.Piece) error {
		head, err := p.Head(1)
		if err != nil {
			return err
		}
		stored := make([]byte, p.Size+1)
		n, err := p.ReadAt(stored, 1)
		_, _ = fmt.Fprintf(t, "%q %v\n", stored[:n], err)
		next, err := p.Beyond()
		_, _ = fmt.Fprintf(t, "%+v %q %q %v %s\n", p.Source, head, next.Data, err, p.Position(0))
		return nil
	})
}

// inChild runs a job in a pool, with wrap applied to each attempt.
func inChild(pool *child.Pool, name string, job mrtest.Job, wrap func(*executor.Work, *executor.Host)) (*mrtest.Result, error) {
	job.Env = append(job.Env, asChild+"="+name)
	job.Execute = func(ctx context.Context, a executor.Work, h executor.Host) (map[string]int64, error) {
		if a.Scope = name; wrap != nil {
			wrap(&a, &h)
		}
		return pool.Run(ctx, os.Args[0], a, h)
	}
	return mrtest.Run(functions[name], job)
}

func newPool(t *testing.T) *child.Pool {
	pool := child.NewPool()
	t.Cleanup(pool.Close)
	return pool
}

func TestChildEqualsThisProcess(t *testing.T) {
	var text strings.Builder
	for i := range 40_000 {
		fmt.Fprintf(&text, "\xff%d\n", i*i%30_011)
	}
	text.WriteString("bad\n" + strings.Repeat("longer than the window", 50_000))
	pool := newPool(t)
	for name, job := range map[string]mrtest.Job{
		"obey":      {Inputs: mrtest.Text(text.String(), ""), SplitSize: 100_000, Reducers: 3, MaxRejects: 1},
		"documents": {Inputs: []mrtest.File{{Name: "\xe9.txt", Data: "x"}, {Name: "empty.txt"}}},
		"batches":   {Inputs: mrtest.Text(text.String(), ""), SplitSize: 100_000, Reducers: 3},
		"scan":      {Inputs: mrtest.Text("a\nb\nc\n"), SplitSize: 2},
	} {
		want, err := mrtest.Run(functions[name], job)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := inChild(pool, name, job, nil); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: the child's result differs: %v", name, err)
		}
	}
}

func TestFailuresEndOnlyTheAttempt(t *testing.T) {
	pool := newPool(t)
	for line, want := range map[string]string{
		"bad": "1.txt line 1: no good", "fatal": "1.txt line 1: give up", "panic": "panic: oh dear (child_test.go:",
		"panic elsewhere": "crashed: panic: far away", "exit": "called os.Exit", "hoard": "out of memory",
	} {
		_, err := inChild(pool, "obey once", mrtest.Job{Inputs: mrtest.Text(line), Memory: 8 << 20}, nil)
		if err == nil || !strings.Contains(err.Error(), want) || mr.IsFatal(err) != (line == "bad" || line == "fatal") {
			t.Errorf("%s: got %v (fatal: %v), want %q", line, err, mr.IsFatal(err), want)
		}
		if got, err := inChild(pool, "obey once", mrtest.Job{Inputs: mrtest.Text("a")}, nil); err != nil || got.Output() != "a\t1\n" {
			t.Errorf("after %s: %v", line, err)
		}
	}
}

func TestProcessesAreSharedOnlyWithinAScope(t *testing.T) {
	job := mrtest.Job{Inputs: mrtest.Text("pid", "pid", "pid")}
	got, err := inChild(newPool(t), "obey once", job, func(a *executor.Work, _ *executor.Host) {
		a.Scope = fmt.Sprint(a.Info.Index / 2)
	})
	if err != nil || got.Parts[0] != got.Parts[1] || got.Parts[1] == got.Parts[2] {
		t.Fatal(got, err)
	}
}

func TestEachAttemptHasItsFolderAndEnvironment(t *testing.T) {
	job := mrtest.Job{Inputs: mrtest.Text("look", "look"), Files: map[string]string{"side.txt": "side"}}
	got, err := inChild(newPool(t), "obey once", job, func(a *executor.Work, _ *executor.Host) {
		if a.Info.Index == 0 {
			a.Info.Env = append(slices.Clone(a.Info.Env), "COLOUR=red")
		}
	})
	if err != nil || got.Output() != "side\tred 1.txt\nside\t 2.txt\n" {
		t.Fatal(got, err)
	}
}

type loggingHost struct {
	executor.Host
	log io.Writer
}

func (h loggingHost) Log() io.Writer { return h.log }

func TestPrintsGoToTheirAttemptsLog(t *testing.T) {
	logs := map[string]*strings.Builder{}
	job := mrtest.Job{Inputs: mrtest.Text(slices.Repeat([]string{"print"}, 50)...)}
	if _, err := inChild(newPool(t), "obey once", job, func(a *executor.Work, h *executor.Host) {
		logs[a.Info.Attempt] = new(strings.Builder)
		*h = loggingHost{*h, logs[a.Info.Attempt]}
	}); err != nil || len(logs) != 50 {
		t.Fatal(len(logs), err)
	}
	for _, attempt := range slices.Sorted(maps.Keys(logs)) {
		if got, want := logs[attempt].String(), "out of "+attempt+"\x00and err\n"; got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
}

type writerFunc func()

func (f writerFunc) Write(p []byte) (int, error) { f(); return len(p), nil }

func TestCancelEndsTheChild(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	cause := errors.New("cancelled by the test")
	job := mrtest.Job{Inputs: mrtest.Text("hang"), Context: ctx}
	if _, err := inChild(newPool(t), "obey once", job, func(_ *executor.Work, h *executor.Host) {
		*h = loggingHost{*h, writerFunc(func() { cancel(cause) })}
	}); !errors.Is(err, cause) {
		t.Fatal(err)
	}
}

type brokenHost struct{ executor.Host }

func (brokenHost) OpenRun(string, int) (io.ReadCloser, error) { return nil, os.ErrPermission }

func TestHostErrorsKeepTheirIdentity(t *testing.T) {
	if _, err := inChild(newPool(t), "obey", mrtest.Job{Inputs: mrtest.Text("a")}, func(_ *executor.Work, h *executor.Host) {
		*h = brokenHost{*h}
	}); !errors.Is(err, os.ErrPermission) {
		t.Fatal(err)
	}
}

func TestAnotherProtocolIsRefused(t *testing.T) {
	program := filepath.Join(t.TempDir(), "function")
	if err := os.WriteFile(program, []byte("#!/bin/sh\necho drover function 9 >&4; cat <&3"), 0o700); err != nil {
		t.Fatal(err)
	}
	if _, err := child.Describe(t.Context(), program, nil, io.Discard); !mr.IsFatal(err) || !strings.Contains(err.Error(), "function 9") {
		t.Fatal(err)
	}
}
