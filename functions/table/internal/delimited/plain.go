package delimited

import (
	"strings"
	"sync"

	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/internal/marks"
)

// This is the fast path. It takes plain rows, by their marks alone: those of
// one line, as wide as most, with quotes only directly around cells.

var indexes = sync.Pool{New: func() any { return new(marks.Index) }}

type plainReader struct {
	index   *marks.Index
	ends    []uint16  // of the cells of a row that has quotes
	suspect [256]bool // the first bytes of rows that may be unusual
}

func (r *rowReader) preparePlain() {
	width := len(r.Names)
	if last := r.dialect.rows[len(r.dialect.rows)-1]; len(last.Cells) == width+1 { // rows end with a separator
		width++
	}
	r.index, r.ends = indexes.Get().(*marks.Index), make([]uint16, width)
	for _, c := range []byte("\" \t\n" + byteOrderMark[:1]) {
		r.suspect[c] = true
	}
	r.suspect[r.quotes.Separator], r.suspect[r.quotes.Comment] = true, true
}

// window reads rows that start in the first part of text[from:to], and returns where they end.
func (r *rowReader) window(text string, from, to int) (_ int, err error) {
	part := text[from:min(to, from+marks.MaxBytes)]
	part = part[:strings.LastIndexByte(part, '\n')+1]
	at, b := r.index.Find(column.Lend(part), r.quotes.Separator), r.batch
	start := 0
	for start < len(part) {
		if b.Size == b.Room() {
			if err := b.MakeRoom(); err != nil {
				return 0, err
			}
		}
		if start, at = r.plainRows(part, start, at); start == len(part) || b.Size == b.Room() {
			continue
		}
		end, err := r.row(text, from+start, false)
		if err != nil || end == from+start {
			return end, err
		}
		for start = end - from; len(at) > 0 && int(at[0]) < start; {
			at = at[1:]
		}
	}
	return from + start, nil
}

// plainRows adds rows to the batch until it has no room or one is not plain.
// It takes and returns a row's start, and the marks from there on.
func (r *rowReader) plainRows(text string, start int, at []uint16) (int, []uint16) {
	b, width, separator, named := r.batch, len(r.ends), r.quotes.Separator, r.Named
	row := b.Size
	for ; row < len(b.Lines) && width <= len(at); row++ {
		ends, used := at[:width], width
		if !separated(text, ends, separator) {
			if ends, used = r.ends, r.quotedRow(text, start, at); used == 0 {
				break
			}
		}
		end := int(ends[width-1])
		record := text[start:end]
		if named < width && end-int(ends[named-1]) != width-named || (r.suspect[text[start]] || len(record) == len(r.header)) && r.unusual(record) {
			break
		}
		for _, p := range r.picks {
			first := start
			if p.at > 0 {
				first = int(ends[p.at-1]) + 1
			}
			b.Fields[p.field].Cells[row] = text[first:ends[p.at]]
		}
		b.Records[row], b.Lines[row] = record, r.line+int64(row-b.Size)
		start, at = end+1, at[used:]
	}
	r.line, b.Size = r.line+int64(row-b.Size), row
	return start, at
}

// separated reports whether some marks are separators and then a line end.
func separated(text string, at []uint16, separator byte) bool {
	odd := text[at[len(at)-1]] ^ '\n'
	for _, mark := range at[:len(at)-1] {
		odd |= text[mark] ^ separator
	}
	return odd == 0
}

// quotedRow sets r.ends, and returns how many marks the row has, or 0 if it is
// not plain. The last of the marks is a line end.
func (r *rowReader) quotedRow(text string, first int, at []uint16) int {
	separator, start, n := r.quotes.Separator, first, 0
	c := separator
	for i := range r.ends {
		if c != separator {
			return 0
		}
		for c = text[at[n]]; c == '"'; c = text[at[n]] {
			if int(at[n]) != start || !r.quotes.Quotes {
				if r.quotes.Quotes && text[start] == ' ' {
					return 0
				}
				n++ // it is data
				continue
			}
			for n++; text[at[n]] == separator; {
				n++
			}
			if text[at[n]] == '\n' || at[n+1] != at[n]+1 {
				return 0
			}
			n++
			start = int(at[n]) // a quote there is doubled, and is as if the cell opened again
		}
		r.ends[i], start, n = at[n], int(at[n])+1, n+1
	}
	if c != '\n' || r.quotes.Escape != 0 && strings.IndexByte(text[first:start], r.quotes.Escape) >= 0 {
		return 0
	}
	return n
}

// unusual reports whether a row is blank, a comment or the header again.
func (r *rowReader) unusual(row string) bool {
	return r.shufflesHeader(row) || strings.HasPrefix(row, byteOrderMark) || r.isComment(row) || r.blank(row)
}
