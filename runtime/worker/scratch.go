package worker

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"example.com/drover/blocks/files"
)

const scratchPrefix = "worker-"

// A scratch is a worker's own folder. Its lock marks the worker as live.
type scratch struct {
	dir    string
	unlock func()
	sweep  sync.WaitGroup
}

// newScratch makes a folder in parent, and starts to remove those of dead workers.
func newScratch(parent string) (*scratch, error) {
	parent, err := filepath.Abs(parent)
	if err == nil {
		err = os.MkdirAll(parent, 0o700)
	}
	if err != nil {
		return nil, fmt.Errorf("the scratch folder: %w", err)
	}
	// The parent's lock hides a folder from others until it is locked itself.
	unlock, err := files.Lock(parent, true)
	if err != nil {
		return nil, err
	}
	defer unlock()
	others, err := os.ReadDir(parent)
	if err != nil {
		return nil, err
	}
	s := &scratch{}
	if s.dir, err = os.MkdirTemp(parent, scratchPrefix); err != nil {
		return nil, err
	}
	if s.unlock, err = files.Lock(s.dir, true); err != nil {
		return nil, err
	}
	s.sweep.Go(func() { removeDead(parent, others) })
	return s, nil
}

// SweepScratch removes what dead workers have left in their Config.Dir.
func SweepScratch(parent string) {
	if unlock, err := files.Lock(parent, true); err == nil {
		entries, _ := os.ReadDir(parent) // the next worker tries again
		unlock()
		removeDead(parent, entries)
	}
}

func removeDead(parent string, entries []fs.DirEntry) {
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), scratchPrefix) {
			removeIfDead(filepath.Join(parent, e.Name()))
		}
	}
}

func removeIfDead(dir string) {
	if unlock, err := files.Lock(dir, false); err == nil {
		_ = removeAll(dir) // the next worker tries again
		unlock()
	}
}

func (s *scratch) close() error {
	defer s.unlock()
	s.sweep.Wait()
	return removeAll(s.dir)
}

// removeAll removes read-only folders too.
func removeAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(name string, e fs.DirEntry, err error) error {
		if err == nil && e.IsDir() {
			_ = os.Chmod(name, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}
