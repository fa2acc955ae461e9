package scalar

import (
	"errors"
	"math"
	"math/bits"
	"math/rand/v2"

	"github.com/google/uuid"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/table/column"
)

func addNumbers(r registry) {
	addRounding(r)
	addBits(r)
	r.add("abs, @", of{tInt}, tInt, checked1(func(f *frame, n int64) int64 { return max(n, negateInt(f, n)) }).safe())
	r.add("abs, @", of{tDecimal}, tAny, pure1(wide.Abs)).bound(likeFirst)
	r.add("abs, @", of{tDouble}, tDouble, pure1(math.Abs))
	r.add("abs, @", of{tFloat}, tFloat, pure1(math.Abs))
	r.add("sign", of{tDouble}, tInt, pure1(func(x float64) int64 { return bit(x > 0) - bit(x < 0) }))
	r.add("isnan", of{tDouble}, tBool, test1(math.IsNaN))
	r.add("isinf", of{tDouble}, tBool, test1(func(x float64) bool { return math.IsInf(x, 0) }))
	r.add("isfinite", of{tDouble}, tBool, test1(isFinite))
	r.add("gcd", of{tInt, tInt}, tInt, checked2(gcd).safe())
	r.add("lcm", of{tInt, tInt}, tInt, checked2(func(f *frame, a, b int64) int64 {
		n := orFail(f)(multiplyAdd(a/max(gcd(f, a, b), 1), b, 0))
		return max(n, negateInt(f, n))
	}).safe())
	r.add("factorial", of{tInt}, tAny, checked1(factorial)).giving(column.DecimalOf(column.MaxDigits, 0))

	for names, fn := range map[string]func(float64) float64{
		"exp": math.Exp, "cbrt": math.Cbrt, "atan": math.Atan, "sinh": math.Sinh, "cosh": math.Cosh, "tanh": math.Tanh,
		"asinh": math.Asinh, "acosh": math.Acosh, "gamma": math.Gamma,
		"degrees": func(x float64) float64 { return x * (180 / math.Pi) },
		"radians": func(x float64) float64 { return x * (math.Pi / 180) },
	} {
		r.add(names, of{tDouble}, tDouble, pure1(fn))
	}
	between := func(lo, hi float64, reason string, fns map[string]func(float64) float64) {
		for names, fn := range fns {
			r.add(names, of{tDouble}, tDouble, checked1(func(f *frame, x float64) float64 {
				if x < lo || x > hi {
					f.fail(reason)
				}
				return fn(x)
			}))
		}
	}
	type byName = map[string]func(float64) float64
	between(0, math.Inf(1), "the number is negative", byName{"sqrt": math.Sqrt})
	between(math.SmallestNonzeroFloat64, math.Inf(1), notPositive, byName{"ln": math.Log, "log, log10": log10, "log2": math.Log2})
	between(-1, 1, "the number is not from -1 to 1", byName{"asin": math.Asin, "acos": math.Acos, "atanh": math.Atanh})
	between(-math.MaxFloat64, math.MaxFloat64, "the angle is infinite", byName{
		"sin": math.Sin, "cos": math.Cos, "tan": math.Tan, "cot": func(x float64) float64 { return 1 / math.Tan(x) },
	})
	r.add("log", of{tDouble, tDouble}, tDouble, checked2(func(f *frame, base, x float64) float64 {
		if base <= 0 || x <= 0 {
			f.fail(notPositive)
		} else if base == 1 {
			f.fail("the base is 1")
		}
		return log10(x) / log10(base)
	}))
	r.add("power, pow, ^, **", of{tDouble, tDouble}, tDouble, pure2(math.Pow))
	r.add("atan2", of{tDouble, tDouble}, tDouble, pure2(math.Atan2))
	r.macro("pi", of{}, func([]*expr) (*expr, error) { return logical.Constant(tDouble.Type(), value{Float: math.Pi}), nil })
	r.add("random", of{}, tDouble, drawing(rand.Float64))
	r.add("uuid, gen_random_uuid", of{}, tText, drawing(uuid.NewString))
}

const notPositive = "only a positive number has a logarithm"

// log10 is exact for powers of ten, which Go's is not.
func log10(x float64) float64 {
	y := math.Log10(x)
	if whole := math.Round(y); math.Abs(whole) < 300 && math.Pow10(int(whole)) == x {
		return whole
	}
	return y
}

func drawing[R cell](draw func() R) body {
	b := batched(func(f *frame) {
		out := results[R](f)
		for i := range out {
			out[i] = draw()
		}
	})
	b.volatile = true
	return b
}

func gcd(f *frame, a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return max(a, negateInt(f, a))
}

func factorial(f *frame, n int64) wide {
	product, ok := column.Widen(1), true
	for ; n > 1 && ok; n-- {
		product, ok = product.Mul(column.Widen(n))
	}
	f.fits(ok && hasRoom(f.call.Type, product))
	return product
}

