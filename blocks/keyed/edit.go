package keyed

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"

	"example.com/drover/blocks"
	"example.com/drover/blocks/dfs"
	"example.com/drover/blocks/files"
	"example.com/drover/blocks/namespace"
	"example.com/drover/functions/table/cells"
	"example.com/drover/functions/table/sorted"
)

// An edit is one commit to a table's folder, which replaces its manifest.
type edit struct {
	*stored
	catalog *Catalog
	ops     []namespace.Op
	lease   string
	writer  *blocks.Writer
}

// errUnchanged ends an update that has nothing to do.
var errUnchanged = errors.New("unchanged")

// update commits what change does to a table, calling it again whenever another commit got in first.
func (c *Catalog) update(ctx context.Context, name string, change func(*edit) error) error {
	return c.updateUnder(ctx, "", name, change)
}

// updateUnder is update under a job's lease, or one of its own.
func (c *Catalog) updateUnder(ctx context.Context, lease, name string, change func(*edit) error) error {
	for {
		s, err := c.load(ctx, name)
		if err != nil {
			return err
		}
		e := &edit{stored: s, catalog: c, lease: lease}
		e.ops = append(e.ops, namespace.Expect(e.path(manifestName), new(s.files[manifestName])))
		if err = e.run(ctx, change); errors.Is(err, errUnchanged) {
			return nil
		} else if !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
}

func (e *edit) run(ctx context.Context, change func(*edit) error) error {
	own := e.lease == ""
	defer func() {
		if e.writer == nil {
			return
		}
		if e.writer.Close(); own {
			_ = e.catalog.ns.Release(ctx, e.lease) // or else it lapses
		}
	}()
	if err := change(e); err != nil {
		return err
	}
	if err := e.write(ctx, manifestName, sorted.Encode(e.Manifest)); err != nil {
		return err
	}
	if err := e.writer.Flush(); err != nil {
		return err
	}
	return e.catalog.ns.Commit(ctx, e.lease, e.ops...)
}

func (e *edit) path(name string) string { return files.TableFolder(e.name) + "/" + name }

func newID() string { return strings.ToLower(rand.Text()[:16]) }

// begin makes the edit ready to write files.
func (e *edit) begin(ctx context.Context) error {
	const leaseLife = time.Hour
	const blockSize = 4 << 20 // a writer holds a whole one
	if e.writer == nil && e.lease == "" {
		e.lease = "table-" + newID()
		if err := e.catalog.ns.Acquire(ctx, e.lease, leaseLife); err != nil {
			return err
		}
	}
	if e.writer == nil {
		stores := e.catalog.ns.Stores()
		e.writer = stores.NewWriter(ctx, blocks.WriteOptions{Lease: e.lease, BlockSize: min(stores.Config().BlockSize, blockSize)})
	}
	return nil
}

func (e *edit) write(ctx context.Context, name string, data []byte) error {
	err := e.begin(ctx)
	if err == nil {
		_, err = e.writer.Write(data)
		e.put(name, e.writer.End())
	}
	return err
}

func (e *edit) put(name string, f blocks.File) { e.do(namespace.Put(e.path(name), f, true)) }

func (e *edit) remove(name string) { e.do(namespace.Remove(e.path(name))) }

// do keeps what it replaces out of the trash, where it would mean nothing.
func (e *edit) do(op namespace.Op) {
	op.SkipTrash = true
	e.ops = append(e.ops, op)
}

// replace puts a run, unless it is empty, in the place of those from one position up to another.
func (e *edit) replace(from, to int, run sorted.Run) {
	for _, old := range e.Runs[from:to] {
		for _, f := range old.Files {
			e.remove(f.Name)
		}
	}
	if e.Runs = slices.Delete(slices.Clone(e.Runs), from, to); len(run.Files) > 0 {
		e.Runs = slices.Insert(e.Runs, from, run)
	}
}

// addRows writes what a memory holds as the newest run. It takes in small runs, for
// which a job would be too much, so that frequent flushes leave few.
func (e *edit) addRows(ctx context.Context, m *memory) error {
	if err := e.begin(ctx); err != nil {
		return err
	}
	n, now := absorbed(e.Manifest, m.bytes.Load()), time.Now().UnixMicro()
	stack := sorted.Stack{Layers: []sorted.Layer{m}, Versions: e.Versions, Expired: e.Expired(now), Partial: n < len(e.Runs)}
	stack.Layers = append(stack.Layers, e.catalog.open(e.stored, e.Runs[:n], nil)...)
	w := sorted.NewWriter(e.writer, declared(e.Schema, m)...)
	failure := stack.Copy(ctx, cells.Range{}, w)
	part, err := w.Close()
	if err = errors.Join(failure, err); err != nil {
		return err
	}
	run := sorted.Run{ID: newID(), Time: now}
	if f := part.Files[0]; f.Size > 0 {
		f.Name = run.ID
		run.Files = []sorted.File{f}
		e.put(f.Name, e.writer.End())
	}
	e.replace(0, n, run)
	e.Schema = e.Schema.With(part.Schema)
	return nil
}

// declared keeps loaded columns that a flush only copies from counting as written by puts.
func declared(schema sorted.Schema, m *memory) (columns []sorted.Column) {
	for _, c := range schema.Columns {
		if !c.Mixed && !m.mayHave(c.Name) {
			columns = append(columns, c)
		}
	}
	return columns
}

// adopt makes a staged load the newest run.
func (e *edit) adopt(job string, at int64) {
	if part := e.loads[job]; part != nil {
		e.replace(0, 0, sorted.Run{ID: job, Time: at, Files: part.Files})
		e.Schema = e.Schema.With(part.Schema)
		e.remove(loadPrefix + job)
	}
}

func (c *Catalog) create(ctx context.Context, name string, versions int, ttl time.Duration) error {
	m := &sorted.Manifest{ID: newID(), Created: time.Now().UnixMicro(), Versions: versions, TTL: ttl}
	return c.establish(ctx, &stored{Manifest: m, name: name})
}

// establish commits the manifest of a table that is not there, after some operations.
func (c *Catalog) establish(ctx context.Context, s *stored, ops ...namespace.Op) error {
	e := &edit{stored: s, catalog: c}
	e.ops = append([]namespace.Op{namespace.Expect(e.path(manifestName), nil)}, ops...)
	err := e.run(ctx, func(*edit) error { return nil })
	if errors.Is(err, fs.ErrExist) {
		return refuse(fs.ErrExist, "the table %s exists", s.name)
	}
	return err
}

func (c *Catalog) restore(ctx context.Context, name, as string) error {
	snapshot, err := c.ns.Snapshot(ctx)
	if err != nil {
		return err
	}
	bins, err := dfs.Bins(ctx, snapshot)
	for i := 0; i < len(bins) && err == nil && files.CheckTable(name) == nil; i++ {
		folder, err := snapshot.Stat(ctx, bins[i].Path+files.TableFolder(name))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		s, err := c.read(ctx, snapshot, folder)
		if err != nil {
			return err
		}
		s.name, s.ID = as, newID() // the log may hold writes that came too late for the old one
		return c.establish(ctx, s, namespace.Move(folder.Path, files.TableFolder(as), false))
	}
	if err != nil {
		return err
	}
	return refuse(fs.ErrNotExist, "the trash holds no table %.200q", name)
}
