package table

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/table/internal/marks"
)

var (
	errUnclosed = errors.New("a quote that opens in this row is never closed: mend it, or give --no-quotes")
	errLongRow  = fmt.Errorf("the row is longer than the limit of %d MiB; a quote may be left open", MaxRowBytes>>20)
	errTotals   = errors.New("the last row looks like totals: remove it, skip it with --max-rejects, or keep it with --verbatim")

	indexes = sync.Pool{New: func() any { return new(marks.Index) }}
)

// A csvReader reads the rows that start in one piece.
type csvReader struct {
	*csvLayout
	out   *sink
	index *marks.Index
	spans []span // of the cells of a plain row
	line  int64  // of the next data

	skip    int  // lines of the preamble yet to come
	foreign bool // the data goes on with a row of an earlier piece
	open    held // a row that has begun in an earlier chunk
	totals  held // a row that is data only if another follows
}

type span struct{ start, end uint16 }

// held is a copy of a row; its text is empty if there is none.
type held struct {
	text []byte
	line int64
}

func (l *csvLayout) read(out *sink, state int) error {
	r := &csvReader{
		csvLayout: l, out: out, index: indexes.Get().(*marks.Index), spans: make([]span, len(l.header.cells)),
		skip: max(l.preamble-state, 0), foreign: state > l.preamble,
	}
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
		size, lines, ended := r.rowEnd(data, true)
		data, r.line, r.foreign = data[size:], r.line+int64(lines), !ended
	}
	for len(data) > 0 && err == nil {
		if len(r.open.text)+len(r.totals.text) > 0 {
			data, err = r.next(data)
		} else {
			data, err = r.window(data)
		}
	}
	return err
}

// window reads the rows that start in the first part of data, and returns what
// follows them. This is the fast path: it takes plain rows itself, by their
// marks alone, and leaves the others to next.
func (r *csvReader) window(data []byte) (rest []byte, err error) {
	size := bytes.LastIndexByte(data[:min(len(data), marks.MaxBytes)], '\n') + 1
	if size == 0 {
		return r.next(data)
	}
	at := r.index.Find(data[:size], r.separator)
	start, cells, spans := 0, r.out.row.Cells, r.spans
	for start < size && len(r.totals.text) == 0 {
		n := r.plain(data, at, uint16(start))
		if n == 0 || r.unusual(data[start:at[n-1]]) {
			if rest, err = r.next(data[start:]); err != nil {
				return nil, err
			}
			for start = len(data) - len(rest); len(at) > 0 && int(at[0]) < start; {
				at = at[1:]
			}
			continue
		}
		for i, field := range r.fields {
			var cell []byte
			if field >= 0 {
				s := &spans[field]
				if cell = data[s.start:s.end]; data[s.start] == '\'' {
					cell = r.unguard(cell)
				}
			}
			cells[i] = cell
		}
		end := int(at[n-1])
		if err := r.out.deliver(r.line, data[start:end]); err != nil {
			return nil, err
		}
		at, start, r.line = at[n:], end+1, r.line+1
	}
	return data[start:], nil
}

// plain finds the spans of a row that is one line, as wide as the header, with
// quotes only directly around cells. It returns how many marks the row has, or
// 0 for any other row. The last of the marks is a line end.
func (r *csvReader) plain(data []byte, at []uint16, start uint16) int {
	n, spans, separator := 0, r.spans, r.separator
	for i := range spans {
		end := at[n]
		spans[i] = span{start, end}
		if data[end] == '"' {
			if end != start || !r.quotes {
				return 0
			}
			for n++; data[at[n]] == separator; {
				n++
			}
			if data[at[n]] == '\n' || at[n+1] != at[n]+1 {
				return 0
			}
			spans[i] = span{start + 1, at[n]}
			n++
			end = at[n]
		}
		if n++; data[end] != separator {
			if data[end] == '\n' && i == len(spans)-1 {
				return n
			}
			return 0
		}
		start = end + 1
	}
	return 0
}

// unusual reports whether a row that plain took may need more than its spans:
// it may be blank, padded, too wide, totals, or the header again.
func (r *csvReader) unusual(row []byte) bool {
	first := r.spans[0]
	if r.trim || first.start == first.end {
		return true
	}
	c := row[0]
	if c == '"' {
		c = row[1]
	}
	if c == ' ' || c == '\t' || (c|0x20 == 't' || c|0x20 == 'g') && mayBeTotals(row) {
		return true
	}
	for _, s := range r.spans[len(r.names):] {
		if s.start != s.end {
			return true
		}
	}
	return r.repeatsHeader(row)
}

// next reads one row of any kind, or as much of it as data has, and returns the
// rest of data.
func (r *csvReader) next(data []byte) ([]byte, error) {
	size, lines, ended := r.rowEnd(data, len(r.open.text) > 0)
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
			if len(r.totals.text) == 0 || r.inside(line, false) || !r.blank(line[:len(line)-1]) {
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
