package queries

import (
	"fmt"
	"slices"
)

// A relation is a query, or something for FROM.
type relation struct {
	sql     string
	columns []value
	rows    int      // at most
	key     []string // if any, expressions in which no two rows agree
}

// mostRows is about the most rows, or pairs of rows, that any part of a query meets.
const mostRows = 100_000

// table returns a table that can be read so many times.
func (g *generator) table(times int) relation {
	size := sizes[pick(g, 0, 1, 2, 3, 3, 3, 4, 4, 4, 5, 5, 5, 5, 6, 6, 7, 7)]
	for size.rows > 1 && size.rows*times > mostRows {
		size = sizes[g.IntN(len(sizes))]
	}
	alias := g.name("t")
	r := relation{sql: size.name + " " + alias, rows: max(size.rows, 1), key: []string{alias + ".id"}}
	for _, c := range schema {
		r.columns = append(r.columns, value{alias + "." + c.name, c.kind})
	}
	return r
}

// aliased returns a query's rows under a new name, and how FROM reads them.
func (g *generator) aliased(source string, q relation) relation {
	alias := g.name("t")
	r := relation{sql: fmt.Sprintf("%s %s(%s)", source, alias, commas(texts(q.columns))), rows: q.rows}
	for _, c := range q.columns {
		r.columns = append(r.columns, value{alias + "." + c.sql, c.kind})
	}
	for _, name := range q.key {
		r.key = append(r.key, alias+"."+name)
	}
	return r
}

// shape returns the kinds of a query's columns.
func (g *generator) shape() []kind {
	kinds := []kind{integer}
	for range g.IntN(4) {
		kinds = append(kinds, g.kind())
	}
	return kinds
}

func (g *generator) source(s scope) relation {
	switch {
	case len(s.common) > 0 && !g.oneIn(3):
		if c := pick(g, s.common...); c.rows*s.times <= mostRows {
			return g.aliased(c.sql, c)
		}
	case g.nested > 0 && g.oneIn(4):
		q := g.query(s, g.shape())
		return g.aliased("("+q.sql+")", q)
	case g.oneIn(25):
		kinds, rows := g.shape(), make([]string, 1+g.IntN(3))
		for i := range rows {
			rows[i] = "(" + commas(g.exprs(scope{outer: s.outer, flat: true}, kinds)) + ")"
		}
		return g.aliased("(VALUES "+commas(rows)+")", g.result("", kinds, len(rows)))
	case g.oneIn(40):
		return g.aliased(pick(g, "range(5)", "generate_series(3, -1, -2)", "range(0)"), g.result("", []kind{integer}, 5))
	}
	return g.table(s.times)
}

func (g *generator) from(s scope) relation {
	left := g.source(s)
	for range pick(g, 0, 0, 0, 1, 1, 2, 3) {
		left = g.join(s, left)
	}
	return left
}

func (g *generator) join(s scope, left relation) relation {
	how, on, each := pick(g, "JOIN", "JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN", "SEMI JOIN", "ANTI JOIN"), "", s
	if each.times *= left.rows; how != "LEFT JOIN" && len(s.outer) > 0 && !g.oneIn(5) {
		how = "JOIN" // DuckDB refuses some others in a correlated subquery
	}
	var right relation
	rows := 0
	switch {
	case g.nested > 0 && g.oneIn(6):
		each.outer = slices.Concat(s.outer, left.columns)
		q := g.query(each, g.shape())
		how, right, on = pick(g, "JOIN", "LEFT JOIN"), g.aliased("LATERAL ("+q.sql+")", q), "true"
	case g.oneIn(15):
		elements := "unnest(" + g.expr(scope{own: left.columns, flat: true}, list, 1) + ")"
		how, right, on = "JOIN", g.aliased(elements, g.result("", []kind{integer}, 3)), "true"
	case g.oneIn(3) || each.times > mostRows/20 && g.oneIn(2): // by a unique key, so that both sides may be large
		right = g.table(s.times)
		on, rows = g.among(left.columns, integer)+" = "+right.key[0], left.rows+right.rows
	case g.oneIn(8):
		right = g.join(each, g.source(each))
		right.sql = "(" + right.sql + ")"
	default:
		right = g.source(each)
	}
	joined := relation{columns: slices.Concat(left.columns, right.columns), rows: rows}
	if rows == 0 {
		joined.rows = left.rows*right.rows + 1
	}
	// In the condition of any but an inner join, DuckDB refuses most subqueries and columns of an outer query.
	s.own, s.times = joined.columns, s.times*joined.rows
	if how == "FULL JOIN" || how != "JOIN" && !g.oneIn(8) {
		s.outer, s.flat = nil, true
	}
	if on == "" {
		on = pick(g, g.relate(left.columns, right.columns), g.relate(left.columns, right.columns)+" AND "+g.relate(right.columns, left.columns))
		on += g.fill(s, "{|||| AND <truth>| OR <truth>}", "", 1)
	} else if on != "true" {
		on += g.fill(s, "{|| AND <truth>}", "", 1)
	}
	if left.key != nil && right.key != nil {
		joined.key = slices.Concat(left.key, right.key)
	}
	if how == "SEMI JOIN" || how == "ANTI JOIN" {
		joined = left
	}
	joined.sql = fmt.Sprintf("%s %s %s ON %s", left.sql, how, right.sql, on)
	return joined
}
