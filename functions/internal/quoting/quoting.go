// Package quoting finds where the rows of delimited text end, by the rules of
// RFC 4180 with any separator. A quote opens a cell only where nothing but spaces
// comes before it; elsewhere it is data. So a line starts either between rows or
// inside a quoted cell.
package quoting

import (
	"bytes"
	"strings"
)

// Usual holds the separators that tables are likely to have.
const Usual = ",\t;|"

// A Syntax says how cells are set apart. Its methods take whole lines.
type Syntax struct {
	Separator byte // 0 stands for any of [Usual]
	Quotes    bool
	Escape    byte // if set, it takes any meaning from the next character of a quoted cell
	Comment   byte // if set, a row that begins with it is one line, whatever quotes it has
}

// Closing returns the position of the quote that ends a cell's text, or -1.
func (s Syntax) Closing(text []byte) int {
	for i := 0; ; i++ {
		n := bytes.IndexByte(text[i:], '"')
		if n < 0 {
			return -1
		}
		escapes := 0
		for i += n; s.Escape != 0 && escapes < n && text[i-1-escapes] == s.Escape; {
			escapes++
		}
		if escapes%2 == 1 {
			continue
		}
		if i+1 == len(text) || text[i+1] != '"' {
			return i
		}
		i++
	}
}

// Inside reports whether a quoted cell is open after data, given whether one
// was before it. It looks only at quotes and what they follow.
func (s Syntax) Inside(data []byte, open bool) bool {
	for i := 0; s.Quotes; {
		if open {
			n := s.Closing(data[i:])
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
		if s.Comment != 0 {
			if start := bytes.LastIndexByte(data[i:before], '\n') + 1; (start > 0 || i == 0) && data[i+start] == s.Comment {
				i, open = before+max(bytes.IndexByte(data[before:], '\n'), 1), false
				continue
			}
		}
		for i = before + 1; before > 0 && data[before-1] == ' '; {
			before--
		}
		open = before == 0 || data[before-1] == s.Separator || data[before-1] == '\n' ||
			s.Separator == 0 && strings.IndexByte(Usual, data[before-1]) >= 0
	}
	return false
}

// RowEnd returns the length in bytes and lines of the first row of data or, if
// a cell is open, of its rest. If data ends first, those are data's.
func (s Syntax) RowEnd(data []byte, open bool) (size, lines int, ended bool) {
	for size < len(data) {
		n := bytes.IndexByte(data[size:], '\n') + 1
		open = s.Inside(data[size:size+n], open)
		if size, lines = size+n, lines+1; !open {
			return size, lines, true
		}
	}
	return size, lines, false
}
