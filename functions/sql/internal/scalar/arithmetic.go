package scalar

import (
	"fmt"
	"math"
	"math/bits"

	"example.com/drover/functions/table/column"
)

func addArithmetic(r registry) {
	for _, op := range []struct {
		names string
		bind  func(*expr) (*expr, error)
	}{{"+, add", bindSum}, {"-, subtract", bindSum}, {"*, multiply", bindProduct}} {
		r.add(op.names, of{tInt, tInt}, tInt, batched(exactArithmetic))
		r.add(op.names, of{tDecimal, tDecimal}, tAny, batched(exactArithmetic)).bound(op.bind)
	}
	r.add("//, divide, div", of{tInt, tInt}, tInt, checked2(divideInts).safe())
	r.add("//, divide, div", of{tDecimal, tDecimal}, tAny, checked2(divideWides).safe()).bound(bindQuotient)
	r.add("%, mod", of{tInt, tInt}, tInt, checked2(remainderOfInts).safe())
	r.add("%, mod", of{tDecimal, tDecimal}, tAny, checked2(remainderOfWides).safe()).bound(bindRemainder)
	r.add("-", of{tInt}, tInt, checked1(negateInt).safe())
	r.add("-", of{tDecimal}, tAny, pure1(wide.Neg)).bound(likeFirst)
	for _, t := range []column.Kind{tDouble, tFloat} {
		for _, names := range []string{"+, add", "-, subtract", "*, multiply", "/"} {
			r.add(names, of{t, t}, t, batched(floatArithmetic))
		}
		r.add("//, divide, div", of{t, t}, t, checked2(divideFloats).safe())
		r.add("%, mod", of{t, t}, t, pure2(math.Mod))
		r.add("-", of{t}, t, pure1(func(x float64) float64 { return -x }))
	}
	for _, t := range []column.Kind{tInt, tDecimal, tDouble, tFloat} {
		r.add("+", of{t}, t, body{}).bound(firstArgument)
	}
}

func firstArgument(call *expr) (*expr, error) { return call.Args[0], nil }

// align gives decimal arguments one scale, and returns the digits that any of them has.
func align(call *expr) (precision, scale int, err error) {
	a, b := call.Args[0].Type, call.Args[1].Type
	scale = int(max(a.Scale, b.Scale))
	for i, arg := range call.Args {
		if call.Args[i], err = Cast(arg, column.DecimalOf(wholeDigits(arg.Type)+scale, scale), false); err != nil {
			break
		}
	}
	return max(wholeDigits(a), wholeDigits(b)) + scale, scale, err
}

// resultDigits keeps the result of narrow decimals narrow, as DuckDB does.
func resultDigits(call *expr, needed int) int {
	if call.Args[0].Type.MayBeWide() || call.Args[1].Type.MayBeWide() {
		return needed
	}
	return min(needed, column.NarrowDigits)
}

func bindSum(call *expr) (*expr, error) {
	most := resultDigits(call, column.MaxDigits)
	precision, scale, err := align(call)
	call.Type = column.DecimalOf(min(precision+1, most), scale)
	return call, err
}

func bindProduct(call *expr) (*expr, error) {
	a, b := call.Args[0].Type, call.Args[1].Type
	precision, scale := int(a.Precision+b.Precision), int(a.Scale+b.Scale)
	if scale > column.MaxDigits {
		return nil, fmt.Errorf("%s * %s needs more than %d places; cast one side to DOUBLE", a, b, column.MaxDigits)
	} else if scale < column.NarrowDigits {
		precision = resultDigits(call, precision)
	}
	return typed(call, column.DecimalOf(precision, scale))
}

func bindRemainder(call *expr) (*expr, error) {
	precision, scale, err := align(call)
	call.Type = column.DecimalOf(precision, scale)
	return call, err
}

// bindQuotient keeps to whole numbers only for the decimals that stand for integers.
func bindQuotient(call *expr) (*expr, error) {
	if a, b := call.Args[0].Type, call.Args[1].Type; a.Scale+b.Scale == 0 && (isHuge(a) || isHuge(b)) {
		return typed(call, column.DecimalOf(column.MaxDigits, 0))
	}
	return callAs(tDouble, call.Name, call.Args...)
}

// callAs calls a function with all arguments cast to a kind.
func callAs(kind column.Kind, name string, args ...*expr) (*expr, error) {
	args, err := castAll(args, kind.Type())
	if err != nil {
		return nil, err
	}
	return Call(name, args...)
}

