package table

import (
	"bytes"
	"slices"
)

// These are the rows that spreadsheets and "cat" leave among the data.

// blank reports whether a row holds nothing. In a table of one column "" is a
// row with an empty cell.
func (l *csvLayout) blank(row []byte) bool {
	if l.exact {
		return len(row) == 0
	}
	for _, c := range row {
		if c != l.Separator && c != ' ' && c != '\t' && (c != '"' || len(l.names) == 1) {
			return false
		}
	}
	cells, err := l.split(row)
	return err == nil && extent(cells) == 0
}

// repeatsHeader reports whether a row is the header of a file that was appended.
func (l *csvLayout) repeatsHeader(row []byte) bool {
	const mark = "\uFEFF"
	text := l.header.text
	if len(row) == len(mark)+len(text) && string(row[:len(mark)]) == mark {
		row = row[len(mark):]
	}
	return len(row) == len(text) && row[0] == text[0] && bytes.Equal(row, text) && len(l.names) > 1 && !l.verbatim && !l.exact
}

// mayBeTotals is a quick part of isTotals.
func mayBeTotals(row []byte) bool {
	row = bytes.TrimPrefix(row, []byte(`"`))
	return len(row) >= 5 && (bytes.EqualFold(row[:5], []byte("total")) || bytes.EqualFold(row[:5], []byte("grand")))
}

// isTotals reports whether a row begins with the word for totals, and has
// otherwise only numbers and blank cells, and some of each.
func (l *csvLayout) isTotals(row []byte) bool {
	if l.verbatim || l.exact || !mayBeTotals(row) {
		return false
	}
	cells, err := l.split(row)
	if err != nil || !l.fits(cells) {
		return false
	}
	label, rest := bytes.TrimRight(cells[0], ": "), cells[1:len(l.names)]
	return slices.ContainsFunc([]string{"total", "totals", "grand total"}, func(s string) bool { return bytes.EqualFold(label, []byte(s)) }) &&
		slices.ContainsFunc(rest, IsBlank) && slices.ContainsFunc(rest, IsNumber) &&
		!slices.ContainsFunc(rest, func(cell []byte) bool { return !IsBlank(cell) && !IsNumber(cell) })
}
