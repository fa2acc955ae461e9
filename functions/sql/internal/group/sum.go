package group

import (
	"errors"
	"math"
	"math/bits"

	"example.com/drover/functions/table/column"
)

var integer, double, blob = column.Int.Type(), column.Double.Type(), column.Bytes.Type()

// A tally counts rows.
type tally struct{ n []int64 }

func (s *tally) types() []column.Type { return []column.Type{integer} }
func (s *tally) resize(n int)         { s.n = resized(s.n, n) }
func (s *tally) bytes() int64         { return 8 * int64(cap(s.n)) }

func (s *tally) add(ids []int32, _ []*column.Vector) {
	n := s.n
	for _, id := range ids {
		n[id]++
	}
}

func (s *tally) merge(ids []int32, saved []*column.Vector) { addUp(s.n, ids, saved[0].Ints) }

func (s *tally) save(from, to int, saved []*column.Vector) {
	saved[0].Held, saved[0].Ints = column.Ints, s.n[from:to]
}

func addUp[T int64 | float64](sums []T, ids []int32, values []T) {
	for i, value := range values[:len(ids)] {
		sums[ids[i]] += value
	}
}

// count returns how many rows of a group the call takes: all, less those that it leaves out.
func (m *maker) count() func(group int) int64 {
	unfiltered := *m
	unfiltered.Filter = 0
	all := need(&unfiltered, "rows", nil, nil, &tally{})
	if len(m.Args) == 0 && m.Filter == 0 {
		return func(group int) int64 { return all.n[group] }
	}
	out := need(m, "left out", nil, m.Args, &tally{})
	if last := m.feeds[len(m.feeds)-1]; last.state == out { // it is new
		last.leftOut = true
	}
	return func(group int) int64 { return all.n[group] - out.n[group] }
}

func makeCount(m *maker) result {
	count := m.count()
	return func(from, _ int, out *column.Vector) error {
		for i := range out.Ints {
			out.Ints[i] = count(from + i)
		}
		return nil
	}
}

// A floatSum adds doubles.
type floatSum struct{ sums []float64 }

func (s *floatSum) types() []column.Type                      { return []column.Type{double} }
func (s *floatSum) resize(n int)                              { s.sums = resized(s.sums, n) }
func (s *floatSum) bytes() int64                              { return 8 * int64(cap(s.sums)) }
func (s *floatSum) add(ids []int32, args []*column.Vector)    { addUp(s.sums, ids, args[0].Floats) }
func (s *floatSum) merge(ids []int32, saved []*column.Vector) { s.add(ids, saved) }

func (s *floatSum) save(from, to int, saved []*column.Vector) {
	saved[0].Held, saved[0].Floats = column.Floats, s.sums[from:to]
}

// An exactSum adds integers, or the digits of decimals. A sum that has overflowed stays so.
type exactSum struct{ sums []column.Wide }

// overflowed has more digits than a decimal, whatever narrow values are added.
var overflowed = column.Wide{Hi: 0x7000_0000_0000_0000}

func (s *exactSum) types() []column.Type                      { return []column.Type{column.DecimalOf(column.MaxDigits, 0)} }
func (s *exactSum) resize(n int)                              { s.sums = resized(s.sums, n) }
func (s *exactSum) bytes() int64                              { return 16 * int64(cap(s.sums)) }
func (s *exactSum) merge(ids []int32, saved []*column.Vector) { s.add(ids, saved) }

func (s *exactSum) add(ids []int32, args []*column.Vector) {
	sums := s.sums
	if args[0].Held == column.Ints && len(sums) == 2 { // the only group, whose sum can stay in registers
		var low, high int64 // of the values' halves, which cannot overflow in a batch
		for i, value := range args[0].Ints[:len(ids)] {
			value &= -int64(ids[i])
			low, high = low+value&math.MaxUint32, high+value>>32
		}
		lo, carry := bits.Add64(sums[1].Lo, uint64(high<<32), 0)
		lo, more := bits.Add64(lo, uint64(low), 0)
		sums[1] = column.Wide{Lo: lo, Hi: sums[1].Hi + high>>32 + int64(carry+more)}
		return
	}
	if args[0].Held == column.Ints {
		for i, value := range args[0].Ints[:len(ids)] {
			sum := &sums[ids[i]]
			lo, carry := bits.Add64(sum.Lo, uint64(value), 0)
			hi, _ := bits.Add64(uint64(sum.Hi), uint64(value>>63), carry)
			sum.Lo, sum.Hi = lo, int64(hi)
		}
		return
	}
	for i, value := range args[0].Wides[:len(ids)] {
		sum, ok := sums[ids[i]].Add(value)
		if !ok || !value.Fits(column.MaxDigits) || !sums[ids[i]].Fits(column.MaxDigits) {
			sum = overflowed
		}
		sums[ids[i]] = sum
	}
}

func (s *exactSum) save(from, to int, saved []*column.Vector) {
	fill(saved[0], saved[0].Type, s.sums[from:to])
}

// fill makes v hold some decimals, narrow if they all are.
func fill(v *column.Vector, t column.Type, digits []column.Wide) {
	v.Reset(t, column.Ints, len(digits))
	for i, w := range digits {
		var fits bool
		if v.Ints[i], fits = w.Narrow(); !fits {
			v.Reset(t, column.Wides, len(digits))
			copy(v.Wides, digits)
			return
		}
	}
}

var errOverflow = errors.New("the sum has more than 38 digits")

// makeSum makes a sum or a mean.
func makeSum(m *maker) result {
	count, mean := m.count(), m.Name == "avg"
	var sums result
	if m.arg(0).Storage() == column.Floats {
		s := need(m, "sum", m.Args, m.Args, &floatSum{})
		sums = func(from, to int, out *column.Vector) error {
			copy(out.Floats, s.sums[from:to])
			return nil
		}
	} else {
		s := need(m, "sum", m.Args, m.Args, &exactSum{})
		sums = func(from, to int, out *column.Vector) error {
			if !mean {
				fill(out, m.Type, s.sums[from:to])
			}
			for i := 0; i < to-from && out.Held != column.Ints; i++ {
				if !s.sums[from+i].Fits(column.MaxDigits) {
					return errOverflow
				} else if mean {
					out.Floats[i] = s.sums[from+i].Float(0)
				}
			}
			return nil
		}
	}
	unit := column.Power(int(m.arg(0).Scale)).Float(0)
	return func(from, to int, out *column.Vector) error {
		err := sums(from, to, out)
		for i := range to - from {
			if n := count(from + i); n == 0 {
				out.SetNull(i)
			} else if mean {
				out.Floats[i] /= float64(n) * unit // one division, so equal means come out equal
			}
		}
		return err
	}
}
