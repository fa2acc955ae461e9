package bind

import (
	"slices"
	"strconv"
	"strings"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/scalar"
	"example.com/drover/functions/sql/internal/syntax"
	"example.com/drover/functions/table/column"
)

func (b *binder) set(outer *scope, set *syntax.Set) result {
	inputs := each(set.Inputs, func(q *syntax.Query) result { return b.query(outer, q) })
	names, rows := inputs[0].names, each(inputs, func(r result) []*expr { return refs(r.node.Columns) })
	if set.ByName {
		names, rows = b.alignByName(set, inputs)
	}
	for i, row := range rows {
		checkWidths(set, set.Inputs[i], len(names), len(row))
	}
	eachColumn(rows, func(_ int, values []*expr) []*expr { return b.widest(set.At, values) })
	nodes := make([]*node, len(inputs))
	for i, input := range inputs {
		nodes[i] = b.project(input.node, rows[i], names)
	}
	if set.Op != "UNION" {
		return result{b.match(set, nodes[0], nodes[1]), names}
	}
	n := b.union(set.At, nodes)
	if !set.All {
		n = b.distinct(n)
	}
	return result{n, names}
}

func checkWidths(set *syntax.Set, input *syntax.Query, first, this int) {
	if this != first {
		logical.Fail(input.At, "the queries of %s must have as many columns: the first has %d, and this has %d", set.Op, first, this)
	}
}

// eachColumn replaces each column of some rows by what fn makes of it.
func eachColumn(rows [][]*expr, fn func(int, []*expr) []*expr) {
	for j := range rows[0] {
		for i, e := range fn(j, each(rows, func(row []*expr) *expr { return row[j] })) {
			rows[i][j] = e
		}
	}
}

// widest casts the columns of a set operation to one type. Text holds whatever is mixed with it.
func (b *binder) widest(at int, values []*expr) []*expr {
	unified, err := scalar.Unify(values...)
	if err != nil && slices.ContainsFunc(values, func(e *expr) bool { return e.Type.Kind == column.Text }) {
		return each(values, func(e *expr) *expr { return b.cast(at, e, column.Text.Type()) })
	}
	b.must(at, err, values...)
	return unified
}

// alignByName returns the names of all the inputs' columns, and each input's value for each.
func (b *binder) alignByName(set *syntax.Set, inputs []result) (names []string, rows [][]*expr) {
	position := map[string]int{}
	for _, input := range inputs {
		for _, name := range input.names {
			if key := strings.ToLower(name); position[key] == 0 {
				names = append(names, name)
				position[key] = len(names)
			}
		}
	}
	absent := null(column.Null.Type())
	for i, input := range inputs {
		b.spend(set.At, len(names))
		row := slices.Repeat([]*expr{absent}, len(names))
		for j, name := range input.names {
			value := &row[position[strings.ToLower(name)]-1]
			if *value != absent {
				logical.Fail(set.Inputs[i].At, "UNION BY NAME cannot take a query with two columns named %q", name)
			}
			*value = input.node.Columns[j].Expr()
		}
		rows = append(rows, row)
	}
	return names, rows
}

func (b *binder) union(at int, inputs []*node) *node {
	n := &node{Op: logical.Union, Inputs: inputs, Columns: b.fresh(inputs[0].Columns)}
	for _, input := range inputs[1:] {
		for i, c := range input.Columns {
			b.inherit(n.Columns[i].ID, c.ID)
		}
	}
	return b.finish(at, n)
}

// match lowers INTERSECT or EXCEPT. With ALL, the nth copy of a row matches only the nth.
func (b *binder) match(set *syntax.Set, left, right *node) *node {
	n := &node{Op: logical.Join, Kind: logical.Semi, Columns: slices.Clone(left.Columns)}
	if set.Op == "EXCEPT" {
		n.Kind = logical.Anti
	}
	for i, c := range left.Columns {
		n.Conditions = append(n.Conditions, logical.Test(logical.Same, c.Expr(), right.Columns[i].Expr()))
	}
	if set.All {
		var l, r *expr
		left, l = b.numbered(left, ids(left.Columns), nil)
		right, r = b.numbered(right, ids(right.Columns), nil)
		n.Conditions = append(n.Conditions, logical.Test(logical.Equal, l, r))
	} else {
		left = b.distinct(left)
	}
	n.Inputs = []*node{left, right}
	return b.finish(set.At, n)
}

// rows binds lists of one length, whose values at each position get one type.
func (b *binder) rows(s *scope, lists [][]*syntax.Expr) [][]*expr {
	rows := each(lists, func(list []*syntax.Expr) []*expr {
		if len(list) != len(lists[0]) {
			logical.Fail(list[0].At, "this row has %s, and the first has %d", count(len(list), "value"), len(lists[0]))
		}
		return b.exprList(s, list)
	})
	eachColumn(rows, func(j int, values []*expr) []*expr { return b.unify(lists[0][j].At, values...) })
	return rows
}

func (b *binder) values(outer *scope, q *syntax.Query) result {
	rows := b.rows(bare(outer, "VALUES"), q.Rows)
	names := each(positions(len(rows[0])), func(i int) string { return "col" + strconv.Itoa(i) })
	// Only a projection may hold a subquery or an outer column.
	if slices.ContainsFunc(rows, func(row []*expr) bool { return slices.ContainsFunc(row, readsRows) }) {
		inputs := each(rows, func(row []*expr) *node { return b.project(b.oneRow(q.At), row, names) })
		if len(inputs) == 1 {
			return result{inputs[0], names}
		}
		return result{b.union(q.At, inputs), names}
	}
	n := &node{Op: logical.Values, Rows: rows}
	for i, name := range names {
		n.Columns = append(n.Columns, b.out.NewColumn(name, rows[0][i].Type))
	}
	return result{b.finish(q.At, n), names}
}

func readsRows(e *expr) bool {
	return e.Form == logical.Ref || e.Query != nil || slices.ContainsFunc(e.Args, readsRows)
}
