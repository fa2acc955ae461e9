package optimize

import (
	"slices"

	"example.com/drover/functions/sql/internal/logical"
)

// splitDistinct turns a group whose calls all take the distinct values of one
// column into two groups, so that many tasks share the values of even one group.
func (o *optimizer) splitDistinct(n *node) *node {
	if n.Op != logical.Group || len(n.Calls) == 0 || n.Sets != nil || slices.ContainsFunc(n.Calls, func(c logical.Aggregate) bool {
		return !c.Distinct || len(c.Args) != 1 || !slices.Equal(c.Args, n.Calls[0].Args) || c.Filter != 0 || len(c.Order) > 0
	}) {
		return n
	}
	keys := slices.Clone(n.Columns[:len(n.Keys)])
	if value := n.Calls[0].Args[0]; !slices.Contains(n.Keys, value) {
		keys = append(keys, n.Inputs[0].Column(value))
	}
	n.Inputs[0] = distinct(n.Inputs[0], keys)
	for i := range n.Calls {
		n.Calls[i].Distinct = false
	}
	return n
}
