package scalar_test

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/scalar"
	"example.com/drover/functions/table/column"
)

type dice struct{ *rand.Rand }

func pick[T any](d dice, among ...T) T { return among[d.IntN(len(among))] }

// grammar has the forms of numbers (N), texts (T) and conditions (B); the first list of each has the leaves.
var grammar = map[byte][2][]string{
	'N': {{"i", "j", "price", "rate", "big", "x", "0", "2", "-3", "0.05", "1.5e0", "9223372036854775807", "null::bigint", "year(d)"}, {
		"(N + N)", "(N - N)", "(N * N)", "(N / N)", "(N // N)", "(N % N)", "(- N)", "abs(N)", "round(N, 1)", "sqrt(N)", "length(T)", "T::bigint",
		"try_cast(T as decimal(30,2))", "N::bigint", "try_cast(N as decimal(6,3))", "coalesce(N, N, N)", "nullif(N, N)", "greatest(N, N)",
		"case when B then N when B then N else N end", "case when B then N end", "[N, N][j]",
	}},
	'T': {{"s", "u", "s", "'a'", "'12'", "null::varchar"}, {
		"upper(T)", "(T || T)", "concat(T, N)", "substring(T, 2, j)", "left(T, 1)", "N::varchar", "coalesce(T, T)", "nullif(T, T)",
		"case when B then T else T end", "regexp_extract(T, '[a-z]+')", "string_split(T, '1')[2]", "try_cast(T as bigint)::varchar",
	}},
	'B': {{"b", "true", "i < j", "price >= rate", "big > price", "big < 1", "i <> 2", "x <= 1.5", "x > 'nan'::double", "0 < price", "d between '1970-01-01' and '1999-01-01'", "s = 'a'"}, {
		"(B and B and B)", "(B or B or B)", "(not B)", "(N < N)", "(N = N)", "(N >= N)", "(N between N and N)", "(T <> T)", "(T < T)", "(N is null)",
		"(N is distinct from N)", "(T is not distinct from T)", "(N in (1, 2, null))", "(N in (N, N))", "(N in (0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 1.5))",
		"(T in ('a', '12', ''))", "(T like '%1_')", "(T like T)", "case when B then B else B end",
	}},
}

func (d dice) expression(kind byte, depth int) string {
	var out strings.Builder
	for _, c := range []byte(pick(d, grammar[kind][min(depth, d.IntN(5), 1)]...)) {
		if _, ok := grammar[c]; ok {
			out.WriteString("(" + d.expression(c, depth-1) + ")")
		} else {
			out.WriteByte(c)
		}
	}
	return out.String()
}

func (d dice) value(t column.Type, extreme bool) column.Value {
	n := d.Int64N(9) - 3
	switch {
	case t.Kind == column.Bool:
		n &= 1
	case t.Kind == column.Date:
		n = d.Int64N(40000) - 10000
	case t.Kind == column.Text:
		return column.Value{Text: pick(d, strconv.FormatInt(n, 10), "12", pick(d, "", "a", "é1%", "7"))}
	case t.Kind == column.Double && extreme:
		return column.Value{Float: pick(d, math.NaN(), math.Inf(-1), math.Copysign(0, -1), 1e300)}
	case t.Kind == column.Double:
		return column.Value{Float: float64(n) / 2}
	case t.Kind == column.Int && extreme:
		n = pick(d, math.MinInt64, math.MaxInt64, d.Int64()>>d.IntN(64), -d.Int64()>>d.IntN(64))
	case extreme:
		digits, _ := column.Power(d.IntN(int(t.Precision))).Mul(column.Widen(n))
		return column.DecimalValue(t, digits)
	}
	return column.DecimalValue(t, column.Widen(n))
}

// batch holds its values in any of the ways that are allowed, with rubbish where they are NULL.
func (d dice) batch(dict *column.Dict) *column.Batch {
	b := &column.Batch{Len: 1 + d.IntN(24)}
	for _, field := range fields {
		builder, nulls, extremes := column.NewBuilder(field.Type), d.IntN(2) == 0, d.IntN(4) == 0
		for i := range b.Len {
			null := nulls && d.IntN(3) == 0
			if builder.Add(d.value(field.Type, null || extremes && d.IntN(3) == 0)); nulls {
				builder.Nulls = append(builder.Nulls[:i], null)
			}
		}
		v := &builder.Vector
		if v.Held != column.Texts && d.IntN(2) == 0 {
			v = v.Plain(new(column.Vector))
		} else if v.Held == column.Texts && d.IntN(3) > 0 {
			v.Held, v.Dict = column.Codes, dict
			for range b.Len {
				v.Codes = append(v.Codes, d.Int32N(int32(len(dict.Texts))))
			}
		}
		b.Columns = append(b.Columns, v)
	}
	return b
}

