package fscmd

import (
	"context"
	"io"

	"example.com/drover/blocks/files"
)

func (s *session) cat(args []string) error {
	found, err := s.match(anywhere, args)
	if err != nil {
		return err
	}
	walk := func(ctx context.Context, top files.File, emit func(files.File) error) error {
		if !top.Folder {
			return emit(top)
		}
		_, err := s.view.Select(ctx, top.At, files.Visitor{File: emit})
		return err
	}
	return s.view.ReadEach(s.ctx, func(send func(files.File) error) error {
		return files.WalkEach(s.ctx, found, walk, func(_ int, f files.File) error { return send(f) })
	}, func(_ files.File, r io.Reader) error { return files.Pour(s.ctx, s.out, r) })
}
