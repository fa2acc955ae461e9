package gofunc

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/drover"
)

const (
	// Module is the path of the module that holds the SDK.
	Module = "example.com/drover"
	// GoVersion is the oldest Go that builds the SDK.
	GoVersion = "1.26.0"
)

// sdkFiles returns the SDK as a module of its own, without its tests.
func sdkFiles() (map[string][]byte, error) {
	files := map[string][]byte{"go.mod": []byte("module " + Module + "\n\ngo " + GoVersion + "\n")}
	err := fs.WalkDir(drover.SDK, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.HasSuffix(name, "_test.go") && !strings.Contains(name, "/testdata/") {
			files[name], err = drover.SDK.ReadFile(name)
		}
		return err
	})
	return files, err
}

func writeFiles(dir string, files map[string][]byte) error {
	for name, data := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		if err := os.WriteFile(path, data, 0o666); err != nil {
			return err
		}
	}
	return nil
}

// cachedSDK returns a folder under cache that holds this release's SDK.
func cachedSDK(cache string) (string, error) {
	files, err := sdkFiles()
	if err != nil {
		return "", err
	}
	sum := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		_, _ = fmt.Fprintf(sum, "%s %d\n%s", name, len(files[name]), files[name])
	}
	dir := filepath.Join(cache, fmt.Sprintf("sdk-%x", sum.Sum(nil)[:12]))
	return dir, createOnce(dir, func(temp string) error { return writeFiles(temp, files) })
}

// createOnce has fill make a file or folder that then appears whole at path,
// unless it is there already. Any number of processes may do so at once.
func createOnce(path string, fill func(temp string) error) error {
	if exists(path) {
		return nil
	}
	staging, err := os.MkdirTemp(filepath.Dir(path), "new-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(staging) }()
	temp := filepath.Join(staging, "it")
	if err := fill(temp); err != nil || exists(path) {
		return err
	}
	if err := os.Rename(temp, path); err != nil && !exists(path) {
		return err
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
