package files

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"syscall"
)

// A Source is content that is read from start to end, or a folder.
type Source struct {
	Path string // where it goes
	Size int64  // negative for a stream, which is opened only once
	// Open is nil for a folder, whose contents are sources of their own.
	Open func(context.Context) (io.ReadCloser, error)

	far bool // opening it takes a round trip
}

// Sources can be gone through more than once.
type Sources = iter.Seq2[Source, error]

// Source returns the source of a listed file. A local one is read as it is then,
// so a log that grows meanwhile is taken whole.
func (s *System) Source(f File, path string) Source {
	source := Source{Path: path, Size: f.Size, far: f.far()}
	switch name, size := f.At.Path, f.Size; {
	case f.Folder:
	case size < 0:
		source.Open = func(context.Context) (io.ReadCloser, error) { return os.Open(name) }
	case f.At.Kind == Local:
		source.Open = func(context.Context) (io.ReadCloser, error) { return openPlain(name, size) }
	default:
		f := f // so that only this case moves it to the heap
		source.Open = func(ctx context.Context) (io.ReadCloser, error) { return s.Open(ctx, f, 0, size) }
	}
	return source
}

// SourceOfBytes returns the source of a file that is in memory.
func SourceOfBytes(data []byte, to string) Source {
	return Source{Path: to, Size: int64(len(data)), Open: func(context.Context) (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(data)), nil
	}}
}

// far reports whether a file costs a round trip. Neighbours in a block share theirs.
func (f File) far() bool {
	return f.Size > 0 && (f.At.Kind == S3 || f.At.Kind == DFS && !f.Blocks.Extents[0].Packed())
}

// Listed returns a function that sends the elements of a slice.
func Listed[T any](all []T) func(send func(T) error) error {
	return func(send func(T) error) (err error) {
		for i := 0; i < len(all) && err == nil; i++ {
			err = send(all[i])
		}
		return err
	}
}

var errStop = errors.New("stop")

// Pushed makes sources of a function that sends them until it gets an error.
func Pushed(push func(send func(Source) error) error) Sources {
	return func(yield func(Source, error) bool) {
		err := push(func(s Source) error {
			if !yield(s, nil) {
				return errStop
			}
			return nil
		})
		if err != nil && !errors.Is(err, errStop) {
			yield(Source{}, err)
		}
	}
}

// Small sources are read ahead, a batch by each of several goroutines, which
// hides the wait for a cold disk. A far source is a batch of its own, and more
// of those are under way.
const (
	batchFiles, batchBytes = 32, 1 << 20
	nearBatches            = 8
	farBatches, farBytes   = 32, 8 << 20
	aheadBytes             = 32 << 20
)

// ReadAhead returns the same sources, with the small ones already read.
func ReadAhead(ctx context.Context, sources Sources) Sources {
	type batch struct {
		sources []Source
		bytes   int64
		done    chan struct{}
	}
	small := func(s Source) bool {
		return s.Open != nil && s.Size >= 0 && (s.Size <= batchBytes || s.far && s.Size <= farBytes)
	}
	return Pushed(func(send func(Source) error) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		var queue []*batch
		var held int64
		next := new(batch)
		// start begins to read the next batch, and sends all but so many.
		start := func(keep int) error {
			b := next
			b.done, next, queue, held = make(chan struct{}), new(batch), append(queue, b), held+b.bytes
			go func() {
				defer close(b.done)
				for i, s := range b.sources {
					if small(s) {
						b.sources[i].Open = readSmall(ctx, s)
					}
				}
			}()
			for ; len(queue) > keep || held > aheadBytes; queue[0], queue = nil, queue[1:] {
				<-queue[0].done
				for _, s := range queue[0].sources {
					if err := send(s); err != nil {
						return err
					}
				}
				held -= queue[0].bytes
			}
			return nil
		}
		for s, err := range sources {
			if err != nil {
				return err
			}
			if next.sources = append(next.sources, s); small(s) {
				next.bytes += s.Size
			}
			if s.far {
				err = start(farBatches)
			} else if len(next.sources) == batchFiles || next.bytes >= batchBytes {
				err = start(nearBatches)
			}
			if err != nil {
				return err
			}
		}
		return start(0)
	})
}

// readSmall reads a source into memory. One that has grown is left for later.
func readSmall(ctx context.Context, s Source) func(context.Context) (io.ReadCloser, error) {
	r, err := s.Open(ctx)
	data, n := make([]byte, s.Size+1), 0
	if err == nil {
		for err == nil && n < len(data) {
			var more int
			more, err = r.Read(data[n:])
			n += more
		}
		if err == io.EOF {
			err = nil
		}
		err = errors.Join(err, r.Close())
	}
	if n == len(data) {
		return s.Open
	}
	return func(context.Context) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data[:n])), err }
}

// ReadEach calls read with the content of each file that list sends, in order. It
// reads ahead. A folder has no content.
func (s *System) ReadEach(ctx context.Context, list func(send func(File) error) error, read func(File, io.Reader) error) error {
	var queue []File
	sources := Pushed(func(send func(Source) error) error {
		return list(func(f File) error {
			source := s.Source(f, "")
			if f.Folder {
				source.Open = func(context.Context) (io.ReadCloser, error) { return io.NopCloser(new(bytes.Reader)), nil }
			} else if f.At.Kind == Local && f.Size >= 0 { // like the others, it must be the version that was listed
				source.Open = func(ctx context.Context) (io.ReadCloser, error) { return s.Open(ctx, f, 0, f.Size) }
			}
			queue = append(queue, f)
			return send(source)
		})
	})
	for source, err := range ReadAhead(ctx, sources) {
		var r io.ReadCloser
		if err = cmp.Or(err, ctx.Err()); err == nil {
			r, err = source.Open(ctx)
		}
		if err == nil {
			err = errors.Join(read(queue[0], r), r.Close())
		}
		if err != nil {
			return err
		}
		queue = queue[1:]
	}
	return nil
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
