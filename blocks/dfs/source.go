package dfs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"example.com/drover/blocks/object"
	"example.com/drover/blocks/tree"
)

// A Source is a file or a folder to upload.
type Source struct {
	Path string // in dfs://
	Size int64  // negative for a stream, which is opened only once
	// Open is nil for a folder, whose contents are sources of their own.
	Open func(context.Context) (io.ReadCloser, error)
}

// Sources can be gone through more than once.
type Sources = iter.Seq2[Source, error]

// Join returns several sets of sources as one.
func Join(sets ...Sources) Sources {
	return func(yield func(Source, error) bool) {
		for _, set := range sets {
			for source, err := range set {
				if !yield(source, err) {
					return
				}
			}
		}
	}
}

// Stream returns the source of one file at p, which is read from r.
func Stream(r io.Reader, p string) Sources {
	return func(yield func(Source, error) bool) {
		yield(Source{Path: p, Size: -1, Open: func(context.Context) (io.ReadCloser, error) { return io.NopCloser(r), nil }}, nil)
	}
}

// Local returns the sources that make p a copy of a local file or folder, dot
// files and empty folders too. Symbolic links are followed.
func Local(name, p string) Sources {
	return func(yield func(Source, error) bool) { walkLocal(name, tree.Clean(p), nil, yield) }
}

func walkLocal(name, p string, parents []fs.FileInfo, yield func(Source, error) bool) bool {
	fail := func(err error) bool {
		yield(Source{}, err)
		return false
	}
	info, err := os.Stat(name)
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return fail(fmt.Errorf("%s: %w", name, e.Err))
	}
	open := func(flag int) func(context.Context) (io.ReadCloser, error) {
		return func(context.Context) (io.ReadCloser, error) { return os.OpenFile(name, flag, 0) }
	}
	switch {
	case info.Mode().IsRegular(): // the flag spares four system calls
		return yield(Source{Path: p, Size: info.Size(), Open: open(syscall.O_NONBLOCK)}, nil)
	case !info.IsDir() && len(parents) == 0: // a pipe, asked for by name
		return yield(Source{Path: p, Size: -1, Open: open(os.O_RDONLY)}, nil)
	case !info.IsDir():
		return fail(fmt.Errorf("%s is not a file or a folder", name))
	case slices.ContainsFunc(parents, func(parent fs.FileInfo) bool { return os.SameFile(parent, info) }):
		return fail(fmt.Errorf("%s is a link to a folder that holds it", name))
	}
	dir, err := os.Open(name)
	if err != nil {
		return fail(err)
	}
	names, err := dir.Readdirnames(0)
	if err := errors.Join(err, dir.Close()); err != nil {
		return fail(err)
	}
	if !yield(Source{Path: p}, nil) {
		return false
	}
	slices.Sort(names)
	parents = append(parents, info)
	for _, child := range names {
		// Not filepath.Join, which would resolve ".." without regard to links.
		if !walkLocal(strings.TrimSuffix(name, "/")+string(filepath.Separator)+child, path.Join(p, child), parents, yield) {
			return false
		}
	}
	return true
}

// Object returns the source of one file at p, which is an object as it was listed.
func Object(store object.Store, info object.Info, p string) Source {
	return Source{Path: p, Size: info.Size, Open: func(ctx context.Context) (io.ReadCloser, error) {
		return store.Get(ctx, info.Key, object.Range{Version: info.Version})
	}}
}

// Objects returns the sources that make the folder p a copy of the objects
// under a prefix, which is empty or ends in a slash, whose names there are wanted.
func Objects(ctx context.Context, store object.Store, prefix, p string, wanted func(name string) bool) Sources {
	return func(yield func(Source, error) bool) {
		for info, err := range store.List(ctx, prefix) {
			name := strings.TrimPrefix(info.Key, prefix)
			if err == nil && !wanted(name) {
				continue
			}
			source := Object(store, info, path.Join(p, name))
			if folder, marker := strings.CutSuffix("/"+name, "/"); marker && info.Size == 0 {
				source.Open, name = nil, strings.TrimPrefix(folder, "/")
			}
			if err == nil && tree.Clean(name) != "/"+name {
				err = fmt.Errorf("the key %q cannot be a path: %w", info.Key, fs.ErrInvalid)
			}
			if !yield(source, err) {
				return
			}
		}
	}
}

// Small files are read ahead, a batch by each of several goroutines, which
// hides the wait for a cold disk or a far store.
const (
	readAhead      = 8
	readAheadFiles = 32
	readAheadBytes = 1 << 20
)

// prefetch returns the same sources, with the small ones already read.
func prefetch(ctx context.Context, sources Sources) Sources {
	type batch struct {
		sources []Source
		bytes   int64
		done    chan struct{}
	}
	load := func(b *batch) {
		defer close(b.done)
		for i, s := range b.sources {
			if s.Open != nil && s.Size >= 0 && s.Size <= readAheadBytes {
				data, err := readSmall(ctx, s)
				b.sources[i].Open = func(context.Context) (io.ReadCloser, error) { return data, err }
			}
		}
	}
	return func(yield func(Source, error) bool) {
		var queue []*batch
		drain := func(keep int) bool {
			for ; len(queue) > keep; queue = queue[1:] {
				<-queue[0].done
				for _, s := range queue[0].sources {
					if !yield(s, nil) {
						return false
					}
				}
			}
			return true
		}
		next := &batch{done: make(chan struct{})}
		start := func() {
			go load(next)
			queue, next = append(queue, next), &batch{done: make(chan struct{})}
		}
		for s, err := range sources {
			if err != nil {
				yield(Source{}, err)
				return
			}
			next.sources, next.bytes = append(next.sources, s), next.bytes+s.Size
			if len(next.sources) == readAheadFiles || next.bytes >= readAheadBytes {
				if start(); !drain(readAhead) {
					return
				}
			}
		}
		start()
		drain(0)
	}
}

// readSmall reads a source into memory, or leaves it open if it has grown.
func readSmall(ctx context.Context, s Source) (io.ReadCloser, error) {
	r, err := s.Open(ctx)
	if err != nil {
		return nil, err
	}
	var data bytes.Buffer
	data.Grow(int(s.Size) + bytes.MinRead)
	n, err := data.ReadFrom(io.LimitReader(r, s.Size+1))
	if err == nil && n > s.Size {
		return struct {
			io.Reader
			io.Closer
		}{io.MultiReader(&data, r), r}, nil
	}
	return io.NopCloser(&data), errors.Join(err, r.Close())
}
