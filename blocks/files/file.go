package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"
	"syscall"

	"example.com/drover/blocks"
	"example.com/drover/blocks/object"
	"example.com/drover/functions/mr"
)

// ErrChanged means that a file is no longer the version that was listed.
var ErrChanged = errors.New("has changed or vanished since the job began")

// A File is one version of a file.
type File struct {
	At   Location `cbor:"1,keyasint,omitzero"`
	Name string   `cbor:"2,keyasint,omitempty"` // relative to the folder that was listed
	Size int64    `cbor:"3,keyasint,omitempty"`

	Modified int64        `cbor:"4,keyasint,omitempty"` // local, in Unix nanoseconds
	Inode    uint64       `cbor:"5,keyasint,omitempty"` // local
	Version  string       `cbor:"6,keyasint,omitempty"` // S3
	Blocks   *blocks.File `cbor:"7,keyasint,omitempty"` // dfs

	// Changed is when a local file's inode or an S3 object last changed, in Unix
	// nanoseconds. No program can set it back, but a chmod or a rename moves it too.
	Changed int64 `cbor:"8,keyasint,omitempty"`

	// Format is known of the parts of a result, when they are selected with their folder.
	Format mr.Format `cbor:"20,keyasint,omitempty"`

	Cold bool `cbor:"-"` // S3, in a walk: it may be archived
}

// Identity is equal only for equal content. It is empty for a local file.
func (f File) Identity() string {
	if f.Blocks != nil {
		return f.Blocks.Sum.String()
	}
	return f.Version
}

// Stamp is Identity or, for a local file, its size and times.
func (f File) Stamp() string {
	if f.At.Kind != Local {
		return f.Identity()
	}
	return strconv.FormatInt(f.Size, 10) + "@" + strconv.FormatInt(f.Modified, 10) + "@" + strconv.FormatInt(f.Changed, 10)
}

// String returns the name by which users know the file.
func (f File) String() string { return f.At.String() }

func (f File) changed() error { return fmt.Errorf("%v %w", f.At, ErrChanged) }

// Verify fails with ErrChanged unless a local file is still the same.
func (f File) Verify() error { return f.compare(os.Stat(f.At.Path)) }

func (f File) compare(info fs.FileInfo, err error) error {
	if absent(err) {
		return f.changed()
	}
	if err != nil {
		return err
	}
	return f.match(localFile(f.At, f.Name, info))
}

func (f File) match(now File) error {
	if now.Size != f.Size || now.Modified != f.Modified || now.Inode != f.Inode || now.Version != f.Version {
		return f.changed()
	}
	return nil
}

// Recheck fails with ErrChanged unless a local file or an S3 object is still the
// version that was listed. Touched says that a local one may differ all the same.
func (a *Access) Recheck(ctx context.Context, f File) (touched bool, err error) {
	if f.At.Kind == DFS {
		return false, nil
	}
	now, kind, err := a.View().Stat(ctx, f.At)
	if err != nil {
		return false, err
	} else if kind != Regular {
		return false, f.changed()
	}
	return f.At.Kind == Local && f.Changed != 0 && now.Changed != f.Changed, f.match(now)
}

// Open reads a range of a file, which must lie within it. It returns exactly
// those bytes of that version, or an error that names the file.
func (a *Access) Open(ctx context.Context, f File, offset, length int64) (io.ReadCloser, error) {
	r := &rangeReader{file: f, left: length}
	switch {
	case f.At.Kind == Local:
		file, err := os.OpenFile(f.At.Path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // the flag spares four system calls
		if absent(err) {
			return nil, f.changed()
		}
		if errors.Is(err, fs.ErrPermission) {
			return nil, Refusef("%v cannot be read: permission denied", f.At)
		}
		if err != nil {
			return nil, err
		}
		r.Reader, r.Closer, r.local = io.NewSectionReader(file, offset, length), file, file
	case f.At.Kind == DFS:
		body := a.Stores.Open(ctx, f.String(), *f.Blocks, offset, length)
		r.Reader, r.Closer = body, body
	case length == 0:
		r.Closer = io.NopCloser(nil)
	default:
		bucket, err := a.Bucket(ctx, f.At.Bucket)
		if err != nil {
			return nil, err
		}
		body, err := bucket.Get(ctx, f.At.Key(), object.Range{Offset: offset, Length: length, Version: f.Version})
		if err != nil {
			return nil, r.explain(err)
		}
		r.Reader, r.Closer = body, body
	}
	return r, nil
}

type rangeReader struct {
	io.Reader
	io.Closer
	file  File
	local *os.File
	left  int64
}

func (r *rangeReader) Read(p []byte) (n int, err error) {
	done := r.left == 0
	if !done {
		n, err = r.Reader.Read(p)
		r.left -= int64(n)
	}
	// Looking after each read means that no byte of a later version is returned.
	if r.local != nil && (!done || r.file.Size == 0) {
		if err := r.file.compare(r.local.Stat()); err != nil {
			return 0, err
		}
	}
	switch {
	case r.left == 0:
		return n, io.EOF
	case err != nil:
		return n, r.explain(err)
	}
	return n, nil
}

func (r *rangeReader) explain(err error) error {
	switch {
	case r.file.At.Kind == DFS:
		return NoEOF(err)
	case errors.Is(err, object.ErrChanged), errors.Is(err, object.ErrNotFound):
		return r.file.changed()
	case errors.Is(err, object.ErrArchived):
		return S3Error(err)
	case r.file.At.Kind == S3: // a bucket's errors name the object
		return NoEOF(err)
	}
	return fmt.Errorf("%v: %w", r.file.At, NoEOF(err))
}

// NoEOF keeps a failure, such as a dropped connection, from passing for the end
// of the data.
func NoEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return object.Opaque(err)
	}
	return err
}

// Copy writes all of a file to w.
func (a *Access) Copy(ctx context.Context, w io.Writer, f File) error {
	r, err := a.Open(ctx, f, 0, f.Size)
	if err != nil {
		return err
	}
	defer func() { _ = r.Close() }()
	_, err = io.CopyBuffer(struct{ io.Writer }{w}, r, make([]byte, min(f.Size+1, 256<<10)))
	return err
}
