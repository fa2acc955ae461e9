package format

import (
	"math"

	"example.com/drover/functions/table/column"
)

// A Tally estimates a column's distinct values from those of its parts, such as
// row groups or files.
type Tally struct {
	parts, rows, sum, most int64
	overlap, unknown       bool
	last                   Stats
}

// Add takes one part. A distinct count of 0 is unknown.
func (t *Tally) Add(typ column.Type, s Stats, distinct, rows int64) {
	if s.AllNull {
		return
	}
	if t.parts > 0 && (!s.Bounded || !t.last.Bounded || column.Compare(typ, s.Min, t.last.Max) < 0) {
		t.overlap = true
	}
	t.unknown = t.unknown || distinct == 0
	t.parts, t.rows, t.sum, t.most, t.last = t.parts+1, t.rows+rows, t.sum+distinct, max(t.most, distinct), s
}

// Estimate takes the stats of all the parts, and returns 0 if it cannot tell.
func (t *Tally) Estimate(typ column.Type, all Stats) int64 {
	if t.unknown || t.sum == 0 {
		return 0
	}
	estimate := float64(t.sum)
	if t.overlap {
		// Take each part as a sample of one pool, and find the pool that gives samples like these.
		seen, drawn := estimate/float64(t.parts), float64(t.rows)/float64(t.parts)
		found := func(pool, draws float64) float64 { return -pool * math.Expm1(-draws/pool) }
		low, high := seen, 1e3*estimate
		for high > 1.01*low {
			if pool := math.Sqrt(low * high); found(pool, drawn) < seen {
				low = pool
			} else {
				high = pool
			}
		}
		estimate = max(min(found(low, float64(t.rows)), estimate), float64(t.most))
	}
	return int64(min(estimate, all.Span(typ)))
}

// Span returns how many values of a type lie within the bounds, which may be infinity.
func (s Stats) Span(t column.Type) float64 {
	if !s.Bounded || t.Storage() != column.Ints {
		return math.Inf(1)
	}
	return float64(uint64(s.Max.Int-s.Min.Int)) + 1
}
