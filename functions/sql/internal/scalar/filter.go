package scalar

import (
	"cmp"
	"math"
	"slices"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/table/column"
)

// A Test picks rows by a condition. It is for one goroutine.
type Test struct {
	root   *scope
	filter filter
}

// CompileTest prepares a condition over some columns.
func CompileTest(e *logical.Expr, input []logical.Column) (*Test, error) {
	root := newScope(input)
	filter, err := root.filter(e.Rewrite(fold), 0)
	if err != nil {
		return nil, err
	}
	return &Test{root, filter}, nil
}

// Select returns those of the rising positions where the condition is true,
// valid until the next call. No other row can raise an error.
func (t *Test) Select(b *column.Batch, rows []int32) ([]int32, error) {
	if len(rows) == 0 {
		return rows, nil
	}
	t.root.batch = b
	if err := t.root.run(b.Len); err != nil { // which only finds the columns
		return nil, err
	}
	return t.filter(rows)
}

// A filter returns those of some rising positions where a condition is true. It does not change them.
type filter func(rows []int32) ([]int32, error)

func keepAll(rows []int32) ([]int32, error) { return rows, nil }

func (s *scope) filter(e *expr, at int) (filter, error) {
	at = cmp.Or(e.At, at)
	switch {
	case e.Is(logical.And):
		return s.allOf(e.Args, at)
	case e.Is(logical.Or):
		return s.anyOf(e.Args, at)
	}
	if r, ok := s.rangeOf(e); ok {
		return s.within(r, at)
	}
	if holds, ok := outcomesOf(e.Name); ok && e.Form == logical.Call && s.atHand(e.Args[0]) && s.atHand(e.Args[1]) && isNarrow(e.Args[0].Type) {
		return s.pairs(e, holds, at)
	}
	return s.truths(e, at)
}

// atHand reports whether the scope has an expression's values without work.
func (s *scope) atHand(e *expr) bool {
	return e.Form == logical.Ref || !isLiteral(e) && s.known[s.shape(e)] != nil
}

// isNarrow reports whether vectors of a type are, as a rule, in Ints.
func isNarrow(t column.Type) bool { return t.Storage() == column.Ints || t.Kind == tDecimal }

// allOf narrows the rows by each condition in turn. Neighbours that bound one column become one.
func (s *scope) allOf(conditions []*expr, at int) (filter, error) {
	var filters []filter
	for i := 0; i < len(conditions); i++ {
		var next filter
		var err error
		if r, ok := s.rangeOf(conditions[i]); ok {
			for i+1 < len(conditions) && r.meet(s, conditions[i+1]) {
				i++
			}
			next, err = s.within(r, at)
		} else {
			next, err = s.filter(conditions[i], at)
		}
		if err != nil {
			return nil, err
		}
		filters = append(filters, next)
	}
	return func(rows []int32) (_ []int32, err error) {
		for i := 0; i < len(filters) && len(rows) > 0 && err == nil; i++ {
			rows, err = filters[i](rows)
		}
		return rows, err
	}, nil
}

// anyOf offers each condition the rows that none before it took.
func (s *scope) anyOf(conditions []*expr, at int) (_ filter, err error) {
	filters := make([]filter, len(conditions))
	for i, condition := range conditions {
		if filters[i], err = s.filter(condition, at); err != nil {
			return nil, err
		}
	}
	var rest, out []int32
	return func(rows []int32) ([]int32, error) {
		open := rows
		for i := 0; i < len(filters) && len(open) > 0; i++ {
			taken, err := filters[i](open)
			if err != nil {
				return nil, err
			} else if len(taken) > 0 {
				rest = without(rest, open, taken)
				open = rest
			}
		}
		out = without(out, rows, open)
		return out, nil
	}, nil
}

// without returns the rows that are not among some of them, in dst, which may be rows.
func without(dst, rows, some []int32) []int32 {
	if len(some) == len(rows) {
		return dst[:0]
	}
	dst = column.Resize(dst, len(rows))
	i, j := 0, 0
	for ; j < len(some); i++ {
		row := rows[i]
		dst[i-j] = row
		j += int(bit(row == some[j]))
	}
	copy(dst[i-j:], rows[i:])
	return dst[:len(rows)-len(some)]
}

// truths works out any condition, and keeps the rows where it is true.
func (s *scope) truths(e *expr, at int) (filter, error) {
	condition, err := s.branch(e, at)
	var out []int32
	return func(rows []int32) ([]int32, error) {
		v, err := condition.run(rows)
		if err != nil {
			return nil, err
		}
		out = column.Resize(out, len(rows))
		return keepTrue(out, rows, v.Ints, v.Nulls), nil
	}, err
}

func keepTrue(out, rows []int32, truths []int64, nulls []bool) []int32 {
	n, truths := int64(0), truths[:len(rows)]
	for i, row := range rows {
		out[n] = row
		if len(nulls) > 0 {
			n += truths[i] & bit(!nulls[i])
		} else {
			n += truths[i]
		}
	}
	return out[:n]
}

