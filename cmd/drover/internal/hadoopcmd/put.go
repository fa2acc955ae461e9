package hadoopcmd

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"example.com/drover/blocks/files"

	"example.com/drover/blocks/dfs"
)

func (s *shell) put(operands []string) error { return s.putLocal(operands, false) }

func (s *shell) moveFromLocal(operands []string) error { return s.putLocal(operands, true) }

func (s *shell) putLocal(operands []string, move bool) error {
	if len(operands) == 1 {
		operands = append(operands, ".")
	}
	last := len(operands) - 1
	s.source = s.localAddress
	return s.upload(s.gather(operands[:last]), operands[last], move)
}

// isStdin reports whether the item stands for standard input.
func (i item) isStdin() bool { return i.from.asked == "-" && i.Size < 0 }

func (s *shell) upload(items []item, last string, move bool) error {
	d, err := s.destination(last, len(items))
	if err != nil {
		return err
	}
	var sources []files.Sources
	var pairs []files.Pair
	var moved []localFile
	taken := map[string]bool{}
	for _, i := range items {
		switch target, err := s.target(d, i.name(), i.Folder && !move); {
		case err != nil:
			s.report(err)
		case taken[target]:
			s.report(pathError(d.spell(target), errExists))
		case i.name() == "." || i.name() == "..":
			s.report(pathError(i.String(), errors.New("cannot be a path in HDFS")))
		case i.isStdin():
			sources = append(sources, dfs.Stream(s.in, target))
		default:
			pairs, taken[target] = append(pairs, files.Pair{From: i.File, To: files.Location{Kind: files.DFS, Path: target}}), true
			if move {
				if moved, err = survey(moved, i.At.Path); err != nil {
					return err
				}
			}
		}
	}
	if len(sources)+len(pairs) == 0 {
		return nil
	}
	sources = append(sources, s.view.Sources(s.ctx, pairs...))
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
func survey(all []localFile, top string) ([]localFile, error) {
	err := filepath.Walk(top, func(name string, info fs.FileInfo, err error) error {
		all = append(all, localFile{name, info})
		return err
	})
	return all, err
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
