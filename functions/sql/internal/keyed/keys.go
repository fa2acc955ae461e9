package keyed

import (
	"slices"
	"strings"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/table/cells"
	"example.com/drover/functions/table/column"
)

// maxRanges is the most that a scan seeks one by one. For more, it reads from the first to the last.
const maxRanges = 256

// Position returns which of a scan's fields is the key, as bytes, or -1.
func Position(fields []column.Field) int {
	return slices.IndexFunc(fields, func(f column.Field) bool { return f.Name == Key && verbatim(f.Type) })
}

// Keys returns ranges, in order and apart, that hold every key for which the conditions of a
// scan of some fields may be true; or nil for all keys.
func Keys(scan *logical.Node, fields []column.Field) []cells.Range {
	at := Position(fields)
	if at < 0 {
		return nil
	}
	return rangesOf(logical.Test(logical.And, scan.Conditions...), slices.Concat(scan.Columns, scan.Hidden)[at].ID)
}

// Few reports whether ranges are some single keys, which are not worth more than one task.
func Few(ranges []cells.Range) bool {
	return ranges != nil && len(ranges) <= 16 && !slices.ContainsFunc(ranges, func(r cells.Range) bool { return r != cells.Only(r.From) })
}

// Both returns the keys that are in two lists of ranges, of which nil has all.
func Both(a, b []cells.Range) (both []cells.Range) {
	if a == nil {
		return b
	} else if b == nil {
		return a
	}
	for _, r := range a {
		for _, other := range b {
			both = append(both, r.Within(other))
		}
	}
	return bounded(both)
}

func bounded(ranges []cells.Range) []cells.Range {
	if ranges = sortedApart(ranges); len(ranges) > maxRanges {
		return []cells.Range{{From: ranges[0].From, To: ranges[len(ranges)-1].To}}
	}
	return ranges
}

func rangesOf(e *logical.Expr, key logical.ID) (ranges []cells.Range) {
	switch {
	case e.Is(logical.And):
		for _, arg := range e.Args {
			ranges = Both(ranges, rangesOf(arg, key))
		}
		return ranges
	case e.Is(logical.Or), e.Is(logical.In):
		for i, arg := range e.Args {
			if e.Is(logical.In) && i == 0 {
				continue
			} else if e.Is(logical.In) {
				arg = logical.Test(logical.Equal, e.Args[0], arg)
			}
			some := rangesOf(arg, key)
			if some == nil {
				return nil
			}
			ranges = append(ranges, some...)
		}
		return bounded(ranges)
	case e.Form != logical.Call || len(e.Args) != 2:
		return nil
	}
	how, ref, literal := e.Name, e.Args[0], e.Args[1]
	if ref.Form == logical.Literal {
		how, ref, literal = mirrored[how], literal, ref
	}
	if ref.Form != logical.Ref || ref.Column != key || literal.Form != logical.Literal || literal.Value.Null || literal.Type.Storage() != column.Texts {
		return nil
	}
	if r, ok := rangeOf(how, literal.Value.Text); ok {
		return bounded([]cells.Range{r})
	}
	return nil
}

var mirrored = map[string]string{
	logical.Equal: logical.Equal, logical.Less: logical.More, logical.More: logical.Less, logical.AtMost: logical.AtLeast, logical.AtLeast: logical.AtMost,
}

func rangeOf(how, text string) (cells.Range, bool) {
	switch at := cells.Only(text); how {
	case logical.Equal:
		return at, true
	case logical.Less:
		return cells.Range{To: max(text, "\x00")}, true // no key is empty
	case logical.AtMost:
		return cells.Range{To: at.To}, true
	case logical.More:
		return cells.Range{From: at.To}, true
	case logical.AtLeast:
		return cells.Range{From: text}, true
	case "starts_with", "prefix":
		return cells.Prefixed(text), true
	case logical.Like:
		return cells.Prefixed(text[:strings.IndexAny(text+"%", `%_\`)]), true
	}
	return cells.Range{}, false
}

// sortedApart returns ranges in order, with those that overlap joined.
func sortedApart(ranges []cells.Range) []cells.Range {
	ranges = slices.DeleteFunc(ranges, cells.Range.Empty)
	slices.SortFunc(ranges, func(a, b cells.Range) int { return strings.Compare(a.From, b.From) })
	apart := []cells.Range{}
	for _, r := range ranges {
		if n := len(apart) - 1; n < 0 || apart[n].Past(r.From) {
			apart = append(apart, r)
		} else if r.To == "" || apart[n].Past(r.To) {
			apart[n].To = r.To
		}
	}
	return apart
}
