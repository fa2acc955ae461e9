package delimited

import (
	"io"
	"strconv"
	"strings"

	"example.com/drover/functions/table/column"
)

// A Writer writes NULL as an empty cell, and empty text as "".
type Writer struct {
	To        io.Writer
	Separator byte
	Alone     bool        // the file will have no declared format, so that a blank line would not do for a row
	Verbatim  bool        // a cell that a spreadsheet would run is not guarded
	Guarded   func(int64) // if set, it is told of so many more cells that were

	rows, cell []byte
	guarded    int64
}

// Header adds a row of names.
func (w *Writer) Header(names []string) {
	for _, name := range names {
		w.rows = append(w.appendText(w.rows, name), w.Separator)
	}
	if len(names) > 0 {
		w.rows[len(w.rows)-1] = '\n'
	}
}

// Write implements [format.Writer].
func (w *Writer) Write(b *column.Batch) error {
	rows := w.rows
	for row := 0; row < b.Len && len(b.Columns) > 0; row++ {
		for _, v := range b.Columns {
			switch kind := v.Type.Kind; {
			case v.IsNull(row):
				if w.Alone && len(b.Columns) == 1 {
					rows = append(rows, `""`...)
				}
			case kind == column.Text:
				rows = w.appendText(rows, v.Text(row))
			case kind == column.Int:
				rows = strconv.AppendInt(rows, v.Ints[row], 10)
			case v.Type.Storage() != column.Texts: // it needs no quotes
				rows = column.AppendText(rows, v.Type, v.Value(row))
			default:
				w.cell = column.AppendText(w.cell[:0], v.Type, v.Value(row))
				rows = w.appendText(rows, column.Borrow(w.cell))
			}
			rows = append(rows, w.Separator)
		}
		rows[len(rows)-1] = '\n'
	}
	w.rows = rows
	return w.Close()
}

// Close implements [format.Writer]. It writes what has been added.
func (w *Writer) Close() error {
	if w.guarded > 0 && w.Guarded != nil {
		w.Guarded(w.guarded)
	}
	_, err := w.To.Write(w.rows)
	w.rows, w.guarded = w.rows[:0], 0
	return err
}

// quoted marks the bytes for which a cell of CSV is quoted, with 1, and one of TSV, with 2.
// The other separators are among the first so that no reader takes the file for another kind.
var quoted = [256]byte{',': 1, ';': 1, '|': 1, '"': 3, '\n': 3, '\r': 3, '\t': 3}

func (w *Writer) appendText(dst []byte, text string) []byte {
	if text == "" {
		return append(dst, `""`...)
	}
	var special byte
	for _, c := range []byte(text) {
		special |= quoted[c]
	}
	if w.Separator == '\t' {
		special &= 2
	}
	first := text[0]
	quote := special != 0 || first == ' ' || text[len(text)-1] == ' ' || first == '{' || first == '[' || first == byteOrderMark[0] && strings.HasPrefix(text, byteOrderMark)
	if quote {
		dst = append(dst, '"')
	}
	if first <= '@' && first-'0' > 9 && !w.Verbatim && (runs(text) || isGuarded(text)) {
		dst = append(dst, '\'')
		w.guarded++
	}
	if !quote {
		return append(dst, text...)
	}
	for {
		i := strings.IndexByte(text, '"')
		if i < 0 {
			return append(append(dst, text...), '"')
		}
		dst, text = append(append(dst, text[:i]...), `""`...), text[i+1:]
	}
}
