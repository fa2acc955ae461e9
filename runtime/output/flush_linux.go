package output

import (
	"os"

	"golang.org/x/sys/unix"
)

// syncVolume puts all of a folder's file system on its disk.
func syncVolume(dir *os.File) error { return os.NewSyscallError("syncfs", unix.Syncfs(int(dir.Fd()))) }
