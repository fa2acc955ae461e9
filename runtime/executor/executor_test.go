package executor_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"reflect"
	"strings"
	"testing"

	"example.com/drover/functions/mr"
	"example.com/drover/runtime/executor"
)

// A host keeps one attempt's runs in memory, and counts those that are open and being read.
type host struct {
	executor.Input
	in                   [][]byte
	out                  map[int][]byte
	text, log            bytes.Buffer
	open, mostOpen       int
	reading, mostReading int
	shared               executor.Broadcasts
	broken               error
}

type closer struct {
	io.Reader
	host *host
	read bool
}

func (c *closer) Read(p []byte) (int, error) {
	if h := c.host; !c.read {
		c.read, h.reading = true, h.reading+1
		h.mostReading = max(h.mostReading, h.reading)
	}
	return c.Reader.Read(p)
}

func (c *closer) Close() error {
	if c.host.open--; c.read {
		c.host.reading--
	}
	return nil
}

func (h *host) Broadcasts() *executor.Broadcasts { return &h.shared }

func (h *host) OpenRun(_ string, i int) (io.ReadCloser, error) {
	h.open++
	h.mostOpen = max(h.mostOpen, h.open)
	return &closer{Reader: bytes.NewReader(h.in[i]), host: h}, nil
}

func (h *host) WriteRun(partition int, p []byte) error {
	h.out[partition] = append(h.out[partition], p...)
	return h.broken
}

func (h *host) WriteOutput(p []byte) error { h.text.Write(p); return h.broken }
func (h *host) Log() io.Writer             { return &h.log }

func (h *host) run(ctx context.Context, t *testing.T, stage mr.Stage, partitions int, memory int64) error {
	h.out, stage.Name = map[int][]byte{}, "it"
	fn := &mr.Function{Plan: func(mr.Setup) (*mr.Plan, error) { return &mr.Plan{Stages: []mr.Stage{stage}}, nil }}
	scratch, err := os.MkdirTemp(t.TempDir(), "")
	if err != nil {
		t.Fatal(err)
	}
	_, err = executor.Run(ctx, fn, executor.Work{
		Info:    mr.Info{Stage: "it", Partitions: partitions, Memory: memory},
		Scratch: scratch, Runs: map[string]int{"earlier": len(h.in)}, FromStages: []string{"earlier"},
	}, h)
	if h.open != 0 {
		t.Errorf("%d runs were left open", h.open)
	}
	return err
}

func doing(fn func(*mr.Task)) mr.Stage {
	return mr.Stage{Run: func(t *mr.Task) error { fn(t); return nil }}
}

func emitted(t *testing.T, stage mr.Stage, partitions int, memory int64) map[int][]byte {
	t.Helper()
	var h host
	if err := h.run(t.Context(), t, stage, partitions, memory); err != nil {
		t.Fatal(err)
	}
	return h.out
}

// copyRecords overlooks errors, which the executor must not.
var copyRecords = doing(func(t *mr.Task) {
	for key, value, ok := t.Records().Next(); ok; key, value, ok = t.Records().Next() {
		t.Emit(key, value)
	}
})

const goldenRun = "\x01\xd3\x01" + "\x00\x01" + "\x01\x00a" + "\x01\x09b\x80\x00\x00\x00\x00\x00\x00\x07" + "\x01\xc9\x01c"

func TestGoldenRun(t *testing.T) {
	long := strings.Repeat("v", 200)
	got := emitted(t, doing(func(t *mr.Task) {
		t.Emit([]byte("c"), []byte(long))
		t.EmitInt([]byte("b"), 7)
		t.Emit([]byte("a"), nil)
		t.Emit(nil, []byte{})
	}), 1, 0)
	if string(got[0]) != goldenRun+long {
		t.Errorf("wrote %q", got[0])
	}
	h := host{in: [][]byte{[]byte(goldenRun + long)}}
	if err := h.run(t.Context(), t, copyRecords, 0, 0); err != nil || h.text.String() != "\t\na\nb\t\x80\x00\x00\x00\x00\x00\x00\x07\nc\t"+long+"\n" {
		t.Errorf("read %q, %v", h.text.String(), err)
	}
}

