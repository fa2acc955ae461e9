// Package source gives the readers of text the lines of a piece, or of a whole stream.
package source

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/table/column"
)

// SampleBytes is how much of a file's start decides how it is read.
const SampleBytes = 64 << 10

// Lines is what reading needs of an [mr.Piece].
type Lines interface {
	Chunks(func(mr.Chunk) error) error
	Beyond() (mr.Chunk, error)
	Head(n int) ([]byte, error)
	Reject(line int64, record []byte, reason error) error
	Position(line int64) string
}

// A Text is a piece of a file, and the start of that file.
type Text struct {
	Lines
	mr.Source

	Sample string // whole lines
	All    bool   // the sample is the whole file
}

// Open reads the start of a piece's file.
func Open(p *mr.Piece) (*Text, error) {
	lines, err := unbroken(p)
	if lines == nil {
		lines = p.Raw()
	}
	if err != nil {
		return nil, err
	}
	return open(lines, p.Source)
}

func open(lines Lines, s mr.Source) (*Text, error) {
	head, err := lines.Head(SampleBytes)
	t := &Text{Lines: lines, Source: s, All: len(head) < SampleBytes}
	if !t.All { // every piece must see the same sample, however much more Head gives
		head = head[:SampleBytes+bytes.IndexByte(head[SampleBytes-1:], '\n')]
	}
	t.Sample = column.Borrow(head)
	return t, err
}

// SamplePosition names a line of the sample, which counts from 0.
func (t *Text) SamplePosition(line int64) string { return fmt.Sprintf("%s line %d", t.Path, line+1) }

// Refuse is the error for a file that cannot be read as it is.
func (t *Text) Refuse(err error) error {
	if err == nil {
		return nil
	}
	return mr.Fatal(fmt.Errorf("%s: %w", t.Path, err))
}

// Fail is the error for a line of the piece after which nothing can be read.
func (t *Text) Fail(line int64, err error) error {
	return mr.Fatal(fmt.Errorf("%s: %w", t.Position(line), err))
}

// Rows estimates those of the file, given how many some of the sample's bytes hold.
func (t *Text) Rows(rows, bytes int) int64 {
	if t.All && bytes >= len(t.Sample) {
		return int64(rows)
	}
	return max(int64(float64(rows)*float64(max(t.Size, int64(len(t.Sample))))/float64(max(bytes, 1))), 1)
}

// ToEnd returns the text with the rest of its file added to the piece.
func (t *Text) ToEnd() *Text {
	long := *t
	long.Lines = toEnd{t.Lines}
	return &long
}

type toEnd struct{ Lines }

func (l toEnd) Chunks(fn func(mr.Chunk) error) error {
	err := l.Lines.Chunks(fn)
	for err == nil {
		var c mr.Chunk
		if c, err = l.Beyond(); errors.Is(err, io.EOF) {
			return nil
		} else if err == nil {
			err = fn(c)
		}
	}
	return err
}
