package queries

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
)

// A generator writes one query.
type generator struct {
	*rand.Rand
	names  int
	nested int // how many more queries it may start
}

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// maybe returns a text one time in n.
func (g *generator) maybe(n int, text string) string {
	if g.oneIn(n) {
		return text
	}
	return ""
}

func (g *generator) name(prefix string) string {
	g.names++
	return fmt.Sprint(prefix, g.names)
}

func (g *generator) kind() kind {
	return pick(g, integer, integer, integer, integer, integer, text, text, money, double, truth, date, moment, extreme, wide)
}

// A value is an expression.
type value struct {
	sql  string
	kind kind
}

func texts(values []value) (sql []string) {
	for _, v := range values {
		sql = append(sql, v.sql)
	}
	return sql
}

// A scope is what an expression may use.
type scope struct {
	own     []value // columns of this query
	derived []value // its aggregates and the like, which subqueries cannot name
	outer   []value
	common  []relation

	times int  // at most how often an expression is worked out
	flat  bool // there may be no subquery
}

var literals = map[kind][]string{
	integer: {"0", "1", "1", "2", "3", "(-1)", "5", "100"},
	money:   {"0.00", "0.25", "1.00", "(-0.50)", "12.75"},
	double:  {"0e0", "0.25e0", "1e0", "(-0.5e0)", "'nan'::DOUBLE", "'inf'::DOUBLE"},
	text:    {"''", "'a'", "'ab'", "'A'", "'1'", "'é'", "'b'"},
	truth:   {"true", "false"},
	date:    {"DATE '2024-02-29'", "DATE '2024-02-26'", "DATE '2025-01-01'"},
	moment:  {"TIMESTAMP '2024-02-28 06:00:00'", "TIMESTAMP '2024-03-01 00:00:00'"},
	extreme: {"9223372036854775807", "(-9223372036854775807)", "4294967296", "1::BIGINT"},
	wide:    {"0.5::DECIMAL(30,4)", "10000000000000000::DECIMAL(30,4)"},
	list:    {"[1, 2]", "[]::BIGINT[]", "[NULL, 3, 3]"},
}

