package mr_test

import (
	"bytes"
	"cmp"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"example.com/drover/functions/mr"
)

// checkOrder checks an encoding forwards and reversed, with another field after it.
func checkOrder[T any](t *testing.T, random func(*rand.Rand) T, encode func([]byte, T) []byte, compare func(a, b T) int) {
	t.Helper()
	r := rand.New(rand.NewPCG(1, 1))
	for range 5000 {
		a, b := random(r), random(r)
		want := compare(a, b)
		x, y := encode(nil, a), encode(nil, b)
		for range 2 {
			if got := bytes.Compare(append(x, 0xFF), append(y, 0)); got != cmp.Or(want, 1) {
				t.Fatalf("%v against %v: got %d, want %d", a, b, got, want)
			}
			mr.Reverse(x)
			mr.Reverse(y)
			want = -want
		}
	}
}

func randomText(r *rand.Rand, alphabet string) []byte {
	text := make([]byte, r.IntN(5))
	for i := range text {
		text[i] = alphabet[r.IntN(len(alphabet))]
	}
	return text
}

func TestStrings(t *testing.T) {
	checkOrder(t, func(r *rand.Rand) []byte {
		s := randomText(r, "\x00\x01\xffa")
		if got, rest := mr.CutString(append(mr.AppendString(nil, s), 0, 1)); !bytes.Equal(got, s) || len(rest) != 2 {
			t.Fatalf("%q came back as %q and %q", s, got, rest)
		}
		return s
	}, mr.AppendString, bytes.Compare)
}

func TestInts(t *testing.T) {
	checkOrder(t, func(r *rand.Rand) int64 {
		n := int64(r.Uint64()) >> r.IntN(64)
		if got := mr.DecodeInt(mr.AppendInt(nil, n)); got != n {
			t.Fatalf("%d came back as %d", n, got)
		}
		return n
	}, mr.AppendInt, cmp.Compare)
}

func TestFloats(t *testing.T) {
	checkOrder(t, func(r *rand.Rand) float64 {
		f := math.Copysign([]float64{0, 1, math.Inf(1), 5e-324, r.ExpFloat64()}[r.IntN(5)], r.NormFloat64())
		if got := mr.DecodeFloat(mr.AppendFloat(nil, f)); got != f {
			t.Fatalf("%g came back as %g", f, got)
		}
		return f
	}, mr.AppendFloat, cmp.Compare)
}

func TestDecimals(t *testing.T) {
	checkOrder(t, func(r *rand.Rand) []byte {
		long := strings.Repeat("1", r.IntN(2)*(252+r.IntN(4)))
		return []byte("-"[:r.IntN(2)] + "0" + long + string(randomText(r, "019")) + "." + string(randomText(r, "019")) + "0")
	}, mr.AppendDecimal, func(a, b []byte) int {
		x, _ := new(big.Rat).SetString(string(a))
		y, _ := new(big.Rat).SetString(string(b))
		return x.Cmp(y)
	})
}
