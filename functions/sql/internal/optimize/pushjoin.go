package optimize

import (
	"slices"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/scalar"
)

// intoJoin divides conditions from above, and the join's own, among its sides.
// An outer join whose rows without a match they would drop becomes a plainer one.
func (p *pusher) intoJoin(n *node, conditions []*expr) (_ *node, above []*expr) {
	left, right := n.Inputs[0], n.Inputs[1]
	if n.Kind == logical.Full && rejectsNulls(conditions, right.Columns) {
		n.Kind, left, right = logical.Left, right, left
	} else if n.Kind == logical.Full && rejectsNulls(conditions, left.Columns) {
		n.Kind = logical.Left
	}
	if n.Kind == logical.Left && rejectsNulls(conditions, right.Columns) {
		n.Kind = logical.Inner
	}
	fixed, on := partition(tidy(n.Conditions), scalar.Volatile)
	ofLeft, ofRight := setOf(left.Columns), setOf(right.Columns)
	var toLeft, toRight, more []*expr
	switch n.Kind {
	case logical.Full:
		above = conditions
	case logical.Inner, logical.Semi:
		on = slices.Concat(on, conditions)
		toLeft, on = divide(append(on, carried(on, on)...), ofLeft)
		toRight, on = divide(on, ofRight)
	default:
		toLeft, above = divide(conditions, ofLeft)
		more, _ = partition(carried(toLeft, on), ofRight.covers)
		toRight, on = divide(on, ofRight)
	}
	left, right = p.push(left, toLeft), p.push(right, append(toRight, more...))
	n = rejoin(n, left, right, slices.Concat(on, fixed)...)
	if isEmpty(left) && n.Kind != logical.Full || isEmpty(right) && (n.Kind == logical.Inner || n.Kind == logical.Semi) {
		return noRows(n.Columns), nil
	}
	return n, above
}

// carried returns b < 5 for a < 5 among some conditions and a = b among the equalities.
func carried(conditions, equalities []*expr) (out []*expr) {
	for _, e := range conditions {
		if e.Form != logical.Call || opposites[e.Name] == "" && !e.Is(logical.In) || e.Args[0].Form != logical.Ref ||
			slices.ContainsFunc(e.Args[1:], func(arg *expr) bool { return arg.Form != logical.Literal }) {
			continue
		}
		for _, equal := range equalities {
			for side := range 2 {
				if joinsColumns(equal) && equal.Args[side].Equal(e.Args[0]) {
					out = append(out, logical.Test(e.Name, append([]*expr{equal.Args[1-side]}, e.Args[1:]...)...))
				}
			}
		}
	}
	return out
}

// joinsColumns reports whether e says that two columns of one type are equal.
func joinsColumns(e *expr) bool {
	return e.Is(logical.Equal) && e.Args[0].Form == logical.Ref && e.Args[1].Form == logical.Ref &&
		e.Args[0].Column != e.Args[1].Column && e.Args[0].Type.Equal(e.Args[1].Type)
}
