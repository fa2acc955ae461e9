//go:build !linux

package output

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// syncVolume puts all of a folder's file system on its disk. The second call
// empties the drive's own cache.
func syncVolume(dir *os.File) error { return errors.Join(unix.Sync(), dir.Sync()) }
