package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"syscall"

	"example.com/drover/blocks"
	"example.com/drover/blocks/object"
)

// A Handle reads one version of a file at random, from any number of goroutines.
// A local file stays open, and is read straight into the caller's memory.
type Handle struct {
	ctx    context.Context
	system *System
	file   File
	local  *os.File
}

// OpenRandom returns a handle, which the caller must close.
func (s *System) OpenRandom(ctx context.Context, f File) (h *Handle, err error) {
	h = &Handle{ctx: ctx, system: s, file: f}
	if f.At.Kind == Local {
		h.local, err = os.OpenFile(f.At.Path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // the flag spares four system calls
	}
	switch {
	case absent(err):
		return nil, f.changed()
	case errors.Is(err, fs.ErrPermission):
		return nil, Refusef("%v cannot be read: permission denied", f.At)
	case err != nil:
		return nil, err
	}
	return h, nil
}

// ReadAt implements io.ReaderAt. It fails with ErrChanged rather than return a byte of another version.
func (h *Handle) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < 0 {
		return 0, fmt.Errorf("%v: %w: a negative offset", h.file, fs.ErrInvalid)
	}
	part := p[:max(min(int64(len(p)), h.file.Size-offset), 0)]
	if h.local != nil {
		n, err = h.local.ReadAt(part, offset)
		if err := h.file.compare(h.local.Stat()); err != nil {
			return 0, err
		}
		err = h.file.explain(err)
	} else if len(part) > 0 {
		var r io.ReadCloser
		if r, err = h.system.Open(h.ctx, h.file, offset, int64(len(part))); err == nil {
			n, err = io.ReadFull(r, part)
			_ = r.Close() // it was only read
		}
	}
	if err == nil && n < len(p) {
		err = io.EOF
	}
	return n, err
}

// Close releases the file.
func (h *Handle) Close() error {
	if h.local == nil {
		return nil
	}
	return h.local.Close()
}

// Open reads a range of a file, which must lie within it. It returns exactly
// those bytes of that version, or an error that names the file.
func (s *System) Open(ctx context.Context, f File, offset, length int64) (io.ReadCloser, error) {
	switch {
	case f.At.Kind == Local:
		h, err := s.OpenRandom(ctx, f)
		if err != nil {
			return nil, err
		}
		if f.Size == 0 { // which no read will look at
			if _, err := h.ReadAt(nil, 0); err != nil {
				return nil, errors.Join(err, h.Close())
			}
		}
		return &rangeReader{io.NewSectionReader(h, offset, length), h, f, length}, nil
	case length == 0:
		return &rangeReader{Closer: io.NopCloser(nil)}, nil
	case f.At.Kind == DFS, f.At.Kind == Table:
		body := s.DFS.OpenFile(ctx, f, offset, length)
		return &rangeReader{body, body, f, length}, nil
	}
	bucket, err := s.bucket(ctx, f.At)
	if err != nil {
		return nil, err
	}
	body, err := bucket.Get(ctx, f.At.Key(), object.Range{Offset: offset, Length: length, Version: f.Version})
	if err != nil {
		return nil, f.explain(err)
	}
	return &rangeReader{body, body, f, length}, nil
}

type rangeReader struct {
	io.Reader
	io.Closer
	file File
	left int64
}

func (r *rangeReader) Read(p []byte) (n int, err error) {
	if r.left > 0 {
		n, err = r.Reader.Read(p)
		r.left -= int64(n)
	}
	if r.left == 0 {
		return n, io.EOF
	}
	return n, r.file.explain(err)
}

// explain words the error of a read, which names the file already.
func (f File) explain(err error) error {
	switch {
	case err == nil || f.At.Kind != S3:
	case errors.Is(err, object.ErrChanged), errors.Is(err, object.ErrNotFound):
		return f.changed()
	case errors.Is(err, object.ErrArchived):
		return S3Error(err)
	}
	if err == io.EOF { //nolint:errorlint // the bare one
		return fmt.Errorf("%v: %w", f, io.ErrUnexpectedEOF)
	}
	return NoEOF(err)
}

// IsDamage reports whether a read has failed since the file's bytes are lost, as on a bad sector.
func IsDamage(err error) bool {
	lost := errors.Is(err, blocks.ErrUnreadable) || errors.Is(err, syscall.EIO) || errors.Is(err, syscall.EBADMSG)
	return lost && !errors.Is(err, object.ErrUnavailable)
}

// NoEOF keeps a failure, such as a dropped connection, from passing for the end
// of the data.
func NoEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return object.Opaque(err)
	}
	return err
}

var copyBuffers = sync.Pool{New: func() any { return new([256 << 10]byte) }}

// Copy writes all of a file to w.
func (s *System) Copy(ctx context.Context, w io.Writer, f File) error {
	return s.CopyRange(ctx, w, f, 0, f.Size)
}

// CopyRange writes a range of a file, which must lie within it, to w.
func (s *System) CopyRange(ctx context.Context, w io.Writer, f File, offset, length int64) error {
	r, err := s.Open(ctx, f, offset, length)
	if err != nil {
		return err
	}
	defer func() { _ = r.Close() }()
	return Pour(ctx, w, r)
}

// Pour is io.Copy in large pieces, which stops when ctx ends.
func Pour(ctx context.Context, w io.Writer, r io.Reader) error {
	buf := copyBuffers.Get().(*[256 << 10]byte)
	defer copyBuffers.Put(buf)
	_, err := io.CopyBuffer(writerFunc(func(p []byte) (int, error) {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		return w.Write(p)
	}), struct{ io.Reader }{r}, buf[:])
	return err
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }
