package output

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// fewSyncs is how many files are synced side by side. For more, one sync of
	// the file system is cheaper, though it also waits for other programs' data.
	fewSyncs = 128
	// flushPause is how long new files gather before they are synced in the background.
	flushPause = 500 * time.Millisecond
)

// A flusher puts the files of one folder on the disk while a job goes on, so that
// its end has little to wait for.
type flusher struct {
	root string

	mu    sync.Mutex
	names map[string]bool // files and folders that are yet to be synced
	all   bool            // or too many to name
	timer *time.Timer

	syncing sync.Mutex
	err     error // which the system reports only once
}

// add notes a new file or folder, and those above it as far as the root.
func (f *flusher) add(name string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.names == nil {
		f.names = map[string]bool{}
	}
	for ; !f.all && !f.names[name]; name = filepath.Dir(name) {
		f.names[name], f.all = true, len(f.names) >= fewSyncs
		if len(name) <= len(f.root) {
			break
		}
	}
	if f.timer == nil {
		f.timer = time.AfterFunc(flushPause, func() { _ = f.flush(false) }) // the last flush reports it
	}
}

// flush returns when all that has been added is on the disk or, with all, whatever is in the folder.
func (f *flusher) flush(all bool) error {
	f.syncing.Lock()
	defer f.syncing.Unlock()
	names, many := f.take()
	if all || many {
		f.err = errors.Join(f.err, syncWith(f.root, syncVolume))
	} else {
		f.err = errors.Join(f.err, syncAll(f.root, names))
	}
	return f.err
}

// take forgets what is yet to be synced, and returns it.
func (f *flusher) take() (names []string, all bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for name := range f.names {
		names = append(names, name)
	}
	if f.timer != nil {
		f.timer.Stop()
	}
	all, f.names, f.all, f.timer = f.all, nil, false, nil
	return names, all
}

// syncAll puts files and folders on the disk. They share a file system with root.
func syncAll(root string, names []string) error {
	if len(names) > fewSyncs {
		return syncWith(root, syncVolume)
	}
	var group errgroup.Group
	group.SetLimit(requestsAtOnce)
	for _, name := range names {
		group.Go(func() error { return syncPath(name) })
	}
	return group.Wait()
}

func syncPath(name string) error { return syncWith(name, (*os.File).Sync) }

// syncWith passes over a file that a reader has taken away, a folder that may not
// be read, and a file system that cannot sync.
func syncWith(name string, sync func(*os.File) error) error {
	f, err := os.Open(name)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return nil
	} else if err != nil {
		return err
	}
	if err = sync(f); errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		err = nil
	}
	return errors.Join(err, f.Close())
}
