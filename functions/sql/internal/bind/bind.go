// Package bind gives a parsed statement its meaning: it finds what names refer
// to, checks types, and makes a plain tree of operators for the optimiser.
package bind

import (
	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/syntax"
	"example.com/drover/functions/table/format"
)

// A Catalog knows the tables of [syntax.Sources].
type Catalog interface {
	// Table returns a table's columns, and the index by which a scan names it. It
	// is asked at each mention; those of one table have the same [syntax.Source.Key].
	Table(syntax.Source) (index int, columns []format.Column, err error)
}

type (
	expr = logical.Expr
	node = logical.Node
)

// A binder's methods end with [logical.Fail] at the first fault.
type binder struct {
	limits
	numbering
	out     *logical.Query
	catalog Catalog
	params  Params

	describing bool // no row will be read
	composed   bool // see [syntax.Statement]
	commons    map[*syntax.Common]*common
	recursions int
	because    map[logical.ID]string // why a column has its type, where that may surprise
	late       map[logical.ID]bool   // see lateColumn
	placed     map[*node]bool        // the subqueries that belong to an operator
}

// Bind returns the query of a statement. Its errors are of type [logical.Error].
// The names of its columns may repeat.
func Bind(s *syntax.Statement, catalog Catalog, params Params) (_ *logical.Query, err error) {
	defer logical.Catch(&err)
	out := &logical.Query{}
	b := &binder{
		limits: newLimits(out, s.Bytes), numbering: newNumbering(), out: out, catalog: catalog, params: params,
		describing: s.Kind == syntax.Describe, composed: s.Composed,
		commons: map[*syntax.Common]*common{}, because: map[logical.ID]string{}, late: map[logical.ID]bool{}, placed: map[*node]bool{},
	}
	r := b.query(nil, s.Query)
	out.Root, out.Names = r.node, r.names
	return out, nil
}

// A result is a bound query, with a name for each column of its node.
type result struct {
	node  *node
	names []string
}

func (b *binder) query(outer *scope, q *syntax.Query) result {
	b.descend(q.At)
	defer b.ascend()
	b.define(outer, q.With)
	var r result
	switch {
	case q.Block != nil:
		r = b.block(outer, b.from(outer, q.Block.From, q.At), q.Block, q.Order, q.At)
	case q.Set != nil:
		r = b.sorted(outer, b.set(outer, q.Set), q)
	default:
		r = b.sorted(outer, b.values(outer, q), q)
	}
	r.node = b.limit(r.node, q)
	return r
}
