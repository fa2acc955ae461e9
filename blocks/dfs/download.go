package dfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"example.com/drover/blocks"
	"example.com/drover/blocks/namespace"
	"example.com/drover/blocks/tree"
)

// A Target is a file or folder to download, and the local name for it.
type Target struct {
	Entry tree.Entry
	Name  string
}

const (
	parallelReads = 4
	successMarker = "_SUCCESS"
)

var copyBuffers = sync.Pool{New: func() any { return new([256 << 10]byte) }}

// Download copies files and folders, making missing parents. Each file appears
// whole or not at all, and a job's _SUCCESS last. Equal files are left alone,
// so a download that is run again carries on; others are refused beforehand.
func (c *Client) Download(ctx context.Context, targets []Target, o Options) (Transfer, error) {
	var result Transfer
	var same []bool // for each entry, in order
	taken := claims{}
	for t, err := range c.expand(ctx, targets) {
		if err == nil && len(targets) > 1 {
			err = taken.add(t)
		}
		if err != nil {
			return Transfer{}, err
		}
		equal, err := compareLocal(t, o.Overwrite)
		if err != nil {
			return Transfer{}, err
		}
		if same = append(same, equal); equal {
			result.Unchanged++
		} else if !t.Entry.IsDir() {
			result.Files, result.Bytes = result.Files+1, result.Bytes+t.Entry.Size()
		}
	}
	o.planned(result.Files, result.Bytes)
	for _, t := range targets {
		if err := os.MkdirAll(filepath.Dir(t.Name), 0o777); err != nil {
			return Transfer{}, err
		}
	}

	d := &download{Client: c, Options: o, reads: make(chan struct{}, parallelReads)}
	files, working := errgroup.WithContext(ctx)
	files.SetLimit(parallelReads)
	var markers []Target
	for t, err := range c.expand(working, targets) {
		if err == nil && t.Entry.IsDir() {
			err = os.MkdirAll(t.Name, 0o777)
		}
		if err != nil || working.Err() != nil {
			files.Go(func() error { return errors.Join(err, working.Err()) })
			break
		}
		skip := same[0] || t.Entry.IsDir()
		if same = same[1:]; !skip && t.Entry.Name() == successMarker {
			markers = append(markers, t)
		} else if !skip {
			files.Go(func() error { return d.file(working, t) })
		}
	}
	err := files.Wait()
	for i := 0; i < len(markers) && err == nil; i++ {
		err = d.file(ctx, markers[i])
	}
	return result, err
}

// expand yields the targets and all that is under them. The root stands for
// users' files, without the trash and Drover's own.
func (c *Client) expand(ctx context.Context, targets []Target) iter.Seq2[Target, error] {
	return func(yield func(Target, error) bool) {
		for _, top := range targets {
			for e, err := range c.forest.Walk(ctx, top.Entry) {
				if top.Entry.Path == "/" && IsInternal(e.Path) {
					continue
				}
				if !yield(Target{e, filepath.Join(top.Name, strings.TrimPrefix(e.Path, top.Entry.Path))}, err) {
					return
				}
			}
		}
	}
}

// An existsError refuses a local name that is taken.
type existsError string

func (e existsError) Error() string { return string(e) }

func (existsError) Unwrap() error { return fs.ErrExist }

// claims holds whether each local name, by its hash, is to be a folder.
type claims map[xxh3.Uint128]bool

func (c claims) add(t Target) error {
	name := xxh3.HashString128(t.Name)
	if folder, taken := c[name]; taken && (!folder || !t.Entry.IsDir()) {
		return existsError(t.Name + ": two sources would have this name")
	}
	c[name] = t.Entry.IsDir()
	return nil
}

func compareLocal(t Target, overwrite bool) (same bool, err error) {
	info, err := os.Stat(t.Name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err != nil:
		return false, err
	case t.Entry.IsDir() && info.IsDir():
		return false, nil
	case t.Entry.IsDir():
		return false, existsError(t.Name + ": is a file, not a folder")
	case !info.Mode().IsRegular():
		return false, existsError(t.Name + ": is not a plain file")
	case info.Size() == t.Entry.Size():
		f, err := os.Open(t.Name)
		if err != nil {
			return false, err
		}
		sum, err := blocks.SumOf(f)
		if err := errors.Join(err, f.Close()); err != nil || sum == t.Entry.File.Sum {
			return true, err
		}
	}
	if !overwrite {
		return false, existsError(t.Name + ": " + namespace.Differs)
	}
	return false, nil
}

type download struct {
	*Client
	Options
	reads  chan struct{}
	naming sync.Mutex
}

// file fetches a file's blocks side by side, under a temporary name.
func (d *download) file(ctx context.Context, t Target) error {
	temporary := filepath.Join(filepath.Dir(t.Name), fmt.Sprintf(".drover-%016x", rand.Uint64()))
	f, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	var old fs.FileInfo
	if d.Overwrite {
		if old, _ = os.Stat(t.Name); old != nil {
			_ = f.Chmod(old.Mode().Perm()) // not every file system has modes
		}
	}
	extents, ctx := errgroup.WithContext(ctx)
	for _, e := range t.Entry.File.Extents {
		d.reads <- struct{}{}
		extents.Go(func() error {
			defer func() { <-d.reads }()
			r := d.Open(ctx, t.Entry, e.At, e.Length)
			buf := copyBuffers.Get().(*[256 << 10]byte)
			defer copyBuffers.Put(buf)
			_, err := io.CopyBuffer(io.NewOffsetWriter(f, e.At), meter{r, d.Progress}, buf[:])
			return errors.Join(err, r.Close())
		})
	}
	err = extents.Wait()
	// What a new file replaces must not be lost to a crash.
	if err == nil && old != nil {
		err = f.Sync()
	}
	if err = errors.Join(err, f.Close()); err == nil {
		err = d.rename(temporary, t.Name)
	}
	if err != nil {
		_ = os.Remove(temporary)
	}
	return err
}

// rename looks again, because a name may have been taken meanwhile: by another
// program, or by one that the file system does not tell from it.
func (d *download) rename(temporary, name string) error {
	if !d.Overwrite {
		d.naming.Lock()
		defer d.naming.Unlock()
		if _, err := os.Lstat(name); err == nil {
			return existsError(name + ": " + namespace.Differs)
		}
	}
	return os.Rename(temporary, name)
}
