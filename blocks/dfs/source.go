package dfs

import (
	"context"
	"io"

	"example.com/drover/blocks/files"
)

// Join returns several sets of sources as one.
func Join(sets ...files.Sources) files.Sources {
	return func(yield func(files.Source, error) bool) {
		for _, set := range sets {
			for source, err := range set {
				if !yield(source, err) {
					return
				}
			}
		}
	}
}

// Stream returns the source of one file at p, which is read from r.
func Stream(r io.Reader, p string) files.Sources {
	return func(yield func(files.Source, error) bool) {
		yield(files.Source{Path: p, Size: -1, Open: func(context.Context) (io.ReadCloser, error) { return io.NopCloser(r), nil }}, nil)
	}
}
