package optimize

import (
	"slices"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/scalar"
	"example.com/drover/functions/table/column"
)

// pushFilters moves each condition as near to the tables as it can go. A common
// table keeps the rows that any of its readers wants.
func (o *optimizer) pushFilters() {
	p := &pusher{optimizer: o, wanted: map[int][]*expr{}}
	o.Root = p.push(o.Root, nil)
	for _, i := range slices.Backward(o.commonOrder()) {
		o.Common[i] = p.push(o.Common[i], []*expr{connect(logical.Or, p.wanted[i])})
	}
}

type pusher struct {
	*optimizer
	wanted map[int][]*expr // by each reader of a common table
}

// push returns a tree with n's columns, and its rows for which some conditions hold.
func (p *pusher) push(n *node, conditions []*expr) *node {
	columns := slices.Clone(n.Columns)
	conditions = tidy(conditions)
	if slices.ContainsFunc(conditions, never) || isEmpty(n) || n.Op == logical.Limit && n.Count == 0 {
		return noRows(columns)
	}
	// One that is volatile stays where it is, since it is drawn once for each row there.
	kept, free := partition(conditions, scalar.Volatile)
	n, left := p.into(n, free)
	return only(filter(n, tidy(slices.Concat(left, kept))...), columns)
}

// tidy drops what is repeated or always true. Those that may fail keep their
// order and go last, since the others may be there to guard them.
func tidy(conditions []*expr) (out []*expr) {
	const compared = 200 // beyond so many, looking for repeats costs more than they do
	for _, e := range conjuncts(conditions...) {
		if !isTruth(e, true) && (scalar.Volatile(e) || !slices.ContainsFunc(out[:min(len(out), compared)], e.Equal)) {
			out = append(out, e)
		}
	}
	risky, safe := partition(out, scalar.MayFail)
	return append(safe, risky...)
}

// into pushes conditions into an operator, and returns those that must stay above it.
func (p *pusher) into(n *node, conditions []*expr) (_ *node, above []*expr) {
	var below []*expr
	switch n.Op {
	case logical.Scan:
		n.Conditions = conditions
		return n, nil
	case logical.Filter:
		if volatile(n) {
			return p.push(n.Inputs[0], n.Conditions), conditions
		}
		return p.push(n.Inputs[0], slices.Concat(n.Conditions, conditions)), nil
	case logical.Join:
		return p.intoJoin(n, conditions)
	case logical.Union:
		for i, input := range n.Inputs {
			n.Inputs[i] = p.push(input, rewritten(conditions, mapping(n.Columns, input.Columns)))
		}
		if n.Inputs = slices.DeleteFunc(n.Inputs, isEmpty); len(n.Inputs) == 0 {
			return noRows(n.Columns), nil
		}
		return n, nil
	case logical.Reuse:
		theirs := make([]logical.Column, len(n.Fields))
		for i, field := range n.Fields {
			theirs[i] = p.Common[n.Table].Columns[field]
		}
		wanted := implied(connect(logical.And, conditions), setOf(n.Columns))
		p.wanted[n.Table] = append(p.wanted[n.Table], substitute(wanted, mapping(n.Columns, theirs)))
		return n, conditions
	case logical.Project:
		below, above = throughProject(n, conditions)
	case logical.Sort:
		below = conditions
	case logical.Unnest:
		below, above = divide(conditions, setOf(n.Inputs[0].Columns))
	case logical.Group, logical.Window:
		below, above = throughKeys(n, conditions)
	default:
		above = conditions
	}
	for i, input := range n.Inputs {
		n.Inputs[i] = p.push(input, below)
	}
	if (n.Op == logical.Project || n.Op == logical.Sort || n.Op == logical.Group && len(n.Keys) > 0 && n.Sets == nil) && isEmpty(n.Inputs[0]) {
		return noRows(n.Columns), nil
	}
	return n, above
}

func rewritten(conditions []*expr, with map[logical.ID]*expr) []*expr {
	out := make([]*expr, len(conditions))
	for i, e := range conditions {
		out[i] = simplify(substitute(e, with))
	}
	return out
}

// divide returns the conditions on some columns, with what the others imply of them, and those others.
func divide(conditions []*expr, columns set) (within, others []*expr) {
	for _, e := range conditions {
		if !columns.covers(e) {
			within, others = append(within, implied(e, columns)), append(others, e)
		} else if lenient := forgiving(e); lenient != e {
			within, others = append(within, lenient), append(others, e)
		} else {
			within = append(within, e)
		}
	}
	return within, others
}

// forgiving returns a condition that holds also where one of e's casts from text
// would fail. Only that may move down, since the rows there may be dropped before
// they reach e. What may be a join's key is returned as it is.
func forgiving(e *expr) *expr {
	if isEquality(e) && len(logical.Refs(e.Args[0])) > 0 && len(logical.Refs(e.Args[1])) > 0 {
		return e
	}
	var failures []*expr
	tried := e.Rewrite(func(e *expr) *expr {
		if e.Is(logical.Cast) && e.Args[0].Type.Kind == column.Text {
			e = &expr{Form: logical.Call, Name: logical.TryCast, Type: e.Type, Args: e.Args}
			failures = append(failures, logical.Test(logical.IsNull, e))
		}
		return e
	})
	if failures == nil {
		return e
	}
	return logical.Test(logical.Or, append(failures, tried)...)
}

func throughKeys(n *node, conditions []*expr) (below, above []*expr) {
	if n.Sets != nil || len(n.Keys) == 0 {
		return nil, conditions
	}
	keys := set{}
	for _, id := range n.Keys {
		keys[id] = true
	}
	return divide(conditions, keys)
}

// throughProject lets a condition on a computed column pass only if it is small
// and may go further, since the column is then computed twice.
func throughProject(n *node, conditions []*expr) (below, above []*expr) {
	const mostParts = 30
	further := has(n.Inputs[0], func(n *node) bool { return n.Op == logical.Join || n.Op == logical.Group || n.Op == logical.Union })
	passing, with := set{}, map[logical.ID]*expr{}
	for i, e := range n.Exprs {
		with[n.Columns[i].ID] = e
		passing[n.Columns[i].ID] = e.Form != logical.Call || further && parts(e) <= mostParts && !scalar.Volatile(e) && !scalar.MayFail(e)
	}
	below, above = divide(conditions, passing)
	for _, e := range below {
		if grown := substitute(e, with); parts(grown) > parts(e) && parts(grown) > 10*mostParts {
			return nil, conditions
		}
	}
	return rewritten(below, with), above
}

func parts(e *expr) (n int) {
	e.Walk(func(*expr) { n++ })
	return n
}
