package table

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"example.com/drover/functions/mr"
)

// ReadAll calls fn for each row of a whole file, which may have a byte order
// mark and any line ends. It stops at the first malformed row or error from fn,
// and says "name line 7: " before it.
func ReadAll(r io.Reader, name string, q Query, fn func(*Row) error) error {
	s := &stream{name: name, scanner: bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))}
	s.scanner.Buffer(nil, MaxRowBytes)
	s.scanner.Split(anyLineEnd)
	return q.read(s, name, 0, fn)
}

func anyLineEnd(data []byte, atEOF bool) (advance int, line []byte, err error) {
	i := bytes.IndexAny(data, "\r\n")
	switch {
	case i < 0 && atEOF && len(data) > 0:
		return len(data), data, nil
	case i < 0, !atEOF && string(data[i:]) == "\r":
		return 0, nil, nil
	case bytes.HasPrefix(data[i:], []byte("\r\n")):
		return i + 2, data[:i], nil
	}
	return i + 1, data[:i], nil
}

// A stream is a file as one piece, whose lines count from 1.
type stream struct {
	name    string
	scanner *bufio.Scanner
	data    []byte // lines not yet handed out
	lines   int64  // in data
}

func (s *stream) Head(n int) ([]byte, error) {
	for len(s.data) < n && s.scanner.Scan() {
		s.data, s.lines = append(append(s.data, s.scanner.Bytes()...), '\n'), s.lines+1
	}
	if err := s.scanner.Err(); errors.Is(err, bufio.ErrTooLong) {
		return nil, mr.Fatal(fmt.Errorf("%s: %w", s.name, errLongRow))
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", s.name, err)
	}
	return s.data, nil
}

func (s *stream) Chunks(fn func(mr.Chunk) error) error {
	for line := int64(1); ; {
		data, err := s.Head(sampleBytes)
		if err != nil || len(data) == 0 {
			return err
		}
		if err := fn(mr.Chunk{Data: data, Line: line}); err != nil {
			return err
		}
		line, s.data, s.lines = line+s.lines, s.data[:0], 0
	}
}

func (s *stream) Beyond() (mr.Chunk, error) { return mr.Chunk{}, io.EOF }

func (s *stream) Reject(line int64, _ []byte, reason error) error {
	return mr.Fatal(fmt.Errorf("%s: %w", s.Position(line), reason))
}

func (s *stream) Position(line int64) string { return fmt.Sprintf("%s line %d", s.name, line) }
