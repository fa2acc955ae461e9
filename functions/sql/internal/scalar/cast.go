package scalar

import (
	"fmt"
	"math"
	"strings"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/table/column"
)

// Cast returns e as another type: e itself if it has that type, and a literal for
// a literal. With try, what cannot be cast becomes NULL.
func Cast(e *logical.Expr, to column.Type, try bool) (*logical.Expr, error) {
	if e.Type.Equal(to) {
		return e, nil
	}
	convert := converterOf(e.Type, to, try)
	if convert == nil {
		return nil, placed(e.At, noCast(e.Type, to))
	}
	cast := &expr{Form: logical.Call, Type: to, Name: logical.Cast, Args: []*expr{e}}
	if isLiteral(e) {
		v, ok := convert.apply(*e.Value, try)
		if !ok {
			return nil, placed(e.At, castError(e.Type, *e.Value, to))
		}
		v.Text = strings.Clone(v.Text)
		cast = &expr{Form: logical.Literal, Type: to, Value: &v, At: e.At}
	} else if try {
		cast.Name = logical.TryCast
	}
	return cast, nil
}

func noCast(from, to column.Type) error { return fmt.Errorf("%s cannot be cast to %s", from, to) }

func castError(from column.Type, v value, to column.Type) error {
	return fmt.Errorf("cannot cast %s to %s", quoted(from, v), to)
}

func castMayFail(from, to column.Type) bool {
	switch {
	case from.Kind == tNull, to.Kind == tText, to.Kind == tDouble && from.IsNumber(), from.Kind == tBool && to.Kind == tInt:
		return false
	case isExact(from) && to.Kind == tDecimal:
		return wholeDigits(to) < wholeDigits(from)+int(bit(to.Scale < from.Scale)) && to.Precision < column.MaxDigits
	case isExact(from):
		return to.Kind == tInt && wholeDigits(from) > column.NarrowDigits
	}
	return from.Kind < tDate || from.IsNested() || to.Kind == tNanos
}

// castBody has loops for the casts that arithmetic and comparisons add, and converts any other value by value.
func castBody(from, to column.Type, try bool) (body, error) {
	convert := converterOf(from, to, try)
	if convert == nil {
		return body{}, noCast(from, to)
	}
	slow := eachValue(func(f *frame, args []value) value {
		v, ok := convert(args[0])
		if f.try = try; !ok {
			f.fail("")
		}
		return v
	})
	switch {
	case from.Kind == tJSON && to.Kind == tText, from.Kind == tFloat && to.Kind == tDouble, from.Kind == tBool && to.Kind == tInt,
		from.Kind == tTimestamp && to.Kind == tInstant, from.Kind == tInstant && to.Kind == tTimestamp,
		isExact(from) && to.Kind == tDecimal && from.Scale == to.Scale && wholeDigits(from) <= wholeDigits(to):
		return batched(relabel), nil
	case to.Kind == tText:
		return general(func(f *frame, args []value) value {
			return value{Text: f.keep(column.AppendText(f.buf[:0], from, args[0]))}
		}), nil
	case isExact(from) && isExact(to) && from.Scale <= to.Scale && to.Scale-from.Scale <= column.NarrowDigits:
		return scaling(int64(column.Power(int(to.Scale-from.Scale)).Lo), slow), nil
	case from.Kind == tDate && (to.Kind == tTimestamp || to.Kind == tInstant):
		return scaling(column.MicrosPerDay, slow), nil
	case isExact(from) && to.Kind == tDouble && from.Scale <= column.NarrowDigits:
		return batched(func(f *frame) {
			const exact = 1 << 53
			if v := f.args[0]; v.Held != column.Ints || divideInto(results[float64](f), v.Ints, math.Pow10(int(from.Scale))) >= exact {
				slow(f)
			}
		}), nil
	}
	return batched(slow), nil
}

// scaling multiplies by a factor, and leaves to another kernel the batches where that may overflow.
func scaling(factor int64, slow kernel) body {
	return batched(func(f *frame) {
		if v := f.args[0]; v.Held != column.Ints || scaleAndShift(results[int64](f), v.Ints, factor, 0) > safeBits(f.call.Type) {
			slow(f)
		}
	})
}

// divideInto returns the bits that any of the numbers' magnitudes has.
func divideInto(out []float64, numbers []int64, by float64) (seen uint64) {
	for i, n := range numbers[:len(out)] {
		out[i], seen = float64(n)/by, seen|magnitude(n)
	}
	return seen
}
