package bind_test

import (
	"fmt"
	"maps"
	"slices"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/table/column"
)

// sound checks what the optimiser relies on: each column is made once, and named
// only where it is in reach, with its own type.
func sound(q *logical.Query) error {
	c := &checker{query: q, made: map[logical.ID]bool{}, seen: map[*logical.Node]bool{}}
	for _, common := range q.Common {
		c.node(common, reach{})
		c.commons++
	}
	c.node(q.Root, reach{})
	c.require(len(q.Names) == len(q.Root.Columns), q.Root, "has other columns than names")
	return c.err
}

type checker struct {
	query   *logical.Query
	made    map[logical.ID]bool
	seen    map[*logical.Node]bool
	commons int
	err     error
}

type reach map[logical.ID]column.Type

func (r reach) with(nodes ...*logical.Node) reach {
	r = maps.Clone(r)
	for _, n := range nodes {
		for _, c := range n.Columns {
			r[c.ID] = c.Type
		}
	}
	return r
}

func (c *checker) require(ok bool, n *logical.Node, fault string) {
	if !ok && c.err == nil {
		c.err = fmt.Errorf("%s: %s", n, fault)
	}
}

func (c *checker) node(n *logical.Node, outer reach) {
	c.require(!c.seen[n], n, "is in two places")
	c.seen[n] = true
	for i, input := range n.Inputs {
		if i == 1 && n.Op == logical.Join {
			c.node(input, outer.with(n.Inputs[0]))
		} else {
			c.node(input, outer)
		}
		if n.Op == logical.Union || n.Op == logical.Recurse {
			c.require(slices.EqualFunc(logical.Types(input.Columns), logical.Types(n.Columns), column.Type.Equal), n, "has inputs of other types")
		}
	}
	own, all, given := reach{}.with(n.Inputs...), outer.with(n.Inputs...), map[logical.ID]bool{}
	for i, out := range n.Columns {
		if _, passed := own[out.ID]; n.Makes(i) {
			c.require(!c.made[out.ID], n, "makes a column again")
			c.made[out.ID] = true
		} else {
			c.require(passed && !given[out.ID], n, "passes on a column that it lacks, or twice")
		}
		given[out.ID] = true
	}
	n.EachID(func(id *logical.ID) {
		_, ok := own[*id]
		c.require(ok, n, "names a column that its input lacks")
	})
	c.require(n.Op != logical.Reuse || n.Table < c.commons, n, "reads a later common table")
	for _, e := range n.Conditions {
		c.require(e.Type.Kind == column.Bool, n, "has a condition that is not a boolean")
	}
	n.EachPart(func(e *logical.Expr) {
		if t, ok := all[e.Column]; e.Form == logical.Ref {
			c.require(ok && t.Equal(e.Type), n, "names a column that is out of reach")
		}
		if e.Query != nil {
			c.require(n.Op == logical.Filter || n.Op == logical.Project || n.Op == logical.Join, n, "has a subquery")
			c.require(e.Form == logical.Exists || len(e.Query.Columns) == 1, n, "has a subquery of several columns")
			c.node(e.Query, all)
		}
	})
}
