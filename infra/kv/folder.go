// Package kv adapts a folder to blocks.KV. Package queue has the KV on JetStream.
package kv

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"example.com/drover/blocks"
)

// A key's file holds a header, the revision and the value.
const folderHeader = "DRVK\x00\x00\x00\x01"

// Folder is a KV that the processes of one machine share, a file for each key.
type Folder struct{ dir string }

// NewFolder returns the KV in dir, which is made at the first write.
func NewFolder(dir string) *Folder { return &Folder{dir} }

// CheckKey fails for a key that blocks.KV does not allow.
func CheckKey(key string) error {
	bad := func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune("-_.", r)
	}
	if len(key) > 200 || strings.ContainsFunc(key, bad) || strings.Contains("."+key+".", "..") {
		return fmt.Errorf("%q is not a valid key", key)
	}
	return nil
}

// Get needs no lock, since files are replaced by renaming.
func (f *Folder) Get(_ context.Context, key string) ([]byte, uint64, error) {
	if err := CheckKey(key); err != nil {
		return nil, 0, err
	}
	name := filepath.Join(f.dir, key)
	data, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, 0, nil
	} else if err != nil {
		return nil, 0, err
	}
	if len(data) < len(folderHeader)+8 || string(data[:len(folderHeader)]) != folderHeader {
		return nil, 0, fmt.Errorf("%s is damaged, or was written by a later release", name)
	}
	data = data[len(folderHeader):]
	return data[8:], binary.BigEndian.Uint64(data), nil
}

// Swap implements blocks.KV.
func (f *Folder) Swap(ctx context.Context, key string, value []byte, revision uint64) (uint64, error) {
	next := rand.Uint64() | 1 // at random, so that none recurs after a delete
	return next, f.change(ctx, key, revision, func(name string) error {
		temporary := filepath.Join(f.dir, ".next")
		file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
		if err != nil {
			return err
		}
		_, err = file.Write(append(binary.BigEndian.AppendUint64([]byte(folderHeader), next), value...))
		if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
			return err
		}
		return os.Rename(temporary, name)
	})
}

// Delete implements blocks.KV.
func (f *Folder) Delete(ctx context.Context, key string, revision uint64) error {
	return f.change(ctx, key, revision, os.RemoveAll)
}

func (f *Folder) change(ctx context.Context, key string, revision uint64, do func(name string) error) error {
	return f.locked(ctx, func() error {
		if _, current, err := f.Get(ctx, key); err != nil {
			return err
		} else if current != revision {
			return blocks.ErrConflict
		}
		if err := do(filepath.Join(f.dir, key)); err != nil {
			return err
		}
		dir, err := os.Open(f.dir)
		if err != nil {
			return err
		}
		return errors.Join(dir.Sync(), dir.Close())
	})
}

func (f *Folder) locked(ctx context.Context, do func() error) error {
	if err := os.MkdirAll(f.dir, 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(f.dir, ".lock"))
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if _, err := lock.TryLockContext(ctx, time.Millisecond); err != nil {
		return fmt.Errorf("waiting for another process to unlock %s: %w", f.dir, err)
	}
	return errors.Join(do(), lock.Unlock())
}

// Keys takes the lock, because a listing may miss a file that is being replaced.
func (f *Folder) Keys(ctx context.Context, prefix string) (keys []string, err error) {
	err = f.locked(ctx, func() error {
		entries, err := os.ReadDir(f.dir)
		for _, e := range entries {
			if strings.HasPrefix(e.Name(), prefix) {
				keys = append(keys, e.Name())
			}
		}
		return err
	})
	return keys, err
}
