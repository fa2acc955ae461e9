package ship

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sync/semaphore"

	"example.com/drover/blocks/files"
	"example.com/drover/functions/mr"
	"example.com/drover/runtime/blob"
	"example.com/drover/runtime/internal/scratch"
	"example.com/drover/runtime/internal/versioned"
	"example.com/drover/runtime/task"
)

const (
	keptShipments = 16      // that a depot keeps for later tasks
	copyBytes     = 4 << 20 // a larger file is linked into a task's folder, read-only
)

// A Depot is a worker's cache of shipments, by their content. Its methods may
// be called at once.
type Depot struct {
	access *files.Access
	dir    string

	mu      sync.Mutex
	entries []*depotEntry // the most recently used last
}

type depotEntry struct {
	key      string
	users    int
	fetching *semaphore.Weighted // guards dir
	dir      string              // empty until fetched
}

// NewDepot returns a depot that keeps its files in dir, which must exist.
func NewDepot(a *files.Access, dir string) *Depot { return &Depot{access: a, dir: dir} }

// Deliver fills a task's folder with a shipment. The task must call release
// when it ends, after an error too.
func (d *Depot) Deliver(ctx context.Context, b task.Blob, dir string, progress func()) (release func(), err error) {
	s, err := versioned.Load[shipment](ctx, d.access, b)
	if err != nil {
		return func() {}, err
	}
	from, release, err := d.hold(ctx, s, progress)
	for i := 0; err == nil && i < len(s.Parcels); i++ {
		err = s.Parcels[i].install(from, dir)
	}
	return release, err
}

// Executable returns the path of the file shipped for a platform. The task must
// call release when it ends, after an error too.
func (d *Depot) Executable(ctx context.Context, b task.Blob, platform string, progress func()) (path string, release func(), err error) {
	s, err := versioned.Load[shipment](ctx, d.access, b)
	if err != nil {
		return "", func() {}, err
	}
	var built []string
	for _, p := range s.Parcels {
		if built = append(built, p.Name); p.Name == platform {
			dir, release, err := d.hold(ctx, shipment{s.Identity + platform, []parcel{p}}, progress)
			return filepath.Join(dir, platform), release, err
		}
	}
	return "", func() {}, errors.New("the function was built for " + strings.Join(built, ", ") + ", and this worker is " + platform)
}

// hold returns the folder that a shipment has been fetched into.
func (d *Depot) hold(ctx context.Context, s shipment, progress func()) (dir string, release func(), err error) {
	e := d.enter(s.Identity)
	release = func() { d.leave(e) }
	if err := e.fetching.Acquire(ctx, 1); err != nil {
		return "", release, err
	}
	defer e.fetching.Release(1)
	if e.dir != "" {
		return e.dir, release, nil
	}
	dir, err = os.MkdirTemp(d.dir, "shipped-")
	for i := 0; err == nil && i < len(s.Parcels); i++ {
		err = s.Parcels[i].fetch(ctx, d.access, dir, progress)
	}
	if err != nil {
		_ = os.RemoveAll(dir)
		return "", release, err
	}
	awaitForks()
	e.dir = dir
	return dir, release, nil
}

// awaitForks lets the processes that are being started close the files that they
// have inherited. A file that one holds open for writing cannot be executed.
func awaitForks() {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
}

func (d *Depot) enter(key string) *depotEntry {
	d.mu.Lock()
	defer d.mu.Unlock()
	e := &depotEntry{key: key, fetching: semaphore.NewWeighted(1)}
	if i := slices.IndexFunc(d.entries, func(e *depotEntry) bool { return e.key == key }); i >= 0 {
		e = d.entries[i]
		d.entries = slices.Delete(d.entries, i, i+1)
	}
	e.users++
	d.entries = append(d.entries, e)
	return e
}

func (d *Depot) leave(e *depotEntry) {
	var evicted string
	d.mu.Lock()
	e.users--
	if i := slices.IndexFunc(d.entries, func(e *depotEntry) bool { return e.users == 0 }); i >= 0 && len(d.entries) > keptShipments {
		evicted = d.entries[i].dir
		d.entries = slices.Delete(d.entries, i, i+1)
	}
	d.mu.Unlock()
	_ = os.RemoveAll(evicted) // the worker removes what stays
}

func (p *parcel) path(dir string, f files.File) string {
	if p.Folder {
		return filepath.Join(dir, p.Name, f.Name)
	}
	return filepath.Join(dir, p.Name)
}

// fetch makes a read-only copy of the parcel in dir. Every file is executable,
// since dfs:// and S3 keep no modes.
func (p *parcel) fetch(ctx context.Context, a *files.Access, dir string, progress func()) error {
	for _, f := range p.Files {
		if p.Folder && !filepath.IsLocal(f.Name) {
			return mr.Fatal(fmt.Errorf("%v cannot be shipped: its name leads out of its folder", f.At))
		}
		name := p.path(dir, f)
		if p.Archive {
			name = filepath.Join(dir, blob.NewKey("archive-"))
		}
		err := scratch.WriteFile(name, 0o555, func(w io.Writer) error {
			return a.Copy(ctx, io.MultiWriter(w, scratch.Progress(progress)), f)
		})
		if err == nil && p.Archive {
			err = errors.Join(unpack(ctx, f, name, p.path(dir, f), progress), os.Remove(name))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// install puts a fetched parcel into a task's folder. Small files are the task's
// own; large ones and unpacked archives are shared.
func (p *parcel) install(from, dir string) error {
	defer awaitForks()
	folder := filepath.Join(dir, p.Name)
	if !p.Folder {
		folder = filepath.Dir(folder)
	}
	err := os.MkdirAll(folder, 0o700)
	for i := 0; err == nil && i < len(p.Files); i++ {
		source, name := p.path(from, p.Files[i]), p.path(dir, p.Files[i])
		switch {
		case p.Archive:
			err = os.Symlink(source, name)
		case p.Files[i].Size > copyBytes && os.MkdirAll(filepath.Dir(name), 0o700) == nil && os.Link(source, name) == nil:
		default:
			err = scratch.WriteFile(name, 0o755, func(w io.Writer) error {
				r, err := os.Open(source)
				if err != nil {
					return err
				}
				_, err = io.Copy(w, r)
				return errors.Join(err, r.Close())
			})
		}
	}
	return err
}
