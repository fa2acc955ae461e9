// Package folder keeps objects as files under one folder. Several processes may
// share the folder.
package folder

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sync/errgroup"

	"example.com/drover/blocks/object"
)

// A Store is an [object.Store] whose keys are paths under a folder. So no key
// may be the folder of another.
type Store struct {
	root  string
	swept sync.Once
}

// New returns the store in dir, which is made at the first write.
func New(dir string) *Store { return &Store{root: filepath.Clean(dir)} }

// file returns the path of key's file.
func (s *Store) file(key string) (string, error) {
	top, _, _ := strings.Cut(key, "/")
	if !fs.ValidPath(key) || key == "." || top == tempFolder {
		return "", fmt.Errorf("%q is not a valid key", key)
	}
	return filepath.Join(s.root, key), nil
}

// absent reports whether err says that there is no file at a path.
func absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// Get implements [object.Store]. Files have no versions.
func (s *Store) Get(ctx context.Context, key string, r object.Range) (io.ReadCloser, error) {
	name, err := s.file(key)
	if err = errors.Join(err, ctx.Err()); err != nil {
		return nil, err
	}
	f, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // which spares four calls to set and clear that flag
	if absent(err) {
		return nil, fmt.Errorf("%s: %w", name, object.ErrNotFound)
	}
	if err != nil {
		return nil, err
	}
	info, err := f.Stat()
	if err == nil && info.IsDir() {
		err = fmt.Errorf("%s: %w", name, object.ErrNotFound)
	}
	if err != nil {
		_ = f.Close()
		return nil, err
	}
	length := max(info.Size()-r.Offset, 0)
	if r.Length > 0 {
		length = min(length, r.Length)
	}
	return section{io.NewSectionReader(f, r.Offset, length), f}, nil
}

type section struct {
	*io.SectionReader
	io.Closer
}

// List implements [object.Store].
func (s *Store) List(ctx context.Context, prefix string) iter.Seq2[object.Info, error] {
	return func(yield func(object.Info, error) bool) {
		dir, _ := path.Split(prefix)
		if dir != "" {
			if _, err := s.file(strings.TrimSuffix(dir, "/")); err != nil {
				return // no key begins so
			}
		}
		s.walk(ctx, dir, prefix, yield)
	}
}

// walk lists dir, which is empty or ends in a slash, and reports whether to go on.
func (s *Store) walk(ctx context.Context, dir, prefix string, yield func(object.Info, error) bool) bool {
	entries, err := os.ReadDir(filepath.Join(s.root, dir))
	if absent(err) {
		return true
	}
	if err = errors.Join(err, ctx.Err()); err != nil {
		yield(object.Info{}, err)
		return false
	}
	var keys []string
	for _, e := range entries {
		key := dir + e.Name()
		if e.IsDir() {
			key += "/" // sorts the folder where its keys belong
		}
		if strings.HasPrefix(key, prefix) && key != tempFolder+"/" {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	for _, key := range keys {
		if strings.HasSuffix(key, "/") {
			if !s.walk(ctx, key, prefix, yield) {
				return false
			}
			continue
		}
		info, err := os.Stat(filepath.Join(s.root, key))
		switch {
		case absent(err): // deleted meanwhile
		case err != nil:
			yield(object.Info{}, err)
			return false
		case !yield(object.Info{Key: key, Size: info.Size(), Modified: info.ModTime()}, nil):
			return false
		}
	}
	return true
}

// Room implements [object.Meter].
func (s *Store) Room(context.Context) (object.Room, error) {
	var stat syscall.Statfs_t
	err := syscall.Statfs(s.root, &stat)
	return object.Room{Free: int64(stat.Bavail * uint64(stat.Bsize)), Total: int64(stat.Blocks * uint64(stat.Bsize))}, err
}

// Delete implements [object.Store]. It also removes the folders that it empties.
func (s *Store) Delete(ctx context.Context, keys ...string) error {
	// Freeing a large file's pages keeps a core busy.
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(runtime.GOMAXPROCS(0))
	for _, key := range keys {
		g.Go(func() error { return s.remove(ctx, key) })
	}
	return g.Wait()
}

func (s *Store) remove(ctx context.Context, key string) error {
	name, err := s.file(key)
	if err = errors.Join(err, ctx.Err()); err != nil {
		return err
	}
	err = os.Remove(name)
	if err != nil && !absent(err) && !errors.Is(err, syscall.ENOTEMPTY) {
		return err
	}
	dir := path.Dir(key)
	for dir != "." && syscall.Rmdir(filepath.Join(s.root, dir)) == nil {
		dir = path.Dir(dir)
	}
	return nil
}
