package column

import (
	"cmp"
	"math"
	"strings"
)

// A Value is one cell. Its type is known from elsewhere, and its
// [Type.Storage] says which field holds it. The others are zero.
type Value struct {
	Null  bool    `cbor:"1,keyasint,omitempty"`
	Int   int64   `cbor:"2,keyasint,omitempty"`
	Float float64 `cbor:"3,keyasint"` // never left out, which would lose the sign of zero
	Text  string  `cbor:"4,keyasint,omitempty"`
	Wide  Wide    `cbor:"5,keyasint,omitzero"`
}

// NullValue is NULL, of any type.
var NullValue = Value{Null: true}

// BoolValue returns true or false.
func BoolValue(b bool) Value { return Value{Int: Bit(b)} }

// Bit returns 1 or 0, without a branch.
func Bit(b bool) (bit int64) {
	if b {
		bit = 1
	}
	return bit
}

// DecimalValue returns the value of a Decimal or Int type with these digits.
func DecimalValue(t Type, digits Wide) Value {
	if t.MayBeWide() {
		return Value{Wide: digits}
	}
	return Value{Int: int64(digits.Lo)}
}

// Digits returns the value of a Decimal or Int type, without its point.
func (v Value) Digits() Wide {
	if v.Int != 0 {
		return Widen(v.Int)
	}
	return v.Wide
}

// Compare orders two values of a type, whatever a decimal's precision. NULL is the greatest, and equals NULL.
func Compare(t Type, a, b Value) int {
	switch {
	case a.Null || b.Null:
		return cmp.Compare(Bit(a.Null), Bit(b.Null))
	case t.Kind == Interval:
		return a.Wide.Span().Length().Compare(b.Wide.Span().Length())
	}
	switch t.Storage() {
	case Floats:
		return cmp.Compare(FloatOrder(a.Float), FloatOrder(b.Float))
	case Texts:
		return strings.Compare(a.Text, b.Text)
	}
	return a.Digits().Compare(b.Digits())
}

// FloatOrder returns an integer that compares as f does in SQL: both zeros are
// equal, and every NaN is equal and above infinity.
func FloatOrder(f float64) int64 {
	if f != f {
		return math.MaxInt64
	}
	n := int64(math.Float64bits(f + 0)) // adding zero drops the sign of zero
	return n ^ int64(uint64(n>>63)>>1)
}

// FromOrder is the reverse of [FloatOrder].
func FromOrder(n int64) float64 { return math.Float64frombits(uint64(n ^ int64(uint64(n>>63)>>1))) }
