package sql

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"

	"example.com/drover/functions/table/column"
)

const (
	// Rows are measured a page at a time. The header comes again where a page needs wider columns.
	pageRows, pageBytes = 1000, 4 << 20
	// widest is the most that a cell widens its column. A longer one is whole, and shifts only its own row.
	widest = 80
)

// aligned writes rows in columns, for people to read.
type aligned struct {
	w           io.Writer
	fields      []column.Field
	limit, rows int // with a limit of 0 it shows all

	page   [][]string // the header, and the rows that are held back
	held   int        // their bytes
	widths []int
}

func newAligned(w io.Writer, fields []column.Field, limit int) *aligned {
	header := make([]string, len(fields))
	for i, f := range fields {
		header[i] = harmless(f.Name)
	}
	return &aligned{w: w, fields: fields, limit: limit, page: [][]string{header}, widths: make([]int, len(fields))}
}

func (a *aligned) Push(b *column.Batch) error {
	for row := 0; row < b.Len && (a.limit == 0 || a.rows+row < a.limit); row++ {
		cells := make([]string, len(b.Columns))
		for i, v := range b.Columns {
			if v.IsNull(row) {
				cells[i] = "NULL"
			} else if cells[i] = harmless(column.String(v.Type, v.Value(row))); cells[i] == "NULL" {
				cells[i] = `"NULL"`
			}
			a.held += len(cells[i])
		}
		if a.page = append(a.page, cells); len(a.page) > pageRows || a.held > pageBytes {
			if err := a.flush(); err != nil {
				return err
			}
		}
	}
	a.rows += b.Len
	return nil
}

func (a *aligned) flush() error {
	before := slices.Clone(a.widths)
	for _, cells := range a.page {
		for i, cell := range cells {
			a.widths[i] = max(a.widths[i], min(uniseg.StringWidth(cell), widest), 1)
		}
	}
	var text []byte
	if !slices.Equal(before, a.widths) {
		rule := make([]string, len(a.widths))
		for i, width := range a.widths {
			rule[i] = strings.Repeat("-", width)
		}
		text = a.appendRow(a.appendRow(text, a.page[0]), rule)
	}
	for _, cells := range a.page[1:] {
		text = a.appendRow(text, cells)
	}
	a.page, a.held = a.page[:1], 0
	_, err := a.w.Write(text)
	return err
}

func (a *aligned) appendRow(text []byte, cells []string) []byte {
	for i, cell := range cells {
		padding := strings.Repeat(" ", max(a.widths[i]-uniseg.StringWidth(cell), 0))
		if a.fields[i].Type.IsNumber() {
			cell, padding = padding, cell
		}
		text = append(append(append(text, cell...), padding...), "  "...)
	}
	return append(bytes.TrimRight(text, " "), '\n')
}

func (a *aligned) Finish() error {
	if err := a.flush(); err != nil {
		return err
	}
	count := fmt.Sprint(a.rows, " rows")
	if a.rows == 1 {
		count = "1 row"
	} else if a.limit > 0 && a.rows > a.limit {
		count = fmt.Sprintf("the first %d of %s; --max-rows 0 shows all", a.limit, count)
	}
	_, err := fmt.Fprintf(a.w, "(%s)\n", count)
	return err
}

// harmless escapes what a terminal would obey, or could not show.
func harmless(text string) string {
	var shown strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError && size == 1 || unicode.IsControl(r) || r > 0xff && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			shown.WriteString(strings.Trim(strconv.QuoteToASCII(text[:size]), `"`))
		} else {
			shown.WriteString(text[:size])
		}
		text = text[size:]
	}
	return shown.String()
}
