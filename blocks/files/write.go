package files

import (
	"bytes"
	"context"
	"crypto/md5"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"example.com/drover/blocks"
	"example.com/drover/blocks/namespace"
	"example.com/drover/blocks/object"
)

const (
	// smallObject is the most that is sent to a bucket in one request.
	smallObject = 8 << 20
	// objectPiece is how much of an object one request fetches.
	objectPiece = 32 << 20
)

// equal compares the content of two files, and reads as little of it as it can.
func (s *System) equal(ctx context.Context, a, b File) (bool, error) {
	if a.Size != b.Size || a.Size == 0 || a.Version != "" && a.Version == b.Version {
		return a.Size == b.Size, nil
	}
	digest := func(f File, h hash.Hash) ([]byte, error) {
		err := s.Copy(ctx, h, f)
		return h.Sum(nil), err
	}
	// The ETag of an object that came in one request is mostly its MD5.
	for _, pair := range [][2]File{{a, b}, {b, a}} {
		if local, tag := pair[0], pair[1].Version; local.At.Kind == Local && len(tag) == 2*md5.Size {
			if sum, err := digest(local, md5.New()); err != nil || hex.EncodeToString(sum) == tag {
				return err == nil, err
			}
		}
	}
	var sums [2]blocks.Sum
	for i, f := range []File{a, b} {
		if f.Blocks != nil {
			sums[i] = f.Blocks.Sum
			continue
		}
		h := xxh3.New()
		if _, err := digest(f, h); err != nil {
			return false, err
		}
		sums[i] = h.Sum128().Bytes()
	}
	return sums[0] == sums[1], nil
}

func makeFolder(l Location) error {
	if l.Kind != Local {
		return nil
	}
	return os.MkdirAll(l.Path, 0o777)
}

func (c *copying) remove(ctx context.Context, p Pair) error {
	if p.To.Kind == Local {
		if err := os.Remove(p.To.Path); !absent(err) {
			return err
		}
		return nil
	}
	bucket, err := c.bucket(ctx, p.To)
	if err != nil {
		return err
	}
	return bucket.Delete(ctx, p.To.Key())
}

func (c *copying) write(ctx context.Context, p Pair) error {
	if p.To.Kind == Local {
		return writeLocal(p.To, c.Overwrite, func(file *os.File) error { return c.fetch(ctx, file, p.From) })
	}
	err := c.writeObject(ctx, p)
	if !errors.Is(err, object.ErrExists) {
		return err
	}
	// It may be this very copy, whose answer was lost.
	if now, kind, _ := c.Stat(ctx, p.To); kind == Regular {
		if same, _ := c.equal(ctx, p.From, now); same {
			return nil
		}
	}
	return &ExistsError{p.To, namespace.Differs}
}

func (c *copying) writeObject(ctx context.Context, p Pair) error {
	bucket, err := c.bucket(ctx, p.To)
	if err != nil {
		return err
	}
	if p.From.Size <= smallObject {
		data := bytes.NewBuffer(make([]byte, 0, p.From.Size))
		if err := c.read(ctx, data, p.From, 0, p.From.Size); err != nil {
			return err
		}
		if c.Overwrite {
			return S3Error(bucket.Put(ctx, p.To.Key(), data.Bytes()))
		}
		_, err := bucket.PutNew(ctx, p.To.Key(), data.Bytes(), "")
		return S3Error(err)
	}
	w, err := bucket.Stage(ctx, p.To.Key())
	if err != nil {
		return S3Error(err)
	}
	defer w.Abort()
	if err = c.read(ctx, w, p.From, 0, p.From.Size); err == nil {
		err = w.Commit()
	}
	if err != nil {
		return err
	}
	upload := w.Upload()
	upload.Exclusive = !c.Overwrite
	if err = bucket.Publish(ctx, upload); err != nil {
		_ = bucket.Discard(context.WithoutCancel(ctx), upload) // or the bucket's lifecycle rule does
	}
	return err
}

// fetch reads the blocks or pieces of a large file side by side.
func (c *copying) fetch(ctx context.Context, file *os.File, f File) error {
	var pieces []blocks.Extent
	if f.Blocks != nil {
		pieces = f.Blocks.Extents
	}
	for at := int64(0); f.At.Kind == S3 && at < f.Size; at += objectPiece {
		pieces = append(pieces, blocks.Extent{At: at, Length: min(objectPiece, f.Size-at)})
	}
	if len(pieces) < 2 {
		return c.read(ctx, file, f, 0, f.Size)
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, piece := range pieces {
		c.pieces <- struct{}{}
		group.Go(func() error {
			defer func() { <-c.pieces }()
			return c.read(ctx, io.NewOffsetWriter(file, piece.At), f, piece.At, piece.Length)
		})
	}
	return group.Wait()
}

func (c *copying) read(ctx context.Context, w io.Writer, f File, offset, length int64) error {
	return c.CopyRange(ctx, writerFunc(func(p []byte) (int, error) {
		if c.Progress != nil {
			c.Progress(len(p))
		}
		return w.Write(p)
	}), f, offset, length)
}

// WriteWhole makes a local file appear whole or not at all. A device or a link,
// such as /dev/stdout, is written in place.
func WriteWhole(name string, write func(io.Writer) error) error {
	if info, err := os.Lstat(name); err != nil || info.Mode().IsRegular() {
		at, err := parseLocal(name)
		if err != nil {
			return err
		}
		return writeLocal(at, true, func(file *os.File) error { return write(file) })
	}
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}

// writeLocal writes a file under a temporary name. One that it replaces passes on its permissions.
func writeLocal(at Location, replace bool, write func(*os.File) error) error {
	temporary := filepath.Join(filepath.Dir(at.Path), ".drover-"+rand.Text())
	create := func() (*os.File, error) { return os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666) }
	file, err := create()
	if absent(err) {
		if err = os.MkdirAll(filepath.Dir(at.Path), 0o777); err == nil {
			file, err = create()
		}
	}
	if err != nil {
		return err
	}
	var old os.FileInfo
	if replace {
		if old, _ = os.Stat(at.Path); old != nil {
			_ = file.Chmod(old.Mode().Perm()) // not every file system has modes
		}
	}
	// What a new file replaces must not be lost to a crash.
	if err = write(file); err == nil && old != nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = rename(temporary, at, replace)
	}
	if err != nil {
		_ = os.Remove(temporary)
	}
	return err
}

var naming sync.Mutex

// rename looks again, because a name may have been taken meanwhile: by another
// program, or by one that the file system does not tell from it.
func rename(temporary string, to Location, replace bool) error {
	if !replace {
		naming.Lock()
		defer naming.Unlock()
		if _, err := os.Lstat(to.Path); err == nil {
			return &ExistsError{to, namespace.Differs}
		}
	}
	return os.Rename(temporary, to.Path)
}
