package main

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

const (
	kib int64 = 1 << (10 * (iota + 1))
	mib
	gib
)

// bytes and number apply -shrink.
func (b *bench) bytes(full int64) int64 { return max(full/int64(b.shrink), 1) }
func (b *bench) number(full int) int    { return max(full/b.shrink, 1) }

// input returns a generated file of the given size, before -shrink.
func (b *bench) input(k kind, full int64) string { return b.exactInput(k, b.bytes(full)) }

func (b *bench) exactInput(k kind, bytes int64) string {
	return b.kept(k.name+"-"+suffix(bytes), func(path string) {
		b.create(path, func(w io.Writer) error { return k.write(w, bytes) })
	})
}

func suffix(bytes int64) string {
	for i, unit := range []int64{gib, mib, kib} {
		if bytes%unit == 0 {
			return fmt.Sprintf("%d%c", bytes/unit, "gmk"[i])
		}
	}
	return fmt.Sprint(bytes)
}

// kept returns a file or folder of the -data folder, which build makes if it is
// missing. It is read through, so that nobody is timed on a cold page cache.
func (b *bench) kept(name string, build func(path string)) string {
	path := filepath.Join(b.data, name)
	if _, err := os.Stat(path); err != nil {
		b.Logf("making %s", path)
		dir := try(os.MkdirTemp(b.data, ".making-"))
		defer func() { _ = os.RemoveAll(dir) }()
		build(filepath.Join(dir, name))
		b.must(os.Rename(filepath.Join(dir, name), path))
	}
	for _, file := range files(path) {
		b.read(file, func(r io.Reader) error { _, err := io.Copy(io.Discard, r); return err })
	}
	return path
}

// files lists a file, or a folder's files in name order, without jobs' markers.
func files(root string) (paths []string) {
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && entry.Name()[0] != '.' && entry.Name()[0] != '_' {
			paths = append(paths, path)
		}
		return err
	})
	return try(paths, err)
}

func (b *bench) create(path string, write func(io.Writer) error) {
	f := try(os.Create(path))
	defer func() { b.must(f.Close()) }()
	b.must(write(f))
}

func (b *bench) read(path string, read func(io.Reader) error) {
	f := try(os.Open(path))
	defer func() { _ = f.Close() }()
	b.must(read(f))
}
