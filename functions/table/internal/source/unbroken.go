package source

import (
	"bytes"
	"errors"
	"io"
	"unicode/utf8"

	"example.com/drover/functions/mr"
)

// unbrokenBytes is how long the first line of a JSON array must be for it not to be read by lines.
const unbrokenBytes = 1 << 20

// unbroken returns the stored bytes of a file that is a JSON array on one long
// line, which would not fit in memory as a line. For any other file it returns nil.
func unbroken(p *mr.Piece) (Lines, error) {
	if p.Offset > 0 || p.Length < p.Size || p.Size < 2*unbrokenBytes {
		return nil, nil
	}
	var start []byte
	for _, size := range []int{4 << 10, unbrokenBytes} {
		start = make([]byte, size)
		if _, err := p.ReadAt(start, 0); err != nil {
			return nil, err
		}
		if !bytes.HasPrefix(start, []byte("[{")) || bytes.ContainsAny(start, "\r\n") {
			return nil, nil
		}
	}
	if !utf8.Valid(start[:bytes.LastIndexByte(start, '"')+1]) { // it needs decoding
		return nil, nil
	}
	return &stored{p, start}, nil
}

// stored gives chunks that end anywhere.
type stored struct {
	*mr.Piece
	buffer []byte
}

func (s *stored) Head(n int) ([]byte, error) { return append(s.buffer[:n:n], '\n'), nil }

func (s *stored) Chunks(fn func(mr.Chunk) error) error {
	for offset := int64(0); offset < s.Size; offset += int64(len(s.buffer)) {
		n, err := s.ReadAt(s.buffer, offset)
		if err == nil || errors.Is(err, io.EOF) {
			err = fn(mr.Chunk{Data: s.buffer[:n]})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
