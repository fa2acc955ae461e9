package hadoopcmd

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"example.com/drover/blocks/dfs"
)

func (s *shell) put(operands []string) error { return s.upload(operands, false) }

func (s *shell) moveFromLocal(operands []string) error { return s.upload(operands, true) }

func (s *shell) upload(operands []string, move bool) error {
	if len(operands) == 1 {
		operands = append(operands, ".")
	}
	last := len(operands) - 1
	names := s.localNames(operands[:last])
	d, err := s.destination(operands[last], len(names))
	if err != nil {
		return err
	}
	var sources []dfs.Sources
	var moved []localFile
	taken := map[string]bool{}
	for _, name := range names {
		info, err := os.Stat(name)
		isDir := err == nil && info.IsDir()
		full, _ := filepath.Abs(name)
		switch target, err := s.target(d, filepath.Base(full), isDir && !move); {
		case err != nil:
			s.report(err)
		case taken[target]:
			s.report(pathError(d.spell(target), errExists))
		case name == "-":
			sources = append(sources, dfs.Stream(s.in, target))
		default:
			sources, taken[target] = append(sources, dfs.Local(name, target)), true
			if move {
				if moved, err = survey(moved, name); err != nil {
					return err
				}
			}
		}
	}
	if sources == nil {
		return nil
	}
	if _, err = s.client.Upload(s.ctx, dfs.Join(sources...), dfs.Options{Overwrite: s.flags["f"]}); err != nil {
		return err
	}
	for _, f := range slices.Backward(moved) {
		s.report(f.remove())
	}
	return nil
}

// A localFile is a file, a folder or a link as it was before an upload.
type localFile struct {
	name string
	fs.FileInfo
}

// survey appends a path and all under it, without following links.
func survey(files []localFile, top string) ([]localFile, error) {
	top = strings.TrimRight(top, "/")
	info, err := os.Lstat(top)
	if err != nil {
		return nil, err
	}
	if files = append(files, localFile{top, info}); !info.IsDir() {
		return files, nil
	}
	entries, err := os.ReadDir(top)
	for i := 0; err == nil && i < len(entries); i++ {
		files, err = survey(files, top+"/"+entries[i].Name()) // as dfs.Local joins them
	}
	return files, err
}

// remove spares what the upload may have missed: a file that has changed, and a
// folder that has gained one.
func (f localFile) remove() error {
	now, err := os.Lstat(f.name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !os.SameFile(now, f.FileInfo) || f.Mode().IsRegular() && (now.Size() != f.Size() || !now.ModTime().Equal(f.ModTime())):
		return pathError(f.name, errors.New("changed while it was copied, and was not removed"))
	}
	return os.Remove(f.name)
}

// localNames returns the local files that operands match, and reports those that match nothing.
func (s *shell) localNames(operands []string) (names []string) {
	for _, operand := range operands {
		matches, err := s.localMatches(operand)
		s.report(err)
		names = append(names, matches...)
	}
	return names
}

// localMatches returns the local file of that name, or else those that it
// matches as a pattern.
func (s *shell) localMatches(operand string) ([]string, error) {
	name, err := s.localPath(operand)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(name); name == "-" || !errors.Is(err, fs.ErrNotExist) {
		return []string{name}, nil
	}
	matches, _ := doublestar.FilepathGlob(oneLevel(name)) // a bad pattern is a missing name
	if len(matches) == 0 {
		return nil, pathError(operand, errMissing)
	}
	return matches, nil
}
