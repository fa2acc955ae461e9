package keyed

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"example.com/drover/blocks"
	"example.com/drover/blocks/files"
	"example.com/drover/blocks/namespace"
	"example.com/drover/blocks/tree"
	"example.com/drover/functions/mr"
	"example.com/drover/functions/table/sorted"
)

// A Catalog is the tables as the namespace has them, which is as of their last flushes.
type Catalog struct{ ns *namespace.Namespace }

// NewCatalog returns the catalog of a namespace.
func NewCatalog(ns *namespace.Namespace) *Catalog { return &Catalog{ns} }

// A stored table is a table's folder in one snapshot.
type stored struct {
	*sorted.Manifest
	name   string
	folder tree.Link
	files  map[string]blocks.File
	loads  map[string]*sorted.Part // that are staged, by job
}

// readsAtOnce bounds the manifests and parts that are read together.
const readsAtOnce = 32

// each calls fn for the numbers below n, so many at a time.
func each(n, atOnce int, fn func(int) error) error {
	if n == 1 {
		return fn(0)
	}
	var group errgroup.Group
	var next atomic.Int64
	for range min(n, atOnce) {
		group.Go(func() (err error) {
			for i := int(next.Add(1)) - 1; i < n && err == nil; i = int(next.Add(1)) - 1 {
				err = fn(i)
			}
			return err
		})
	}
	return group.Wait()
}

func (c *Catalog) load(ctx context.Context, name string) (*stored, error) {
	snapshot, err := c.ns.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	return c.loadIn(ctx, snapshot, name)
}

