package table

import "bytes"

// A spreadsheet runs a cell that begins with = + - @ TAB or CR, unless it is a
// number. Such a cell is written behind an apostrophe, which keeps it text and
// which reading takes off. One that has apostrophes there already gets another,
// so that every cell reads back as it was.
func formula(cell []byte) bool {
	text := bytes.TrimLeft(cell, "'")
	if len(text) < 2 {
		return false
	}
	switch text[0] {
	case '=', '@', '\t', '\r':
		return true
	case '+', '-':
		return !IsNumber(text)
	}
	return false
}

func (l *csvLayout) unguard(cell []byte) []byte {
	if len(cell) > 0 && cell[0] == '\'' && !l.verbatim && formula(cell) {
		return cell[1:]
	}
	return cell
}

// quoted marks the bytes for which a cell is quoted. The other separators are
// among them so that no reader takes the file for another kind.
var quoted = [256]byte{',': 1, '"': 1, '\n': 1, '\r': 1, ';': 1, '\t': 1, '|': 1}

// AppendCell appends one cell of CSV.
func (f *Format) AppendCell(dst, cell []byte) []byte {
	if len(cell) == 0 {
		return dst
	}
	var special byte
	for _, c := range cell {
		special |= quoted[c]
	}
	quote := special != 0 || cell[0] == ' ' || cell[len(cell)-1] == ' ' || cell[0] == '{' || cell[0] == '['
	if quote {
		dst = append(dst, '"')
	}
	if cell[0] <= '@' && (cell[0] < '0' || cell[0] > '9') && !f.Verbatim && formula(cell) {
		dst = append(dst, '\'')
	}
	if !quote {
		return append(dst, cell...)
	}
	for {
		i := bytes.IndexByte(cell, '"')
		if i < 0 {
			return append(append(dst, cell...), '"')
		}
		dst, cell = append(append(dst, cell[:i]...), `""`...), cell[i+1:]
	}
}

// Header returns a line of CSV that holds names.
func (f *Format) Header(names []string) []byte {
	var line []byte
	for _, name := range names {
		line = append(f.AppendCell(line, []byte(name)), ',')
	}
	return EndRow(line[:len(line)-1])
}

// EndRow ends a line of CSV. A lone empty cell is quoted, or it would be a blank line.
func EndRow(line []byte) []byte {
	if len(line) == 0 {
		line = append(line, `""`...)
	}
	return append(line, '\n')
}
