package fscmd

import (
	"errors"
	"io"
	"os"
	"strings"

	"example.com/drover/blocks/dfs"
	"example.com/drover/blocks/files"
	"example.com/drover/blocks/tree"
)

func (s *session) get(args []string) error {
	if s.merge {
		return s.getMerged(args)
	}
	if len(args) == 1 {
		args = append(args, ".")
	}
	args, last := args[:len(args)-1], args[len(args)-1]
	for _, arg := range args {
		if _, err := fullPath(arg); err != nil {
			return err
		}
	}
	if last == "-" {
		return s.cat(args)
	}
	l, err := files.Parse(last)
	if err != nil {
		return err
	}
	if l.Kind != files.Local {
		return files.Refusef("%s is not a local path; the last argument says where the files go", last)
	}
	info, err := os.Stat(l.Path)
	d := destination{l.Path, err == nil && info.IsDir() || len(args) > 1 || strings.HasSuffix(last, "/")}
	snapshot, err := s.client.Snapshot(s.ctx)
	if err != nil {
		return err
	}
	pairs, err := s.pairs(snapshot, args, d)
	if err != nil {
		return err
	}
	targets := make([]dfs.Target, len(pairs))
	for i, p := range pairs {
		targets[i] = dfs.Target{Entry: p.from, Name: p.to}
	}
	o, finish := s.meter("Downloading")
	result, err := s.client.Download(s.ctx, targets, o)
	if finish(); err != nil {
		return err
	}
	return s.summarize("Got", result)
}

func (s *session) cat(args []string) error {
	snapshot, found, err := s.match(args)
	buf := make([]byte, 256<<10)
	for i := 0; i < len(found) && err == nil; i++ {
		err = s.print(snapshot, found[i], buf)
	}
	return err
}

// print writes a file, or the files of a folder that a job would read.
func (s *session) print(snapshot tree.Snapshot, e tree.Entry, buf []byte) error {
	if !e.IsDir() {
		r := s.client.Open(s.ctx, e, 0, -1)
		_, err := io.CopyBuffer(struct{ io.Writer }{s.out}, r, buf) // without its ReadFrom, which reads in small pieces
		return errors.Join(err, r.Close())
	}
	for child, err := range snapshot.List(s.ctx, e, "") {
		if err == nil && !child.Hidden() && !files.IsMarker(child.Name()) {
			err = s.print(snapshot, child, buf)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
