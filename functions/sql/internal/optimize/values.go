package optimize

import (
	"slices"

	"example.com/drover/functions/sql/internal/logical"
)

// mergeValues makes one Values of SELECTs without FROM that follow one another
// in a union, since each would otherwise be a stage.
func mergeValues(n *node) *node {
	switch {
	case n.Op == logical.Project && isOneRow(n.Inputs[0]) && !slices.ContainsFunc(n.Inputs[0].Rows[0], func(e *expr) bool { return e.Form != logical.Literal }):
		row := map[logical.ID]*expr{}
		for i, c := range n.Inputs[0].Columns {
			row[c.ID] = n.Inputs[0].Rows[0][i]
		}
		return &node{Op: logical.Values, Columns: n.Columns, Rows: [][]*expr{rewritten(n.Exprs, row)}}
	case n.Op == logical.Union:
		merged := n.Inputs[:1]
		for _, input := range n.Inputs[1:] {
			if last := merged[len(merged)-1]; last.Op == logical.Values && input.Op == logical.Values {
				last.Rows = append(last.Rows, input.Rows...)
			} else {
				merged = append(merged, input)
			}
		}
		n.Inputs = merged
	}
	return n
}
