package queries

import (
	"fmt"
	"slices"
	"strings"
)

// aggregates has, as forms, the calls that give each kind. FILTER and OVER go in place of @.
var aggregates = map[kind][]string{
	integer: {"count(*)@", "count(<T>)@", "count(DISTINCT <T>)@", "(sum({|DISTINCT }<integer>)@ % 100000)::BIGINT", "(sum(<extreme>)@ % 1000)::BIGINT"},
	money:   {"(sum({|DISTINCT }<money>)@ % 100000)::DECIMAL(18,2)"},
	double:  {"sum(<double>)@", "median(<integer>)@", "quantile_cont(<integer>, {0.25|0.5|1})@"},
	truth:   {"{bool_and|bool_or}(<truth>)@"},
	wide:    {"sum(<wide>)@::DECIMAL(30,4)"},
	rough:   {"avg({<integer>|<money>|<double>|<wide>|DISTINCT <integer>})@", "{stddev_samp|stddev_pop|var_samp|var_pop}(<integer>)@", "covar_pop(<integer>, <money>)@"},
}

// aggregate returns a call, with @ for its window. With cheap, it keeps no list of values.
func (g *generator) aggregate(s scope, k kind, cheap bool) string {
	// A call of outer columns alone would belong to the outer query.
	if own := g.among(s.own, integer); k == integer && len(s.outer) > 0 && slices.Contains(texts(s.own), own) && g.oneIn(3) {
		return fmt.Sprintf("%s(%s - %s)@", pick(g, "min", "max", "count"), own, g.among(s.outer, integer))
	}
	s.outer, s.flat = nil, s.flat || len(s.outer) > 0 || !g.oneIn(4)
	for {
		form, of := pick(g, "{min|max}(<T>)@", "{min|max}({|DISTINCT }<T>)@", "quantile_disc(<T>, {0|0.3|0.5|1})@"), k
		if aggregates[k] != nil && (k == rough || !g.oneIn(4)) {
			form, of = pick(g, aggregates[k]...), g.kind()
		}
		call := g.fill(s, strings.Replace(form, "@", "{|||| FILTER (WHERE <truth>)}@", 1), of, g.IntN(2))
		if !cheap || !strings.Contains(call, "DISTINCT") && !strings.Contains(call, "quantile") && !strings.Contains(call, "median") {
			return call
		}
	}
}

// orderedAggregate sorts its values in the end by themselves, so that ties do not matter.
func (g *generator) orderedAggregate(s scope, from relation, k kind) string {
	v := g.among(s.own, k)
	order := fmt.Sprint(v, " ORDER BY ", pick(g, s.own...).sql, g.direction(), ", ", v, g.direction())
	switch {
	case !slices.Contains(texts(s.own), v):
		return "min(" + v + ")"
	case k == text && g.oneIn(2):
		return pick(g, "md5(string_agg("+order+"))", fmt.Sprintf("md5(string_agg(DISTINCT %s, '/' ORDER BY %[1]s))", v))
	case len(from.key) == 1 && g.oneIn(2):
		return fmt.Sprintf("%s(%s, %s)", pick(g, "arg_min", "arg_max"), v, from.key[0])
	}
	return fmt.Sprintf(pick(g, "first(%s)", "last(%s)", "any_value(%s)", "list(%s)[2]"), order)
}

// group returns the scope and the rows after grouping, and the clauses.
func (g *generator) group(s scope, from relation, kinds []kind, how grouping) (after scope, groups relation, clauses string) {
	after, groups = s, relation{rows: 1}
	after.own = nil
	for _, k := range append([]kind{integer}, kinds...) {
		call := strings.Replace(g.aggregate(s, k, false), "@", "", 1)
		if k != rough && g.oneIn(6) {
			call = g.orderedAggregate(s, from, k)
		}
		after.derived = append(after.derived, value{call, k})
	}
	if how == total {
		return after, groups, g.maybe(6, " HAVING count(*) >= 2")
	}
	for _, i := range g.Perm(len(s.own))[:min(1+g.IntN(3), len(s.own))] {
		if key := s.own[i]; key.kind == integer && g.oneIn(3) {
			after.derived, groups.key = append(after.derived, value{"(" + key.sql + " % 3)", integer}), append(groups.key, "("+key.sql+" % 3)")
		} else {
			after.own, groups.key = append(after.own, key), append(groups.key, key.sql)
		}
	}
	keys := commas(groups.key)
	if groups.rows = from.rows; g.oneIn(4) {
		after.derived = append(after.derived, value{"grouping(" + keys + ")", integer})
		form := pick(g, "ROLLUP (%[1]s)", "CUBE (%[1]s)", "GROUPING SETS ((%s), (%s), ())", "GROUPING SETS ((%s), (%s))")
		if len(s.outer) > 0 { // where DuckDB can lose the row of an empty set
			form = "GROUPING SETS ((%s), (%s))"
		}
		keys = fmt.Sprintf(form, keys, groups.key[0])
		groups.rows, groups.key = 4*from.rows, nil
	}
	if clauses = " GROUP BY " + keys; g.oneIn(4) {
		clauses += " HAVING " + g.condition(after)
	}
	return after, groups, clauses
}

