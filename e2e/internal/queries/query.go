package queries

import (
	"fmt"
	"math/rand/v2"
	"slices"
)

// A Query reads [Tables].
type Query struct {
	SQL     string
	ordered bool
	kinds   []kind
}

// New returns the nth query of a seed.
func New(seed uint64, n int) Query {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, uint64(n)+1))}
	g.nested = pick(g, 1, 2, 3, 3, 4, 4, 6, 8)
	s, kinds := scope{times: 1}, g.shape()
	switch g.IntN(8) {
	case 0:
		kinds = append(kinds, rough)
		return Query{SQL: g.block(s, kinds, pick(g, plain, total, grouped)).sql, kinds: kinds}
	case 1, 2:
		return Query{SQL: g.sorted(g.unordered(s, kinds), g.oneIn(2)).sql, kinds: kinds, ordered: true}
	}
	return Query{SQL: g.query(s, kinds).sql, kinds: kinds}
}

// result names the columns of a query.
func (g *generator) result(sql string, kinds []kind, rows int) relation {
	r := relation{sql: sql, rows: rows}
	for _, k := range kinds {
		r.columns = append(r.columns, value{g.name("c"), k})
	}
	return r
}

func (g *generator) query(s scope, kinds []kind) relation {
	q := g.unordered(s, kinds)
	if g.oneIn(7) {
		return g.sorted(q, true)
	}
	return q
}

func (g *generator) direction() string {
	return pick(g, "", "", " DESC") + pick(g, "", "", " NULLS FIRST", " NULLS LAST")
}

// sorted sorts by every column, so that rows which tie are alike.
func (g *generator) sorted(q relation, limited bool) relation {
	var keys []string
	for _, i := range g.Perm(len(q.columns)) {
		keys = append(keys, fmt.Sprint(i+1, g.direction()))
	}
	if q.sql += " ORDER BY " + commas(keys); limited {
		count := pick(g, 0, 1, 2, 3, 5, 10, 3000)
		q.sql, q.rows = fmt.Sprint(q.sql, " LIMIT ", count, pick(g, "", "", " OFFSET 1", " OFFSET 4")), min(q.rows, count+1)
	}
	return q
}

func (g *generator) unordered(s scope, kinds []kind) relation {
	switch {
	case g.nested > 1 && g.oneIn(6):
		a, b := g.query(s, kinds), g.query(s, narrowed(kinds, g.oneIn(4)))
		how := pick(g, "UNION", "UNION ALL", "UNION ALL", "INTERSECT", "INTERSECT ALL", "EXCEPT", "EXCEPT ALL")
		return g.result(fmt.Sprintf("(%s) %s (%s)", a.sql, how, b.sql), kinds, a.rows+b.rows)
	case g.nested > 1 && g.oneIn(6):
		name := g.name("w")
		with, common := "WITH", relation{}
		if g.oneIn(4) {
			with, common = "WITH RECURSIVE", g.recursion(s, name)
		} else {
			common = g.query(pick(g, s, scope{common: s.common, times: 1}), g.shape())
		}
		with = fmt.Sprintf("%s %s(%s) AS (%s) ", with, name, commas(texts(common.columns)), common.sql)
		common.sql = name
		s.common = append(slices.Clone(s.common), common)
		q := g.block(s, kinds, pick(g, plain, plain, grouped))
		q.sql = with + q.sql
		return q
	}
	return g.block(s, kinds, pick(g, plain, plain, plain, plain, grouped, grouped, total))
}

// narrowed returns kinds that a set operation must widen to the given ones, if that is wanted.
func narrowed(kinds []kind, wanted bool) []kind {
	kinds = slices.Clone(kinds)
	for i, k := range kinds {
		if narrow := map[kind]kind{double: integer, wide: money, moment: date}[k]; wanted && narrow != "" {
			kinds[i] = narrow
		}
	}
	return kinds
}

