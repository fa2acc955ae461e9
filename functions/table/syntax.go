package table

import (
	"bytes"
	"errors"
	"fmt"
)

var (
	errColumns    = fmt.Errorf("a table cannot have more than %d columns", MaxColumns)
	errAfterQuote = errors.New(`text follows a cell's closing quote: write a quote inside a cell as "", or give --no-quotes`)
)

// A syntax is that of RFC 4180, with any separator. A quote opens a cell only
// where nothing but spaces comes before it; elsewhere it is data. So a line
// starts either between rows or inside a quoted cell.
//
// Its methods take whole lines.
type syntax struct {
	separator byte
	quotes    bool
}

// closing returns the position of the quote that ends a cell's text, or -1.
func closing(text []byte) int {
	for i := 0; ; i += 2 {
		n := bytes.IndexByte(text[i:], '"')
		if n < 0 {
			return -1
		}
		if i += n; i+1 == len(text) || text[i+1] != '"' {
			return i
		}
	}
}

// inside reports whether a quoted cell is open after data, given whether one
// was before it. It looks only at quotes and what they follow.
func (s syntax) inside(data []byte, open bool) bool {
	for i := 0; s.quotes; {
		if open {
			n := closing(data[i:])
			if n < 0 {
				return true
			}
			i += n + 1
		}
		n := bytes.IndexByte(data[i:], '"')
		if n < 0 {
			break
		}
		before := i + n
		for i = before + 1; before > 0 && data[before-1] == ' '; {
			before--
		}
		open = before == 0 || data[before-1] == s.separator || data[before-1] == '\n'
	}
	return false
}

// rowEnd returns the length in bytes and lines of the first row of data or, if
// a cell is open, of its rest. If data ends first, those are data's.
func (s syntax) rowEnd(data []byte, open bool) (size, lines int, ended bool) {
	for size < len(data) {
		n := bytes.IndexByte(data[size:], '\n') + 1
		open = s.inside(data[size:size+n], open)
		if size, lines = size+n, lines+1; !open {
			return size, lines, true
		}
	}
	return size, lines, false
}

// A splitter cuts rows into cells, which are valid until it cuts the next.
type splitter struct {
	syntax
	trim    bool // spaces around unquoted cells are padding
	cells   [][]byte
	scratch []byte
}

// split takes a whole row without its line end. After an error it still
// returns the cells that it can tell apart.
func (s *splitter) split(row []byte) (cells [][]byte, err error) {
	s.cells, s.scratch = s.cells[:0], s.scratch[:0]
	for more := true; more; {
		if len(s.cells) == MaxColumns {
			return s.cells, errColumns
		}
		var cell, tail []byte
		if text := trimLeft(row); s.quotes && len(text) > 0 && text[0] == '"' {
			end := 1 + closing(text[1:])
			cell = s.unquote(text[1:end])
			if tail, row, more = s.cut(text[end+1:]); len(trimLeft(tail)) > 0 {
				err = errAfterQuote
			}
		} else if cell, row, more = s.cut(row); s.trim {
			cell = bytes.Trim(cell, " ")
		}
		s.cells = append(s.cells, cell)
	}
	return s.cells, err
}

func (s *splitter) cut(row []byte) (cell, rest []byte, found bool) {
	if i := bytes.IndexByte(row, s.separator); i >= 0 {
		return row[:i], row[i+1:], true
	}
	return row, nil, false
}

func (s *splitter) unquote(text []byte) []byte {
	start := len(s.scratch)
	for {
		i := bytes.IndexByte(text, '"')
		if i < 0 {
			break
		}
		s.scratch, text = append(s.scratch, text[:i+1]...), text[i+2:]
	}
	if len(s.scratch) == start {
		return text
	}
	s.scratch = append(s.scratch, text...)
	return s.scratch[start:]
}

func trimLeft(b []byte) []byte {
	for len(b) > 0 && b[0] == ' ' {
		b = b[1:]
	}
	return b
}

// IsBlank reports whether a cell has nothing but spaces and tabs.
func IsBlank(cell []byte) bool { return len(bytes.TrimLeft(cell, " \t")) == 0 }

// extent returns how many cells there are up to the last that is not blank.
func extent(cells [][]byte) int {
	n := len(cells)
	for n > 0 && IsBlank(cells[n-1]) {
		n--
	}
	return n
}
