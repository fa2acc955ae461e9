package logical

// WalkAll is Walk that also enters subqueries.
func (n *Node) WalkAll(fn func(*Node)) {
	n.Walk(func(n *Node) {
		fn(n)
		n.EachPart(func(e *Expr) {
			if e.Query != nil {
				e.Query.WalkAll(fn)
			}
		})
	})
}

// EachPart calls fn for every part of n's own expressions.
func (n *Node) EachPart(fn func(*Expr)) {
	n.EachExpr(func(e *Expr) *Expr {
		e.Walk(fn)
		return e
	})
}

// Makes reports whether column i of n is not one that it merely passes on.
func (n *Node) Makes(i int) bool {
	id := n.Columns[i].ID
	switch n.Op {
	case Filter, Sort, Limit:
		return false
	case Project:
		return n.Exprs[i].Form != Ref || n.Exprs[i].Column != id
	case Join:
		return id == n.Mark
	case Group:
		return n.Sets != nil || i >= len(n.Keys)
	case Window, Unnest:
		return i >= len(n.Columns)-len(n.Calls)-len(n.Exprs)
	}
	return true
}

// eachMade calls fn for each column that a tree or its subqueries make.
func (n *Node) eachMade(fn func(Column)) {
	n.WalkAll(func(n *Node) {
		for i, c := range n.Columns {
			if n.Makes(i) {
				fn(c)
			}
		}
		for _, c := range n.Hidden {
			fn(c)
		}
	})
}

// Outer returns the columns that a tree names and does not make.
func (n *Node) Outer() (outer []Column) {
	known := map[ID]bool{}
	n.eachMade(func(c Column) { known[c.ID] = true })
	n.WalkAll(func(n *Node) {
		n.EachPart(func(e *Expr) {
			if e.Form == Ref && !known[e.Column] {
				known[e.Column], outer = true, append(outer, Column{e.Column, e.Type, e.Name})
			}
		})
	})
	return outer
}

// Clone returns a copy of a tree in which every column that it makes is new.
func (q *Query) Clone(tree *Node) *Node {
	tree = tree.Copy()
	fresh := map[ID]ID{}
	tree.eachMade(func(c Column) { fresh[c.ID] = q.NewColumn(c.Name, c.Type).ID })
	rename := func(id *ID) {
		if other, ok := fresh[*id]; ok {
			*id = other
		}
	}
	tree.WalkAll(func(n *Node) {
		n.EachID(rename)
		for i := range n.Columns {
			rename(&n.Columns[i].ID)
		}
		for i := range n.Hidden {
			rename(&n.Hidden[i].ID)
		}
		n.EachExpr(func(e *Expr) *Expr {
			return e.Rewrite(func(e *Expr) *Expr {
				if e.Form == Ref {
					e = new(*e)
					rename(&e.Column)
				}
				return e
			})
		})
	})
	return tree
}
