//go:build !linux

package child

import (
	"errors"
	"os"

	"example.com/drover/runtime/child/internal/wire"
)

// windowFile returns a file for a window. It is written out, so that a full disk
// is an error now and not a fault later.
func windowFile() (*os.File, error) {
	file, err := os.CreateTemp("", "drover-window-")
	if err != nil {
		return nil, err
	}
	_, err = file.Write(make([]byte, wire.WindowSize))
	if err = errors.Join(err, os.Remove(file.Name())); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
