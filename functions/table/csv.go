package table

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"example.com/drover/functions/mr"
)

var (
	errUnclosed = errors.New("a quote that opens in this row is never closed: mend it, or give --no-quotes")
	errLongRow  = fmt.Errorf("the row is longer than the limit of %d MiB; a quote may be left open", MaxRowBytes>>20)
	errTotals   = errors.New("the last row looks like totals: remove it, skip it with --max-rejects, or keep it with --verbatim")
)

// A csvReader reads the rows that start in one piece.
type csvReader struct {
	*csvLayout
	plainReader
	out  *sink
	line int64 // of the next data

	skip    int  // lines of the preamble yet to come
	foreign bool // the data goes on with a row of an earlier piece
	open    held // a row that has begun in an earlier chunk
	totals  held // a row that is data only if another follows
}

// held is a copy of a row; its text is empty if there is none.
type held struct {
	text []byte
	line int64
}

func (l *csvLayout) read(out *sink, state int) error {
	r := &csvReader{
		csvLayout: l, out: out,
		skip: max(l.preamble-state, 0), foreign: state > l.preamble,
	}
	r.preparePlain()
	defer indexes.Put(r.index)
	if err := out.src.Chunks(r.chunk); err != nil {
		return err
	}
	return r.finish()
}

func (r *csvReader) chunk(c mr.Chunk) (err error) {
	data := c.Data
	for r.line = c.Line; r.skip > 0 && len(data) > 0; r.skip-- {
		data, r.line = data[bytes.IndexByte(data, '\n')+1:], r.line+1
	}
	if r.foreign {
		size, lines, ended := r.RowEnd(data, true)
		data, r.line, r.foreign = data[size:], r.line+int64(lines), !ended
	}
	for len(data) > 0 && err == nil {
		if len(r.open.text)+len(r.totals.text) > 0 || r.trim {
			data, err = r.next(data)
		} else {
			data, err = r.window(data)
		}
	}
	return err
}

// next reads one row of any kind, or as much of it as data has, and returns the
// rest of data.
func (r *csvReader) next(data []byte) ([]byte, error) {
	size, lines, ended := r.RowEnd(data, len(r.open.text) > 0)
	row, line := data[:size], r.line
	r.line += int64(lines)
	if !ended || len(r.open.text) > 0 {
		if len(r.open.text) == 0 {
			r.open.line = line
		}
		if len(r.open.text)+size > MaxRowBytes {
			return nil, r.fail(r.open.line, errLongRow)
		}
		if r.open.text = append(r.open.text, row...); !ended {
			return nil, nil
		}
		row, line, r.open.text = r.open.text, r.open.line, r.open.text[:0]
	}
	row = row[:len(row)-1]
	if r.blank(row) {
		return data[size:], nil
	}
	if err := r.releaseTotals(); err != nil {
		return nil, err
	}
	if r.isTotals(row) {
		r.totals = held{append(r.totals.text, row...), line}
		return data[size:], nil
	}
	return data[size:], r.take(row, line)
}

// take delivers or rejects a row.
func (r *csvReader) take(row []byte, line int64) error {
	if r.repeatsHeader(row) {
		return nil
	}
	cells, err := r.split(row)
	if err == nil && !r.fits(cells) {
		err = fmt.Errorf("the row has %s, and the header has %d", count(len(cells), "cell"), len(r.names))
	}
	if err != nil {
		return r.out.src.Reject(line, row, err)
	}
	for i, field := range r.fields {
		r.out.row.Cells[i] = nil
		if field >= 0 {
			r.out.row.Cells[i] = r.unguard(cells[field])
		}
	}
	return r.out.deliver(line, row)
}

// finish reads past the piece's end until its last row is settled.
func (r *csvReader) finish() error {
	for len(r.open.text)+len(r.totals.text) > 0 {
		c, err := r.out.src.Beyond()
		switch {
		case errors.Is(err, io.EOF) && len(r.open.text) > 0:
			// No reject: it would take all the rest of the file with it.
			return r.fail(r.open.line, errUnclosed)
		case errors.Is(err, io.EOF):
			return r.out.src.Reject(r.totals.line, r.totals.text, errTotals)
		case err == nil && len(r.open.text) > 0:
			c.Data, err = r.next(c.Data)
		}
		if err != nil {
			return err
		}
		for line := range bytes.Lines(c.Data) {
			if len(r.totals.text) == 0 || r.Inside(line, false) || !r.blank(line[:len(line)-1]) {
				return r.releaseTotals()
			}
		}
	}
	return nil
}

func (r *csvReader) releaseTotals() error {
	row := r.totals.text
	if len(row) == 0 {
		return nil
	}
	r.totals.text = row[:0]
	return r.take(row, r.totals.line)
}

func (r *csvReader) fail(line int64, err error) error {
	return mr.Fatal(fmt.Errorf("%s: %w", r.out.src.Position(line), err))
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
