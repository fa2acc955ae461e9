package keyed

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"example.com/drover/blocks"
	"example.com/drover/blocks/files"
	"example.com/drover/blocks/internal/rig"
	"example.com/drover/blocks/namespace"
	"example.com/drover/functions/table/cells"
	"example.com/drover/functions/table/sorted"
)

// A model is a table as a plain map: the versions of each column of each row, newest first.
type model struct {
	versions int
	rows     map[string]map[string][]cells.Cell
	now      int64 // stands for the times that the table assigns, which are later than any that a test gives
}

const firstAssigned = 1000

func (m *model) apply(change cells.Row) {
	m.now++
	row := m.rows[change.Key]
	if row == nil {
		row = map[string][]cells.Cell{}
		m.rows[change.Key] = row
	}
	for _, c := range change.Cells {
		if c.Deleted && c.Time == 0 {
			maps.DeleteFunc(row, func(name string, _ []cells.Cell) bool {
				return name == c.Column || c.Column == "" || c.Column == "f:" && strings.HasPrefix(name, "f:")
			})
			continue
		}
		c.Time = cmp.Or(c.Time, firstAssigned+m.now)
		all := slices.DeleteFunc(row[c.Column], func(old cells.Cell) bool { return old.Time == c.Time })
		if !c.Deleted {
			all = append(all, c)
			slices.SortFunc(all, func(a, b cells.Cell) int { return cmp.Compare(b.Time, a.Time) })
		}
		row[c.Column] = all[:min(len(all), m.versions)]
	}
}

func show(key string, row []cells.Cell) (text string) {
	for _, c := range row {
		text += fmt.Sprintf("%q %s@%d=%.12q/%d deleted=%v\n", key, c.Column, min(c.Time, firstAssigned), c.Value, len(c.Value), c.Deleted)
	}
	return text
}

func (m *model) show(keys cells.Range) (text string) {
	for _, key := range slices.Sorted(maps.Keys(m.rows)) {
		for _, name := range slices.Sorted(maps.Keys(m.rows[key])) {
			if key >= keys.From && (keys.To == "" || key < keys.To) {
				text += show(key, m.rows[key][name])
			}
		}
	}
	return text
}

// A trial makes random changes to a table and to its model.
type trial struct {
	*world
	*rand.Rand
	model
	servers []*Server // or none
}

func (x *trial) tables() *Tables {
	if len(x.servers) == 0 {
		return Direct(x.ns)
	}
	return x.servers[x.IntN(len(x.servers))].Tables
}

func (x *trial) key() string {
	return fmt.Sprint("k", x.IntN(12), []string{"", "\x00", "\xff"}[x.IntN(3)])
}

func (x *trial) value() string {
	return fmt.Sprint(x.Uint32()) + string(rig.Noise(x.Uint64(), []int{0, 0, 0, 10, 3000}[x.IntN(5)]))
}

func (x *trial) change() cells.Row {
	change := cells.Row{Key: x.key()}
	for range 1 + x.IntN(3) {
		c := cells.Cell{Column: []string{"a", "b", "f", "f:x", "f:y", "g:x"}[x.IntN(6)]}
		switch n := x.IntN(40); {
		case n == 0:
			c = cells.Cell{Deleted: true}
		case n == 1:
			c = cells.Cell{Column: "f:", Deleted: true}
		case n < 6:
			c.Deleted = true
		case n < 16:
			c.Deleted, c.Time = true, 1+x.Int64N(5)
		case n < 35:
			c.Value, c.Time = x.value(), 1+x.Int64N(5)
		default:
			c.Value = x.value()
		}
		change.Cells = append(change.Cells, c)
	}
	return change
}

// part writes a file as a job's task does.
func (w *world) part(job string, merged []string, fill func(*sorted.Writer) error) blocks.File {
	rig.Check(w.ns.Acquire(ctx, job, namespace.JobLease))
	out := w.ns.Stores().NewWriter(ctx, blocks.WriteOptions{Lease: job})
	defer out.Close()
	writer := sorted.NewWriter(out)
	rig.Check(errors.Join(fill(writer), writer.End(merged)))
	f := out.End()
	rig.Check(out.Flush())
	return f
}

func (x *trial) load() {
	job, loaded := newID(), map[string][]cells.Cell{}
	rig.Check(x.ns.Acquire(ctx, job, namespace.JobLease))
	for range x.IntN(20) {
		loaded[x.key()] = []cells.Cell{{Column: "a", Value: x.value()}, {Column: "f:x", Deleted: true}}
	}
	var parts []blocks.File
	for keys := range slices.Chunk(slices.Sorted(maps.Keys(loaded)), 7) {
		parts = append(parts, x.part(job, nil, func(w *sorted.Writer) (err error) {
			for _, key := range keys {
				err = errors.Join(err, w.Add(key, loaded[key]))
			}
			return err
		}))
	}
	rig.Check(x.tables().Stage(ctx, "t", job, parts))
	x.check() // it is staged, and not yet seen
	for key, row := range loaded {
		x.apply(cells.Row{Key: key, Cells: row})
	}
	rig.Check(x.tables().Flush(ctx, "t"))
	x.write()
	rig.Check(x.tables().Stage(ctx, "t", job, parts)) // a commit that is repeated does nothing
	rig.Check(x.tables().Flush(ctx, "t"))
}

type fileAt struct {
	*Catalog
	file *blocks.File
}

