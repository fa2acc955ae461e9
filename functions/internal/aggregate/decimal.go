package aggregate

import (
	"bytes"
	"math"
	"math/big"
	"slices"
	"strconv"
	"sync"

	"example.com/drover/functions/table"
)

// meanDigits is how many significant digits a mean is rounded to.
const meanDigits = 15

// A large number's body is a sign byte and its magnitude, with leading zeros up
// to a multiple of bodyStep, so that a sum seldom changes size.
const bodyStep = 16

var powersOfTen = [...]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}

// A calculator lends room to large numbers, which so cost no allocation.
type calculator struct {
	x, y, factor, product big.Int
	encoded               []byte
}

var calculators = sync.Pool{New: func() any { return new(calculator) }}

// appendCell appends the partial of one cell that must be a number.
func appendCell(dst []byte, row *table.Row, column int) ([]byte, error) {
	n, err := row.Number(column)
	if n.Big == nil {
		return appendHead(dst, uint64(n.Small), oneCell|shape(small, n.Scale)), err
	}
	return appendLarge(dst, n.Big, n.Scale, 1), nil
}

func appendLarge(dst []byte, x *big.Int, scale int, cells uint64) []byte {
	size := ((x.BitLen()+7)/8/bodyStep + 1) * bodyStep
	dst = slices.Grow(appendHead(dst, uint64(size), cells<<countShift|shape(large, scale)), size)
	body := dst[len(dst):][:size]
	body[0] = byte(x.Sign() + 1)
	x.FillBytes(body[1:])
	return dst[:len(dst)+size]
}

// load sets x to a number's integer at a scale no less than its own.
func (c *calculator) load(x *big.Int, p partial, scale int) *big.Int {
	if p.kind() == small {
		x.SetInt64(int64(p.first()))
	} else if x.SetBytes(p.body()[1:]); p.body()[0] == 0 {
		x.Neg(x)
	}
	c.shift(x, scale-p.scale())
	return x
}

// shift multiplies x by 10 to the power of n.
func (c *calculator) shift(x *big.Int, n int) {
	for step := 0; n > 0; n -= step {
		step = min(n, len(powersOfTen)-1)
		x.Set(c.product.Mul(x, c.factor.SetInt64(powersOfTen[step])))
	}
}

func addSmall(x, y int64) (sum int64, ok bool) {
	sum = x + y
	return sum, (sum^x)&(sum^y) >= 0
}

// alignSmall returns two numbers' integers at the greater scale, if both fit an int64.
func alignSmall(p, q partial) (x, y int64, ok bool) {
	if p.kind() != small || q.kind() != small {
		return 0, 0, false
	}
	x, y = int64(p.first()), int64(q.first())
	coarser, n := &x, q.scale()-p.scale()
	if n == 0 {
		return x, y, true
	}
	if n < 0 {
		coarser, n = &y, -n
	}
	if n >= len(powersOfTen) {
		return 0, 0, false
	}
	limit := math.MaxInt64 / powersOfTen[n]
	ok = -limit <= *coarser && *coarser <= limit
	*coarser *= powersOfTen[n]
	return x, y, ok
}

// addNumbers adds q to p, which is at that position in acc.
func addNumbers(acc []byte, at int, p, q partial) []byte {
	scale, cells := max(p.scale(), q.scale()), p.cells()+q.cells()
	if x, y, ok := alignSmall(p, q); ok {
		if sum, ok := addSmall(x, y); ok {
			appendHead(p[:0], uint64(sum), cells<<countShift|shape(small, scale))
			return acc
		}
	}
	c := calculators.Get().(*calculator)
	defer calculators.Put(c)
	c.x.Add(c.load(&c.x, p, scale), c.load(&c.y, q, scale))
	c.encoded = appendLarge(c.encoded[:0], &c.x, scale, cells)
	return slices.Replace(acc, at, at+len(p), c.encoded...)
}

func compareLarge(p, q partial) int {
	c := calculators.Get().(*calculator)
	defer calculators.Put(c)
	scale := max(p.scale(), q.scale())
	return c.load(&c.x, p, scale).Cmp(c.load(&c.y, q, scale))
}

// appendNumber appends a number as text.
func appendNumber(dst []byte, p partial) []byte {
	if p.kind() == small {
		return placePoint(strconv.AppendInt(dst, int64(p.first()), 10), len(dst), p.scale())
	}
	c := calculators.Get().(*calculator)
	defer calculators.Put(c)
	return placePoint(c.load(&c.x, p, p.scale()).Append(dst, 10), len(dst), p.scale())
}

// placePoint turns the integer at dst[start:] into a decimal without trailing zeros.
func placePoint(dst []byte, start, scale int) []byte {
	if scale == 0 {
		return dst
	}
	if dst[start] == '-' {
		start++
	}
	if zeros := scale + 1 - (len(dst) - start); zeros > 0 {
		dst = append(dst, make([]byte, zeros)...)
		copy(dst[start+zeros:], dst[start:])
		for i := range zeros {
			dst[start+i] = '0'
		}
	}
	dst = slices.Insert(dst, len(dst)-scale, '.')
	return bytes.TrimSuffix(bytes.TrimRight(dst, "0"), []byte("."))
}

// appendMean appends a sum divided by its cells, rounded half away from zero to
// meanDigits, or to a whole number if that has more.
func appendMean(dst []byte, p partial) []byte {
	// Rounding looks at one digit past those kept, and dividing takes at most 15.
	const extra = meanDigits + 1 + 15
	c := calculators.Get().(*calculator)
	defer calculators.Put(c)
	scale := p.scale() + extra
	x := c.load(&c.x, p, scale)
	if x.Sign() == 0 {
		return append(dst, '0')
	}
	start := len(dst)
	if x.Sign() < 0 {
		dst = append(dst, '-')
	}
	x.QuoRem(x.Abs(x), c.y.SetUint64(p.cells()), &c.product)
	digits := x.Append(append(c.encoded[:0], '0'), 10) // the zero takes a carry
	c.encoded = digits
	dropped := min(len(digits)-1-meanDigits, scale)
	last := len(digits) - dropped - 1
	if digits[last+1] >= '5' {
		i := last
		for ; digits[i] == '9'; i-- {
			digits[i] = '0'
		}
		digits[i]++
	}
	return placePoint(append(dst, bytes.TrimPrefix(digits[:last+1], []byte("0"))...), start, scale-dropped)
}
