package keyed

import (
	"strings"

	"example.com/drover/functions/sql/internal/scalar"
	"example.com/drover/functions/table/column"
)

// verbatim reports whether a type's values are stored as they are, and not as their text.
func verbatim(t column.Type) bool { return t.Kind == column.Text || t.Kind == column.Bytes }

// A parser reads cells as a type.
type parser struct {
	to      column.Type
	cast    func(string) (column.Value, bool) // or nil
	checked bool
	scratch []byte
}

// newParser returns a parser. A checked one refuses a cell that its value would not give back, such as 007 or, for an integer, 1.5.
func newParser(to column.Type, checked bool) parser {
	if verbatim(to) {
		return parser{}
	}
	return parser{to: to, cast: scalar.Parser(to), checked: checked}
}

func (p *parser) parse(cell string) (column.Value, bool) {
	if p.cast == nil {
		return column.Value{Text: cell}, true
	}
	v, ok := p.cast(cell)
	if ok && p.checked && !p.to.IsNested() {
		p.scratch = column.AppendText(p.scratch[:0], p.to, v)
		ok = plain(p.to, column.Borrow(p.scratch)) == plain(p.to, cell)
	}
	return v, ok
}

// plain drops from a value's text what does not change its meaning.
func plain(t column.Type, text string) string {
	moment := t.Kind >= column.Timestamp && t.Kind <= column.TimestampTZ
	if moment {
		text = strings.Replace(strings.TrimSuffix(strings.TrimSuffix(text, "Z"), "+00"), "T", " ", 1)
	}
	if (moment || t.IsNumber()) && strings.Contains(text, ".") && !strings.ContainsAny(text, "eE") {
		text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	if moment {
		return strings.TrimSuffix(text, " 00:00:00")
	}
	return text
}
