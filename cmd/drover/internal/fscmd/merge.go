package fscmd

import (
	"io"
	"os"
	"path/filepath"
	"strings"

	"example.com/drover/blocks/files"
	"example.com/drover/cmd/drover/internal/app"
	"example.com/drover/functions/mr"
	"example.com/drover/runtime/output"
)

// getMerged writes the files that a job would read from the sources as one file.
func (s *session) getMerged(args []string) error {
	if len(args) < 2 {
		return app.Usage("--merge takes a folder, and then the file to write or -")
	}
	sources, last := args[:len(args)-1], args[len(args)-1]
	parts, err := s.selected(sources)
	if err != nil {
		return err
	}
	if last == "-" {
		return output.Merge(s.ctx, s.out, s.view.System, parts)
	}
	if wanted, _ := files.NamedFormat(last); wanted != mr.Plain && len(parts) > 0 {
		held, _ := files.NamedFormat(parts[0].Name)
		if held != wanted && (held != mr.Plain || output.IsBinary(last)) {
			return files.Refusef("%v is not %s, and --merge converts nothing; drover sql does", parts[0], wanted)
		}
	}
	name, err := s.mergeTarget(last)
	if err == nil {
		err = files.WriteWhole(name, func(w io.Writer) error { return output.Merge(s.ctx, w, s.view.System, parts) })
	}
	if err != nil {
		return err
	}
	merged := files.Transfer{Files: int64(len(parts))}
	for _, f := range parts {
		merged.Bytes += f.Size
	}
	return s.summarize("Merged", merged)
}

func (s *session) selected(sources []string) (list []files.File, err error) {
	locations, err := s.locate(files.Parse, sources...)
	if err != nil {
		return nil, err
	}
	for _, at := range locations {
		before := len(list)
		selection, err := s.view.Select(s.ctx, at, files.Visitor{File: func(f files.File) error {
			list = append(list, f)
			return nil
		}})
		if err != nil {
			return nil, err
		}
		if len(list) == before && selection.Root != at {
			return nil, files.Refusef("%v matches no files", at)
		}
	}
	return list, nil
}

// mergeTarget returns the path of the file to write, past any links to it.
func (s *session) mergeTarget(arg string) (string, error) {
	l, err := files.Parse(arg)
	if err != nil {
		return "", err
	}
	info, err := os.Stat(l.Path)
	switch ext := strings.ToLower(filepath.Ext(arg)); {
	case l.Kind != files.Local:
		return "", files.Refusef("%s is not a local path; the last argument is the file to write", arg)
	case strings.HasSuffix(arg, "/") || err == nil && info.IsDir():
		return "", files.Refusef("%s is a folder; --merge writes one file", arg)
	case ext == ".gz" || ext == ".zst":
		return "", files.Refusef("--merge writes text: give - in place of %s, and pipe that to a compressor", arg)
	case err != nil || !info.Mode().IsRegular():
		return l.Path, nil
	case !s.overwrite:
		return "", &files.Refusal{Message: arg + " exists; --overwrite replaces it", Conflict: true}
	}
	return filepath.EvalSymlinks(l.Path)
}
