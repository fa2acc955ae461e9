package hadoopcmd

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"example.com/drover/blocks/files"
)

// A shippedFile is something that tasks find in their folder.
type shippedFile struct {
	name  string
	local fs.FileInfo // if it is a plain file of the caller's
}

// ship adds PATH or PATH#NAME items to a list. As in Hadoop, an archive with no
// name is unpacked in a folder that is named as the archive is.
func (j *streamJob) ship(list *[]string, parse func(string) (address, error), items ...string) error {
	for _, item := range items {
		file, name, _ := strings.Cut(item, "#")
		p, err := parse(file)
		if err != nil {
			return err
		}
		f := shippedFile{name: cmp.Or(name, path.Base(p.Path))}
		if p.Kind == files.Local && list == &j.Files {
			f.local, _ = os.Stat(p.Path) // a missing file is refused at submission
		}
		if entry := p.String() + "#" + f.name; !slices.Contains(*list, entry) {
			*list, j.shipped = append(*list, entry), append(j.shipped, f)
		}
	}
	return nil
}

var commandWord = regexp.MustCompile(`'[^']*'|"[^"]*"|[^\s'"|;&<>()]+`)

// byShippedNames rewrites the words of a command that are the caller's paths of
// shipped files, such as code/m.py, as the names that tasks know them by.
func (j *streamJob) byShippedNames(command string) string {
	return commandWord.ReplaceAllStringFunc(command, func(word string) string {
		if quote := word[:1]; quote == "'" || quote == `"` {
			inner := word[1 : len(word)-1]
			return quote + cmp.Or(j.shippedName(inner), j.byShippedNames(inner)) + quote
		}
		name := j.shippedName(word)
		if strings.Contains(name, " ") {
			return `"` + name + `"`
		}
		return cmp.Or(name, word)
	})
}

// shippedName returns "" for a word that is no shipped file's path, or that
// means something in a task as it is.
func (j *streamJob) shippedName(word string) string {
	info, err := os.Stat(word)
	if err != nil || !info.Mode().IsRegular() ||
		slices.ContainsFunc(j.shipped, func(f shippedFile) bool { return strings.HasPrefix(path.Clean(word)+"/", f.name+"/") }) {
		return ""
	}
	for _, f := range j.shipped {
		if f.local != nil && os.SameFile(f.local, info) {
			return "./" + f.name
		}
	}
	return ""
}
