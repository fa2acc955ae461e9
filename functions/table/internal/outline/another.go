package outline

import (
	"errors"
	"slices"
	"strings"

	"example.com/drover/functions/table/internal/cell"
)

// ErrAnother is the error for a row that [Outline.HeadsAnother].
var ErrAnother = errors.New("the row looks like the header of a second table: save the tables apart, " +
	"read one of them with --skip-footer or --header-line, or give --verbatim if it is data")

// SetApart reports whether a blank line or a title comes before a row.
func SetApart(above, row Row) bool {
	return row.Line > above.Line+above.Lines || Extent(above.Cells) == 1
}

// HeadsAnother judges a row that is set apart from those above. It is another table's header
// if it has only words, and those stand under numbers or dates or include a name of this table's.
func (o *Outline) HeadsAnother(cells []string) bool {
	var words, names []string
	if o.Header >= 0 {
		names = o.rows[o.Header].Cells
	}
	odd, own := false, 0
	for i, text := range cells {
		switch class := classOf(text); {
		case class == cell.Missing:
			continue
		case class != cell.Word || slices.Contains(words, text):
			return false
		}
		if slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, text) }) ||
			slices.Contains(names, strings.TrimPrefix(text, "\uFEFF")) {
			own++
		}
		words, odd = append(words, text), odd || o.beginsTyped(i)
	}
	return len(words) > 1 && own < len(words) && (odd || own > 0)
}

// beginsTyped reports whether a column holds numbers or dates, and no word, up to the first row that is set apart.
func (o *Outline) beginsTyped(column int) (typed bool) {
	for i := o.First; i < min(len(o.rows), o.First+votingRows) && (i == o.First || !SetApart(o.rows[i-1], o.rows[i])); i++ {
		class := classOf(o.rows[i].cell(column))
		if class == cell.Word {
			return false
		}
		typed = typed || isTyped(class)
	}
	return typed
}
