package logical

import "slices"

// Walk calls fn for n and every operator below it, but not those within subqueries.
func (n *Node) Walk(fn func(*Node)) {
	fn(n)
	for _, input := range n.Inputs {
		input.Walk(fn)
	}
}

// Rewrite replaces each operator by what fn makes of it, inputs first.
func (n *Node) Rewrite(fn func(*Node) *Node) *Node {
	for i, input := range n.Inputs {
		n.Inputs[i] = input.Rewrite(fn)
	}
	return fn(n)
}

// EachExpr replaces each of n's own expressions by what fn makes of it.
func (n *Node) EachExpr(fn func(*Expr) *Expr) {
	for _, list := range append([][]*Expr{n.Conditions, n.Exprs}, n.Rows...) {
		for i, e := range list {
			list[i] = fn(e)
		}
	}
}

// EachID calls fn for each column that n names outside its expressions and outputs.
func (n *Node) EachID(fn func(*ID)) {
	some := func(id *ID) {
		if *id != 0 {
			fn(id)
		}
	}
	order := func(keys []SortKey) {
		for i := range keys {
			fn(&keys[i].Column)
		}
	}
	some(&n.Mark)
	order(n.Order)
	for i := range n.Keys {
		fn(&n.Keys[i])
	}
	for i := range n.Pairs {
		fn(&n.Pairs[i].Left)
		fn(&n.Pairs[i].Right)
	}
	for i := range n.Calls {
		call := &n.Calls[i]
		for j := range call.Args {
			fn(&call.Args[j])
		}
		order(call.Order)
		some(&call.Filter)
		some(&call.Frame.Start.Column)
		some(&call.Frame.End.Column)
	}
}

// Copy returns a tree that shares no operator or list with n. Its columns are the same.
func (n *Node) Copy() *Node {
	c := *n
	c.Inputs, c.Rows, c.Calls = slices.Clone(n.Inputs), slices.Clone(n.Rows), slices.Clone(n.Calls)
	c.Columns, c.Hidden, c.Fields = slices.Clone(n.Columns), slices.Clone(n.Hidden), slices.Clone(n.Fields)
	c.Conditions, c.Exprs, c.Pairs = slices.Clone(n.Conditions), slices.Clone(n.Exprs), slices.Clone(n.Pairs)
	c.Keys, c.Order, c.Sets = slices.Clone(n.Keys), slices.Clone(n.Order), slices.Clone(n.Sets)
	for i, input := range c.Inputs {
		c.Inputs[i] = input.Copy()
	}
	for i, row := range c.Rows {
		c.Rows[i] = slices.Clone(row)
	}
	for i := range c.Calls {
		c.Calls[i].Args, c.Calls[i].Order = slices.Clone(c.Calls[i].Args), slices.Clone(c.Calls[i].Order)
	}
	c.EachExpr(func(e *Expr) *Expr {
		return e.Rewrite(func(e *Expr) *Expr {
			if e.Query != nil {
				e = new(*e)
				e.Query = e.Query.Copy()
			}
			return e
		})
	})
	return &c
}

// Column returns one of n's columns.
func (n *Node) Column(id ID) Column { return n.Columns[Position(n.Columns, id)] }

// Has reports whether n gives a column.
func (n *Node) Has(id ID) bool { return Position(n.Columns, id) >= 0 }

// Refs returns the columns that some expressions name, outside subqueries, each once.
func Refs(exprs ...*Expr) (ids []ID) {
	for _, e := range exprs {
		e.Walk(func(e *Expr) {
			if e.Form == Ref && !slices.Contains(ids, e.Column) {
				ids = append(ids, e.Column)
			}
		})
	}
	return ids
}
