package mr

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"example.com/drover/functions/mr/driver"
)

const (
	maxHeaderBytes = 16 << 20
	maxRowBytes    = 256 << 20
)

var errOpenQuote = errors.New("a quote that opens in this row of a table is never closed")

// Raw returns the piece as plain lines, among which a table's header is one.
// Read only one of the two.
func (p *Piece) Raw() *Piece {
	raw := *p
	raw.Format, raw.Header = Plain, ""
	return &raw
}

func (p *Piece) readHeader() error {
	for n := 4 << 10; n <= maxHeaderBytes; n *= 4 {
		head, err := p.Head(n)
		if err != nil {
			return err
		}
		if size, ended := p.Format.RowEnd(head); ended || len(head) == 0 {
			p.Header = string(head[:size])
			return nil
		}
		if len(head) < n {
			break
		}
	}
	return p.openQuote(0)
}

func (p *Piece) openQuote(line int64) error {
	return Fatal(fmt.Errorf("%s: %w", p.Position(line), errOpenQuote))
}

// rowChunks is Chunks for the first piece of a table: it leaves out the header,
// and keeps each row in one chunk.
func (p *Piece) rowChunks(fn func(Chunk) error) error {
	syntax := p.Format.syntax()
	header := bytes.Count([]byte(p.Header), []byte{'\n'}) // lines yet to come
	var open Chunk                                        // a row that has begun
	release := func() error {
		row := Chunk{Data: slices.Grow(open.Data, driver.ChunkSlack), Line: open.Line}
		open.Data = row.Data[:0]
		return fn(row)
	}
	err := p.Raw().Chunks(func(c Chunk) error {
		data, line := c.Data, c.Line
		for ; header > 0 && len(data) > 0; header-- {
			data, line = data[bytes.IndexByte(data, '\n')+1:], line+1
		}
		if len(open.Data) > 0 {
			size, lines, ended := syntax.RowEnd(data, true)
			open.Data, data, line = append(open.Data, data[:size]...), data[size:], line+int64(lines)
			if len(open.Data) > maxRowBytes {
				return p.openQuote(open.Line)
			}
			if !ended {
				return nil
			}
			if err := release(); err != nil {
				return err
			}
		}
		if syntax.Inside(data, false) {
			whole, at := 0, line
			for size, lines, ended := 0, 0, true; ended; size, lines, ended = syntax.RowEnd(data[whole:], false) {
				whole, at = whole+size, at+int64(lines)
			}
			open, data = Chunk{Data: append(open.Data, data[whole:]...), Line: at}, data[:whole]
		}
		if len(data) == 0 {
			return nil
		}
		return fn(Chunk{Data: data, Line: line})
	})
	if err != nil || len(open.Data) == 0 {
		return err
	}
	if _, err := p.Beyond(); errors.Is(err, io.EOF) {
		return p.openQuote(open.Line)
	} else if err != nil {
		return err
	}
	return release() // the stage has asked for the file to be cut here
}

// rows is Lines for a table.
func (p *Piece) rows(fn func(row []byte) error) error {
	syntax := p.Format.syntax()
	return p.Chunks(func(c Chunk) error {
		n := c.Line
		defer p.notePanic(&n)
		for data := c.Data; len(data) > 0; {
			size, lines, _ := syntax.RowEnd(data, false)
			row := data[: size-1 : size-1]
			if err := fn(row); err != nil {
				if err := p.blame(n, row, err); err != nil {
					n = returned
					return err
				}
			}
			data, n = data[size:], n+int64(lines)
		}
		n = returned
		return nil
	})
}
