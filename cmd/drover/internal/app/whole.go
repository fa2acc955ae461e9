package app

import (
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
)

// WriteWhole makes a local file appear whole or not at all. A device or a link,
// such as /dev/stdout, is written in place.
func WriteWhole(name string, write func(io.Writer) error) error {
	temporary := filepath.Join(filepath.Dir(name), ".drover-"+rand.Text())
	if info, err := os.Lstat(name); err == nil && !info.Mode().IsRegular() {
		temporary = name
	} else if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666)
	if err != nil {
		return err
	}
	if err = errors.Join(write(file), file.Close()); temporary == name {
		return err
	}
	if err == nil {
		return os.Rename(temporary, name)
	}
	return errors.Join(err, os.Remove(temporary))
}
