package column

import (
	"bytes"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

var types = []Type{
	Int.Type(), Double.Type(), Text.Type(), DecimalOf(12, 2), DecimalOf(38, 4), Interval.Type(), ListOf(Text.Type()),
	StructOf(Field{"a", ListOf(Int.Type())}, Field{"b", Text.Type()}), MapOf(Text.Type(), Double.Type()),
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func randomWide(r *rand.Rand) Wide {
	w, _ := FromBig(new(big.Int).Rsh(Wide{r.Uint64(), r.Int64()}.Big(), uint(r.IntN(128))))
	return pick(r, w, w.Neg())
}

func randomValue(r *rand.Rand, t Type, nullable bool) Value {
	switch {
	case nullable && r.IntN(6) == 0:
		return NullValue
	case t.IsNested():
		parts := make([]Value, r.IntN(3))
		if t.Kind == Struct {
			parts = make([]Value, len(t.Fields))
		}
		for i := range parts {
			parts[i] = randomValue(r, t.Part(i), t.Kind != Map)
		}
		return Nest(t, parts...)
	case t.Kind == Interval:
		return Value{Wide: Span{r.Int32N(5) - 2, r.Int32N(7) - 3, r.Int64N(9) - 4}.Wide()}
	case t.MayBeWide():
		return Value{Wide: pick(r, randomWide(r), Widen(r.Int64N(5)-2))}
	case t.Kind == Double:
		return Value{Float: pick(r, 0, math.Copysign(0, -1), math.NaN(), math.Inf(-1), math.Inf(1), -1.5, r.NormFloat64())}
	case t.Kind == Text:
		return Value{Text: pick(r, "", "a", "a\x00", "a\x00\xff", "\x00\x00", "ab", "é")}
	}
	return Value{Int: pick[int64](r, 0, -1, 1, math.MinInt64, math.MaxInt64)}
}

func TestPackedValuesKeepTheirOrderAndComeBack(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 20000 {
		ty := pick(r, types...)
		a, b := randomValue(r, ty, true), randomValue(r, ty, true)
		x, y := Pack(nil, ty, a), Pack(nil, ty, b)
		if got, want := bytes.Compare(x, y), Compare(ty, a, b); got != want {
			t.Fatalf("%s against %s is %d packed, and %d plain", String(ty, a), String(ty, b), got, want)
		}
		if back, rest := Unpack(string(x)+string(y), ty); Compare(ty, back, a) != 0 || back.Wide != a.Wide || rest != string(y) {
			t.Fatalf("%s came back as %s", String(ty, a), String(ty, back))
		}
	}
}

func TestWideAgreesWithBig(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for range 20000 {
		a, b := randomWide(r), randomWide(r)
		check := func(name string, got Wide, ok bool, want *big.Int) {
			if fits := want.BitLen() <= 127; ok != fits || fits && got.Big().Cmp(want) != 0 {
				t.Fatalf("%v %s %v = %v, %v; want %v", a.Big(), name, b.Big(), got.Big(), ok, want)
			}
		}
		sum, ok := a.Add(b)
		check("+", sum, ok, new(big.Int).Add(a.Big(), b.Big()))
		product, ok := a.Mul(b)
		check("*", product, ok, new(big.Int).Mul(a.Big(), b.Big()))
		if b != (Wide{}) {
			q, rest := a.QuoRem(b)
			check("/", q, true, new(big.Int).Quo(a.Big(), b.Big()))
			check("%", rest, true, new(big.Int).Rem(a.Big(), b.Big()))
		}
		places := 1 + r.IntN(MaxDigits)
		rounded, ok := a.Rescale(-places)
		want, _ := new(big.Int).SetString(new(big.Rat).SetFrac(a.Big(), Power(places).Big()).FloatString(0), 10)
		check("rounded", rounded, ok, want)
	}
}

// Rows go through stores and the wire in every way of holding them.
func TestRowsSurviveCopiesAndHashAlike(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	for range 300 {
		kept, decoder := NewStore(types), NewDecoder(types)
		var want [][]Value
		var hashes []uint64
		var hasher Hasher
		for range r.IntN(5) {
			n, made := 1+r.IntN(20), NewStore(types)
			for range n {
				row := make([]Value, len(types))
				for c, ty := range types {
					row[c] = randomValue(r, ty, true)
				}
				made.Add(row...)
			}
			b := &Batch{n, append([]*Vector{}, made.Columns...)}
			for c, ty := range types {
				if r.IntN(2) == 0 {
					b.Columns[c] = Repeat(ty, randomValue(r, ty, true), n)
				}
			}
			rows := []int32{r.Int32N(int32(n)), 0}
			all := hasher.Hash(b.Columns, n)
			for _, i := range rows {
				row := make([]Value, len(types))
				for c, v := range b.Columns {
					row[c] = v.Value(int(i))
				}
				want, hashes = append(want, row), append(hashes, all[i])
			}
			data := Encode(nil, b)
			kept.Append(decoder.Decode(data), rows)
			clear(data)
		}
		got := decoder.Decode(Encode(nil, &kept.Batch))
		for i, hash := range hasher.Hash(got.Columns, got.Len) {
			for c, ty := range types {
				if v := got.Columns[c].Value(i); Compare(ty, v, want[i][c]) != 0 || hash != hashes[i] {
					t.Fatalf("%s became %s, and its row's hash %x became %x", String(ty, want[i][c]), String(ty, v), hashes[i], hash)
				}
			}
		}
		if got.Len != len(want) {
			t.Fatalf("%d rows of %d", got.Len, len(want))
		}
	}
}

func TestText(t *testing.T) {
	texts := ListOf(Text.Type())
	pair := StructOf(Field{"a", Int.Type()}, Field{"b", texts})
	for _, c := range []struct {
		t          Type
		v          Value
		text, json string
	}{
		{DecimalOf(9, 3), Value{Int: -5}, "-0.005", "-0.005"},
		{DecimalOf(38, 1), Value{Wide: Power(25)}, "1000000000000000000000000.0", "1000000000000000000000000.0"},
		{Double.Type(), Value{Float: 3}, "3.0", "3.0"},
		{Double.Type(), Value{Float: math.Inf(-1)}, "-inf", `"-inf"`},
		{Float.Type(), Value{Float: float64(float32(0.1))}, "0.1", "0.1"},
		{Date.Type(), Value{Int: -1}, "1969-12-31", `"1969-12-31"`},
		{TimestampTZ.Type(), Value{Int: 1500}, "1970-01-01 00:00:00.0015+00", `"1970-01-01 00:00:00.0015+00"`},
		{Interval.Type(), Value{Wide: Span{14, -1, -61e6}.Wide()}, "1 year 2 months -1 day -00:01:01", `"1 year 2 months -1 day -00:01:01"`},
		{pair, Nest(pair, NullValue, Nest(texts, Value{Text: "x"}, Value{Text: `<"y">`})), `{'a': NULL, 'b': [x, '<"y">']}`, `{"a":null,"b":["x","<\"y\">"]}`},
	} {
		if asJSON, err := AppendJSON(nil, c.t, c.v); String(c.t, c.v) != c.text || string(asJSON) != c.json || err != nil {
			t.Errorf("got %s and %s, %v; want %s and %s", String(c.t, c.v), asJSON, err, c.text, c.json)
		}
	}
}

func TestParseMoment(t *testing.T) {
	for text, want := range map[string]string{
		"2024-02-29": "2024-02-29 00:00:00", "2024-3-1T9:05:07.25Z": "2024-03-01 09:05:07.25", "2024-03-01 00:30+01:30": "2024-02-29 23:00:00",
		"2023-02-29": "", "2024-03-01 25:00": "", "2024-03-01 10:00 x": "", "24-03-01": "", "": "",
	} {
		m, ok := ParseMoment(text)
		if got := String(Timestamp.Type(), Value{Int: m.Micros()}); ok != (want != "") || ok && got != want {
			t.Errorf("%q is %s, %v; want %q", text, got, ok, want)
		}
	}
}
