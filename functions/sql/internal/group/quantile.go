package group

import (
	"math"
	"math/big"
	"slices"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/scalar"
	"example.com/drover/functions/table/column"
)

// resolveQuantile gives the call one constant: a fraction, or a list of them.
func resolveQuantile(call *logical.Aggregate, args []*logical.Expr) ([]*logical.Expr, error) {
	wrong := takes("a value, and a constant from 0 to 1 or a list of them")
	if call.Name == "median" {
		wrong, args = takes("one value"), append(slices.Clone(args), logical.Constant(double, column.Value{Float: 0.5}))
	}
	if len(args) != 2 || len(logical.Refs(args[1])) > 0 {
		return nil, wrong
	}
	t, form := args[0].Type, double
	between := t.IsNumber() || t.Kind >= column.Date && t.Kind <= column.TimestampTZ // there are values between its values
	switch {
	case call.Name == "quantile_disc", call.Name == "median" && !between:
		call.Name = "quantile_disc"
	case !between:
		return nil, takes("a number or a time, and a fraction")
	case call.Name == "approx_quantile":
	case t.Kind == column.Int:
		t = double
	case t.Kind == column.Date:
		t = column.Timestamp.Type()
	}
	if call.Type = t; args[1].Type.Kind == column.List {
		call.Type, form = column.ListOf(t), column.ListOf(double)
	}
	cast, err := scalar.Cast(args[1], form, false)
	if err != nil {
		return nil, wrong
	}
	value, err := scalar.Eval(cast)
	if call.Constants = []*logical.Expr{logical.Constant(form, value)}; err != nil || value.Null ||
		slices.ContainsFunc(fractions(call), func(f column.Value) bool { return f.Null || !(math.Abs(f.Float) <= 1) }) {
		return nil, wrong
	}
	return castAll(args[:1], t)
}

func fractions(call *logical.Aggregate) []column.Value {
	c := call.Constants[0]
	if c.Type.Kind == column.List {
		return column.Parts(nil, c.Type, *c.Value)
	}
	return []column.Value{*c.Value}
}

// atFractions returns a call's result, given the value at each fraction. A negative fraction counts from the top.
func (m *maker) atFractions(at func(fraction float64, fromTop bool) column.Value) column.Value {
	values := fractions(&m.Aggregate)
	for i, f := range values {
		values[i] = at(math.Abs(f.Float), math.Signbit(f.Float))
	}
	if m.Constants[0].Type.Kind == column.List {
		return column.Nest(m.Type, values...)
	}
	return values[0]
}

func makeQuantile(m *maker) result {
	s, t := m.collect(m.Args, m.Args, false), m.arg(0)
	return eachGroup(func(group int) column.Value {
		n, nth := ranked(column.Borrow(s.groups[group]), t)
		if n == 0 {
			return column.NullValue
		}
		return m.atFractions(func(fraction float64, fromTop bool) column.Value {
			at := func(rank int) column.Value {
				if fromTop {
					rank = n - 1 - rank
				}
				return nth(rank)
			}
			if m.Name == "quantile_disc" {
				return at(max(n-int(math.Floor(float64(n)-float64(n)*fraction)), 1) - 1)
			}
			place := float64(n-1) * fraction
			return between(t, at(int(place)), at(int(math.Ceil(place))), place-math.Floor(place))
		})
	})
}

// ranked returns how many packed values there are, and a way to get them by their rank from 0.
func ranked(packed string, t column.Type) (n int, nth func(int) column.Value) {
	var value column.Value
	if t.Storage() != column.Ints && t.Storage() != column.Floats {
		var forms []string // which sort as their values do
		for rest := packed; rest != ""; packed = rest {
			rest = column.Skip(rest, &t)
			forms = append(forms, packed[:len(packed)-len(rest)])
		}
		slices.Sort(forms)
		return len(forms), func(rank int) column.Value {
			value, _ = column.Unpack(forms[rank], t)
			return value
		}
	}
	orders := make([]int64, 0, len(packed)/8)
	for packed != "" {
		value, packed = column.Unpack(packed, integer) // a double is packed as its order
		orders = append(orders, value.Int)
	}
	return len(orders), func(rank int) column.Value {
		if order := selectRank(orders, rank); t.Storage() == column.Floats {
			return column.Value{Float: column.FromOrder(order)}
		}
		return column.Value{Int: orders[rank]}
	}
}

// selectRank moves the value of a rank to its place, and returns it. It sorts
// what is left once that is small, or once its pivots have been poor for long.
func selectRank(s []int64, rank int) int64 {
	for tries := 64; len(s) > 32 && tries > 0; tries-- {
		a, b, c := s[0], s[len(s)/2], s[len(s)-1]
		pivot, i, j := max(min(a, b), min(max(a, b), c)), 0, len(s)-1
		for ; i <= j; i, j = i+1, j-1 {
			for s[i] < pivot {
				i++
			}
			for s[j] > pivot {
				j--
			}
			if i > j {
				break
			}
			s[i], s[j] = s[j], s[i]
		}
		if rank < i {
			s = s[:i]
		} else {
			s, rank = s[i:], rank-i
		}
	}
	slices.Sort(s)
	return s[rank]
}

// between returns the value at a share of the way from one to another.
func between(t column.Type, a, b column.Value, share float64) column.Value {
	switch {
	case share == 0 || a == b:
		return a
	case t.Storage() == column.Floats:
		return column.Value{Float: a.Float*(1-share) + b.Float*share}
	}
	gap := (b.Digits().Float(0) - a.Digits().Float(0)) * share
	if exact, ok := b.Digits().Add(a.Digits().Neg()); ok {
		gap = exact.Float(0) * share
	}
	if t.Kind != column.Decimal {
		gap = math.Round(gap)
	}
	sum, _ := a.Digits().Add(truncated(gap))
	if sum.Hi < 0 && gap != math.Trunc(gap) && gap > 0 { // a decimal is cut toward zero
		sum, _ = sum.Add(column.Widen(1))
	}
	return column.DecimalValue(t, sum)
}

func truncated(f float64) column.Wide {
	n, _ := big.NewFloat(f).Int(nil)
	w, _ := column.FromBig(n)
	return w
}
