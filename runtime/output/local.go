package output

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/zeebo/xxh3"

	"example.com/drover/blocks/files"
	"example.com/drover/runtime/blob"
	"example.com/drover/runtime/task"
)

// A localPlace stages files in OUTPUT/_temporary/JOB. Only the coordinator makes
// that folder, so a worker that wakes after the job's end can write nothing.
type localPlace struct {
	access  *files.Access
	at      files.Location
	file    string // the output, if that is one file
	job     string
	made    []string // the folders that open made for the output, innermost first
	unlock  func()
	flusher flusher
}

func (p *localPlace) path(name string) string { return p.at.Join(name).Path }

// temporary returns the output's _temporary. A file has a hidden folder beside it instead.
func (p *localPlace) temporary() string {
	if p.file != "" {
		return p.path(fmt.Sprintf(".%s-%016x", files.TemporaryName, xxh3.HashString(p.file)))
	}
	return p.path(files.TemporaryName)
}

func (p *localPlace) temp(name string) string { return filepath.Join(p.temporary(), p.job, name) }

func (p *localPlace) open(context.Context) (kept bool, err error) {
	for dir := p.at.Path; missing(dir); dir = filepath.Dir(dir) {
		p.made = append(p.made, dir)
	}
	own := p.at.Path
	if p.file != "" {
		own = p.temporary()
	}
	err = os.MkdirAll(own, 0o777)
	if err == nil && p.unlock == nil {
		// Some network file systems cannot lock a folder; the data folder's
		// claims still keep this machine's jobs apart.
		if p.unlock, err = files.Lock(own, false); errors.Is(err, files.ErrLocked) {
			return false, conflictf("another job is writing to %v", p.at.Join(p.file))
		}
		err = nil
	}
	if kept = !missing(p.temp("")); err == nil {
		err = os.MkdirAll(p.temp(""), 0o777)
	}
	for _, cause := range []error{syscall.EACCES, syscall.EPERM, syscall.EROFS, syscall.ENOTDIR, syscall.ENOENT, syscall.EEXIST} {
		if errors.Is(err, cause) {
			return false, files.Refusef("cannot write to %v: %v", p.at.Join(p.file), cause)
		}
	}
	return kept, explain(p.at, err)
}

func missing(name string) bool {
	_, err := os.Lstat(name)
	return errors.Is(err, fs.ErrNotExist)
}

func (p *localPlace) close() {
	if p.unlock != nil {
		p.unlock()
		p.unlock = nil
	}
}

func (p *localPlace) apply(ctx context.Context, c change) error {
	// Nothing old is touched until every new file is known to be there.
	var list, lists []staged
	var fresh []string
	replacing := len(c.remove) > 0
	for _, f := range c.files {
		pending, replaces, err := p.check(f, c.resumed)
		switch {
		case err != nil:
			return err
		case !pending:
			continue
		case files.IsMarker(f.Name):
			lists = append(lists, f)
		default:
			list = append(list, f)
		}
		fresh, replacing = append(fresh, p.temp(f.Temp)), replacing || replaces
	}
	var err error
	if replacing || c.durable && c.last {
		err = syncAll(p.at.Path, fresh)
	}
	for i := 0; err == nil && i < len(c.entries); i++ {
		err = p.log(ctx, c.entries[i])
	}
	if err == nil && p.file == "" {
		err = remove(p.path(files.SuccessName))
	}
	if err != nil {
		return explain(p.at, err)
	}
	if err := p.renameAll(list, c.durable); err != nil {
		return err
	}
	if c.durable && c.last {
		if err := p.flush(c); err != nil {
			return explain(p.at, err)
		}
	}
	if err := p.renameAll(lists, false); err != nil {
		return err
	}
	return explain(p.at, p.conclude(c))
}

// check reports whether a file is yet to be renamed, and whether it will replace another.
func (p *localPlace) check(f staged, resumed bool) (pending, replaces bool, err error) {
	name := p.temp(f.Temp)
	info, err := os.Lstat(name)
	if pending = err == nil; !pending {
		name = p.path(f.Name)
		info, err = os.Lstat(name)
	}
	whole := err == nil && f.untouched(info)
	if err == nil && !whole {
		whole, _ = f.equals(name)
	}
	if !whole {
		return false, false, explain(p.at.Join(f.Name), ErrLost)
	}
	if !pending {
		return false, false, nil
	}
	// A power cut can leave a file empty, and the journal without a word of it.
	if old, err := os.Lstat(p.path(f.Name)); err != nil || f.Replace || resumed && old.Size() == 0 {
		return true, err == nil, nil
	}
	if same, _ := f.equals(p.path(f.Name)); !same {
		return false, false, appeared(p.at.Join(f.Name))
	}
	return false, false, nil
}

