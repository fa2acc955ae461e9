package format

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"example.com/drover/functions/table/column"
)

// intDigits is the most digits of an Int.
const intDigits = 19

// Widest returns the narrowest type that holds the values of two others. Where
// that is text for want of anything better, also for a member, it returns false.
//
// A Double is taken to hold any number. [Convert] refuses one that it would change.
func Widest(a, b column.Type) (column.Type, bool) {
	if a.Equal(b) {
		return a, true
	}
	if a.Kind == b.Kind && a.IsNested() {
		return widestNested(a, b)
	}
	if a.Kind > b.Kind {
		a, b = b, a
	}
	switch {
	case a.Kind == column.Null:
		return b, true
	case a.IsNumber() && (b.Kind == column.Float || b.Kind == column.Double):
		return column.Double.Type(), true
	case a.IsNumber() && b.Kind == column.Decimal:
		scale := int(max(a.Scale, b.Scale))
		if digits := max(wholeDigits(a), wholeDigits(b)) + scale; digits <= column.MaxDigits {
			return column.DecimalOf(digits, scale), true
		}
	case a.Kind == column.Text && (b.Kind == column.Bytes || b.Kind == column.JSON):
		return a, true
	case a.Kind == column.JSON, b.Kind == column.JSON && a.Kind != column.Bytes:
		return column.JSON.Type(), true
	case (a.Kind == column.Date || a.Kind == column.Timestamp) && b.Kind >= column.Timestamp && b.Kind <= column.TimestampTZ:
		return b, true
	}
	return column.Text.Type(), false
}

func wholeDigits(t column.Type) int {
	if t.Kind == column.Int {
		return intDigits
	}
	return int(t.Precision - t.Scale)
}

// widestNested matches members by name. Elements have none, and so match.
func widestNested(a, b column.Type) (column.Type, bool) {
	names, positions := Align(Names(a.Fields), Names(b.Fields))
	wide, all := column.Type{Kind: a.Kind, Fields: make([]column.Field, len(names))}, true
	for side, t := range [...]column.Type{a, b} {
		for i, at := range positions[side] {
			member, ok := Widest(wide.Fields[at].Type, t.Fields[i].Type)
			wide.Fields[at], all = column.Field{Name: names[at], Type: member}, all && ok
		}
	}
	return wide, all
}

// Names returns the names of some fields.
func Names(fields []column.Field) []string {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.Name
	}
	return names
}

// Holds reports whether [Convert] leads from one type to another. Text holds all.
func Holds(wide, narrow column.Type) bool {
	t, _ := Widest(wide, narrow)
	return t.Equal(wide)
}

// Convert makes dst hold src's values as a type that [Holds] theirs, or any
// type if all are NULL. It may borrow src's texts.
func Convert(dst, src *column.Vector, to column.Type) error {
	if !Holds(to, src.Type) && (!src.HasNulls() || slices.Contains(src.Nulls, false)) {
		return fmt.Errorf("%s cannot be read as %s", src.Type, to)
	}
	convert := Converter(src.Type, to)
	dst.Reset(to, to.Storage(), src.Len())
	for i := range src.Len() {
		v, err := convert(src.Value(i))
		if err != nil {
			return err
		}
		dst.Set(i, v)
	}
	return nil
}

// Nulls makes dst hold n NULLs, as a column does that a file lacks, and returns it.
func Nulls(dst *column.Vector, t column.Type, n int) *column.Vector {
	dst.Reset(t, t.Storage(), n)
	clear(dst.Texts)
	dst.Nulls = column.Resize(dst.Nulls, n)
	for i := range dst.Nulls {
		dst.Nulls[i] = true
	}
	return dst
}

// Convert returns the stats of the same values as a type that [Holds] theirs.
func (s Stats) Convert(from, to column.Type) Stats {
	if !s.Bounded || from.Equal(to) {
		return s
	}
	convert := Converter(from, to)
	least, err1 := convert(s.Min)
	most, err2 := convert(s.Max)
	if err1 != nil || err2 != nil || to.Storage() == column.Texts {
		return Stats{NoNulls: s.NoNulls, AllNull: s.AllNull}
	}
	s.Min, s.Max = least, most
	return s
}

