package bind

import (
	"strconv"
	"strings"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/syntax"
	"example.com/drover/functions/table/column"
)

func text(s string) *expr      { return logical.Constant(column.Text.Type(), column.Value{Text: s}) }
func integer(n int64) *expr    { return logical.Constant(column.Int.Type(), column.Value{Int: n}) }
func null(t column.Type) *expr { return logical.Constant(t, column.NullValue) }

// numeral returns an integer, an exact decimal or, failing those, a double.
func (b *binder) numeral(e *syntax.Expr) *expr {
	if n, err := strconv.ParseInt(e.Name, 10, 64); err == nil {
		return integer(n)
	}
	whole, fraction, pointed := strings.Cut(strings.TrimPrefix(e.Name, "-"), ".")
	switch digits := len(whole) + len(fraction); {
	case strings.ContainsAny(e.Name, "eE"), digits > column.MaxDigits:
		return b.cast(e.At, text(e.Name), column.Double.Type())
	case pointed:
		return b.cast(e.At, text(e.Name), column.DecimalOf(digits, len(fraction)))
	}
	return b.cast(e.At, text(e.Name), column.DecimalOf(column.MaxDigits, 0))
}

// interval returns an amount of a unit. Only seconds and milliseconds keep a fraction.
func (b *binder) interval(at int, amount *expr, unit string) *expr {
	if amount.Type.Kind != column.Int {
		amount = b.cast(at, amount, column.Double.Type())
		if micros, ok := map[string]int64{"second": 1_000_000, "millisecond": 1000}[unit]; ok {
			amount, unit = b.call(at, "*", amount, integer(micros)), "microsecond"
		} else {
			amount = b.call(at, "trunc", amount)
		}
		amount = b.cast(at, amount, column.Int.Type())
	}
	return b.fold(at, b.call(at, "*", b.cast(at, text("1 "+unit), column.Interval.Type()), amount))
}

// row returns a struct whose members are named v1, v2 and so on.
func (b *binder) row(at int, members []*expr) *expr {
	var args []*expr
	for i, member := range members {
		args = append(args, text("v"+strconv.Itoa(i+1)), member)
	}
	return b.call(at, syntax.StructPack, args...)
}