// A bounds is a condition that a column is from lo to hi, or that it is not.
// Floats are taken by their [column.FloatOrder].
type bounds struct {
	column     *expr
	lo, hi     int64
	outside    bool
	conditions []*expr
}

func (s *scope) rangeOf(e *expr) (r bounds, ok bool) {
	holds, ok := outcomesOf(e.Name)
	if !ok || e.Form != logical.Call {
		return r, false
	}
	variable, literal := e.Args[0], e.Args[1]
	if isLiteral(variable) {
		variable, literal, holds = literal, variable, holds.mirrored()
	}
	if !s.atHand(variable) || !isLiteral(literal) || isNull(literal) {
		return r, false
	}
	n, ok := literal.Value.Digits().Narrow()
	if variable.Type.Storage() == column.Floats {
		n = column.FloatOrder(literal.Value.Float)
	} else if !isNarrow(variable.Type) || n == math.MinInt64 || n == math.MaxInt64 {
		return r, false
	}
	r = bounds{column: variable, lo: n, hi: n, conditions: []*expr{e}}
	switch holds {
	case below | above:
		r.outside = true
	case below, below | equal:
		r.lo, r.hi = math.MinInt64, n-bit(holds == below)
	case above, above | equal:
		r.lo, r.hi = n+bit(holds == above), math.MaxInt64
		ok = ok && r.lo >= n // nothing is above NaN
	}
	return r, ok
}

// meet narrows the bounds by another condition, if it can.
func (r *bounds) meet(s *scope, e *expr) bool {
	other, ok := s.rangeOf(e)
	if !ok || r.outside || other.outside || !r.column.Equal(other.column) || max(r.lo, other.lo) > min(r.hi, other.hi) {
		return false
	}
	r.lo, r.hi, r.conditions = max(r.lo, other.lo), min(r.hi, other.hi), append(r.conditions, e)
	return true
}

func (s *scope) within(r bounds, at int) (filter, error) {
	values, err := s.step(r.column, at)
	if err != nil {
		return nil, err
	}
	var slow filter
	if r.column.Type.MayBeWide() {
		slow, err = s.truths(logical.Test(logical.And, r.conditions...), at)
	}
	var out []int32
	return func(rows []int32) ([]int32, error) {
		out = column.Resize(out, len(rows))
		switch v, width, flip := values.out, uint64(r.hi-r.lo), bit(r.outside); v.Held {
		case column.Ints:
			return dropNulls(intsWithin(out, rows, v.Ints, r.lo, width, flip), v), nil
		case column.Floats:
			return dropNulls(floatsWithin(out, rows, v.Floats, r.lo, width, flip), v), nil
		}
		return slow(rows)
	}, err
}

func intsWithin(out, rows []int32, values []int64, lo int64, width uint64, flip int64) []int32 {
	n := int64(0)
	for _, row := range rows {
		out[n] = row
		n += bit(uint64(values[row]-lo) <= width) ^ flip
	}
	return out[:n]
}

func floatsWithin(out, rows []int32, values []float64, lo int64, width uint64, flip int64) []int32 {
	n := int64(0)
	for _, row := range rows {
		out[n] = row
		n += bit(uint64(column.FloatOrder(values[row])-lo) <= width) ^ flip
	}
	return out[:n]
}

// pairs compares two columns of integers in place.
func (s *scope) pairs(e *expr, holds outcomes, at int) (_ filter, err error) {
	var sides [2]*step
	for i, arg := range e.Args {
		if sides[i], err = s.step(arg, at); err != nil {
			return nil, err
		}
	}
	var slow filter
	if slices.ContainsFunc(e.Args, func(arg *expr) bool { return arg.Type.MayBeWide() }) {
		slow, err = s.truths(e, at)
	}
	var out []int32
	return func(rows []int32) ([]int32, error) {
		a, b := sides[0].out, sides[1].out
		if a.Held != column.Ints || b.Held != column.Ints {
			return slow(rows)
		}
		out = column.Resize(out, len(rows))
		return dropNulls(dropNulls(keepPairs(out, rows, a.Ints, b.Ints, holds), a), b), nil
	}, err
}

func keepPairs(out, rows []int32, a, b []int64, holds outcomes) []int32 {
	n, b := int64(0), b[:len(a)]
	for _, row := range rows {
		out[n] = row
		n += holds.of(a[row], b[row])
	}
	return out[:n]
}

// dropNulls removes from rows, in place, those where v is NULL.
func dropNulls(rows []int32, v *vector) []int32 {
	if !v.HasNulls() {
		return rows
	}
	n, nulls := int64(0), v.Nulls
	for _, row := range rows {
		rows[n] = row
		n += bit(!nulls[row])
	}
	return rows[:n]
}
