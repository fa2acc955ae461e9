package output

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"example.com/drover/runtime/blob"
	"example.com/drover/runtime/location"
)

// A localPlace stages files in OUTPUT/_temporary/JOB. Only the coordinator makes
// that folder, so a worker that wakes after the job's end can write nothing.
type localPlace struct {
	at     location.Location
	job    string
	made   []string // the folders that open made for the output, innermost first
	unlock func()
}

func (p *localPlace) path(name string) string { return p.at.Join(name).Path }

func (p *localPlace) temp(name string) string {
	return filepath.Join(p.at.Path, location.TemporaryName, p.job, name)
}

func (p *localPlace) open(context.Context) (kept bool, err error) {
	for dir := p.at.Path; missing(dir); dir = filepath.Dir(dir) {
		p.made = append(p.made, dir)
	}
	err = os.MkdirAll(p.at.Path, 0o777)
	if err == nil && p.unlock == nil {
		// Some network file systems cannot lock a folder; the data folder's
		// claims still keep this machine's jobs apart.
		if p.unlock, err = location.Lock(p.at.Path, false); errors.Is(err, location.ErrLocked) {
			return false, conflictf("another job is writing to %v", p.at)
		}
		err = nil
	}
	if kept = !missing(p.temp("")); err == nil {
		err = os.MkdirAll(p.temp(""), 0o777)
	}
	for _, cause := range []error{syscall.EACCES, syscall.EPERM, syscall.EROFS, syscall.ENOTDIR, syscall.ENOENT, syscall.EEXIST} {
		if errors.Is(err, cause) {
			return false, location.Refusef("cannot write to %v: %v", p.at, cause)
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

func (p *localPlace) apply(_ context.Context, c change) error {
	// Nothing old is touched until every new file is known to be there.
	var pending []staged
	replacing := len(c.remove) > 0
	for _, f := range c.files {
		old, err := os.Lstat(p.path(f.Name))
		switch exists := err == nil; {
		case missing(p.temp(f.Temp)):
			if !exists || old.Size() != f.Size || old.ModTime().UnixNano() != f.Modified {
				return explain(p.at.Join(f.Name), ErrLost)
			}
		case exists && !f.Replace:
			return appeared(p.at.Join(f.Name))
		default:
			pending, replacing = append(pending, f), replacing || exists
		}
	}
	for i := 0; replacing && i < len(pending); i++ {
		if err := syncPath(p.temp(pending[i].Temp)); err != nil {
			return explain(p.at.Join(pending[i].Name), err)
		}
	}
	if err := remove(p.path(location.SuccessName)); err != nil {
		return err
	}
	for _, f := range pending {
		if err := p.rename(f); err != nil {
			return explain(p.at.Join(f.Name), err)
		}
	}
	return explain(p.at, p.conclude(c))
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
	if len(c.remove) > 0 {
		if err := syncPath(p.at.Path); err != nil {
			return err
		}
	}
	for _, name := range c.remove {
		if err := remove(p.path(name)); err != nil {
			return err
		}
	}
	if c.last {
		if err := removeTree(p.path(location.TemporaryName)); err != nil {
			return err
		}
	}
	if c.success {
		return os.WriteFile(p.path(location.SuccessName), nil, 0o666)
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
		if err := removeTree(p.temp("")); err != nil {
			return err
		}
		for _, dir := range append([]string{p.path(location.TemporaryName)}, p.made...) {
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

func syncPath(name string) error {
	f, err := os.Open(name)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

func (p *localPlace) stager(context.Context) stager { return &localStager{place: p} }

type localStager struct {
	place *localPlace
	file  *os.File
}

func (s *localStager) create(string) (w io.Writer, err error) {
	s.file, err = os.OpenFile(s.place.temp(blob.NewKey("")), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("its folder %s has been removed", s.place.temp(""))
	}
	return s.file, err
}

func (s *localStager) keep(f *staged) error {
	if err := s.file.Close(); err != nil {
		return err
	}
	info, err := os.Stat(s.file.Name()) // after Close, which on NFS may set the time
	if err != nil {
		return err
	}
	f.Temp, f.Modified, s.file = info.Name(), info.ModTime().UnixNano(), nil
	return nil
}

func (s *localStager) drop() {
	if s.file != nil {
		_ = s.file.Close()
		_ = os.Remove(s.file.Name())
		s.file = nil
	}
}

func (s *localStager) flush() error { return nil }
func (s *localStager) close()       {}
