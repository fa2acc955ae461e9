package optimize

import (
	"slices"

	"github.com/fxamacker/cbor/v2"

	"example.com/drover/functions/sql/internal/logical"
)

// shareTwins makes one common table of groupings that a query spells out more than once.
func (o *optimizer) shareTwins() {
	const largest = 64 // operators in a twin
	var groups []*node
	sizes, alike := map[*node]int{}, map[int]int{}
	o.eachTree(false, func(tree *node) *node {
		tree.WalkAll(func(n *node) {
			if n.Op == logical.Group && len(groups) < maxCopies/largest {
				n.WalkAll(func(*node) { sizes[n]++ })
				groups, alike[sizes[n]] = append(groups, n), alike[sizes[n]]+1
			}
		})
		return tree
	})
	spellings, twins := map[*node]string{}, map[string][]*node{}
	for _, n := range groups {
		if sizes[n] <= largest && alike[sizes[n]] > 1 && shareable(n) && !has(n, volatile) {
			spellings[n] = spelling(n)
			twins[spellings[n]] = append(twins[spellings[n]], n)
		}
	}
	slices.SortStableFunc(groups, func(a, b *node) int { return sizes[b] - sizes[a] })
	gone := map[*node]bool{}
	for _, n := range groups {
		same := slices.DeleteFunc(slices.Clone(twins[spellings[n]]), func(twin *node) bool { return gone[twin] })
		if len(same) < 2 {
			continue
		}
		reader := o.share(same[0])
		for _, twin := range same {
			twin.WalkAll(func(part *node) { gone[part] = true })
			*twin = node{Op: logical.Reuse, Table: reader.Table, Fields: slices.Clone(reader.Fields), Columns: twin.Columns}
		}
	}
}

// spelling is equal for trees that differ only in their columns' numbers and names, and their place in the query.
func spelling(tree *node) string {
	tree = new(logical.Query).Clone(tree)
	tree.WalkAll(func(n *node) {
		for i := range n.Columns {
			n.Columns[i].Name = ""
		}
		for i := range n.Calls {
			n.Calls[i].At = 0
		}
		n.At = 0
		n.EachExpr(func(e *expr) *expr {
			return e.Rewrite(func(e *expr) *expr {
				e = new(*e)
				if e.At = 0; e.Form == logical.Ref {
					e.Name = ""
				}
				return e
			})
		})
	})
	data, _ := cbor.Marshal(tree) // it is plain data
	return string(data)
}
