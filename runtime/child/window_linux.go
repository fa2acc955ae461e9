package child

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"example.com/drover/runtime/child/internal/wire"
)

// windowFile returns a file for a window. It is sealed, since a child that shrank
// it would crash the worker.
func windowFile() (*os.File, error) {
	fd, err := unix.MemfdCreate("drover-window", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), "window")
	if err = file.Truncate(wire.WindowSize); err == nil {
		_, err = unix.FcntlInt(uintptr(fd), unix.F_ADD_SEALS, unix.F_SEAL_SHRINK)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
