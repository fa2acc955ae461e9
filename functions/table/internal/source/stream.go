package source

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/table/format"
	"example.com/drover/functions/table/internal/slack"
)

// ErrLongRow is the error for a row of more than [format.MaxRowBytes].
var ErrLongRow = fmt.Errorf("the row is longer than the limit of %d MiB; a quote may be left open", format.MaxRowBytes>>20)

// Stream returns a whole file, which may have a byte order mark and any line
// ends, as one piece. Its lines count from 1, and it allows no rejects.
func Stream(r io.Reader, name string) (*Text, error) {
	s := &stream{name: name, scanner: bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))}
	s.scanner.Buffer(nil, format.MaxRowBytes)
	s.scanner.Split(anyLineEnd)
	t, err := open(s, mr.Source{Path: name})
	t.Sample = strings.Clone(t.Sample) // the stream reuses its buffer
	return t, err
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
		return nil, mr.Fatal(fmt.Errorf("%s: %w", s.name, ErrLongRow))
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", s.name, err)
	}
	return s.data, nil
}

func (s *stream) Chunks(fn func(mr.Chunk) error) error {
	for line := int64(1); ; {
		data, err := s.Head(SampleBytes)
		if err != nil || len(data) == 0 {
			return err
		}
		if err := fn(mr.Chunk{Data: slack.Add(data), Line: line}); err != nil {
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
