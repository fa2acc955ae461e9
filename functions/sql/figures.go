package sql

import (
	"math/big"
	"slices"
	"strconv"
	"strings"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/sql/internal/flow"
	"example.com/drover/functions/sql/internal/group"
	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/order"
	"example.com/drover/functions/table/column"
)

// meanDigits is how many significant digits a mean is rounded to.
const meanDigits = 15

// result sorts the task's groups by their keys.
func (a *aggregation) result(t *mr.Task, fields []column.Field) (flow.Sink, error) {
	written := slices.Clone(fields[:len(a.by)])
	for at, i := len(a.by), 0; i < len(a.measures); at, i = at+1, i+1 {
		f := fields[at]
		switch {
		case a.measures[i].option == "mean":
			f.Type, at = column.Double.Type(), at+1
		case f.Type.Kind == column.Bytes: // too long for any type of number
			f.Type = column.Text.Type()
		}
		written = append(written, f)
	}
	for i, name := range a.header {
		written[i].Name = name
	}
	p, err := newPart(t, a.Shape, written)
	sink := &figures{part: p, aggregation: a, texts: make([]column.Vector, len(a.measures))}
	if len(a.by) == 0 {
		return sink, err
	}
	columns, keys := make([]logical.Column, len(fields)), make([]logical.SortKey, len(a.by))
	for i, f := range fields {
		if columns[i] = (logical.Column{ID: logical.ID(i + 1), Type: f.Type}); i < len(keys) {
			keys[i] = logical.SortKey{Column: columns[i].ID, NullsFirst: true}
		}
	}
	return order.New(t, columns, keys, -1, sink), err
}

// figures writes the numbers of aggregate, with no exponent and no trailing zeros.
type figures struct {
	*part
	aggregation *aggregation
	texts       []column.Vector
	out         column.Batch
	number      group.Long
}

func (f *figures) Push(b *column.Batch) error {
	at := len(f.aggregation.by)
	f.out = column.Batch{Len: b.Len, Columns: append(f.out.Columns[:0], b.Columns[:at]...)}
	for i, m := range f.aggregation.measures {
		v, counts := b.Columns[at], []int64(nil)
		if at++; m.option == "mean" {
			counts, at = b.Columns[at].Ints, at+1
		}
		switch {
		case f.typed && counts != nil:
			f.texts[i].Reset(column.Double.Type(), column.Floats, b.Len)
			for row := range b.Len {
				mean := f.figure(v, counts, row)
				mean.Float, _ = strconv.ParseFloat(mean.Text, 64)
				f.texts[i].Set(row, mean)
			}
			v = &f.texts[i]
		case counts != nil, v.Type.Kind == column.Bytes, !f.typed && (v.Type.Scale > 0 || v.Type.Storage() == column.Floats):
			f.texts[i].Reset(column.Text.Type(), column.Texts, b.Len)
			for row := range b.Len {
				f.texts[i].Set(row, f.figure(v, counts, row))
			}
			v = &f.texts[i]
		}
		f.out.Columns = append(f.out.Columns, v)
	}
	return f.part.Push(&f.out)
}

func (f *figures) figure(v *column.Vector, counts []int64, row int) column.Value {
	if v.IsNull(row) {
		return column.NullValue
	}
	text, n := column.String(v.Type, v.Value(row)), &f.number
	if counts == nil && v.Type.Kind == column.Decimal {
		return column.Value{Text: trimFraction(text)}
	}
	if !n.Parse(text) { // an infinity
		return column.Value{Text: text}
	}
	if counts != nil {
		divide(n, counts[row])
	}
	n.Lower(0)
	digits, negative := strings.CutPrefix(n.Digits.String(), "-")
	digits = strings.Repeat("0", max(1-n.Exponent-len(digits), 0)) + digits
	if point := len(digits) + n.Exponent; negative {
		text = "-" + digits[:point] + "." + digits[point:]
	} else {
		text = digits[:point] + "." + digits[point:]
	}
	return column.Value{Text: trimFraction(text)}
}

func trimFraction(text string) string { return strings.TrimSuffix(strings.TrimRight(text, "0"), ".") }

// divide rounds half away from zero to meanDigits, or to a whole number if that has more.
func divide(n *group.Long, by int64) {
	// Rounding looks at one digit past those that are kept.
	n.Lower(min(n.Exponent, 0) - meanDigits - 1 - len(strconv.FormatInt(by, 10)))
	sign := int64(n.Digits.Sign())
	digits := n.Digits.Quo(n.Digits.Abs(&n.Digits), big.NewInt(by)).String()
	if sign == 0 {
		return
	}
	dropped := min(len(digits)-meanDigits, -n.Exponent)
	n.Digits.SetString(digits[:len(digits)-dropped], 10)
	if n.Exponent += dropped; digits[len(digits)-dropped] >= '5' {
		n.Digits.Add(&n.Digits, big.NewInt(1))
	}
	n.Digits.Mul(&n.Digits, big.NewInt(sign))
}