// window returns a call over a window. One that counts rows is sorted by a key.
func (g *generator) window(s scope, from relation, k kind) string {
	values := slices.DeleteFunc(slices.Concat(s.own, s.derived), func(v value) bool { return v.kind == rough || slices.Contains(literals[v.kind], v.sql) })
	var partition, order []string
	if outer := g.among(s.outer, integer); len(s.outer) > 0 && g.oneIn(30) { // DuckDB refuses this
		partition = append(partition, g.among(values, integer)+" < "+outer)
	}
	s = scope{own: values, flat: true}
	for range g.IntN(3) {
		partition = append(partition, pick(g, values...).sql)
	}
	first := pick(g, values...)
	order = append(order, first.sql+g.direction())
	unique := from.key != nil && g.oneIn(2)
	offsets, units := []string{"0", "1", "2", "50"}, []string{"GROUPS"}
	switch {
	case unique:
		order, units = append(order, from.key...), []string{"ROWS", "ROWS", "GROUPS"}
	case first.kind == integer || first.kind == money:
		offsets, units = offsets[1:], append(units, "RANGE", "RANGE") // DuckDB's RANGE 0 FOLLOWING misses earlier peers
	case first.kind == date || first.kind == moment:
		offsets, units = []string{"INTERVAL 1 DAY", "INTERVAL 30 HOUR"}, []string{"RANGE"}
	}
	start := pick(g, "UNBOUNDED PRECEDING", "CURRENT ROW", pick(g, offsets...)+" PRECEDING", pick(g, offsets...)+" PRECEDING", pick(g, offsets...)+" FOLLOWING")
	ends := []string{"UNBOUNDED FOLLOWING", pick(g, offsets...) + " FOLLOWING"}
	if strings.HasSuffix(start, "PRECEDING") {
		ends = append(ends, "CURRENT ROW", pick(g, offsets...)+" PRECEDING")
	}
	frame := fmt.Sprint(" ", pick(g, units...), " BETWEEN ", start, " AND ", pick(g, ends...), g.maybe(3, " EXCLUDE "+pick(g, "CURRENT ROW", "GROUP", "TIES")))
	if g.oneIn(3) {
		frame = ""
	}
	call := g.aggregate(s, k, from.rows > 2000)
	switch {
	case k == rough && g.oneIn(3):
		call, frame = pick(g, "percent_rank()@", "cume_dist()@"), ""
	case k == rough:
	case k == integer && unique && g.oneIn(3):
		call, frame = pick(g, "row_number()@", "row_number()@", "ntile(3)@"), ""
	case k == integer && g.oneIn(3):
		call, frame = pick(g, "rank()@", "dense_rank()@"), ""
	case unique && g.oneIn(3):
		call, frame = g.fill(s, "{lag|lead}(<T>::"+string(k)+"{|, 2|, 1, <T>| IGNORE NULLS})@", k, 0), "" // a default must fit that type
	case unique && g.oneIn(2):
		call = g.fill(s, "{first_value(<T>|last_value(<T>|nth_value(<T>, 2}{| IGNORE NULLS})@", k, 0)
	case g.oneIn(5):
		order, frame = nil, ""
	}
	return strings.Replace(call, "@", " OVER ("+strings.TrimSpace(clause("PARTITION BY ", partition)+clause(" ORDER BY ", order)+frame)+")", 1)
}

func clause(lead string, items []string) string {
	if len(items) == 0 {
		return ""
	}
	return lead + commas(items)
}
