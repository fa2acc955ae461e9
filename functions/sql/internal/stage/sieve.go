package stage

import (
	"slices"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/physical"
)

// A sieve is on its way down to a scan. Its Edge is nil while that is awaited, and then the scan waits too.
type sieve = physical.Sieve

func awaited(sieves []sieve) bool {
	return slices.ContainsFunc(sieves, func(s sieve) bool { return s.Edge == nil })
}

// sink returns the sieves on an operator's columns that can be applied to one of its inputs.
func sink(n *node, input int, sieves []sieve) (below []sieve) {
	for _, s := range sieves {
		if s.Column = origin(n, input, s.Column); s.Column != 0 {
			below = append(below, s)
		}
	}
	return below
}

// origin returns a column of an input such that a row of it can matter only to
// the operator's rows that have its value, or NULL, in the given column. It returns 0 if there is none.
func origin(n *node, input int, id logical.ID) logical.ID {
	switch n.Op {
	case logical.Project:
		if e := n.Exprs[logical.Position(n.Columns, id)]; e.Form == logical.Ref {
			return e.Column
		}
		return 0
	case logical.Union:
		return n.Inputs[input].Columns[logical.Position(n.Columns, id)].ID
	case logical.Group, logical.Window:
		if n.Sets != nil || !slices.Contains(n.Keys, id) {
			return 0
		}
	case logical.Limit, logical.Recurse:
		return 0
	case logical.Join:
		if n.Kind == logical.Full || input == 1 && n.Kind == logical.Single && n.Inputs[1].Has(id) {
			return 0
		}
		for _, pair := range n.Pairs {
			if input == 1 && pair.Left == id {
				return pair.Right
			} else if input == 0 && pair.Right == id && n.Kind == logical.Inner {
				return pair.Left
			}
		}
	}
	if n.Inputs[input].Has(id) {
		return id
	}
	return 0
}

// reach returns how many rows a sieve on a column of an operator would meet.
func reach(n *node, id logical.ID) (rows float64) {
	if n.Op == logical.Scan || n.Op == logical.Reuse {
		return n.Estimate
	}
	for i, input := range n.Inputs {
		if below := origin(n, i, id); below != 0 {
			rows += reach(input, below)
		}
	}
	return rows
}

// whole reports whether an operator gives every row of a table, whose keys would hardly sieve anything.
func whole(n *node) bool {
	if n.Op == logical.Project {
		return whole(n.Inputs[0])
	}
	return n.Op == logical.Scan && len(n.Conditions) == 0
}
