package scalar

import (
	"math"
	"math/big"

	"example.com/drover/functions/table/column"
)

// A converter casts a value that is not NULL, and reports whether it could.
type converter func(value) (value, bool)

// apply also takes NULL. With try it gives NULL instead of failing.
func (c converter) apply(v value, try bool) (value, bool) {
	if v.Null {
		return v, true
	} else if v, ok := c(v); ok {
		return v, true
	}
	return column.NullValue, try
}

func unchanged(v value) (value, bool) { return v, true }

// converterOf returns nil if there is no such cast. With try, a part of a
// nested value that cannot be cast becomes NULL.
func converterOf(from, to column.Type, try bool) converter {
	switch {
	case from.Kind == tNull, from.Equal(to):
		return unchanged
	case to.Kind == tText:
		return func(v value) (value, bool) { return value{Text: column.String(from, v)}, true }
	case from.Kind == tText:
		return parserOf(to, try)
	case from.Kind == tJSON:
		return fromJSON(to, try)
	case to.Kind == tJSON:
		return func(v value) (value, bool) {
			text, err := column.AppendJSON(nil, from, v)
			return value{Text: column.Borrow(text)}, err == nil
		}
	case from.Kind <= tDouble && to.Kind <= tDouble && to.Kind != tNull:
		return numberConverter(from, to)
	case from.IsNested() && to.IsNested():
		return nestedConverter(from, to, try)
	}
	return momentConverter(from.Kind, to.Kind)
}

func numberConverter(from, to column.Type) converter {
	floating := from.Storage() == column.Floats
	switch {
	case to.Kind == tBool:
		return func(v value) (value, bool) { return column.BoolValue(v.Float != 0 || v.Digits() != wide{}), true }
	case to.Storage() == column.Floats:
		return func(v value) (value, bool) {
			if from.Kind == tInt {
				v.Float = float64(v.Int)
			} else if !floating {
				v.Float = v.Digits().Float(int(from.Scale))
			}
			return floatValue(to, v.Float)
		}
	case floating && to.Kind == tInt:
		return func(v value) (value, bool) {
			n, ok := wholeNumber(math.RoundToEven(v.Float))
			return value{Int: n}, ok
		}
	case floating:
		return func(v value) (value, bool) {
			x := math.Round(v.Float * math.Pow10(int(to.Scale)))
			if n, ok := wholeNumber(x); ok || !isFinite(x) {
				return exactValue(to, column.Widen(n), ok)
			}
			n, _ := big.NewFloat(x).Int(nil)
			digits, ok := column.FromBig(n)
			return exactValue(to, digits, ok)
		}
	}
	return func(v value) (value, bool) {
		digits, ok := v.Digits().Rescale(int(to.Scale) - int(from.Scale))
		return exactValue(to, digits, ok)
	}
}

func isFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

// wholeNumber drops a fraction, and reports whether the rest is a BIGINT.
func wholeNumber(x float64) (int64, bool) { return int64(x), x >= -(1<<63) && x < 1<<63 }

func exactValue(t column.Type, digits wide, ok bool) (value, bool) {
	return column.DecimalValue(t, digits), ok && hasRoom(t, digits)
}

func floatValue(t column.Type, x float64) (value, bool) {
	rounded := x
	if t.Kind == tFloat {
		rounded = float64(float32(x))
	}
	return value{Float: rounded}, isFinite(rounded) == isFinite(x)
}

// ticksPerDay returns the unit of a date or timestamp, and 0 for any other kind.
func ticksPerDay(kind column.Kind) int64 {
	switch kind {
	case tDate:
		return 1
	case tTimestamp, tInstant:
		return column.MicrosPerDay
	case tNanos:
		return column.MicrosPerDay * 1000
	}
	return 0
}

func momentConverter(from, to column.Kind) converter {
	switch source, target := ticksPerDay(from), ticksPerDay(to); {
	case source > 1 && to == tTime:
		return func(v value) (value, bool) {
			_, ticks := column.FloorDiv(v.Int, source)
			return value{Int: ticks / (source / column.MicrosPerDay)}, true
		}
	case source == 0 || target == 0:
		return nil
	case source > target:
		return func(v value) (value, bool) {
			n, _ := column.FloorDiv(v.Int, source/target)
			return value{Int: n}, true
		}
	default:
		return func(v value) (value, bool) {
			n, ok := multiplyAdd(v.Int, target/source, 0)
			return value{Int: n}, ok
		}
	}
}

func nestedConverter(from, to column.Type, try bool) converter {
	if from.Kind != to.Kind {
		return nil
	}
	positional := isPositional(from) || isPositional(to)
	if positional && len(from.Fields) != len(to.Fields) {
		return nil
	}
	sources, converters, matched := make([]int, len(to.Fields)), make([]converter, len(to.Fields)), false
	for i, field := range to.Fields {
		if sources[i] = i; !positional {
			sources[i] = member(from, field.Name)
		}
		if sources[i] >= 0 {
			if converters[i], matched = converterOf(from.Part(sources[i]), field.Type, try), true; converters[i] == nil {
				return nil
			}
		}
	}
	if !matched {
		return nil
	}
	return func(v value) (value, bool) {
		parts := column.Parts(nil, from, v)
		return build(to, len(parts), try, func(i int) (value, bool) {
			if to.Kind != tStruct {
				return converters[0].apply(parts[i], false)
			} else if sources[i] < 0 {
				return column.NullValue, true
			}
			return converters[i].apply(parts[sources[i]], false)
		})
	}
}

// build makes a struct from each of its members, or a list or map from n elements.
func build(t column.Type, n int, try bool, part func(i int) (value, bool)) (value, bool) {
	if t.Kind == tStruct {
		n = len(t.Fields)
	}
	var packed []byte
	for i := range n {
		v, ok := part(i)
		if !ok && (!try || t.Kind == tMap) {
			return v, false
		} else if !ok {
			v = column.NullValue
		}
		packed = column.Pack(packed, t.Part(i), v)
	}
	return value{Text: column.Borrow(packed)}, true
}
