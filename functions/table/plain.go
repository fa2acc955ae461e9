package table

import (
	"bytes"
	"sync"

	"example.com/drover/functions/table/internal/marks"
)

// This is the fast path. It takes plain rows, by their marks alone: those of
// one line, as wide as the header, with quotes only directly around cells.

var indexes = sync.Pool{New: func() any { return new(marks.Index) }}

type plainReader struct {
	index   *marks.Index
	spans   []span    // of the row's cells
	suspect [256]bool // the first bytes of rows that may be unusual
}

type span struct{ start, end uint32 }

func (r *csvReader) preparePlain() {
	r.index, r.spans = indexes.Get().(*marks.Index), make([]span, len(r.header.cells))
	for _, c := range append([]byte("\" \t\nTtGg\uFEFF"), r.Separator, r.header.text[0]) {
		r.suspect[c] = true
	}
	if len(r.spans) > len(r.names) {
		for c := range r.suspect {
			r.suspect[c] = true
		}
	}
}

// window reads the rows that start in the first part of data, and returns what
// follows them.
func (r *csvReader) window(data []byte) (rest []byte, err error) {
	size := bytes.LastIndexByte(data[:min(len(data), marks.MaxBytes)], '\n') + 1
	if size == 0 {
		return r.next(data)
	}
	at := r.index.Find(data[:size], r.Separator)
	out := r.out
	for start, mark := 0, 0; ; {
		if start >= size {
			return data[start:], nil
		}
		if after := r.plain(data, at, mark, uint32(start)); after > 0 {
			end := int(at[after-1])
			out.row.Line = r.line
			if err := out.fn(&out.row); err != nil {
				if err := out.blame(data[start:end], err); err != nil {
					return nil, err
				}
			}
			start, mark, r.line = end+1, after, r.line+1
			continue
		}
		if rest, err = r.next(data[start:]); err != nil || len(r.totals.text) > 0 {
			return rest, err
		}
		for start = len(data) - len(rest); mark < len(at) && int(at[mark]) < start; {
			mark++
		}
	}
}

// plain sets the cells from the row at data[first], whose marks begin at at[n].
// It returns the index of the next row's marks, or 0 if the row is not plain.
// The last of the marks is a line end.
func (r *csvReader) plain(data []byte, at []uint16, n int, first uint32) int {
	spans, separator, start, c := r.spans, r.Separator, first, r.Separator
	for i := range spans {
		if c != separator {
			return 0
		}
		end := uint32(at[n])
		spans[i] = span{start, end}
		if c = data[end]; c == '"' {
			if end != start || !r.Quotes {
				return 0
			}
			for n++; data[at[n]] == separator; {
				n++
			}
			if data[at[n]] == '\n' || at[n+1] != at[n]+1 {
				return 0
			}
			spans[i] = span{start + 1, uint32(at[n])}
			n++
			end = uint32(at[n])
			c = data[end]
		}
		start, n = end+1, n+1
	}
	if c != '\n' || r.suspect[data[first]] && r.unusual(data[first:start-1]) {
		return 0
	}
	cells := r.out.row.Cells
	for i, field := range r.fields {
		var cell []byte
		if field >= 0 {
			s := &spans[field]
			if cell = data[s.start:s.end]; data[s.start] == '\'' {
				return 0
			}
		}
		cells[i] = cell
	}
	return n
}

// unusual reports whether a row that has its spans may be blank, too wide,
// totals, or the header again.
func (r *csvReader) unusual(row []byte) bool {
	if r.spans[0].start == r.spans[0].end {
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
