package table

import (
	"bytes"
	"errors"
	"fmt"

	"example.com/drover/functions/internal/quoting"
)

var (
	errColumns    = fmt.Errorf("a table cannot have more than %d columns", MaxColumns)
	errOpenQuote  = errors.New("a quoted cell is not closed")
	errAfterQuote = errors.New(`text follows a cell's closing quote: write a quote inside a cell as "", or give --no-quotes`)
)

// A splitter cuts rows into cells, which are valid until it cuts the next.
type splitter struct {
	quoting.Syntax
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
		if text := trimLeft(row); s.Quotes && len(text) > 0 && text[0] == '"' {
			end := 1 + s.Closing(text[1:])
			if end == 0 {
				return s.cells, errOpenQuote
			}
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
	if i := bytes.IndexByte(row, s.Separator); i >= 0 {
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
