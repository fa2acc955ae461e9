package keyed

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"example.com/drover/blocks"
	"example.com/drover/blocks/internal/rig"
	"example.com/drover/functions/table/cells"
	"example.com/drover/functions/table/sorted"
)

func put(key, value string) []cells.Row {
	return []cells.Row{{Key: key, Cells: []cells.Cell{{Column: "v", Value: value}}}}
}

func get(t *Tables, key string) string {
	value, _ := rig.Must(t.Get(ctx, "t", key))[0].Value("v")
	return value
}

// loadRows loads every step'th of so many rows.
func (w *world) loadRows(t *Tables, rows, step int) {
	job := newID()
	part := w.part(job, nil, func(out *sorted.Writer) (err error) {
		for i := 0; i < rows && err == nil; i += step {
			err = out.Add(fmt.Sprintf("%08d", i), put("", string(rig.Noise(uint64(i), 100)))[0].Cells)
		}
		return err
	})
	rig.Check(errors.Join(t.Stage(ctx, "t", job, []blocks.File{part}), t.Flush(ctx, "t")))
}

func (w *world) countReads() *atomic.Int64 {
	var reads atomic.Int64
	rig.Of(w.sites[0]).Inject(func(_ context.Context, call, key string) error {
		if strings.EqualFold(call, "get") && strings.HasPrefix(key, blocks.DataPrefix) {
			reads.Add(1)
		}
		return nil
	})
	return &reads
}

func TestRequestsToTheStore(t *testing.T) {
	const rows = 100_000
	w := newWorld(t)
	s := w.server(1 << 30)
	for _, step := range []int{1, 9973, 7919, 6007} {
		w.loadRows(s.Tables, rows, step)
	}
	for i := 0; i < rows; i += 5000 { // brings in the indexes
		get(s.Tables, fmt.Sprintf("%08d", i))
	}
	reads := w.countReads()
	for i := 501; i < rows; i += 1000 {
		if reads.Store(0); get(s.Tables, fmt.Sprintf("%08d", i)) != string(rig.Noise(uint64(i), 100)) {
			t.Fatalf("row %d is wrong", i)
		} else if n := reads.Load(); n < 1 || n > 2 {
			t.Errorf("a cold get of row %d took %d requests", i, n)
		}
	}
	reads.Store(0)
	seen := 0
	rig.Check(s.Scan(ctx, "t", cells.Range{}, func(key string, _ []cells.Cell) bool {
		seen++
		return key == fmt.Sprintf("%08d", seen-1)
	}))
	if n := reads.Load(); seen != rows || n > 50 {
		t.Errorf("a scan gave %d rows in %d requests", seen, n)
	}
	rig.Of(w.sites[0]).Kill()
	if err := s.Scan(ctx, "t", cells.Range{}, func(string, []cells.Cell) bool { return true }); err == nil {
		t.Error("a scan without its store ends as if it were whole")
	}
}

func TestWritersWaitForFlushes(t *testing.T) {
	w := newWorld(t)
	s := w.server(1<<20, time.Millisecond)
	rig.Check(s.Create(ctx, "t", 1, 0))
	var err error
	written, value := 0, strings.Repeat("x", 1000)
	for ; err == nil && written < 1000; written++ {
		err = s.Write(ctx, "t", put(fmt.Sprint(written), value))
	}
	if held := s.current.Load().unflushed.Load(); !errors.Is(err, ErrBusy) || held > (stallFactor+1)*s.flushBytes {
		t.Fatalf("with no leader, memory holds %d bytes, and a write gives %v", held, err)
	}
	leading, resign := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		w.server(1<<20, time.Millisecond).Maintain(leading, func(Info) {})
	}()
	for i := written - 1; i < 1000; {
		if err := s.Write(ctx, "t", put(fmt.Sprint(i), value)); err == nil {
			i++
		} else if !errors.Is(err, ErrBusy) {
			t.Fatal(err)
		}
	}
	resign()
	<-done
	for i := range 1000 {
		if get(s.Tables, fmt.Sprint(i)) != value {
			t.Fatalf("row %d is lost", i)
		}
	}
}

func TestWritersWaitForCompactions(t *testing.T) {
	w := newWorld(t)
	s := w.server(1<<30, time.Millisecond)
	for range maxRuns {
		w.loadRows(s.Tables, 1, 1)
	}
	if err := s.Write(ctx, "t", put("k", "v")); !errors.Is(err, ErrBusy) || !strings.Contains(err.Error(), "compacted") {
		t.Errorf("a write gives %v", err)
	}
	if n := Due(rig.Must(s.Describe(ctx, "t")).Manifest, time.Now()); maxRuns-n >= crowdedRuns {
		t.Errorf("only %d runs are due", n)
	}
}

