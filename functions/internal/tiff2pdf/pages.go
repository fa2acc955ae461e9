package tiff2pdf

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"example.com/drover/functions/tiff"
)

// smallFile is the size up to which one read costs less than one for each strip.
const smallFile = 1 << 20

// eachPage calls fn for each page of the document's file i, numbered from 1. It
// returns how many masks the file has.
func (c *converter) eachPage(i int, fn func(n int, p *tiff.Page) error) (masks int, err error) {
	path, err := c.doc.Local(i)
	if err != nil {
		return 0, err
	}
	f, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	if info.Size() > smallFile {
		return readPages(f, info.Size(), fn)
	}
	c.file = append(c.file[:0], make([]byte, info.Size())...)
	if _, err := io.ReadFull(f, c.file); err != nil {
		return 0, err
	}
	return readPages(bytes.NewReader(c.file), info.Size(), fn)
}

func readPages(r io.ReaderAt, size int64, fn func(n int, p *tiff.Page) error) (masks int, err error) {
	f, err := tiff.Open(r, size)
	if err != nil {
		return 0, err
	}
	for n := 1; ; n++ {
		p, err := f.Next()
		switch {
		case errors.Is(err, io.EOF) && n == 1:
			return 0, errors.New("the file has no pages; thumbnails and masks do not count")
		case errors.Is(err, io.EOF):
			return f.Masks, nil
		case err == nil:
			err = fn(n, p)
		}
		if _, placed := errors.AsType[scanError](err); placed {
			return 0, err
		} else if err != nil {
			return 0, fmt.Errorf("page %d: %w", n, err)
		}
	}
}

// A scanError is the fault of a scan that may not be the one being converted.
type scanError struct {
	scan *scan
	err  error
}

func (e scanError) Error() string { return fmt.Sprintf("page %d: %v", e.scan.number, e.err) }

// A source is a page whose rows someone else may also want.
type source struct {
	*tiff.Page
	watch func(row []byte) // until it has seen them
}

// Rows shows the rows to the watcher too, the first time.
func (s *source) Rows(fn func(row []byte) error) error {
	watch := s.watch
	if s.watch = nil; watch == nil {
		return s.Page.Rows(fn)
	}
	return s.Page.Rows(func(row []byte) error {
		watch(row)
		return fn(row)
	})
}

// finish decodes the page for the watcher, if the PDF has needed no pixels.
func (s *source) finish() error {
	if s.watch == nil {
		return nil
	}
	return s.RowsToView(func(row []byte) error {
		s.watch(row)
		return nil
	})
}
