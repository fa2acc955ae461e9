package optimize

import (
	"math"
	"slices"

	"example.com/drover/functions/sql/internal/logical"
)

// passing guesses the share of some rows for which all conditions hold.
func (o *optimizer) passing(conditions []*expr, rows float64) float64 {
	type span struct {
		id        logical.ID
		low, high float64
	}
	var spans []span
	share := 1.0
	for _, e := range conditions {
		id, low, high := o.bounds(e)
		if i := slices.IndexFunc(spans, func(s span) bool { return s.id == id }); id == 0 {
			share *= o.passingOne(e, rows)
		} else if i < 0 {
			spans = append(spans, span{id, low, high})
		} else {
			spans[i] = span{id, max(low, spans[i].low), min(high, spans[i].high)}
		}
	}
	for _, s := range spans {
		f := o.facts[s.id]
		share *= min(max(s.high-s.low, 0)/(f.high-f.low)+1/f.domain, 1)
	}
	return share
}

// bounds returns the part of a column's known range that a comparison with a literal leaves.
func (o *optimizer) bounds(e *expr) (id logical.ID, low, high float64) {
	below := e.Is(logical.Less) || e.Is(logical.AtMost)
	if !below && !e.Is(logical.More) && !e.Is(logical.AtLeast) {
		return 0, 0, 0
	}
	ref, literal := e.Args[0], e.Args[1]
	if ref.Form == logical.Literal {
		ref, literal, below = literal, ref, !below
	}
	if ref.Form != logical.Ref || literal.Form != logical.Literal {
		return 0, 0, 0
	}
	switch f, limit := o.facts[ref.Column], number(literal.Type, *literal.Value); {
	case f.low >= f.high || math.IsNaN(limit):
		return 0, 0, 0
	case below:
		return ref.Column, f.low, min(limit, f.high)
	default:
		return ref.Column, max(limit, f.low), f.high
	}
}

func (o *optimizer) passingOne(e *expr, rows float64) float64 {
	switch {
	case e.Is(logical.And):
		return o.passing(e.Args, rows)
	case e.Is(logical.Or):
		failing := 1.0
		for _, arg := range e.Args {
			failing *= 1 - o.passing([]*expr{arg}, rows)
		}
		return 1 - failing
	case e.Is(logical.Not):
		return max(1-o.passing(e.Args, rows), equalShare)
	case e.Is(logical.Unequal):
		return 1 - equalShare
	case e.Is(logical.IsNull), e.Is(logical.Like):
		return equalShare
	case isEquality(e), e.Is(logical.In):
		each := equalShare
		for _, side := range e.Args[:2] {
			if f, known := o.facts[side.Column]; side.Form == logical.Ref && known {
				each = 1 / f.domain
			}
		}
		return min(each*float64(len(e.Args)-1), 1)
	}
	return otherShare
}
