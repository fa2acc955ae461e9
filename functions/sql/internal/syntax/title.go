package syntax

import (
	"strings"

	"example.com/drover/functions/sql/internal/logical"
)

// Title names the column of an expression that has no alias. Calls and operators
// are spelt as DuckDB spells them, and the rest as they were written.
func (e *Expr) Title() string {
	var b strings.Builder
	e.title(&b)
	return b.String()
}

func (e *Expr) title(b *strings.Builder) {
	around := func(before, between, after string) {
		b.WriteString(before)
		for i, arg := range e.Args {
			if i > 0 {
				b.WriteString(between)
			}
			arg.title(b)
		}
		b.WriteString(after)
	}
	plainCall := e.Form == Function && e.Call.Over == nil && e.Call.Filter == nil && e.Call.Order == nil
	switch {
	case e.Form == Number:
		b.WriteString(e.Name)
	case e.Form == String:
		b.WriteString("'" + strings.ReplaceAll(e.Name, "'", "''") + "'")
	case e.Form == Null:
		b.WriteString("NULL")
	case plainCall && e.CountsRows():
		b.WriteString("count_star()")
	case plainCall && e.Call.Distinct:
		around(e.Name+"(DISTINCT ", ", ", ")")
	case plainCall && e.Name == logical.Coalesce:
		around("COALESCE(", ", ", ")")
	case plainCall:
		around(e.Name+"(", ", ", ")")
	case e.Form != Operator, e.Name == Subscript, e.Name == Slice:
		b.WriteString(strings.Join(strings.Fields(e.Text), " "))
	case e.Name == logical.And, e.Name == logical.Or:
		around("(", " "+strings.ToUpper(e.Name)+" ", ")")
	case e.Name == logical.IsNull:
		around("(", "", " IS NULL)")
	case e.Name == logical.Unequal:
		around("(", " != ", ")")
	case inWord(rune(e.Name[0])):
		b.WriteString(strings.Join(strings.Fields(e.Text), " "))
	case len(e.Args) == 1:
		around(e.Name+"(", "", ")")
	default:
		around("(", " "+e.Name+" ", ")")
	}
}

// CountsRows reports whether a function's call is count(*), however it is spelt.
func (e *Expr) CountsRows() bool {
	star := len(e.Args) == 1 && e.Args[0].Form == Star && e.Args[0].Path == nil && e.Args[0].Changes == nil
	return e.Name == "count" && star || (e.Name == "count" || e.Name == "count_star") && len(e.Args) == 0
}