// recursion ends by counting its rounds or, with UNION, by running out of values.
func (g *generator) recursion(around scope, name string) relation {
	const times = mostRows / 25
	g.nested--
	q := g.result("", []kind{integer, integer}, 0)
	first, step, last := g.table(times), g.table(times), g.aliased(name, q)
	s := scope{own: slices.Concat(step.columns, last.columns), outer: around.outer, flat: true}
	start := g.fill(scope{own: first.columns, outer: around.outer, flat: true}, "SELECT 0::BIGINT, <integer>::BIGINT FROM "+first.sql, "", 1)
	from := fmt.Sprintf("%s %s %s ON %s = %s", last.sql, pick(g, "JOIN", "LEFT JOIN"), step.sql, last.columns[1].sql, step.key[0])
	if round := last.columns[0].sql; g.oneIn(2) {
		q.sql = fmt.Sprintf("%s UNION ALL SELECT %s + 1, %s FROM %s WHERE %[2]s < 3", start, round, g.expr(s, integer, 1), from)
	} else {
		q.sql = fmt.Sprintf("%s UNION SELECT 1 - %s, %s %% 4 FROM %s", start, round, g.expr(s, integer, 1), from)
	}
	if g.oneIn(3) {
		s.own = last.columns
		q.sql = fmt.Sprintf("%s UNION ALL SELECT %s + 1, %s FROM %s WHERE %[2]s < 3", start, last.columns[0].sql, g.expr(s, integer, 2), last.sql)
	}
	q.rows = 4*first.rows + 16
	return q
}

// A grouping is a kind of SELECT.
type grouping int

const (
	plain grouping = iota
	grouped
	total // one row
)

func (g *generator) exprs(s scope, kinds []kind) (sql []string) {
	for _, k := range kinds {
		sql = append(sql, g.expr(s, k, g.IntN(3)))
	}
	return sql
}

func (g *generator) block(s scope, kinds []kind, how grouping) relation {
	if g.nested--; len(s.outer) > 0 && how == plain && g.oneIn(12) {
		return g.result("SELECT "+commas(g.exprs(s, kinds))+g.fill(s, "{| WHERE <truth>}", "", 1), kinds, 1)
	}
	from, times := g.from(s), s.times
	s.own, s.times = from.columns, times*from.rows
	clauses := " FROM " + from.sql
	if g.oneIn(2) || len(s.outer) > 0 && !g.oneIn(4) {
		clauses += " WHERE " + g.condition(s)
	}
	items := make([]string, len(kinds))
	if how != plain {
		var by string
		s, from, by = g.group(s, from, kinds, how)
		clauses += by
	}
	if how != total && (g.oneIn(4) || how == plain && slices.Contains(kinds, rough)) {
		var windows []value
		for i, k := range kinds {
			if k == rough || g.oneIn(2) {
				items[i] = g.window(s, from, k)
			}
			if items[i] != "" && k != rough {
				windows = append(windows, value{items[i], k})
			}
		}
		if len(windows) > 0 && g.oneIn(3) {
			w := pick(g, windows...)
			clauses += " QUALIFY " + w.sql + g.fill(scope{own: s.own, flat: true}, " {=|<=|>|<>} <T>", w.kind, 0)
		}
	}
	q := g.result("", kinds, from.rows)
	for i, k := range kinds {
		switch {
		case items[i] != "":
		case k == rough || how != plain && g.oneIn(2):
			items[i] = g.among(s.derived, k)
		case k == integer && how == plain && s.times < mostRows && g.oneIn(30):
			items[i], q.rows = "unnest("+g.expr(scope{own: s.own, flat: true}, list, 1)+")", 3*from.rows
		default:
			items[i] = g.expr(s, k, g.IntN(3))
		}
		if how == total && i == 0 { // whatever else is selected, this makes it a group
			items[i] = pick(g, s.derived[1].sql, s.derived[1].sql, fmt.Sprintf("CASE WHEN count(*) < 0 THEN NULL ELSE %s END", items[i]))
		}
		items[i] += " AS " + q.columns[i].sql
	}
	if q.sql = "SELECT "; g.oneIn(8) && !slices.Contains(kinds, rough) {
		q.sql, q.key = "SELECT DISTINCT ", texts(q.columns)
	}
	q.sql += commas(items) + clauses
	if from.key != nil && q.key == nil && q.rows == from.rows && g.oneIn(10) { // by what is not selected
		order := append([]string{g.among(s.own, integer) + " + 1" + g.direction()}, from.key...)
		q.sql = fmt.Sprintf("FROM (%s ORDER BY %s LIMIT %d)", q.sql, commas(order), 1+g.IntN(4))
	}
	return q
}
