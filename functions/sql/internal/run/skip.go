package run

import (
	"slices"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
)

// mayPass reports whether any of some rows could pass, given the stats of each input column.
func (s *selection) mayPass(stats func(int) format.Stats) bool {
	of := func(id logical.ID) format.Stats { return stats(logical.Position(s.input, id)) }
	return !slices.ContainsFunc(s.tests, func(t *test) bool {
		if t.sieve == nil {
			return !mayHold(t.condition, of)
		}
		own, keys, ty := stats(t.columns[0]), t.sieve.Stats(), s.input[t.columns[0]].Type
		return own.AllNull || own.Bounded && keys.Bounded && (column.Compare(ty, own.Min, keys.Max) > 0 || column.Compare(ty, own.Max, keys.Min) < 0)
	})
}

var mirrored = map[string]string{
	logical.Equal: logical.Equal, logical.Unequal: logical.Unequal, logical.Less: logical.More,
	logical.More: logical.Less, logical.AtMost: logical.AtLeast, logical.AtLeast: logical.AtMost,
}

func mayHold(e *logical.Expr, of func(logical.ID) format.Stats) bool {
	switch {
	case e.Is(logical.And):
		return !slices.ContainsFunc(e.Args, func(e *logical.Expr) bool { return !mayHold(e, of) })
	case e.Is(logical.Or):
		return slices.ContainsFunc(e.Args, func(e *logical.Expr) bool { return mayHold(e, of) })
	case e.Is(logical.In):
		return slices.ContainsFunc(e.Args[1:], func(one *logical.Expr) bool { return mayCompare(logical.Equal, e.Args[0], one, of) })
	case e.Is(logical.IsNull) && e.Args[0].Form == logical.Ref:
		return !of(e.Args[0].Column).NoNulls
	case e.Form == logical.Call && mirrored[e.Name] != "":
		return mayCompare(e.Name, e.Args[0], e.Args[1], of) && mayCompare(mirrored[e.Name], e.Args[1], e.Args[0], of)
	}
	return true
}

func mayCompare(how string, ref, literal *logical.Expr, of func(logical.ID) format.Stats) bool {
	if ref.Form != logical.Ref || literal.Form != logical.Literal {
		return true
	}
	stats := of(ref.Column)
	if stats.AllNull || literal.Value.Null || !stats.Bounded {
		return !stats.AllNull && !literal.Value.Null
	}
	low, high := column.Compare(ref.Type, stats.Min, *literal.Value), column.Compare(ref.Type, stats.Max, *literal.Value)
	switch how {
	case logical.Equal:
		return low <= 0 && high >= 0
	case logical.Unequal:
		return low != 0 || high != 0
	case logical.Less:
		return low < 0
	case logical.AtMost:
		return low <= 0
	case logical.More:
		return high > 0
	}
	return high >= 0
}
