package bind

import (
	"slices"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/table/column"
)

// finish makes an operator ready for use. Expressions are shared freely until
// here, where each further use of a subquery becomes a copy.
func (b *binder) finish(at int, n *node) *node {
	n.At = at
	b.check(at, b.measureNode(n))
	b.spend(at, len(n.Columns))
	n.EachExpr(func(e *expr) *expr {
		return e.Rewrite(func(e *expr) *expr {
			b.spend(at, 1)
			if e.Query == nil {
				return e
			}
			if b.placed[e.Query] {
				e = new(*e)
				e.Query = b.clone(e.Query)
			}
			b.placed[e.Query] = true
			return e
		})
	})
	return n
}

func (b *binder) clone(tree *node) *node {
	tree.WalkAll(func(n *node) {
		b.spend(tree.At, nodeSize+len(n.Columns))
		n.EachPart(func(*expr) { b.spend(tree.At, 1) })
	})
	return b.out.Clone(tree)
}

// over finishes an operator that gives its input's columns, and then some more.
func (b *binder) over(input *node, n node, more ...logical.Column) *node {
	n.Inputs, n.Columns = []*node{input}, slices.Concat(input.Columns, more)
	return b.finish(input.At, &n)
}

func (b *binder) filter(input *node, condition *expr) *node {
	if condition == nil {
		return input
	}
	return b.over(input, node{Op: logical.Filter, Conditions: conjuncts(condition)})
}

func conjuncts(e *expr) (all []*expr) {
	if !e.Is(logical.And) {
		return []*expr{e}
	}
	for _, arg := range e.Args {
		all = append(all, conjuncts(arg)...)
	}
	return all
}

func (b *binder) oneRow(at int) *node {
	return b.finish(at, &node{Op: logical.Values, Rows: [][]*expr{{}}})
}

func (b *binder) distinct(input *node) *node {
	return b.over(input, node{Op: logical.Group, Keys: ids(input.Columns)})
}

// numbered adds a column that counts the rows with the same keys.
func (b *binder) numbered(input *node, keys []logical.ID, order []logical.SortKey) (*node, *expr) {
	number := b.out.NewColumn("row_number", column.Int.Type())
	call := logical.Aggregate{Name: "row_number", Type: number.Type, Frame: logical.Frame{End: logical.Bound{Edge: logical.Current}}}
	return b.over(input, node{Op: logical.Window, Keys: keys, Order: order, Calls: []logical.Aggregate{call}}, number), number.Expr()
}

// fresh returns new columns that stand for some others.
func (b *binder) fresh(like []logical.Column) []logical.Column {
	return each(like, func(c logical.Column) logical.Column {
		other := b.out.NewColumn(c.Name, c.Type)
		b.inherit(other.ID, c.ID)
		return other
	})
}

// inherit notes that one column holds the values of another.
func (b *binder) inherit(to, from logical.ID) {
	if why, ok := b.because[from]; ok {
		b.because[to] = why
	}
}

// A projection gathers expressions of an input's columns as columns.
type projection struct {
	b        *binder
	input    *node
	columns  []logical.Column
	exprs    []*expr
	unused   map[logical.ID]bool    // the input's columns that have not been passed on
	byNumber map[int]logical.Column // of the first known expressions
	known    int
	computes bool // some column is not the input's
}

func (b *binder) projection(input *node) *projection {
	return &projection{b: b, input: input, unused: setOf(input.Columns), byNumber: map[int]logical.Column{}}
}

// extension returns a projection that starts with all the input's columns.
func (b *binder) extension(input *node) *projection {
	p := b.projection(input)
	for _, c := range input.Columns {
		p.add(c.Expr(), c.Name)
	}
	return p
}

// add appends a column, even if there is one like it.
func (p *projection) add(e *expr, name string) logical.Column {
	c := logical.Column{ID: e.Column, Type: e.Type, Name: name}
	if e.Form == logical.Ref && p.unused[e.Column] {
		delete(p.unused, e.Column)
	} else {
		c, p.computes = p.b.out.NewColumn(name, e.Type), true
		p.b.inherit(c.ID, e.Column)
	}
	p.columns, p.exprs = append(p.columns, c), append(p.exprs, e)
	return c
}

// column returns the one that holds e, which it adds if need be.
func (p *projection) column(e *expr) logical.Column {
	for ; p.known < len(p.exprs); p.known++ {
		p.byNumber[p.b.number(p.exprs[p.known])] = p.columns[p.known]
	}
	if c, ok := p.byNumber[p.b.number(e)]; ok {
		return c
	}
	if e.Form == logical.Ref {
		return p.add(e, e.Name)
	}
	return p.add(e, "")
}

// id is column's ID, or 0 for nil.
func (p *projection) id(e *expr) logical.ID {
	if e == nil {
		return 0
	}
	return p.column(e).ID
}

// exactly returns an operator that gives the columns and no others.
func (p *projection) exactly() *node {
	if slices.EqualFunc(p.columns, p.input.Columns, func(a, b logical.Column) bool { return a.ID == b.ID }) {
		return p.input
	}
	return p.b.finish(p.input.At, &node{Op: logical.Project, Inputs: []*node{p.input}, Columns: p.columns, Exprs: p.exprs})
}

// atLeast returns an operator that gives the columns, among any others.
func (p *projection) atLeast() *node {
	if !p.computes {
		return p.input
	}
	return p.exactly()
}

// project returns an operator that gives exactly some expressions.
func (b *binder) project(input *node, exprs []*expr, names []string) *node {
	p := b.projection(input)
	for i, e := range exprs {
		p.add(e, names[i])
	}
	return p.exactly()
}

// each returns what fn makes of each of some things.
func each[T, U any](all []T, fn func(T) U) (made []U) {
	made = slices.Grow(made, len(all))
	for _, v := range all {
		made = append(made, fn(v))
	}
	return made
}

func refs(columns []logical.Column) []*expr { return each(columns, logical.Column.Expr) }

func ids(columns []logical.Column) []logical.ID {
	return each(columns, func(c logical.Column) logical.ID { return c.ID })
}

func setOf(columns []logical.Column) map[logical.ID]bool {
	set := make(map[logical.ID]bool, len(columns))
	for _, c := range columns {
		set[c.ID] = true
	}
	return set
}

// positions returns the numbers from 0 up to n.
func positions(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}
