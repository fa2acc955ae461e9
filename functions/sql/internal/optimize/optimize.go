// Package optimize rewrites a bound query into one that tasks can run, and run
// quickly. Each rule has a file. Its choices depend only on the query and the tables.
package optimize

import (
	"errors"
	"slices"
	"time"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
)

// A Table is what is known of a table before it is read.
type Table struct {
	Rows    int64
	Columns []format.Column
}

// maxCopies limits the operators that rules may copy, since nested subqueries multiply them.
const maxCopies = 10000

type optimizer struct {
	*logical.Query
	tables []Table
	copies int
	err    error // the first; rules go on, and their result is dropped

	facts map[logical.ID]facts // of the columns of the operators that have an estimate
}

// Optimize rewrites a query in place. Afterwards it has no subqueries, its joins
// have Pairs, its operators have estimates, and unused Common entries are nil.
func Optimize(q *logical.Query, tables []Table, now time.Time) error {
	o := &optimizer{Query: q, tables: tables, facts: map[logical.ID]facts{}}
	o.inline()
	o.shareTwins()
	o.eachTree(false, func(n *node) *node { return o.removeSubqueries(n) })
	if o.err != nil {
		return o.err
	}
	o.eachTree(false, func(n *node) *node { return o.lowerRecursion(simplifyAll(n, now).Rewrite(mergeValues)) })
	o.pushFilters()
	o.eachTree(false, func(n *node) *node {
		return o.orderJoins(n.Rewrite(o.splitDistinct).Rewrite(o.markFirsts)).Rewrite(o.groupEarly).Rewrite(o.findPairs)
	})
	o.prune()
	return o.err
}

func (o *optimizer) refuse(at int, text string) {
	if o.err == nil {
		o.err = &logical.Error{At: at, Err: errors.New(text)}
	}
}

// eachTree replaces the root and each common table that is in use, those that
// are read before their readers or, for readersFirst, after them.
func (o *optimizer) eachTree(readersFirst bool, fn func(*node) *node) {
	order := o.commonOrder()
	if readersFirst {
		o.Root = fn(o.Root)
		slices.Reverse(order)
	}
	for _, i := range order {
		rewritten := fn(o.Common[i]) // which may add to the list
		o.Common[i] = rewritten
	}
	if !readersFirst {
		o.Root = fn(o.Root)
	}
}

// commonOrder lists the common tables that are in use, each after those that it reads.
func (o *optimizer) commonOrder() (order []int) {
	seen := map[int]bool{}
	var visit func(*node)
	visit = func(n *node) {
		if n.Op == logical.Reuse && !seen[n.Table] {
			seen[n.Table] = true
			o.Common[n.Table].WalkAll(visit)
			order = append(order, n.Table)
		}
	}
	o.Root.WalkAll(visit)
	return order
}

// These names are in nearly every line of the rules.
type (
	node = logical.Node
	expr = logical.Expr
)

var boolean = column.Bool.Type()
