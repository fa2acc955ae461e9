package ship

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"example.com/drover/blocks/files"
	"example.com/drover/blocks/files/packing"
	"example.com/drover/blocks/object"
	"example.com/drover/functions/mr"
	"example.com/drover/runtime/internal/text"
)

// The limits of one unpacked archive.
const (
	maxUnpackedBytes   = 64 << 30
	maxUnpackedEntries = 1_000_000
)

// openArchive returns the content of an archive, and whether that is a zip or a tar.
func openArchive(archive files.File, r io.Reader) (*packing.Reader, packing.Kind, error) {
	content, err := packing.Open(archive.String(), r)
	if err != nil {
		return nil, "", err
	}
	switch kind := content.Kind; {
	case kind == packing.Tar, kind == packing.Zip && !content.Compressed():
		return content, kind, nil
	case packing.Named(archive.Name) == packing.Zip && !content.Compressed():
		return content, packing.Zip, nil // a script may come before the entries
	}
	content.Close()
	return nil, "", packing.Fault(notAnArchive(archive.At))
}

func notAnArchive(l files.Location) string {
	return fmt.Sprintf("%v is not a zip archive, nor a tar archive that is plain or compressed with gzip, bzip2 or zstd", l)
}

// checkArchive refuses a file that does not begin as an archive.
func checkArchive(ctx context.Context, a *files.Access, archive files.File) error {
	body, err := a.Open(ctx, archive, 0, archive.Size)
	if err != nil {
		return files.S3Error(err)
	}
	defer func() { _ = body.Close() }()
	content, _, err := openArchive(archive, body)
	if fault, ok := errors.AsType[packing.Fault](err); ok {
		return files.Refusef("%v", fault)
	} else if err == nil {
		content.Close()
	}
	return err
}

// An unpacker writes an archive's entries, none of them outside its root.
type unpacker struct {
	ctx      context.Context
	root     *os.Root
	progress func()
	bytes    int64
	entries  int
}

// unpack unpacks the local copy of an archive into dir, read-only.
func unpack(ctx context.Context, archive files.File, local, dir string, progress func()) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	f, err := os.Open(local)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	u := &unpacker{ctx: ctx, root: root, progress: progress}
	content, kind, err := openArchive(archive, bufio.NewReaderSize(f, 64<<10))
	if err != nil {
		return text.FatalIfFault(err)
	}
	defer content.Close()
	if kind == packing.Zip {
		err = u.zip(f, archive.Size)
	} else {
		err = u.tar(content)
	}
	if err == nil || ctx.Err() != nil || object.IsFull(err) {
		return err
	}
	return mr.Fatal(fmt.Errorf("cannot unpack %v: %v", archive, err))
}

func (u *unpacker) tar(plain io.Reader) error {
	for entries := tar.NewReader(plain); ; {
		h, err := entries.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, io.LimitReader(plain, 1<<20)) // reach the checksum
			return err
		}
		if err == nil && h.Typeflag != tar.TypeXGlobalHeader {
			err = u.entry(h.Name, h.FileInfo(), h.Linkname, entries)
		}
		if err != nil {
			return err
		}
	}
}

func (u *unpacker) zip(r io.ReaderAt, size int64) error {
	entries, err := zip.NewReader(r, size)
	if err != nil {
		return err
	}
	for _, f := range entries.File {
		body, err := f.Open()
		if err != nil {
			return err
		}
		var link []byte
		if f.Mode()&fs.ModeSymlink != 0 {
			link, err = io.ReadAll(io.LimitReader(body, 4096))
		}
		if err == nil {
			err = u.entry(strings.ReplaceAll(f.Name, `\`, "/"), f.FileInfo(), string(link), body)
		}
		if err = errors.Join(err, body.Close()); err != nil {
			return err
		}
	}
	return nil
}

func (u *unpacker) entry(name string, info fs.FileInfo, link string, body io.Reader) error {
	u.progress()
	u.entries++
	switch {
	case u.ctx.Err() != nil:
		return u.ctx.Err()
	case u.entries > maxUnpackedEntries || info.Size() < 0 || info.Size() > maxUnpackedBytes-u.bytes:
		return fmt.Errorf("it holds more than %d entries or %d GiB", maxUnpackedEntries, maxUnpackedBytes>>30)
	case !filepath.IsLocal(name):
		return fmt.Errorf("%q leads out of its folder", name)
	case info.IsDir() || strings.HasSuffix(name, "/"):
		return u.root.MkdirAll(path.Clean(name), 0o755)
	}
	u.bytes += info.Size()
	if err := u.root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	_ = u.root.Remove(name) // a later entry replaces an earlier one
	switch {
	case info.Mode()&fs.ModeSymlink != 0:
		return u.root.Symlink(link, name)
	case link != "":
		return u.root.Link(link, name)
	case !info.Mode().IsRegular():
		return nil
	}
	f, err := u.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode()&0o111|0o444)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, body)
	// Python goes by the times to tell whether its compiled files are current.
	return errors.Join(err, f.Close(), u.root.Chtimes(name, time.Time{}, info.ModTime()))
}