func (d dice) dict() *column.Dict {
	dict := &column.Dict{Texts: make([]string, pick(d, 1, 3, 10, 100))}
	for i := range dict.Texts {
		dict.Texts[i] = d.value(column.Text.Type(), false).Text
	}
	return dict
}

// alone works out an expression for one row, whose values it writes in as literals.
func alone(e *logical.Expr, input []logical.Column, b *column.Batch, row int) (string, error) {
	v, err := scalar.Eval(e.Rewrite(func(e *logical.Expr) *logical.Expr {
		if e.Form != logical.Ref {
			return e
		}
		return logical.Constant(e.Type, b.Columns[logical.Position(input, e.Column)].Value(row))
	}))
	return column.String(e.Type, v), err
}

func TestBatchesAgreeWithSingleRows(t *testing.T) {
	compared := 0
	for seed := range uint64(800) {
		d := dice{rand.New(rand.NewPCG(seed, 0))}
		text := d.expression("NTBB"[seed%4], 1+d.IntN(3))
		exprs, input, err := bound(text)
		if err != nil {
			continue // as for a literal that cannot be cast
		}
		e, dict := exprs[0], d.dict()
		program, err := scalar.Compile(exprs, input)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		var test *scalar.Test
		if e.Type.Kind == column.Bool {
			if test, err = scalar.CompileTest(e, input); err != nil {
				t.Fatalf("%s: %v", text, err)
			}
		}
		for range 5 {
			if d.IntN(4) == 0 {
				dict = d.dict()
			}
			b := d.batch(dict)
			out, err := program.Run(b)
			var offered, passing []int32
			failed := false
			for row := range b.Len {
				want, fault := alone(e, input, b, row)
				if fault != nil {
					failed = true
					continue
				}
				if d.IntN(4) > 0 {
					if offered = append(offered, int32(row)); want == "true" {
						passing = append(passing, int32(row))
					}
				}
				if err == nil {
					if compared++; column.String(out[0].Type, out[0].Value(row)) != want || out[0].Len() != b.Len || !out[0].Type.Equal(e.Type) {
						t.Fatalf("seed %d, %s: row %d of %+v is not %s", seed, text, row, out[0], want)
					}
				}
			}
			if failed != (err != nil) {
				t.Fatalf("seed %d, %s: some row fails is %v, but the batch gave %v", seed, text, failed, err)
			}
			if test != nil {
				if got, err := test.Select(b, offered); err != nil || !slices.Equal(got, passing) {
					t.Fatalf("seed %d, %s: selected %v (%v), not %v", seed, text, got, err, passing)
				}
			}
		}
	}
	if compared < 25000 {
		t.Errorf("only %d rows were compared", compared)
	}
}

func TestOverflowIsNeverMissed(t *testing.T) {
	d := dice{rand.New(rand.NewPCG(1, 0))}
	near := func() int64 { return pick[int64](d, 1, -1)<<pick(d, 0, 1, 30, 31, 32, 61, 62, 63) + d.Int64N(3) - 1 }
	for range 3000 {
		i, j, op := near(), near(), pick(d, "+", "-", "*")
		want := new(big.Int)
		map[string]func(a, b *big.Int) *big.Int{"+": want.Add, "-": want.Sub, "*": want.Mul}[op](big.NewInt(i), big.NewInt(j))
		text := pick(d, "i", fmt.Sprintf("'%d'::bigint", i)) + op + pick(d, "j", fmt.Sprintf("'%d'::bigint", j))
		out, err := run(t, text, map[string]*column.Vector{"i": {Ints: []int64{i}}, "j": {Ints: []int64{j}}})
		if want.IsInt64() != (err == nil) || err == nil && out[0].Ints[0] != want.Int64() {
			t.Fatalf("%s for %d and %d is not %v: %v", text, i, j, want, err)
		}
	}
}

