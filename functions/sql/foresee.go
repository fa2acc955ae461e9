package sql

import (
	"cmp"
	"slices"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/physical"
	"example.com/drover/functions/sql/internal/run"
	"example.com/drover/functions/sql/internal/stage"
)

// foresee has the worker fetch what the query's scans will read of remote files. Scans
// wait for one another's keys, so each would otherwise wait for round trips of its own.
func foresee(t *mr.Task, plan *physical.Plan) {
	var scans []*logical.Node
	var find func(n *logical.Node, limited bool)
	find = func(n *logical.Node, limited bool) {
		switch n.Op {
		case logical.Limit:
			limited = true // the scans below may end early
		case logical.Sort, logical.Group, logical.Window:
			limited = false
		case logical.Scan:
			if !limited {
				scans = append(scans, n)
			}
		}
		for _, input := range n.Inputs {
			find(input, limited)
		}
	}
	for _, tree := range append(slices.Clone(plan.Query.Common), plan.Query.Root) {
		if tree != nil {
			find(tree, false)
		}
	}
	// The smaller tables run first.
	slices.SortStableFunc(scans, func(a, b *logical.Node) int { return cmp.Compare(plan.Tables[a.Table].Rows, plan.Tables[b.Table].Rows) })
	for _, n := range scans {
		scan, files := stage.ScanOf(plan.Tables[n.Table], n)
		run.Foresee(t, &physical.Fragment{Leaf: n, Scan: &scan}, files)
	}
}
