package column

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"
)

// A Wide is a signed integer of 128 bits.
type Wide struct {
	Lo uint64 `cbor:"1,keyasint,omitempty"`
	Hi int64  `cbor:"2,keyasint,omitempty"`
}

// Widen returns n as a Wide.
func Widen(n int64) Wide { return Wide{uint64(n), n >> 63} }

// Narrow returns w as an int64, and whether it fits.
func (w Wide) Narrow() (int64, bool) { return int64(w.Lo), w.Hi == int64(w.Lo)>>63 }

var powers = func() (p [MaxDigits + 1]Wide) {
	p[0] = Widen(1)
	for i := 1; i < len(p); i++ {
		p[i], _ = p[i-1].Mul(Widen(10))
	}
	return p
}()

// Power returns ten to the n, for n up to [MaxDigits].
func Power(n int) Wide { return powers[n] }

// Fits reports whether w has at most so many digits.
func (w Wide) Fits(digits int) bool {
	a := w.Abs()
	return a.Hi >= 0 && a.Compare(powers[digits]) < 0
}

// Compare returns -1, 0 or 1 as w is less than, equal to or greater than v.
func (w Wide) Compare(v Wide) int {
	if w.Hi != v.Hi {
		return cmp.Compare(w.Hi, v.Hi)
	}
	return cmp.Compare(w.Lo, v.Lo)
}

// Neg returns -w.
func (w Wide) Neg() Wide {
	lo, borrow := bits.Sub64(0, w.Lo, 0)
	return Wide{lo, -w.Hi - int64(borrow)}
}

// Abs returns w without its sign.
func (w Wide) Abs() Wide {
	if w.Hi < 0 {
		return w.Neg()
	}
	return w
}

// Add returns w + v, and false if that overflows.
func (w Wide) Add(v Wide) (Wide, bool) {
	lo, carry := bits.Add64(w.Lo, v.Lo, 0)
	hi := w.Hi + v.Hi + int64(carry)
	return Wide{lo, hi}, (w.Hi^hi)&(v.Hi^hi) >= 0
}

// Mul returns w * v, and false if that overflows.
func (w Wide) Mul(v Wide) (Wide, bool) {
	a, b := w.Abs(), v.Abs()
	if b.Hi != 0 {
		a, b = b, a
	}
	hi, lo := bits.Mul64(a.Lo, b.Lo)
	over, cross := bits.Mul64(uint64(a.Hi), b.Lo)
	hi, carry := bits.Add64(hi, cross, 0)
	product, ok := Wide{lo, int64(hi)}, b.Hi == 0 && over|carry == 0 && int64(hi) >= 0
	if w.Hi^v.Hi < 0 {
		product = product.Neg()
	}
	return product, ok
}

// QuoRem divides w by v, which is not zero, rounding toward zero.
func (w Wide) QuoRem(v Wide) (quotient, remainder Wide) {
	a, b := w.Abs(), v.Abs()
	if b.Hi != 0 {
		q, r := new(big.Int).QuoRem(w.Big(), v.Big(), new(big.Int))
		quotient, _ = FromBig(q)
		remainder, _ = FromBig(r)
		return quotient, remainder
	}
	hi, r := bits.Div64(0, uint64(a.Hi), b.Lo)
	lo, r := bits.Div64(r, a.Lo, b.Lo)
	quotient, remainder = Wide{lo, int64(hi)}, Wide{Lo: r}
	if w.Hi^v.Hi < 0 {
		quotient = quotient.Neg()
	}
	if w.Hi < 0 {
		remainder = remainder.Neg()
	}
	return quotient, remainder
}

// Rescale moves the point right by some places, or left, rounding half away
// from zero. It returns false on overflow.
func (w Wide) Rescale(places int) (Wide, bool) {
	switch {
	case places > MaxDigits:
		return w, w == Wide{}
	case places >= 0:
		return w.Mul(powers[places])
	case -places > MaxDigits:
		return Wide{}, true
	}
	q, r := w.QuoRem(powers[-places])
	if half, _ := powers[-places-1].Mul(Widen(5)); r.Abs().Compare(half) >= 0 {
		return q.Add(Widen(w.Hi>>63 | 1))
	}
	return q, true
}

// Float returns the double nearest to w, with so many digits after its point.
func (w Wide) Float(scale int) float64 {
	const exactDigits = 22 // larger powers of ten are not doubles
	if n, ok := w.Narrow(); ok && -1<<53 <= n && n <= 1<<53 && scale <= exactDigits {
		return float64(n) / math.Pow10(scale)
	}
	f, _ := new(big.Rat).SetFrac(w.Big(), powers[scale].Big()).Float64()
	return f
}

// Big returns w as a big integer.
func (w Wide) Big() *big.Int {
	n := big.NewInt(w.Hi)
	return n.Lsh(n, 64).Add(n, new(big.Int).SetUint64(w.Lo))
}

// FromBig returns n as a Wide, and whether it fits.
func FromBig(n *big.Int) (Wide, bool) {
	if n.BitLen() > 127 {
		return Wide{}, false
	}
	var b [16]byte
	n.FillBytes(b[:])
	w := Wide{binary.BigEndian.Uint64(b[8:]), int64(binary.BigEndian.Uint64(b[:8]))}
	if n.Sign() < 0 {
		w = w.Neg()
	}
	return w, true
}

// The lengths of time that intervals are compared by.
const (
	MicrosPerDay = 24 * 60 * 60 * 1_000_000
	DaysPerMonth = 30
)

// A Span is the value of an Interval. Its parts are kept apart, since months
// and days vary in length.
type Span struct {
	Months, Days int32
	Micros       int64
}

// Wide returns the span as a vector holds it.
func (s Span) Wide() Wide { return Wide{uint64(s.Micros), int64(s.Months)<<32 | int64(uint32(s.Days))} }

// Span returns the span that w holds.
func (w Wide) Span() Span { return Span{int32(w.Hi >> 32), int32(w.Hi), int64(w.Lo)} }

// Length returns the microseconds by which the span is compared.
func (s Span) Length() Wide {
	days, _ := Widen(int64(s.Months)*DaysPerMonth + int64(s.Days)).Mul(Widen(MicrosPerDay))
	length, _ := days.Add(Widen(s.Micros))
	return length
}
