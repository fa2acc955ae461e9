package mr

import (
	"bytes"
	"fmt"
	"iter"

	"example.com/drover/functions/internal/simd"
	"example.com/drover/functions/mr/driver"
)

// Chunks calls fn for each chunk of the task's split.
func (t *Task) Chunks(fn func(Chunk) error) error {
	return t.Pieces(func(p *Piece) error { return p.Chunks(fn) })
}

// Lines calls [Piece.Lines] for each piece of the task's split.
func (t *Task) Lines(fn func(line []byte) error) error {
	return t.Pieces(func(p *Piece) error { return p.Lines(fn) })
}

// Lines calls fn for each line, without its line end. The line is valid during
// the call. An error made by [Bad] rejects the line; any other ends the task,
// and gains the file and position. For a table it is called with each row
// below the header, whose quoted cells may hold line ends.
func (p *Piece) Lines(fn func(line []byte) error) error {
	if p.Format.HasHeader() {
		return p.rows(fn)
	}
	return p.Chunks(func(c Chunk) error {
		n := c.Line
		defer p.notePanic(&n)
		for data := c.Data; len(data) > 0; n++ {
			end := bytes.IndexByte(data, '\n')
			if err := fn(data[:end:end]); err != nil {
				if err := p.blame(n, data[:end], err); err != nil {
					n = returned
					return err
				}
			}
			data = data[end+1:]
		}
		n = returned
		return nil
	})
}

// returned takes the place of a line's number when its loop ends without a panic.
const returned = -1

// notePanic is deferred by a loop over lines. It recovers nothing, so a panic keeps its value and its stack.
func (p *Piece) notePanic(line *int64) {
	if *line == returned {
		return
	}
	if w, ok := p.input.(driver.Witness); ok {
		w.PanicsAt(p.Position(*line))
	}
}

func (p *Piece) blame(line int64, record []byte, err error) error {
	if IsBad(err) {
		return p.Reject(line, record, err)
	}
	return fmt.Errorf("%s: %w", p.Position(line), err)
}

// Words yields the parts of text between spaces, tabs, form feeds and line ends.
func Words(text []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		var edges simd.Edges
		for rest := text; len(rest) > 0; {
			n, overhang, done := simd.Words(rest, &edges)
			for i := uint8(0); i < n; i += 2 {
				end := int(edges[i+1]) + overhang
				if !yield(rest[edges[i]:end:end]) {
					return
				}
			}
			rest = rest[done:]
		}
	}
}
