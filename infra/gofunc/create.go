package gofunc

import (
	"bytes"
	"errors"
	"fmt"
	"go/token"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/module"

	"example.com/drover"
)

// sdkFolder holds a function's own copy of the SDK, for go test and editors.
const sdkFolder = ".drover"

// replacement is how such a function's go.mod finds that copy.
const replacement = Module + " => ./" + sdkFolder

// ErrOccupied is the error of [Create] for a folder that holds something else.
var ErrOccupied = errors.New("the folder is not empty")

// Create writes a word count, its test and a module with a copy of the SDK into
// an empty or missing folder. In a folder that it wrote before, it only renews
// the SDK.
func Create(dir string) (renewed bool, err error) {
	sdk, err := sdkFiles()
	if err != nil {
		return false, err
	}
	sdkDir := filepath.Join(dir, sdkFolder)
	if mod, _ := os.ReadFile(filepath.Join(dir, "go.mod")); bytes.Contains(mod, []byte(replacement)) {
		if err := os.RemoveAll(sdkDir); err != nil {
			return false, err
		}
		return true, writeFiles(sdkDir, sdk)
	}
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	for _, entry := range entries {
		if name := entry.Name(); name == sdkFolder || !strings.HasPrefix(name, ".") {
			return false, fmt.Errorf("%s: %w: it holds %s", dir, ErrOccupied, name)
		}
	}
	files, err := starter(dir)
	if err != nil {
		return false, err
	}
	return false, errors.Join(writeFiles(sdkDir, sdk), writeFiles(dir, files))
}

func starter(dir string) (map[string][]byte, error) {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	name := packageName(filepath.Base(absolute))
	files := map[string][]byte{"go.mod": fmt.Appendf(nil,
		"module example.com/functions/%s\n\ngo %s\n\nrequire %s v0.0.0\n\nreplace %s\n", name, GoVersion, Module, replacement)}
	rename := strings.NewReplacer("ackage wordcount", "ackage "+name)
	return files, fs.WalkDir(drover.Starter, ".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		source, err := drover.Starter.ReadFile(file)
		files[path.Base(file)] = []byte(rename.Replace(string(source)))
		return err
	})
}

// packageName makes a name that is fit for a package and a module's path.
func packageName(folder string) string {
	name := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return -1
	}, strings.ToLower(folder))
	special := []string{"main", "init", "internal", "vendor", "documentation"}
	if !token.IsIdentifier(name) || slices.Contains(special, name) || module.CheckPath("example.com/"+name) != nil {
		return "function" + name
	}
	return name
}