func addBits(r registry) {
	r.add("&", of{tInt, tInt}, tInt, pure2(func(a, b int64) int64 { return a & b }))
	r.add("|", of{tInt, tInt}, tInt, pure2(func(a, b int64) int64 { return a | b }))
	r.add("xor, #", of{tInt, tInt}, tInt, pure2(func(a, b int64) int64 { return a ^ b }))
	r.add("~", of{tInt}, tInt, pure1(func(a int64) int64 { return ^a }))
	r.add("bit_count", of{tInt}, tInt, pure1(func(a int64) int64 { return int64(bits.OnesCount64(uint64(a))) }))
	r.add(">>", of{tInt, tInt}, tInt, pure2(func(a, by int64) int64 { return a >> uint64(by) * bit(uint64(by) < 64) }))
	r.add("<<", of{tInt, tInt}, tInt, checked2(func(f *frame, a, by int64) int64 {
		if a < 0 || by < 0 {
			f.fail("a number is negative")
			return 0
		}
		f.fits(a<<by>>by == a)
		return a << by
	}))
}

// A rounding says whether to step away from zero, given a quotient that was
// rounded toward it, the remainder, and how twice the remainder's size compares with the divisor.
type rounding func(quotient, remainder wide, half int) bool

func addRounding(r registry) {
	for _, way := range []struct {
		names  string
		float  func(float64) float64
		away   rounding
		places bool // it takes a number of places
	}{
		{"round", math.Round, func(_, _ wide, half int) bool { return half >= 0 }, true},
		{"round_even, roundbankers", math.RoundToEven, func(q, _ wide, half int) bool { return half+int(q.Lo&1) > 0 }, true},
		{"trunc", math.Trunc, func(_, _ wide, _ int) bool { return false }, true},
		{"floor", math.Floor, func(_, r wide, _ int) bool { return r.Hi < 0 }, false},
		{"ceil, ceiling", math.Ceil, func(_, r wide, _ int) bool { return r.Compare(wide{}) > 0 }, false},
	} {
		exact := func(f *frame, digits wide, places int64) wide { return roundDigits(f, digits, places, way.away) }
		if way.places {
			r.add(way.names, of{tInt, tInt}, tInt, checked2(exact).safe()).optional(intLiteral(0))
			r.add(way.names, of{tDecimal, tInt}, tAny, checked2(exact).safe()).optional(intLiteral(0)).bound(bindRounded)
		}
		for _, t := range []column.Kind{tDouble, tFloat} {
			r.add(way.names, of{t}, t, pure1(way.float))
			if way.places {
				r.add(way.names, of{t, tInt}, t, pure2(func(x float64, places int64) float64 { return roundFloat(x, places, way.float) }))
			}
		}
		if !way.places {
			r.add(way.names, of{tInt}, tDouble, pure1(func(n int64) float64 { return float64(n) }))
			r.add(way.names, of{tDecimal}, tAny, checked1(func(f *frame, digits wide) wide { return exact(f, digits, 0) }).safe()).bound(bindRounded)
		}
	}
}

func bindRounded(call *expr) (*expr, error) {
	t, places := call.Args[0].Type, int64(0)
	if len(call.Args) > 1 {
		if !isLiteral(call.Args[1]) {
			return nil, errors.New("the places to round a DECIMAL to must be a constant; or cast it to DOUBLE")
		}
		places = call.Args[1].Value.Int
	}
	return typed(call, column.DecimalOf(int(t.Precision), int(min(max(places, 0), int64(t.Scale)))))
}

func roundDigits(f *frame, digits wide, places int64, away rounding) wide {
	dropped := int(f.argType(0).Scale) - int(min(max(places, -2*column.MaxDigits), column.MaxDigits))
	if dropped <= 0 {
		return digits
	} else if dropped > column.MaxDigits {
		return wide{}
	}
	divisor := column.Power(dropped)
	quotient, remainder := digits.QuoRem(divisor)
	if rest, _ := divisor.Add(remainder.Abs().Neg()); away(quotient, remainder, remainder.Abs().Compare(rest)) {
		quotient, _ = quotient.Add(column.Widen(digits.Hi>>63 | 1))
	}
	rounded, ok := quotient.Rescale(int(max(-places, 0)))
	f.fits(ok && hasRoom(f.call.Type, rounded))
	return rounded
}

func roundFloat(x float64, places int64, round func(float64) float64) float64 {
	const beyondDoubles = 400
	places = min(max(places, -beyondDoubles), beyondDoubles)
	power := math.Pow10(int(max(places, -places)))
	rounded, instead := round(x*power)/power, x
	if places < 0 {
		rounded, instead = round(x/power)*power, 0
	}
	if !isFinite(rounded) {
		return instead
	}
	return rounded
}
