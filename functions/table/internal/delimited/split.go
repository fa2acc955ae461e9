package delimited

import (
	"errors"
	"strings"

	"example.com/drover/functions/internal/quoting"
	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
)

var (
	errOpenQuote  = errors.New("a quoted cell is not closed")
	errAfterQuote = errors.New(`text follows a cell's closing quote: write a quote inside a cell as "", or give --escape or --no-quotes`)
)

// A splitter cuts rows into raw cells, which still have their quotes.
type splitter struct {
	quoting.Syntax
	trim  bool // spaces around unquoted cells are padding
	cells []string
}

// split takes a whole row without its line end. The slice is valid until the next
// call. After an error it still has the cells that can be told apart.
func (s *splitter) split(row string) (raw []string, err error) {
	s.cells = s.cells[:0]
	for more := true; more; {
		if len(s.cells) == format.MaxColumns {
			return s.cells, format.ErrColumns
		}
		var cell, tail string
		if text := trimLeft(row); s.isQuoted(text) {
			end := 1 + s.Closing(column.Lend(text[1:]))
			if end == 0 {
				return s.cells, errOpenQuote
			}
			cell = text[:end+1]
			if tail, row, more = s.cut(text[end+1:]); trimLeft(tail) != "" {
				err = errAfterQuote
			}
		} else {
			cell, row, more = s.cut(row)
		}
		s.cells = append(s.cells, cell)
	}
	return s.cells, err
}

func (s *splitter) isQuoted(raw string) bool { return s.Quotes && raw != "" && raw[0] == '"' }

func (s *splitter) cut(row string) (cell, rest string, found bool) {
	if i := strings.IndexByte(row, s.Separator); i >= 0 {
		return row[:i], row[i+1:], true
	}
	return row, "", false
}

// text returns what a raw cell holds.
func (s *splitter) text(raw string) string {
	if !s.isQuoted(raw) {
		if s.trim {
			return strings.Trim(raw, " ")
		}
		return raw
	}
	inside := raw[1 : len(raw)-1]
	if strings.IndexByte(inside, '"') < 0 && (s.Escape == 0 || strings.IndexByte(inside, s.Escape) < 0) {
		return inside
	}
	text := make([]byte, 0, len(inside))
	for i := 0; i < len(inside); i++ {
		if c := inside[i]; i+1 < len(inside) && (c == '"' || s.Escape != 0 && c == s.Escape && (inside[i+1] == '"' || inside[i+1] == c)) {
			i++
		}
		text = append(text, inside[i])
	}
	return column.Borrow(text)
}

// texts is split, with what the cells hold.
func (s *splitter) texts(row string) ([]string, error) {
	cells, err := s.split(row)
	for i, raw := range cells {
		cells[i] = s.text(raw)
	}
	return cells, err
}

func trimLeft(s string) string {
	for s != "" && s[0] == ' ' {
		s = s[1:]
	}
	return s
}
