package pipe

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/drover/functions/mr"
)

// Past these, code is too large to search.
const (
	searchFiles = 2000
	searchBytes = 64 << 20
)

// MayUse reports whether a script may read an environment variable: whether the
// name is in the script, the task's environment, a shipped file, a file that the
// script names or a folder of libraries, or those cannot all be searched.
func MayUse(t *mr.Task, script, variable string) bool {
	named := func(text string) bool { return strings.Contains(text, variable) }
	if named(script) || slices.ContainsFunc(t.Env, named) {
		return true
	}
	s := search{text: []byte(variable)}
	for _, name := range []string{"PYTHONPATH", "NODE_PATH", "PERL5LIB"} {
		if slices.ContainsFunc(filepath.SplitList(t.Getenv(name)), func(dir string) bool { return filepath.IsAbs(dir) && s.finds(dir) }) {
			return true
		}
	}
	if strings.Contains(script, "python") && strings.Contains(script, " -m") { // an installed module
		return true
	}
	for word := range strings.FieldsFuncSeq(script, func(r rune) bool { return strings.ContainsRune(" \t\n'\"|&;()<>=", r) }) {
		folders := filepath.SplitList(t.Getenv("PATH"))
		if filepath.IsAbs(word) {
			folders = []string{"/"}
		}
		for _, folder := range folders {
			if path := filepath.Join(folder, word); isFile(path) {
				if filepath.IsAbs(word) && filepath.Ext(word) != "" { // a script, which may load its neighbours
					path = filepath.Dir(path)
				}
				if s.finds(path) {
					return true
				}
				break
			}
		}
	}
	return s.finds(t.Dir)
}

type search struct {
	text  []byte
	files int
	bytes int64
}

// finds follows links; the limit on files ends a loop of them.
func (s *search) finds(path string) bool {
	info, err := os.Stat(path)
	if err != nil {
		return false
	}
	if s.files, s.bytes = s.files+1, s.bytes+info.Size(); s.files > searchFiles || s.bytes > searchBytes {
		return true
	}
	if info.IsDir() {
		entries, _ := os.ReadDir(path)
		return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return s.finds(filepath.Join(path, e.Name())) })
	}
	if !info.Mode().IsRegular() {
		return false
	}
	content, err := os.ReadFile(path)
	return err != nil || bytes.Contains(content, s.text)
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
