package dfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path"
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
	switch size := info.Size(); {
	case info.Mode().IsRegular():
		return yield(Source{Path: p, Size: size, Open: func(context.Context) (io.ReadCloser, error) { return openPlain(name, size) }}, nil)
	case !info.IsDir() && len(parents) == 0: // a pipe, asked for by name
		return yield(Source{Path: p, Size: -1, Open: func(context.Context) (io.ReadCloser, error) { return os.Open(name) }}, nil)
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
	// Not filepath.Join, which would resolve ".." without regard to links.
	from, to := strings.TrimSuffix(name, "/")+"/", strings.TrimSuffix(p, "/")+"/"
	for _, child := range names {
		if !walkLocal(from+child, to+child, parents, yield) {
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
// All those names begin with head.
func Objects(ctx context.Context, store object.Store, prefix, head, p string, wanted func(name string) bool) Sources {
	return func(yield func(Source, error) bool) {
		for info, err := range object.ListNear(ctx, store, prefix, head) {
			name := strings.TrimPrefix(info.Key, prefix)
			if err == nil && !wanted(name) {
				continue
			}
			if err == nil && info.Cold { // not after hours of copying
				err = object.Probe(ctx, store, info.Key)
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

// A plainFile is read with three system calls if it is small. An os.File takes
// nine, which is most of the cost of uploading it.
type plainFile struct {
	name string
	fd   int
	left int64 // of the size that it was listed with
	end  bool
}

func openPlain(name string, size int64) (io.ReadCloser, error) {
	fd, err := uninterrupted(func() (int, error) { return syscall.Open(name, syscall.O_RDONLY|syscall.O_CLOEXEC, 0) })
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return &plainFile{name: name, fd: fd, left: size}, nil
}

func (f *plainFile) Read(p []byte) (int, error) {
	if f.end {
		return 0, io.EOF
	}
	n, err := uninterrupted(func() (int, error) { return syscall.Read(f.fd, p) })
	if err != nil {
		return 0, &fs.PathError{Op: "read", Path: f.name, Err: err}
	}
	f.left -= int64(n)
	f.end = n < len(p) && (n == 0 || f.left == 0)
	return n, nil
}

func (f *plainFile) Close() error { return syscall.Close(f.fd) }

func uninterrupted(call func() (int, error)) (int, error) {
	for {
		if n, err := call(); err != syscall.EINTR {
			return n, err
		}
	}
}
