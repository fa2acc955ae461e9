package output

import (
	"cmp"
	"context"
	"crypto/md5"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"
	"syscall"

	"github.com/zeebo/xxh3"

	"example.com/drover/blocks"
	"example.com/drover/blocks/files"
	"example.com/drover/blocks/object"
)

// An inspector says what the output holds under a staged file's name, and whether
// the file still waits, whole, to be published. Calls may overlap.
type inspector func(ctx context.Context, f staged) (seen sighting, waiting bool, err error)

// inspector reads every byte, since a power cut leaves sizes and times as they were.
func (p *localPlace) inspector(context.Context, bool) (inspector, error) {
	return func(_ context.Context, f staged) (sighting, bool, error) {
		if !missing(p.temp(f.Temp)) {
			same, err := f.equals(p.temp(f.Temp))
			return absent, same, err
		}
		info, err := os.Lstat(p.path(f.Name))
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
			return absent, false, nil
		} else if err != nil {
			return absent, false, err
		}
		if same, err := f.equals(p.path(f.Name)); same || err != nil {
			return intact, false, err
		}
		if p.renamed(f, info) {
			return altered, false, nil
		}
		return another, false, nil
	}, nil
}

// renamed reports whether a file in the output, whatever it now holds, is a staged one.
func (p *localPlace) renamed(f staged, info fs.FileInfo) bool {
	if inode(info) != f.Inode {
		return false
	}
	// Numbers are used again, but a later job's file would be older than its _SUCCESS.
	success, err := os.Lstat(p.path(files.SuccessName))
	return err != nil || p.file != "" || f.untouched(info) || info.ModTime().After(success.ModTime())
}

func inode(info fs.FileInfo) uint64 { return info.Sys().(*syscall.Stat_t).Ino }

// untouched reports whether a local file has the size and time that f was staged with.
func (f *staged) untouched(info fs.FileInfo) bool {
	return info.Size() == f.Size && info.ModTime().UnixNano() == f.Modified
}

// equals reports whether a local file has the content that f was staged with.
func (f *staged) equals(name string) (bool, error) {
	info, err := os.Lstat(name)
	if err != nil || !info.Mode().IsRegular() || info.Size() != f.Size {
		return false, err
	}
	if f.Sum == (blocks.Sum{}) { // staged by the first release
		return f.untouched(info), nil
	}
	file, err := os.Open(name)
	if err != nil {
		return false, err
	}
	sum, err := blocks.SumOf(file)
	return sum == f.Sum, errors.Join(err, file.Close())
}

func (p *dfsPlace) inspector(ctx context.Context, _ bool) (inspector, error) {
	tree, err := p.access.View().Tree(ctx, p.at)
	var probes sync.Map // of func() error, by block
	readable := func(ctx context.Context, f *blocks.File) (bool, error) {
		for _, e := range f.Extents {
			probe, _ := probes.LoadOrStore(e.Block.ID, sync.OnceValue(func() error { return p.probe(ctx, e.Block) }))
			if err := probe.(func() error)(); errors.Is(err, blocks.ErrUnreadable) && !errors.Is(err, object.ErrUnavailable) {
				return false, nil
			} else if err != nil {
				return false, err
			}
		}
		return true, nil
	}
	return func(ctx context.Context, f staged) (seen sighting, waiting bool, err error) {
		file, kind, err := tree.Stat(ctx, p.at.Join(f.Name))
		switch {
		case err != nil:
			return absent, false, err
		case kind == files.Regular && file.Blocks.Sum == f.Blocks.Sum:
			if ok, err := readable(ctx, file.Blocks); ok || err != nil {
				return intact, false, err
			}
			return altered, false, nil
		case kind != files.Missing:
			seen = another
		}
		if p.kept {
			waiting, err = readable(ctx, f.Blocks)
		}
		return seen, waiting, err
	}, err
}

// probe reads a block. Among several stores, whose blocks must not pass through
// the coordinator and are mended by the scrub, it reads only the last chunk.
func (p *dfsPlace) probe(ctx context.Context, b *blocks.Block) error {
	var from int64
	if len(p.access.Stores.All()) > 1 {
		from = max(b.Size-1, 0)
	}
	r := p.access.Stores.Open(ctx, "", blocks.File{Size: b.Size, Extents: []blocks.Extent{{Length: b.Size, Block: b}}}, from, -1)
	_, err := io.Copy(io.Discard, r)
	return cmp.Or(err, r.Close())
}

// inspector cannot see into an open upload. One that is gone shows when it is published.
func (p *s3Place) inspector(ctx context.Context, many bool) (inspector, error) {
	listed := map[uint64]bool{} // hashes of name and ETag, which spare most requests
	var err error
	if many && p.file == "" {
		err = p.access.View().Walk(ctx, p.at, files.Visitor{File: func(f files.File) error {
			listed[xxh3.HashString(f.Name+"\x00"+f.Version)] = true
			return nil
		}})
	}
	return func(ctx context.Context, f staged) (sighting, bool, error) {
		version, mark := f.Version, p.mark(f.Name, f.Sum)
		if !f.Written {
			version, mark = usualETag(f.Upload), f.Upload.Mark
		}
		if listed[xxh3.HashString(f.Name+"\x00"+version)] {
			return intact, false, nil
		}
		switch file, err := p.bucket.Stat(ctx, p.key(f.Name)); {
		case errors.Is(err, object.ErrNotFound), errors.Is(err, object.ErrDenied): // a job need not be allowed to read
			return absent, !f.Written, nil
		case err != nil:
			return absent, false, err
		case file.Mark == mark:
			return intact, false, nil
		}
		return another, !f.Written, nil
	}, err
}

// usualETag is the ETag that most services give to the object of an upload.
func usualETag(u *object.Upload) string {
	sum := md5.New()
	for _, tag := range u.ETags {
		part, _ := hex.DecodeString(strings.Trim(tag, `"`))
		sum.Write(part)
	}
	return fmt.Sprintf("%x-%d", sum.Sum(nil), len(u.ETags))
}