// exactArithmetic adds, subtracts or multiplies integers or decimals. It first
// does so without checks, and notes how many bits the operands have. Only if a
// result could have overflowed does it work through the batch again, in wides.
func exactArithmetic(f *frame) {
	op, a, b := f.call.Name[0], f.args[0], f.args[1]
	if a.Held == column.Ints && b.Held == column.Ints && f.n > 0 {
		out, needed := results[int64](f), 0
		switch x, y := f.call.Args[0], f.call.Args[1]; {
		case isLiteral(y) && op == '*':
			needed = scaleAndShift(out, a.Ints, b.Ints[0], 0)
		case isLiteral(x) && op == '*':
			needed = scaleAndShift(out, b.Ints, a.Ints[0], 0)
		case isLiteral(y):
			needed = scaleAndShift(out, a.Ints, 1, signOf(op)*b.Ints[0])
		case isLiteral(x):
			needed = scaleAndShift(out, b.Ints, signOf(op), a.Ints[0])
		case op == '*':
			needed = multiplyInts(out, a.Ints, b.Ints)
		default:
			needed = addInts(out, a.Ints, b.Ints, signOf(op))
		}
		if needed <= safeBits(f.call.Type) {
			return
		}
	}
	x, y, out := cells[wide](f, 0), cells[wide](f, 1), results[wide](f)
	for i := range f.rows {
		var ok bool
		switch op {
		case '+':
			out[i], ok = x[i].Add(y[i])
		case '-':
			out[i], ok = x[i].Add(y[i].Neg())
		default:
			out[i], ok = x[i].Mul(y[i])
		}
		f.fits(ok && hasRoom(f.call.Type, out[i]))
	}
}

func signOf(op byte) int64 { return 1 - 2*bit(op == '-') }

// hasRoom reports whether an exact type has room for some digits.
func hasRoom(t column.Type, digits wide) bool {
	if t.Kind == tDecimal {
		return digits.Fits(int(t.Precision))
	}
	_, fits := digits.Narrow()
	return fits
}

// safeBits returns an n such that a type holds every number up to 2^n in an int64.
func safeBits(t column.Type) int {
	if t.Kind != tDecimal || t.MayBeWide() {
		return 62
	}
	return bits.Len64(column.Power(int(t.Precision)).Lo) - 1
}

// magnitude is |n| for n >= 0, and otherwise one less.
func magnitude(n int64) uint64 { return uint64(n ^ n>>63) }

// These loops return an n such that no result is beyond 2^n.

func scaleAndShift(out, a []int64, factor, term int64) int {
	seen, a := uint64(0), a[:len(out)]
	for i, x := range a {
		out[i], seen = x*factor+term, seen|magnitude(x)
	}
	needed := bits.Len64(seen) + bits.Len64(magnitude(factor-bit(factor > 0)))
	if term != 0 {
		needed = max(needed, bits.Len64(magnitude(term))) + 1
	}
	return needed
}

func addInts(out, a, b []int64, sign int64) int {
	seen, a, b := uint64(0), a[:len(out)], b[:len(out)]
	for i, x := range a {
		y := b[i]
		out[i], seen = x+sign*y, seen|magnitude(x)|magnitude(y)
	}
	return bits.Len64(seen) + 1
}

func multiplyInts(out, a, b []int64) int {
	left, right, a, b := uint64(0), uint64(0), a[:len(out)], b[:len(out)]
	for i, x := range a {
		y := b[i]
		out[i], left, right = x*y, left|magnitude(x), right|magnitude(y)
	}
	return bits.Len64(left) + bits.Len64(right)
}

func floatArithmetic(f *frame) {
	out := results[float64](f)
	a, b := f.args[0].Floats[:len(out)], f.args[1].Floats[:len(out)]
	switch f.call.Name {
	case "*":
		for i := range out {
			out[i] = a[i] * b[i]
		}
	case "/":
		for i := range out {
			out[i] = a[i] / b[i]
		}
	default:
		sign := float64(signOf(f.call.Name[0]))
		for i := range out {
			out[i] = a[i] + sign*b[i]
		}
	}
}

func negateInt(f *frame, n int64) int64 {
	f.fits(n != math.MinInt64)
	return -n
}

// isZero makes the result NULL for a divisor of zero.
func isZero[T cell](f *frame, divisor T) bool {
	var zero T
	if divisor == zero {
		f.null()
	}
	return divisor == zero
}

func divideInts(f *frame, a, b int64) int64 {
	if isZero(f, b) {
		return 0
	}
	f.fits(a != math.MinInt64 || b != -1)
	return a / b
}

func remainderOfInts(f *frame, a, b int64) int64 {
	if isZero(f, b) {
		return 0
	}
	return a % b
}

func divideWides(f *frame, a, b wide) (quotient wide) {
	if !isZero(f, b) {
		quotient, _ = a.QuoRem(b)
	}
	return quotient
}

func remainderOfWides(f *frame, a, b wide) (remainder wide) {
	if !isZero(f, b) {
		_, remainder = a.QuoRem(b)
	}
	return remainder
}

func divideFloats(f *frame, a, b float64) float64 {
	isZero(f, b)
	return a / b
}

// multiplyAdd returns a*b + c, and false if that overflows.
func multiplyAdd(a, b, c int64) (int64, bool) {
	product, _ := column.Widen(a).Mul(column.Widen(b))
	sum, _ := product.Add(column.Widen(c))
	return sum.Narrow()
}
