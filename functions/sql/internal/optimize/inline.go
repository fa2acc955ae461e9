package optimize

import "example.com/drover/functions/sql/internal/logical"

// inline puts a common table in the place of its reader if it has only one, or
// if reading its tables again costs less than keeping its rows.
func (o *optimizer) inline() {
	uses := map[int]int{}
	o.eachTree(false, func(tree *node) *node {
		tree.WalkAll(func(n *node) {
			if n.Op == logical.Reuse {
				uses[n.Table]++
			}
		})
		return tree
	})
	o.eachTree(false, func(tree *node) *node {
		var readers []*node
		tree.WalkAll(func(n *node) {
			if n.Op == logical.Reuse && (uses[n.Table] == 1 || cheap(o.Common[n.Table])) {
				readers = append(readers, n)
			}
		})
		for _, n := range readers {
			o.expand(n, uses[n.Table] > 1)
		}
		return tree
	})
}

// expand turns a reader into its common table, or a copy of it.
func (o *optimizer) expand(reader *node, copied bool) {
	body := o.Common[reader.Table]
	if copied {
		body = o.clone(body)
	}
	exprs := make([]*expr, len(reader.Fields))
	for i, field := range reader.Fields {
		exprs[i] = body.Columns[field].Expr()
	}
	*reader = *project(body, reader.Columns, exprs)
}

func cheap(tree *node) bool {
	const most = 12
	size := 0
	return !has(tree, func(n *node) bool {
		switch size++; n.Op {
		case logical.Scan, logical.Filter, logical.Project, logical.Union, logical.Values, logical.Series:
			return size > most || volatile(n)
		}
		return true
	})
}