// forms has the expressions of each kind. In them, <kind> is an expression, <=kind>
// a literal, <T> an expression of one kind throughout, and {a|b} a choice.
var forms = map[kind][]string{
	integer: {
		"(<integer> {+|-} <integer>)", "(<integer> {*|%|//} {2|3|7})", "(<integer> {%|//} <integer>)", "(- <integer>)", "abs(<integer>)", "sign(<integer>)::BIGINT",
		"length(<text>)", "strpos(<text>, <text>)", "{year|month|day|dayofweek|quarter}(<date>)", "hour(<moment>)", "(<date> - <date>)",
		"date_diff('{day|month|year}', <date>, <date>)", "CAST(<money> AS BIGINT)", "CAST(<truth> AS BIGINT)", "(TRY_CAST(<text> AS BIGINT) % 1000)",
		"(<extreme> % 5)", "CAST(CAST(<integer> AS VARCHAR) AS BIGINT)", "len(<list>)", "(<list>)[{1|2|-1}]",
	},
	money: {
		"(<money> {+|-} <money>)", "(<money> + <integer>)::DECIMAL(18,2)", "(<money> * {2|0.5|1.25})::DECIMAL(18,2)", "abs(<money>)",
		"CAST(<integer> AS DECIMAL(18,2))", "{round|floor|ceil}(<money>)::DECIMAL(18,2)",
	},
	double: {"(<double> {+|-} <double>)", "(<double> * 2)", "(<integer> / 4)", "{abs|floor|ceil|round}(<double>)", "CAST(<integer> AS DOUBLE)"},
	text: {
		"(<text> || <text>)", "concat(<text>, <integer>)", "{upper|lower|trim|ltrim|reverse}(<text>)", "substr(<text>, {1|2|-2}, {0|1|3})", "{left|right}(<text>, {1|2|-1})",
		"replace(<text>, <=text>, <text>)", "CAST({<integer>|<money>|<date>|<truth>|<moment>|<extreme>|<wide>} AS VARCHAR)", "split_part(<text>, '{ |,|b}', {1|2})",
		"regexp_replace(<text>, '[a-c]+', 'z')", "regexp_extract(<text>, '[0-9]+')", "strftime(<date>, '%Y/%m')", "lpad(<text>, 3, '0')", "concat_ws(':', <text>, <text>)",
	},
	truth: {
		"(<T> {=|=|<>|<|<=|>|>=} <T>)", "(<T> {=|<>|<|<=|>|>=} <T>)", "(<T> {=|<|>=} <=T>)", "(<integer> {=|<|>} {<money>|<double>|<extreme>|<wide>})", "(<money> {=|<} <wide>)",
		"(<date> {=|<=} <moment>)", "(<T> IS {|NOT }NULL)", "(<T> IS {|NOT }DISTINCT FROM <T>)", "(<T> {|NOT }BETWEEN <T> AND <T>)",
		"(<T> {|NOT }IN (<=T>, <=T>{|, NULL|, <T>}))", "(<truth> AND <truth>)", "(<truth> OR <truth>)", "(<truth> OR <truth>)", "(NOT <truth>)",
		"(<truth> IS {|NOT }{TRUE|FALSE})", "(<text> {|NOT }{LIKE|ILIKE} '{a%|%b%|_|%c|%|a_%}')", "{starts_with|contains}(<text>, <text>)", "regexp_matches(<text>, '^[aA]')",
	},
	date:   {"(<date> {+|-} (<integer> % 40)::INTEGER)", "CAST(<moment> AS DATE)", "date_trunc('{month|week|year}', <date>)::DATE", "last_day(<date>)"},
	moment: {"(<moment> {+|-} INTERVAL {1 MONTH|6 HOUR|2 DAY})", "CAST(<date> AS TIMESTAMP)", "date_trunc('day', <moment>)::TIMESTAMP"},
	list:   {"[<integer>, <integer>]", "[<integer>]", "range(<integer> % 4)"},
}

// choices are the forms that give any kind.
var choices = []string{
	"CASE WHEN <truth> THEN <T>{| ELSE <T>} END", "CASE <integer> WHEN 1 THEN <T> WHEN <integer> THEN <T> ELSE <T> END",
	"coalesce(<T>, <T>)", "nullif(<T>, <T>)", "{least|greatest}(<T>, <T>)",
}

var (
	choice      = regexp.MustCompile(`\{[^{}]*\}`)
	placeholder = regexp.MustCompile(`<=?(T|[a-z]+)>`)
	kinds       = map[string]kind{
		"integer": integer, "money": money, "double": double, "text": text, "truth": truth,
		"date": date, "moment": moment, "extreme": extreme, "wide": wide, "list": list,
	}
)

// fill writes out a form, in which T is a given kind.
func (g *generator) fill(s scope, form string, t kind, depth int) string {
	form = choice.ReplaceAllStringFunc(form, func(c string) string { return pick(g, strings.Split(c[1:len(c)-1], "|")...) })
	return placeholder.ReplaceAllStringFunc(form, func(p string) string {
		k, named := kinds[strings.Trim(p, "<=>")]
		if !named {
			k = t
		}
		if p[1] == '=' {
			return pick(g, literals[k]...)
		}
		return g.expr(s, k, depth)
	})
}

// among returns one of the values of a kind, or else a literal.
func (g *generator) among(values []value, k kind) string {
	values = slices.DeleteFunc(slices.Clone(values), func(v value) bool { return v.kind != k })
	if len(values) == 0 {
		return pick(g, literals[k]...)
	}
	return pick(g, values...).sql
}

