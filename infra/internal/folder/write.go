package folder

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	"example.com/drover/blocks/object"
)

const (
	// tempFolder holds objects in the making.
	tempFolder = ".tmp"
	// abandoned is the age at which a file there is taken for a dead process's.
	abandoned = 24 * time.Hour
	// renameTries bounds the race with a Delete that removes the empty folder.
	renameTries = 100
)

// Put implements [object.Store].
func (s *Store) Put(ctx context.Context, key string, data []byte) error {
	w, err := s.create(ctx, key)
	if err != nil {
		return err
	}
	defer w.Abort()
	if _, err := w.Write(data); err != nil {
		return err
	}
	if err := w.temp.Sync(); err != nil {
		return err
	}
	if err := w.Commit(); err != nil {
		return err
	}
	// Any folder on the way may be new, and its maker may not have synced it yet.
	for dir := key; dir != "."; {
		dir = path.Dir(dir)
		if err := syncFolder(filepath.Join(s.root, dir)); err != nil {
			return err
		}
	}
	return nil
}

func syncFolder(name string) error {
	f, err := os.Open(name)
	if absent(err) {
		return nil // the object has been deleted already
	}
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// Create implements [object.Store]. Each Write is one system call.
func (s *Store) Create(ctx context.Context, key string) (object.Writer, error) {
	w, err := s.create(ctx, key)
	if err != nil {
		return nil, err
	}
	return w, nil
}

func (s *Store) create(ctx context.Context, key string) (*writer, error) {
	name, err := s.file(key)
	if err = errors.Join(err, ctx.Err()); err != nil {
		return nil, err
	}
	dir := filepath.Join(s.root, tempFolder)
	s.swept.Do(func() { sweep(dir) })
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	temp, err := os.CreateTemp(dir, "")
	if err != nil {
		return nil, err
	}
	return &writer{ctx: ctx, temp: temp, name: name}, nil
}

// sweep removes abandoned files, as far as it can.
func sweep(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if info, err := e.Info(); err == nil && time.Since(info.ModTime()) > abandoned {
			_ = os.Remove(filepath.Join(dir, e.Name()))
		}
	}
}

type writer struct {
	ctx       context.Context
	temp      *os.File
	name      string
	err       error // of the first failed write, after which the object must not appear
	committed bool
}

func (w *writer) Write(p []byte) (n int, err error) {
	if w.err == nil {
		n, w.err = w.temp.Write(p)
	}
	return n, w.err
}

func (w *writer) Commit() error {
	if err := errors.Join(w.err, w.ctx.Err(), w.temp.Close()); err != nil {
		w.Abort()
		return err
	}
	err := os.Rename(w.temp.Name(), w.name)
	for try := 0; (absent(err) || errors.Is(err, fs.ErrExist)) && try < renameTries; try++ {
		if err = os.MkdirAll(filepath.Dir(w.name), 0o700); err == nil {
			err = os.Rename(w.temp.Name(), w.name)
		}
	}
	if err != nil {
		w.Abort()
		return err
	}
	w.committed = true
	return nil
}

func (w *writer) Abort() {
	if !w.committed {
		_ = w.temp.Close()
		_ = os.Remove(w.temp.Name())
	}
}
