package executor_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"testing"

	"example.com/drover/functions/mr"
	"example.com/drover/runtime/executor"
)

// A fileHost keeps its one run on disk.
type fileHost struct {
	host
	file *os.File
}

func (h *fileHost) OpenRun(string, int) (io.ReadCloser, error) { return os.Open(h.file.Name()) }

func (h *fileHost) WriteRun(_ int, p []byte) error {
	_, err := h.file.Write(p)
	return err
}

func residentBytes() int64 {
	var size, resident int64
	text, _ := os.ReadFile("/proc/self/statm")
	if _, err := fmt.Sscan(string(text), &size, &resident); err != nil {
		panic(err)
	}
	return resident * int64(os.Getpagesize())
}

func TestTenMillionValuesOfOneKeyWithinTheBudget(t *testing.T) {
	const values, budget = 10_000_000, 64 << 20
	file, err := os.Create(filepath.Join(t.TempDir(), "run"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	debug.FreeOSMemory()
	before, peak, n := residentBytes(), int64(0), int64(0)
	measure := func(i int64) {
		if i%100_000 == 0 {
			peak = max(peak, residentBytes()-before)
		}
	}
	emit := doing(func(t *mr.Task) {
		key := []byte("hot")
		for i := range int64(values) {
			t.EmitInt(key, i)
			measure(i)
		}
	})
	read := mr.Stage{Run: mr.EachGroup(func(_ *mr.Task, g *mr.Group) error {
		for value := range g.Values() {
			if mr.DecodeInt(value) != n {
				return fmt.Errorf("value %d is out of order", n)
			}
			n++
			measure(n)
		}
		return nil
	})}
	for i, stage := range []mr.Stage{emit, read} {
		fn := &mr.Function{Plan: func(mr.Setup) (*mr.Plan, error) { return &mr.Plan{Stages: []mr.Stage{stage}}, nil }}
		if _, err := executor.Run(t.Context(), fn, executor.Work{
			Info: mr.Info{Partitions: 1 - i, Memory: budget}, Scratch: t.TempDir(),
			Runs: map[string]int{"emit": 1}, FromStages: []string{"emit"},
		}, &fileHost{file: file}); err != nil {
			t.Fatal(err)
		}
	}
	if n != values || peak > budget {
		t.Errorf("read %d values, and took %d MiB", n, peak>>20)
	}
}

func TestBuffersGiveWayToReservations(t *testing.T) {
	const budget = 128 << 20
	batch := make([]byte, 10_000)
	// A sender fills only about a ninth of the budget, and either buffer keeps a thirty-second.
	for sends, want := range map[bool]int64{false: budget / 3, true: budget / 20} {
		var full, squeezed, refilled int64
		stage := doing(func(t *mr.Task) {
			fill := func() int64 {
				for range budget / 2 / len(batch) {
					if sends {
						t.Send(1, batch)
					} else {
						t.Emit(nil, batch)
					}
				}
				return residentBytes()
			}
			full = fill()
			t.Reserve(executor.Reservable(budget))
			squeezed, refilled = residentBytes(), fill()
		})
		stage.Sends = sends
		fn := &mr.Function{Plan: func(mr.Setup) (*mr.Plan, error) { return &mr.Plan{Stages: []mr.Stage{stage}}, nil }}
		_, err := executor.Run(t.Context(), fn, executor.Work{Info: mr.Info{Partitions: 2, Memory: budget}, Scratch: t.TempDir()}, &nullHost{})
		if freed := full - max(squeezed, refilled); err != nil || freed < want {
			t.Errorf("sends %v: %d MiB were freed: %v", sends, freed>>20, err)
		}
	}
}