func TestALostLogLeavesTheLastFlush(t *testing.T) {
	w := newWorld(t)
	a, b := w.server(1<<30), w.server(1<<30)
	rig.Check(a.Create(ctx, "t", 1, 0))
	for range 5 {
		rig.Check(a.Write(ctx, "t", put("k", "flushed")))
	}
	rig.Check(errors.Join(b.Flush(ctx, "t"), a.Write(ctx, "t", put("k", "logged"))))
	w.mu.Lock()
	w.log = &records{id: newID(), first: 1}
	w.mu.Unlock()
	if got := get(b.Tables, "k"); got != "flushed" {
		t.Errorf("after the loss: %q", got)
	}
	rig.Check(a.Write(ctx, "t", put("k", "new"))) // at a position that the old log's flush had passed
	if got := get(b.Tables, "k"); got != "new" {
		t.Errorf("after a new write: %q", got)
	}
}

func TestALogFromABackupTakesNewWrites(t *testing.T) {
	w := newWorld(t)
	s := w.server(1 << 30)
	rig.Check(s.Create(ctx, "t", 1, 0))
	for i := range 9 {
		rig.Check(s.Write(ctx, "t", put("k", fmt.Sprint(i))))
	}
	rig.Check(s.Flush(ctx, "t"))
	s.Close()
	w.mu.Lock()
	w.log = &records{id: w.log.id, first: 1, all: slices.Clone(w.log.all[:2])}
	w.mu.Unlock()
	s = w.server(1 << 30)
	before := get(s.Tables, "k")
	if rig.Check(s.Write(ctx, "t", put("k", "new"))); before != "8" || get(s.Tables, "k") != "new" {
		t.Errorf("the row was %q, and is %q", before, get(s.Tables, "k"))
	}
}

func TestAWriteFindsTheTableThatHasItsName(t *testing.T) {
	w := newWorld(t)
	a, b := w.server(1<<30), w.server(1<<30)
	for i := range 20 {
		rig.Check(errors.Join(a.Create(ctx, "t", 1, 0), b.Write(ctx, "t", put("k", fmt.Sprint(i)))))
		if got := get(a.Tables, "k"); got != fmt.Sprint(i) {
			t.Fatalf("table %d has %q", i, got)
		}
		rig.Check(a.Drop(ctx, "t"))
	}
}

func TestCellsExpire(t *testing.T) {
	tables := Direct(newWorld(t).ns)
	rig.Check(tables.Create(ctx, "t", 3, time.Hour))
	ago := func(d time.Duration) cells.Cell { return cells.Cell{Column: "v", Time: time.Now().Add(-d).UnixMicro()} }
	rig.Check(tables.Write(ctx, "t", []cells.Row{{Key: "k", Cells: []cells.Cell{ago(time.Minute), ago(61 * time.Minute), ago(time.Hour - 50*time.Millisecond)}}}))
	time.Sleep(50 * time.Millisecond)
	if row := rig.Must(tables.Get(ctx, "t", "k"))[0]; len(row.Cells) != 1 {
		t.Errorf("the row has %v", row.Cells)
	}
	m := rig.Must(tables.Describe(ctx, "t")).Manifest
	if now, later := Due(m, time.Now()), Due(m, time.Now().Add(2*time.Hour)); now != 0 || later != 1 {
		t.Errorf("%d runs are due now, and %d once all has expired", now, later)
	}
}

const goldenRecord = "\x01w\x01t\x02id\x00\x00\x00\x00\x00\x00\x01\x02\x07\x01k\x04\x04v\x01x"

func TestRecordFormat(t *testing.T) {
	e := entry{rowsEntry, "t", "id", 258, string(cells.AppendRow(nil, put("k", "x")[0]))}
	if got := string(e.append([]byte{recordVersion})); got != goldenRecord {
		t.Errorf("%q", got)
	}
	if _, err := parseRecord("\x02"); err == nil || !strings.Contains(err.Error(), "later release") {
		t.Errorf("a later version gives %v", err)
	}
}

func FuzzRecord(f *testing.F) {
	f.Add(goldenRecord)
	f.Fuzz(func(t *testing.T, record string) {
		entries, _ := parseRecord(record)
		for _, e := range entries {
			if again, err := parseRecord(string(e.append([]byte{recordVersion}))); err != nil || again[0] != e {
				t.Errorf("%v comes back as %v, %v", e, again, err)
			}
			rows, _ := cells.ParseRows(nil, e.body, 0)
			for _, row := range rows {
				rig.Check(newMemory(2).add(row.Key, string(cells.Append(nil, row.Cells)), 1))
			}
		}
	})
}
