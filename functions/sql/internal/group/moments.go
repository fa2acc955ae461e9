package group

import (
	"math"
	"slices"

	"example.com/drover/functions/table/column"
)

// A spread is the count and means of pairs, and the sums of the products of their
// deviations. One column is paired with itself.
type spread struct{ n, x, y, xx, yy, xy float64 }

// add is the update of Chan, Golub and LeVeque, which loses no digits to a large mean.
func (s *spread) add(o spread) {
	if o.n == 0 {
		return
	}
	dx, dy, share := o.x-s.x, o.y-s.y, o.n/(s.n+o.n)
	weight := s.n * share
	*s = spread{s.n + o.n, s.x + dx*share, s.y + dy*share, s.xx + o.xx + dx*dx*weight, s.yy + o.yy + dy*dy*weight, s.xy + o.xy + dx*dy*weight}
}

type moments struct{ groups []spread }

func (s *moments) types() []column.Type { return slices.Repeat([]column.Type{double}, 6) }
func (s *moments) resize(n int)         { s.groups = resized(s.groups, n) }
func (s *moments) bytes() int64         { return 48 * int64(cap(s.groups)) }

func (s *moments) add(ids []int32, args []*column.Vector) {
	ys, xs := args[0].Floats, args[len(args)-1].Floats
	for i, id := range ids {
		s.groups[id].add(spread{n: 1, x: xs[i], y: ys[i]})
	}
}

func (s *moments) merge(ids []int32, v []*column.Vector) {
	for i, id := range ids {
		s.groups[id].add(spread{v[0].Floats[i], v[1].Floats[i], v[2].Floats[i], v[3].Floats[i], v[4].Floats[i], v[5].Floats[i]})
	}
}

func (s *moments) save(from, to int, saved []*column.Vector) {
	for c, v := range saved {
		v.Reset(double, column.Floats, to-from)
		for i, g := range s.groups[from:to] {
			v.Floats[i] = [...]float64{g.n, g.x, g.y, g.xx, g.yy, g.xy}[c]
		}
	}
}

// statistic returns a function of so many numbers that is NULL for fewer than least rows.
func statistic(args int, least float64, value func(spread) float64) function {
	return function{resolve: numbers(args), make: func(m *maker) result {
		s := need(m, "moments", m.Args, m.Args, &moments{})
		return eachGroup(func(group int) column.Value {
			if s.groups[group].n < least {
				return column.NullValue
			}
			return column.Value{Float: value(s.groups[group])}
		})
	}}
}

func statistics() map[string]function {
	return map[string]function{
		"var_samp":       statistic(1, 2, func(s spread) float64 { return s.xx / (s.n - 1) }),
		"var_pop":        statistic(1, 1, func(s spread) float64 { return s.xx / s.n }),
		"stddev_samp":    statistic(1, 2, func(s spread) float64 { return math.Sqrt(s.xx / (s.n - 1)) }),
		"stddev_pop":     statistic(1, 1, func(s spread) float64 { return math.Sqrt(s.xx / s.n) }),
		"covar_samp":     statistic(2, 2, func(s spread) float64 { return s.xy / (s.n - 1) }),
		"covar_pop":      statistic(2, 1, func(s spread) float64 { return s.xy / s.n }),
		"corr":           statistic(2, 1, func(s spread) float64 { return s.xy / math.Sqrt(s.xx) / math.Sqrt(s.yy) }),
		"regr_slope":     statistic(2, 1, func(s spread) float64 { return s.xy / s.xx }),
		"regr_intercept": statistic(2, 1, func(s spread) float64 { return s.y - s.xy/s.xx*s.x }),
	}
}