func (f fileAt) ReadAt(p []byte, offset int64) (int, error) {
	if err := f.readAt(ctx, "t", f.file, p, offset); err != nil {
		return 0, err
	}
	return len(p), nil
}

var _ io.ReaderAt = fileAt{}

// pieces calls fn with the keys of each piece of a job's snapshot, which is cut at random.
func (x *trial) pieces(fn func(*sorted.Snapshot, cells.Range)) *sorted.Snapshot {
	c := NewCatalog(x.ns)
	f := rig.Must(c.File(ctx, rig.Must(x.ns.Snapshot(ctx)), "t"))
	table := rig.Must(sorted.OpenSnapshot(fileAt{c, f}, f.Size))
	for at := int64(0); at < f.Size; {
		length := min(1+x.Int64N(f.Size/2), f.Size-at)
		if keys, some := table.Keys(at, length); some {
			fn(table, keys)
		}
		at += length
	}
	return table
}

// compact lets writes and flushes come between the job's steps.
func (x *trial) compact() {
	job := newID()
	rig.Check(x.tables().Mark(ctx, "t", job, x.IntN(2) == 0))
	x.write()
	rig.Check(x.tables().Flush(ctx, "t"))
	var parts []blocks.File
	table := x.pieces(func(table *sorted.Snapshot, keys cells.Range) {
		if runs := table.Compaction.Runs; len(runs) > 0 {
			at := table.Find(runs)
			parts = append(parts, x.part(job, runs, func(w *sorted.Writer) error { return table.Stack(at, at+len(runs)).Copy(ctx, keys, w) }))
		}
	})
	parts = append(parts, x.part(job, table.Compaction.Runs, func(*sorted.Writer) error { return nil }))
	x.write()
	for range 2 {
		rig.Check(errors.Join(x.tables().Flush(ctx, "t"), x.tables().Replace(ctx, "t", job, parts)))
	}
}

func (x *trial) write() {
	var batch []cells.Row
	for range 1 + x.IntN(6) {
		batch = append(batch, x.change())
		x.apply(batch[len(batch)-1])
	}
	rig.Check(x.tables().Write(ctx, "t", batch))
}

func (x *trial) agree(what, got string, keys cells.Range) {
	x.Helper()
	if want := x.show(keys); got != want {
		x.Fatalf("%s of %q gives\n%s\nand the model\n%s", what, keys, got, want)
	}
}

func (x *trial) check() {
	x.Helper()
	for _, row := range rig.Must(x.tables().Get(ctx, "t", x.key(), x.key())) {
		x.agree("a get", show(row.Key, row.Cells), cells.Only(row.Key))
	}
	keys, got := []cells.Range{{}, {From: x.key(), To: x.key()}, cells.Prefixed(x.key())}[x.IntN(3)], ""
	rig.Check(x.tables().Scan(ctx, "t", keys, func(key string, row []cells.Cell) bool {
		got += show(key, row)
		return true
	}))
	x.agree("a scan", got, keys)
}

func (x *trial) step() {
	switch n := x.IntN(100); {
	case n < 70:
		x.write()
	case n < 82:
		rig.Check(x.tables().Flush(ctx, "t"))
		got := ""
		x.pieces(func(table *sorted.Snapshot, keys cells.Range) {
			rig.Check(table.Stack(0, len(table.Runs)).Scan(ctx, keys, func(key string, row []cells.Cell) bool {
				got += show(key, row)
				return true
			}))
		})
		x.agree("a job", got, cells.Range{})
	case n < 88:
		x.load()
	case n < 92:
		x.compact()
	case n < 93:
		rig.Check(x.tables().Drop(ctx, "t"))
		if _, err := x.tables().Get(ctx, "t", "k"); !IsRefusal(err, fs.ErrNotExist) {
			x.Fatalf("a get from a dropped table: %v", err)
		}
		rig.Check(x.tables().Restore(ctx, "t", "t"))
	case n < 94:
		rig.Must(x.ns.Collect(ctx, 0))
	case len(x.servers) == 0:
	case n < 97: // a server dies, and another takes its place
		i := x.IntN(len(x.servers))
		x.servers[i].Close()
		x.servers[i] = x.server(1 << 30)
	default:
		f := rig.Must(x.servers[0].follower(ctx))
		var trim trimmer
		rig.Check(trim.step(ctx, f))
		rig.Check(f.log.Trim(ctx, trim.next))
	}
	x.check()
}

func TestAgainstAPlainMap(t *testing.T) {
	defer func(tiny, small int64) { tinyRun, smallRun = tiny, small }(tinyRun, smallRun)
	tinyRun, smallRun = 2<<10, 8<<10
	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			x := &trial{world: newWorld(t), Rand: rand.New(rand.NewPCG(seed, 1))}
			x.model = model{versions: 1 + int(seed/2), rows: map[string]map[string][]cells.Cell{}}
			if seed%2 == 0 {
				x.servers = []*Server{x.server(1 << 30), x.server(1 << 30)}
			}
			rig.Check(x.tables().Create(ctx, "t", x.versions, 0))
			for range 300 {
				x.step()
			}
			info := rig.Must(x.tables().Describe(ctx, "t"))
			kept := rig.Must(rig.Must(x.ns.Snapshot(ctx)).Stat(ctx, files.TableFolder("t"))).Files()
			for _, run := range info.Runs {
				kept -= int64(len(run.Files))
			}
			if kept != 1 {
				t.Errorf("the folder has %d files beside those of its runs", kept)
			}
		})
	}
}
