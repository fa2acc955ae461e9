package scalar

import (
	"slices"
	"strings"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/table/column"
)

func addComparisons(r registry) {
	for _, names := range []string{logical.Equal + ", ==", logical.Unequal + ", !="} {
		r.add(names, of{tAny, tAny}, tBool, batched(compare)).bound(bindComparison(equating))
	}
	for _, name := range []string{logical.Less, logical.AtMost, logical.More, logical.AtLeast} {
		r.add(name, of{tAny, tAny}, tBool, batched(compare)).bound(bindComparison(ordering))
	}
	r.add(logical.Same, of{tAny, tAny}, tBool, batched(same).takingNulls()).bound(bindComparison(equating))
	r.add(logical.In, of{tAny, tAny, tAny}, tBool, body{lenient: true}).repeated().bound(bindComparison(equating))
}

func bindComparison(why purpose) func(*expr) (*expr, error) {
	return func(call *expr) (_ *expr, err error) {
		call.Args, err = comparands(call.Args, why)
		return call, err
	}
}

// outcomes are the ways of two values to each other for which a comparison holds.
type outcomes uint64

const (
	below outcomes = 1 << iota
	equal
	above
)

func outcomesOf(name string) (outcomes, bool) {
	switch name {
	case logical.Equal:
		return equal, true
	case logical.Unequal:
		return below | above, true
	case logical.Less:
		return below, true
	case logical.AtMost:
		return below | equal, true
	case logical.More:
		return above, true
	case logical.AtLeast:
		return above | equal, true
	}
	return equal, false
}

func (o outcomes) mirrored() outcomes { return o&equal | o&below<<2 | o&above>>2 }

// of returns 1 if the comparison holds, and otherwise 0.
func (o outcomes) of(a, b int64) int64 { return int64(o>>((bit(a >= b)+bit(a > b))&3)) & 1 }

func compare(f *frame) {
	holds, _ := outcomesOf(f.call.Name)
	a, b, out := f.args[0], f.args[1], results[int64](f)
	switch {
	case a.Held == column.Ints && b.Held == column.Ints:
		x, y := a.Ints[:len(out)], b.Ints[:len(out)]
		for i := range out {
			out[i] = holds.of(x[i], y[i])
		}
	case a.Held == column.Floats:
		x, y := a.Floats[:len(out)], b.Floats[:len(out)]
		for i := range out {
			out[i] = holds.of(column.FloatOrder(x[i]), column.FloatOrder(y[i]))
		}
	case a.Type.Storage() != column.Texts:
		for i := range out {
			out[i] = holds.of(int64(wideKey(a, i).Compare(wideKey(b, i))), 0)
		}
	case holds == equal, holds == below|above:
		x, y, flip := cells[string](f, 0), cells[string](f, 1), bit(holds != equal)
		for i := range out {
			out[i] = bit(x[i] == y[i]) ^ flip
		}
	default:
		x, y := cells[string](f, 0), cells[string](f, 1)
		for i := range out {
			out[i] = holds.of(int64(strings.Compare(x[i], y[i])), 0)
		}
	}
}

// wideKey returns what a decimal or an interval is compared by.
func wideKey(v *vector, i int) wide {
	if v.Type.Kind == tInterval {
		return v.Wides[i].Span().Length()
	}
	return v.Wide(i)
}

func same(f *frame) {
	compare(f)
	if a, b := f.args[0], f.args[1]; a.HasNulls() || b.HasNulls() {
		for i := range f.n {
			if a.IsNull(i) || b.IsNull(i) {
				f.own.Ints[i] = bit(a.IsNull(i) == b.IsNull(i))
			}
		}
	}
}

// equalities writes IN with OR.
func equalities(in *expr) *expr {
	var each []*expr
	for _, arg := range in.Args[1:] {
		each = append(each, logical.Test(logical.Equal, in.Args[0], arg))
	}
	return logical.Test(logical.Or, each...)
}

// A set is searched in order while it is small.
type set[K comparable] struct {
	few  []K
	many map[K]bool
}

func (s *set[K]) add(key K) {
	const most = 8
	if s.few = append(s.few, key); len(s.few) > most || s.many != nil {
		if s.many == nil {
			s.many = map[K]bool{}
		}
		for _, key := range s.few {
			s.many[key] = true
		}
		s.few = s.few[:0]
	}
}

// find sets out to whether each key is in the set.
func (s *set[K]) find(out []int64, keys []K) {
	out = out[:len(keys)]
	if clear(out); s.many != nil {
		for i, key := range keys {
			out[i] = bit(s.many[key])
		}
	}
	for _, member := range s.few {
		for i, key := range keys {
			out[i] |= bit(key == member)
		}
	}
}

// among is the body of IN with a list of literals. It is given only the first argument.
func among(call *expr) body {
	var ints set[int64]
	var texts set[string]
	var wides set[wide]
	for _, arg := range call.Args[1:] {
		switch v, t := *arg.Value, arg.Type; {
		case v.Null:
		case t.Storage() == column.Texts:
			texts.add(v.Text)
		case t.Storage() == column.Floats:
			ints.add(column.FloatOrder(v.Float))
		case t.Kind == tInterval:
			wides.add(v.Wide.Span().Length())
		default:
			if n, fits := v.Digits().Narrow(); fits {
				ints.add(n)
			}
			if call.Args[0].Type.MayBeWide() {
				wides.add(v.Digits())
			}
		}
	}
	unsure := slices.ContainsFunc(call.Args[1:], isNull)
	return batched(func(f *frame) {
		v, keys, out := f.args[0], &f.plain[0], results[int64](f)
		switch v.Held {
		case column.Ints:
			ints.find(out, v.Ints)
		case column.Floats:
			keys.Ints = column.Resize(keys.Ints, f.n)
			for i, x := range v.Floats {
				keys.Ints[i] = column.FloatOrder(x)
			}
			ints.find(out, keys.Ints)
		case column.Wides:
			keys.Wides = column.Resize(keys.Wides, f.n)
			for i := range keys.Wides {
				keys.Wides[i] = wideKey(v, i)
			}
			wides.find(out, keys.Wides)
		default:
			texts.find(out, cells[string](f, 0))
		}
		for i := 0; unsure && i < f.n; i++ {
			if out[i] == 0 {
				f.own.SetNull(i)
			}
		}
	})
}