func TestGoldenPartitions(t *testing.T) {
	var got []int
	for _, key := range []string{"", "a", "a\x00", "12345678", "a key of several words"} {
		for partition := range emitted(t, doing(func(t *mr.Task) { t.Emit([]byte(key), nil) }), 1000, 0) {
			got = append(got, partition)
		}
	}
	if want := []int{91, 675, 90, 108, 706}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestRunsAreTheSameEachTime(t *testing.T) {
	stage := doing(func(t *mr.Task) {
		r := rand.New(rand.NewPCG(1, 1))
		for range 20_000 {
			t.EmitInt(fmt.Appendf(nil, "%*d", r.IntN(30), r.IntN(300)), 1)
		}
	})
	for _, stage.Fold = range []*mr.Fold{nil, mr.Sum, {Merge: mr.Sum.Merge}} {
		want := emitted(t, stage, 3, 64<<20)
		for _, memory := range []int64{64 << 20, 32 << 10, 256 << 10} {
			if !reflect.DeepEqual(emitted(t, stage, 3, memory), want) {
				t.Errorf("fold %v: the runs differ with %d bytes of memory", stage.Fold, memory)
			}
		}
	}
}

func TestFoldOfMostlyDistinctKeys(t *testing.T) {
	const keys = 400_000 // enough for the table to give up on growing
	stage := doing(func(t *mr.Task) {
		var key []byte
		for i := range keys + 10 {
			key = mr.AppendInt(key[:0], int64(i%keys))
			t.EmitInt(key, 1)
		}
	})
	for _, stage.Fold = range []*mr.Fold{mr.Sum, {Merge: mr.Sum.Merge}} {
		h, n := host{in: [][]byte{emitted(t, stage, 1, 0)[0]}}, int64(0)
		if err := h.run(t.Context(), t, mr.Stage{Run: mr.EachGroup(func(_ *mr.Task, g *mr.Group) error {
			if sum := g.Sum(); mr.DecodeInt(g.Key) != n || (sum == 2) != (n < 10) {
				return fmt.Errorf("key %d has the sum %d", n, sum)
			}
			n++
			return nil
		})}, 0, 0); err != nil || n != keys {
			t.Fatal(n, err)
		}
	}
}

func TestManyRunsMergeStablyWithFewOpen(t *testing.T) {
	var h host
	var a, b strings.Builder
	for i := range 1001 {
		n := fmt.Sprintf("%04d", i)
		h.in = append(h.in, []byte("\x01\x0f\x01\x05a"+n+"\x01\x05b"+n))
		a.WriteString("a\t" + n + "\n")
		b.WriteString("b\t" + n + "\n")
	}
	for _, open := range []int{4, 64} {
		h.text.Reset()
		if err := h.run(t.Context(), t, copyRecords, 0, int64(open)<<20); err != nil || h.text.String() != a.String()+b.String() || h.mostOpen != open {
			t.Errorf("%d runs open, want %d: %v", h.mostOpen, open, err)
		}
	}
}

func TestLargeRecordsLowerTheFanIn(t *testing.T) {
	var h host
	run := emitted(t, doing(func(t *mr.Task) { t.Emit(make([]byte, 1<<20), nil) }), 1, 0)[0]
	for range 12 {
		h.in = append(h.in, run)
	}
	if err := h.run(t.Context(), t, copyRecords, 0, 32<<20); err != nil || h.text.Len() != 12*(1<<20+1) || h.mostReading > 4 {
		t.Fatal(h.text.Len(), h.mostReading, err)
	}
}

func TestMisuseAndPanicsAreErrors(t *testing.T) {
	summing := func(fn func(*mr.Task)) mr.Stage { s := doing(fn); s.Fold = mr.Sum; return s }
	combining := doing(func(t *mr.Task) { t.Emit(nil, nil) })
	combining.Combine = func(*mr.Task) error { return errors.New("cannot combine") }
	for want, stage := range map[string]mr.Stage{
		"(executor_test.go:":   doing(func(t *mr.Task) { t.Totals["x"]++ }),
		"partition 2 of 2":     doing(func(t *mr.Task) { t.EmitTo(2, nil, nil) }),
		"called Write":         doing(func(t *mr.Task) { _, _ = t.Write(nil) }),
		"not in its Side":      doing(func(t *mr.Task) { t.Side("other").Next() }),
		"called EmitTo":        summing(func(t *mr.Task) { t.EmitTo(0, nil, nil) }),
		"must emit with EmitI": summing(func(t *mr.Task) { t.Emit(nil, []byte("1")) }),
		"cannot combine":       combining,
		"has no code":          {},
	} {
		if err := new(host).run(t.Context(), t, stage, 2, 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestFailuresAreNotOverlooked(t *testing.T) {
	whole := []byte(goldenRun + strings.Repeat("v", 200))
	for partitions := range 2 {
		h := host{in: [][]byte{whole}, broken: os.ErrPermission}
		if err := h.run(t.Context(), t, copyRecords, partitions, 0); !errors.Is(err, os.ErrPermission) {
			t.Errorf("a failed write gave %v", err)
		}
	}
	for want, run := range map[string][]byte{"damaged": whole[:len(whole)-1], "format 2": {2, 0}} {
		if err := (&host{in: [][]byte{run}}).run(t.Context(), t, copyRecords, 0, 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if err := new(host).run(ctx, t, doing(func(*mr.Task) { cancel() }), 0, 0); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled attempt gave %v", err)
	}
}

func FuzzRun(f *testing.F) {
	f.Add([]byte(goldenRun))
	f.Add([]byte("\x01\x05\x01\x02ab"))
	f.Fuzz(func(t *testing.T, run []byte) {
		if err := (&host{in: [][]byte{run, run}}).run(t.Context(), t, copyRecords, 0, 0); err != nil && strings.Contains(err.Error(), "panic") {
			t.Fatal(err)
		}
	})
}
