package delimited

import (
	"strings"

	"example.com/drover/functions/table/internal/outline"
)

// blank reports whether a row holds nothing. In a table of one column "" is a
// row with an empty cell, as is a blank line where the format is declared.
func (r *rowReader) blank(row string) bool {
	if r.exact {
		return row == "" && len(r.Names) > 1
	}
	for _, c := range []byte(row) {
		if c != r.quotes.Separator && c != ' ' && c != '\t' && (c != '"' || len(r.Names) == 1) {
			return false
		}
	}
	cells, err := r.quotes.texts(row)
	return err == nil && outline.Extent(cells) == 0
}

// keepsBlank reports whether a blank row, which may be among the last of the file, is data.
// Where it might be either, it tells the summary.
func (r *rowReader) keepsBlank(row string, last bool) (keeps bool) {
	var note string
	switch {
	case len(r.Names) == 1 && last:
		return false
	case len(r.Names) == 1 && r.doubleSpaced:
		note = "blank lines were skipped in a table of one column, since one follows every row"
	case len(r.Names) == 1:
		keeps, note = true, "blank lines in a table of one column were read as rows with an empty cell"
	case strings.Count(row, string(r.quotes.Separator))+1 < max(r.Named, 2):
		return false
	case r.Verbatim:
		return true
	default:
		note = "rows with only empty cells were skipped, which --verbatim keeps"
	}
	r.note(note)
	return keeps
}

// isDoubleSpaced reports whether one blank line follows each of several rows of a
// sample, as it does when a program on Windows has ended them with CR CR LF.
func isDoubleSpaced(rows []outline.Row, sample string, whole bool) bool {
	for i, row := range rows[1:] {
		if row.Line != rows[i].Line+rows[i].Lines+1 {
			return false
		}
	}
	return len(rows) > 2 && (!whole || strings.HasSuffix(sample, "\n\n"))
}

// checkGap takes what follows a blank row, and fails if another table begins there.
// That is no reject, which would leave the other table's rows in this one.
func (r *rowReader) checkGap(text string) error {
	if !r.tidies() || r.doubleSpaced || r.line < r.judged {
		return nil
	}
	r.judged = r.line
	for row := range strings.Lines(text) {
		row = row[:len(row)-1]
		r.judged++
		cells, err := r.quotes.texts(row)
		if r.isComment(row) || err == nil && outline.Extent(cells) <= 1 { // it may be a title
			continue
		}
		if err == nil && r.HeadsAnother(cells) {
			return r.source.Fail(r.judged-1, outline.ErrAnother)
		}
		break
	}
	return nil
}