func TestLikeAgreesWithRegexps(t *testing.T) {
	d := dice{rand.New(rand.NewPCG(1, 0))}
	word := func(most int, letters ...string) (s string) {
		for range d.IntN(most) {
			s += pick(d, letters...)
		}
		return s
	}
	for range 400 {
		pattern, texts := word(7, "a", "q", "é", "%", "%", "_"), &column.Vector{Held: column.Texts}
		for range 40 {
			texts.Texts = append(texts.Texts, word(16, "a", "q", "q", "é"))
		}
		re := regexp.MustCompile("^" + strings.NewReplacer("%", ".*", "_", ".").Replace(pattern) + "$")
		out, err := run(t, "s LIKE '"+pattern+"'", map[string]*column.Vector{"s": texts})
		for i, text := range texts.Texts {
			if err != nil || re.MatchString(text) != (out[0].Ints[i] == 1) {
				t.Fatalf("%q LIKE %q is not %v: %v", text, pattern, re.MatchString(text), err)
			}
		}
	}
}

func TestYearsAreTheCalendars(t *testing.T) {
	var days []int64
	for year := -800; year < 2500; year += 4 {
		days = append(days, column.Days(year, 1, 0), column.Days(year, 1, 1))
	}
	out, err := run(t, "year(d)", map[string]*column.Vector{"d": {Ints: append(days, math.MinInt32, math.MaxInt32)}})
	for i, day := range append(days, math.MinInt32, math.MaxInt32) {
		if want, _, _ := column.Civil(day); err != nil || out[0].Ints[i] != int64(want) {
			t.Fatalf("day %d is not in %d: %v", day, want, err)
		}
	}
}

// Any function of any arguments gives an error, or a value that can be read as its type.
func TestAwkwardArguments(t *testing.T) {
	samples, _ := mustBind(t, `null, null::bigint, null::varchar, null::bigint[], true, 0, 1, -1, 9223372036854775807, -9223372036854775807 - 1,
		1.5, -99999999999999999999999999999999999999, 'nan'::double, -1e308, 1.5::float, '', 'é', 'day', '%', '{}', '$.a[*]', '(a)', 'UTC', '\xFF'::blob,
		'{"a": [1]}'::json, date '2020-02-29', make_date(-5000000, 1, 1), time '24:00', make_timestamp(9223372036854775807), timestamptz '1969-01-01',
		interval 0 day, to_months(-2147483648), to_microseconds(9223372036854775807), [], [null], [1, null], ['a'], [[1]], {a: 1}, map([1], ['a'])`)
	d := dice{rand.New(rand.NewPCG(1, 0))}
	check := func(e *logical.Expr, err error) {
		if err == nil {
			if v, err := scalar.Eval(e); err == nil && (e.Type.Kind > column.Map || column.String(e.Type, v) == "" && e.Type.Storage() != column.Texts) {
				t.Errorf("%+v gives %+v", e, v)
			}
		}
	}
	for _, from := range samples {
		for _, to := range samples {
			check(scalar.Cast(from, to.Type, false))
		}
	}
	for _, name := range append(scalar.Names(), strings.Fields("+ - * / // % || [] [:] -> ->> = < << >> && @>")...) {
		for range 250 {
			args := make([]*logical.Expr, pick(d, 0, 1, 2, 2, 2, 3, 3, 4))
			for i := range args {
				args[i] = pick(d, samples...)
			}
			check(scalar.Call(name, args...))
		}
	}
}

// FuzzText gives a text to each function that parses one.
func FuzzText(f *testing.F) {
	for _, seed := range []string{"-1_0.5e3", "2020/1/2 3:4:5.6 UTC", "1.5 days 01:02 ago", `[{a: 'x\'', b: [1]}]`, `{"a": [1]}`, `$."a"[#-1].*`, "%-d %g{0:>3,}%5.2f", `(a)\1_!%`} {
		f.Add(seed)
	}
	exprs, input := mustBind(f, `s::bigint, s::decimal(38,2), s::float, s::timestamptz, s::timestamp_ns, s::time, s::interval, s::blob,
		s::struct(a varchar, b bigint[])[], s::map(varchar, bigint), s::json::map(varchar, bigint[]), s ->> '$.a[*]', '{"a": [1]}' -> s,
		strftime(date '2020-01-02', s), format(s, 1, 'a'), printf(s, 1.5, 1), regexp_replace('abc', '(b)', s), s like s escape '!', url_decode(s)`)
	f.Fuzz(func(t *testing.T, text string) {
		for _, e := range exprs {
			_, err := alone(e, input, batchOf(map[string]*column.Vector{"s": coded([]int32{0}, text)}), 0)
			if _, placed := errors.AsType[*logical.Error](err); err != nil && !placed {
				t.Errorf("%s of %q fails without a place: %v", e.Name, text, err)
			}
		}
	})
}
