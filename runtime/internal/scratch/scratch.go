// Package scratch writes the copies that tasks work on.
package scratch

import (
	"errors"
	"io"
	"os"
	"path/filepath"
)

// WriteFile makes a new file, and its folders.
func WriteFile(name string, mode os.FileMode, fill func(io.Writer) error) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	return errors.Join(fill(f), f.Close())
}

// Progress is a writer that keeps nothing, and is called at each write.
type Progress func()

func (w Progress) Write(p []byte) (int, error) {
	w()
	return len(p), nil
}
