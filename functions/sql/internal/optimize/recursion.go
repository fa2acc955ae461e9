package optimize

import "example.com/drover/functions/sql/internal/logical"

// lowerRecursion makes each round of a recursive UNION give only rows that are new.
func (o *optimizer) lowerRecursion(tree *node) *node {
	return tree.Rewrite(func(n *node) *node {
		if n.Op != logical.Recurse || !n.Distinct {
			return n
		}
		seen := &node{Op: logical.Previous, Table: n.Table, Distinct: true, Columns: o.fresh(n.Columns)}
		for i, input := range n.Inputs {
			// A query may give one column twice, and a group's keys differ.
			input = project(input, o.fresh(input.Columns), refs(input.Columns))
			n.Inputs[i] = distinct(input, input.Columns)
		}
		for i := range seen.Columns {
			seen.Fields = append(seen.Fields, i)
		}
		n.Inputs[1] = join(logical.Anti, n.Inputs[1], seen, same(n.Inputs[1].Columns, seen.Columns)...)
		return n
	})
}
