package format

import (
	"errors"
	"fmt"
	"io"

	"example.com/drover/functions/mr"
)

// Stored returns the bytes of a piece's file, for a reader whose errors go through [Blame].
func Stored(p *mr.Piece) *io.SectionReader { return io.NewSectionReader(stored{p}, 0, p.Size) }

type stored struct{ piece *mr.Piece }

// A storeError is no fault of the file's.
type storeError struct{ cause error }

func (s stored) ReadAt(b []byte, offset int64) (int, error) {
	n, err := s.piece.ReadAt(b, offset)
	if n == len(b) {
		return n, nil
	}
	return n, storeError{err}
}

func (e storeError) Error() string { return fmt.Sprint(e.cause) }

// Blame makes an error in reading a file fatal, and names the file. One from the
// store is left as it was, since another attempt may not meet it.
func Blame(p *mr.Piece, err error) error {
	if err == nil {
		return nil
	}
	if store, ok := errors.AsType[storeError](err); ok {
		return store.cause
	}
	return mr.Fatal(fmt.Errorf("%s: %w", p.Path, err))
}