// Union returns the stats of the rows of both, which are of one type.
func (s Stats) Union(other Stats, t column.Type) Stats {
	both := Stats{NoNulls: s.NoNulls && other.NoNulls, AllNull: s.AllNull && other.AllNull}
	switch {
	case s.AllNull:
		s = other
	case other.AllNull:
		other = s
	}
	if both.Bounded = s.Bounded && other.Bounded; both.Bounded {
		both.Min, both.Max = s.Min, s.Max
		if column.Compare(t, other.Min, s.Min) < 0 {
			both.Min = other.Min
		}
		if column.Compare(t, other.Max, s.Max) > 0 {
			both.Max = other.Max
		}
	}
	return both
}

// A Conversion is [Convert] for one value.
type Conversion func(column.Value) (column.Value, error)

// Converter returns the conversion to a type that [Holds] another.
func Converter(from, to column.Type) Conversion {
	if from.Equal(to) {
		return func(v column.Value) (column.Value, error) { return v, nil }
	}
	convert := func(v column.Value) (column.Value, error) { return convertPlain(v, from, to) }
	if to.IsNested() && from.Kind == to.Kind {
		convert = nestedConverter(from, to)
	}
	return func(v column.Value) (column.Value, error) {
		if v.Null {
			return v, nil
		}
		return convert(v)
	}
}

func nestedConverter(from, to column.Type) Conversion {
	sources, members := make([]int, len(to.Fields)), make([]Conversion, len(to.Fields))
	have, want := Names(from.Fields), Names(to.Fields)
	for i, f := range to.Fields {
		if sources[i] = FindAmong(have, f.Name, want); sources[i] >= 0 {
			members[i] = Converter(from.Part(sources[i]), f.Type)
		}
	}
	return func(v column.Value) (_ column.Value, err error) {
		parts := column.Parts(nil, from, v)
		out := parts
		if to.Kind == column.Struct {
			out = make([]column.Value, len(to.Fields))
		}
		for i := range out {
			switch {
			case to.Kind != column.Struct:
				out[i], err = members[0](parts[i])
			case sources[i] < 0:
				out[i] = column.NullValue
			default:
				out[i], err = members[i](parts[sources[i]])
			}
			if err != nil {
				return v, err
			}
		}
		return column.Nest(to, out...), nil
	}
}

func convertPlain(v column.Value, from, to column.Type) (column.Value, error) {
	out, ok := v, true
	switch {
	case to.Kind == column.JSON:
		text, err := column.AppendJSON(nil, from, v)
		return column.Value{Text: column.Borrow(text)}, err
	case to.Kind == column.Text && from.Kind != column.Bytes:
		out = column.Value{Text: column.String(from, v)}
	case to.Kind == column.Decimal:
		digits, _ := v.Digits().Rescale(int(to.Scale - from.Scale))
		out = column.DecimalValue(to, digits)
	case to.Kind == column.Double && from.Kind != column.Float:
		out = column.Value{Float: v.Digits().Float(int(from.Scale))}
		ok = FitsDouble(from, v)
	case to.Kind >= column.Timestamp && to.Kind <= column.TimestampTZ:
		factor := int64(1)
		if from.Kind == column.Date {
			factor = column.MicrosPerDay
		}
		if to.Kind == column.TimestampNS {
			factor *= 1000
		}
		product, _ := column.Widen(v.Int).Mul(column.Widen(factor))
		out.Int, ok = product.Narrow()
	}
	if !ok {
		return v, fmt.Errorf("%s cannot be held as %s, which the column's other values need", column.String(from, v), to)
	}
	return out, nil
}

// FitsDouble reports whether a Double gives back the digits of an Int or Decimal.
func FitsDouble(t column.Type, v column.Value) bool {
	const sureDigits = 15
	if v.Digits().Fits(sureDigits) {
		return true
	}
	text := column.String(t, v)
	if t.Scale > 0 {
		text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	return text == strconv.FormatFloat(v.Digits().Float(int(t.Scale)), 'f', -1, 64)
}