// log notes entries before their files appear.
func (p *localPlace) log(ctx context.Context, entries task.Blob) error {
	lines, err := blob.Get(ctx, p.access, entries)
	if err != nil || len(lines) == 0 {
		return err
	}
	f, err := os.OpenFile(p.temp("")+logSuffix, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	_, err = f.Write(append([]byte{'\n'}, lines...)) // a crash may have cut the last line short
	return errors.Join(err, f.Close())
}

func (p *localPlace) renameAll(list []staged, durable bool) error {
	for _, f := range list {
		if err := p.rename(f); err != nil {
			return explain(p.at.Join(f.Name), err)
		}
		if f.Name == files.ManifestName {
			p.backdate(f.Name)
		}
		if durable {
			p.flusher.add(p.path(f.Name))
		}
	}
	return nil
}

// backdate sets a manifest's time to just before it appeared, by the clock of its
// file system. A copy or an edit has equal times instead, and so vouches for nothing.
func (p *localPlace) backdate(name string) {
	if f, kind, _ := p.access.View().Stat(context.Background(), p.at.Join(name)); kind == files.Regular {
		_ = os.Chtimes(f.At.Path, time.Time{}, time.Unix(0, f.Changed-1)) // or else the next update reads more
	}
}

// flush puts on the disk all that has been published, by this process or one that was killed.
func (p *localPlace) flush(c change) error {
	for _, dir := range p.made {
		p.flusher.add(filepath.Dir(dir))
	}
	left, _ := os.ReadDir(p.path(files.TemporaryName))
	others := slices.ContainsFunc(left, func(e fs.DirEntry) bool { return !strings.HasPrefix(e.Name(), p.job) })
	return p.flusher.flush(c.resumed || others)
}

func (p *localPlace) rename(f staged) error {
	from, to := p.temp(f.Temp), p.path(f.Name)
	if err := os.Rename(from, to); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return err
	}
	return os.Rename(from, to)
}

func (p *localPlace) conclude(c change) error {
	if len(c.remove) > 0 || c.durable && c.last {
		if err := syncPath(p.at.Path); err != nil {
			return err
		}
	}
	for _, name := range c.remove {
		if err := remove(p.path(name)); err != nil {
			return err
		}
		for dir := filepath.Dir(name); c.last && dir != "." && syscall.Rmdir(p.path(dir)) == nil; { // an emptied partition
			dir = filepath.Dir(dir)
		}
	}
	if c.last {
		if err := removeTree(p.temporary()); err != nil {
			return err
		}
	}
	if c.success && p.file == "" {
		return os.WriteFile(p.path(files.SuccessName), nil, 0o666)
	}
	return nil
}

func (p *localPlace) discard(_ context.Context, files []staged) (err error) {
	for _, f := range files {
		err = errors.Join(err, remove(p.temp(f.Temp)))
	}
	return err
}

func (p *localPlace) sweep(_ context.Context, keep []staged) error {
	if len(keep) == 0 {
		if err := removeTree(p.temp("")); err != nil && !errors.Is(err, syscall.ENOTDIR) {
			return err
		}
		for _, dir := range append([]string{p.temporary()}, p.made...) {
			_ = syscall.Rmdir(dir) // only if it is empty
		}
		return nil
	}
	entries, err := os.ReadDir(p.temp(""))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	wanted := temps(keep)
	for _, e := range entries {
		if !wanted[e.Name()] {
			err = errors.Join(err, remove(p.temp(e.Name())))
		}
	}
	return err
}

func temps(files []staged) map[string]bool {
	set := make(map[string]bool, len(files))
	for _, f := range files {
		set[f.Temp] = true
	}
	return set
}

func remove(name string) error {
	if err := os.Remove(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// removeTree outlasts the attempts that are still creating files in dir.
func removeTree(dir string) (err error) {
	for range 100 {
		if err = os.RemoveAll(dir); !errors.Is(err, syscall.ENOTEMPTY) {
			break
		}
	}
	return err
}

func (p *localPlace) stager(context.Context) stager { return &localStager{place: p} }

type localStager struct {
	place *localPlace
	file  *os.File
	sum   xxh3.Hasher
}

func (s *localStager) create(string) (w io.Writer, err error) {
	s.file, err = os.OpenFile(s.place.temp(blob.NewKey("")), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("its folder %s has been removed", s.place.temp(""))
	}
	s.sum.Reset()
	return io.MultiWriter(&s.sum, s.file), err
}

func (s *localStager) keep(f *staged) error {
	if err := s.file.Close(); err != nil {
		return err
	}
	info, err := os.Stat(s.file.Name()) // after Close, which on NFS may set the time
	if err != nil {
		return err
	}
	f.Temp, f.Modified, f.Inode, f.Sum, s.file = info.Name(), info.ModTime().UnixNano(), inode(info), s.sum.Sum128().Bytes(), nil
	return nil
}

func (s *localStager) drop() {
	if s.file != nil {
		_ = s.file.Close()
		_ = os.Remove(s.file.Name())
		s.file = nil
	}
}

func (s *localStager) flush([]staged) error { return nil }
func (s *localStager) close()               {}