func (c *Catalog) loadIn(ctx context.Context, snapshot tree.Snapshot, name string) (*stored, error) {
	if files.CheckTable(name) != nil {
		return nil, missing(name)
	}
	folder, err := snapshot.Stat(ctx, files.TableFolder(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, missing(name)
	} else if err != nil {
		return nil, err
	}
	return c.read(ctx, snapshot, folder)
}

func (c *Catalog) read(ctx context.Context, snapshot tree.Snapshot, folder tree.Entry) (_ *stored, err error) {
	s := &stored{name: folder.Name(), files: map[string]blocks.File{}, loads: map[string]*sorted.Part{}}
	for e, err := range snapshot.List(ctx, folder, "") {
		if err != nil {
			return nil, err
		}
		s.files[e.Name()] = e.File
		if job, ok := jobOf(e.Name()); ok {
			if s.loads[job], err = decode[sorted.Part](ctx, c, s.name, e.File); err != nil {
				return nil, err
			}
		}
	}
	manifest, ok := s.files[manifestName]
	if !ok {
		return nil, missing(s.name)
	}
	s.folder = *folder.Folder
	s.Manifest, err = decode[sorted.Manifest](ctx, c, s.name, manifest)
	return s, err
}

// decode reads the manifest or the part with which a file ends.
func decode[T sorted.Manifest | sorted.Part](ctx context.Context, c *Catalog, table string, f blocks.File) (*T, error) {
	const likely = 256 << 10
	data := make([]byte, min(f.Size, likely))
	err := c.readAt(ctx, table, &f, data, f.Size-int64(len(data)))
	if err != nil {
		return nil, err
	}
	n, err := sorted.Length(data[max(len(data)-sorted.FrameSize, 0):], f.Size)
	if err == nil && n > int64(len(data)) {
		data = make([]byte, n)
		err = c.readAt(ctx, table, &f, data, f.Size-n)
	}
	var v *T
	if err == nil {
		v, err = sorted.Decode[T](data[int64(len(data))-n:])
	}
	if err != nil {
		return nil, fmt.Errorf("the manifest of %s%s: %w", mr.TableScheme, table, err)
	}
	return v, nil
}

// The stores check whole chunks, and read one straight into a buffer that has room for its checksum.
const chunkBytes = 64 << 10

var chunks = sync.Pool{New: func() any { return new([chunkBytes + 8]byte) }}

func (c *Catalog) readAt(ctx context.Context, table string, f *blocks.File, p []byte, offset int64) error {
	skip := offset % chunkBytes
	r := c.ns.Stores().Open(ctx, mr.TableScheme+table, *f, offset-skip, skip+int64(len(p)))
	defer func() { _ = r.Close() }() // it was only read
	chunk := chunks.Get().(*[chunkBytes + 8]byte)
	defer chunks.Put(chunk)
	for len(p) > 0 {
		into := chunk[:]
		direct := skip == 0 && len(p) >= len(chunk)
		if direct {
			into = p
		}
		n, err := r.Read(into)
		if err == io.EOF {
			return fmt.Errorf("%s%s: a file of the table is missing or cut short", mr.TableScheme, table)
		} else if err != nil {
			return err
		}
		if dropped := min(skip, int64(n)); !direct {
			n, skip = copy(p, chunk[dropped:n]), skip-dropped
		}
		p = p[n:]
	}
	return nil
}

// open returns some of a table's runs as layers.
func (c *Catalog) open(s *stored, runs []sorted.Run, cache *sorted.Cache) (layers []sorted.Layer) {
	for _, run := range runs {
		layers = append(layers, run.Open(func(f sorted.File) sorted.Source {
			in := s.files[f.Name]
			return func(ctx context.Context, p []byte, offset int64) error { return c.readAt(ctx, s.name, &in, p, offset) }
		}, cache))
	}
	return layers
}

// folders lists the tables' folders.
func folders(ctx context.Context, snapshot tree.Snapshot) (all []tree.Entry, err error) {
	top, err := snapshot.Stat(ctx, files.TablesFolder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	for folder, err := range snapshot.List(ctx, top, "") {
		if err != nil {
			return nil, err
		}
		if folder.IsDir() && files.CheckTable(folder.Name()) == nil {
			all = append(all, folder)
		}
	}
	return all, nil
}

// An Info is a table's name and manifest.
type Info struct {
	Name string
	*sorted.Manifest
}

// Describe returns a table as it was last flushed.
func (c *Catalog) Describe(ctx context.Context, name string) (Info, error) {
	s, err := c.load(ctx, name)
	if err != nil {
		return Info{}, err
	}
	return Info{name, s.Manifest}, nil
}

// Columns returns the names of a table's columns, as it was last flushed.
func (c *Catalog) Columns(ctx context.Context, name string) ([]string, error) {
	s, err := c.load(ctx, name)
	if err != nil {
		return nil, err
	}
	return s.Schema.Names(), nil
}

// List describes every table, in the order of their names.
func (c *Catalog) List(ctx context.Context) ([]Info, error) {
	snapshot, err := c.ns.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	all, err := folders(ctx, snapshot)
	if err != nil {
		return nil, err
	}
	list := make([]Info, len(all))
	err = each(len(all), readsAtOnce, func(i int) error {
		s, err := c.read(ctx, snapshot, all[i])
		if err == nil {
			list[i] = Info{s.name, s.Manifest}
		}
		return unlessMissing(err)
	})
	return slices.DeleteFunc(list, func(i Info) bool { return i.Manifest == nil }), err
}

func unlessMissing(err error) error {
	if IsRefusal(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// File returns a table as the one file of a [sorted.Snapshot], or nil if there is no such table.
func (c *Catalog) File(ctx context.Context, snapshot tree.Snapshot, name string) (*blocks.File, error) {
	s, err := c.loadIn(ctx, snapshot, name)
	if err != nil {
		return nil, unlessMissing(err)
	}
	whole := s.files[manifestName] // its sum covers the rest, whose names are never used again
	whole.Extents = slices.Clone(whole.Extents)
	for _, run := range s.Runs {
		for _, f := range run.Files {
			part := s.files[f.Name]
			if part.Size != f.Size {
				return nil, fmt.Errorf("%s%s has lost its file %s", mr.TableScheme, name, f.Name)
			}
			for _, e := range part.Extents {
				e.At += whole.Size
				whole.Extents = append(whole.Extents, e)
			}
			whole.Size += part.Size
		}
	}
	return &whole, nil
}