func (g *generator) expr(s scope, k kind, depth int) string {
	switch {
	case depth > 0 && !s.flat && g.nested > 0 && k != list && g.oneIn(6):
		return g.subquery(s, k)
	case depth > 0 && k != list && g.oneIn(8):
		return g.fill(s, pick(g, choices...), k, depth-1)
	case depth > 0 && forms[k] != nil && (k == truth || k == list || g.oneIn(2)):
		return g.fill(s, pick(g, forms[k]...), g.kind(), g.IntN(depth))
	case g.oneIn(40):
		return "NULL::" + string(k)
	case g.oneIn(10):
		return pick(g, literals[k]...)
	case len(s.outer) > 0 && g.oneIn(4):
		return g.among(s.outer, k)
	}
	return g.among(slices.Concat(s.own, s.derived), k)
}

// relate compares a column of one list with a column of another.
func (g *generator) relate(a, b []value) string {
	left := pick(g, a...)
	if g.oneIn(2) || left.kind == list {
		left = value{g.among(a, integer), integer}
	}
	return fmt.Sprint(left.sql, pick(g, " = ", " = ", " = ", " = ", " = ", " IS NOT DISTINCT FROM ", " < ", " >= ", " <> "), g.among(b, left.kind))
}

// condition is for WHERE, and in a subquery mostly refers to the query around it.
func (g *generator) condition(s scope) string {
	switch {
	case len(s.outer) > 0 && len(s.own) > 0 && g.nested > 0 && !s.flat && g.oneIn(3):
		return g.relate(s.own, s.outer) + pick(g, " AND ", " AND ", " OR ") + g.subquery(s, truth)
	case len(s.outer) > 0 && len(s.own) > 0 && !g.oneIn(3):
		return g.relate(s.own, s.outer) + g.fill(s, "{||| AND <truth>| OR <truth>}", "", 1)
	case g.nested > 0 && !s.flat && g.oneIn(2):
		return g.subquery(s, truth)
	}
	return g.fill(s, "<truth>{|| AND <truth>| OR <truth>}", "", 1+g.IntN(2))
}

func (g *generator) subquery(s scope, k kind) string {
	inner, compared := scope{common: s.common, times: 1}, g.kind()
	if !g.oneIn(4) {
		inner.outer, inner.times = slices.Concat(s.outer, s.own), s.times
	}
	switch {
	case k == truth && g.oneIn(3):
		return fmt.Sprintf("(%sEXISTS (%s))", g.maybe(2, "NOT "), g.query(inner, []kind{g.kind()}).sql)
	case k == truth && g.oneIn(2):
		return fmt.Sprintf("(%s %sIN (%s))", g.expr(s, compared, 1), g.maybe(2, "NOT "), g.query(inner, []kind{compared}).sql)
	case k == truth && inner.outer == nil && g.oneIn(2): // DuckDB refuses a correlated one
		return fmt.Sprintf("((%s) IN (%s) IS TRUE)", commas(g.exprs(s, []kind{integer, compared})), g.query(inner, []kind{integer, compared}).sql)
	case k == truth && g.oneIn(2):
		inner.times = s.times // each row may meet each
		return fmt.Sprintf("(%s (%s))", g.fill(s, "<T> {=|<>|<|<=|>|>=} {ANY|ALL}", compared, 1), g.query(inner, []kind{compared}).sql)
	case k == truth:
		return fmt.Sprintf("(%s %s)", g.fill(s, "<T> {=|<|>=}", compared, 0), g.oneValue(inner, compared))
	}
	return g.oneValue(inner, k)
}

// oneValue returns a subquery of at most one row.
func (g *generator) oneValue(s scope, k kind) string {
	switch g.IntN(4) {
	case 0:
		return fmt.Sprintf("(%s ORDER BY 1%s LIMIT 1%s)", g.unordered(s, []kind{k}).sql, g.direction(), g.maybe(4, " OFFSET 1"))
	case 1:
		g.nested--
		t, id := g.table(1), g.among(s.outer, integer)
		s.own = t.columns
		return fmt.Sprintf("(SELECT %s FROM %s WHERE %s = %s)", g.expr(s, k, 1), t.sql, t.key[0], id)
	}
	return "(" + g.block(s, []kind{k}, total).sql + ")"
}
