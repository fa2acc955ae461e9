package files

import (
	"errors"
	"os"

	"github.com/gofrs/flock"
)

// ErrLocked means that a lock is held.
var ErrLocked = errors.New("it is locked")

// Lock locks a local file or folder until unlock is called or the process dies.
// Unless it is to wait, it returns ErrLocked if another caller holds the lock.
func Lock(dir string, wait bool) (unlock func(), err error) {
	lock, locked := flock.New(dir, flock.SetFlag(os.O_RDONLY)), true
	if wait {
		err = lock.Lock()
	} else {
		locked, err = lock.TryLock()
	}
	if err == nil && !locked {
		err = ErrLocked
	}
	return func() { _ = lock.Unlock() }, err
}
