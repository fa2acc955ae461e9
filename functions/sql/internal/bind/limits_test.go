package bind_test

import (
	"fmt"
	"strings"
	"testing"

	"example.com/drover/functions/sql/internal/syntax"
)

// chain repeats a text, in which %[1]d counts from 1 and %[2]d from 0.
func chain(n int, link string) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, link, i+1, i)
	}
	return b.String()
}

func nest(n int, before, middle, after string) string {
	return strings.Repeat(before, n) + middle + strings.Repeat(after, n)
}

func TestLimits(t *testing.T) {
	const n, deep, grows = 10_000, "nested more than", "grows too large"
	for name, c := range map[string]struct{ text, refusal string }{
		"parentheses":        {"select " + nest(n, "(", "1", ")"), deep},
		"enclosed queries":   {nest(n, "(", "select 1", ")"), deep},
		"enclosed tables":    {"from " + nest(n, "(", "t", ")"), deep},
		"derived tables":     {nest(n, "from (", "select 1", ")"), deep},
		"scalar subqueries":  {nest(n, "select (", "1", ")"), deep},
		"signs":              {"select " + nest(n, "- ", "a", "") + " from t", deep},
		"negations":          {"select " + nest(n, "not ", "true", ""), deep},
		"sums":               {"select a" + strings.Repeat("+a", n) + " from t", deep},
		"casts":              {"select 1" + strings.Repeat("::int", n), deep},
		"members":            {"select j" + strings.Repeat(".k", n) + " from nested", deep},
		"list types":         {"select null::int" + strings.Repeat("[]", n), deep},
		"grouping sets":      {"select 1 group by " + nest(n, "grouping sets (", "()", ")"), deep},
		"excepts":            {"select 1" + strings.Repeat(" except select 1", n), deep},
		"mixed unions":       {"select 1" + strings.Repeat(" union select 1 union all select 1", n), deep},
		"joins":              {"from t" + strings.Repeat(", t", n), deep},
		"joins to the right": {"from t" + nest(n, " join t", "", " on true"), deep},
		"common tables":      {"with c0 as (select 1)" + chain(n, ", c%d as (from c%d)") + " from c10000", deep},
		"aliases":            {"select a x0" + chain(n, ", x%[2]d + 1 x%[1]d") + " from t", deep},
		"doubled aliases":    {"select a x0" + chain(60, ", x%[2]d + x%[2]d x%[1]d") + " from t", grows},
		"doubled tables":     {"with c0 as (select 1)" + chain(60, ", c%[1]d as (from c%[2]d union all from c%[2]d)") + " from c60", grows},
		"doubled correlated": {"select (with c0 as (select a)" + chain(60, ", c%[1]d as (from c%[2]d union all from c%[2]d)") + " from c60) from t", grows},
		"doubled operands":   {"select " + nest(60, "(", "a > 0", " between false and true)") + " from t", grows},
		"doubled types":      {nest(60, "select {a: x, b: x} x from (", "select a x from t", ")"), "members in all"},
		"doubled columns":    {nest(60, "select *, * from (", "from t", ")"), "cannot select more"},
		"a large cube":       {"select 1 from t group by cube(a" + chain(40, ", a + %d + %d") + ")", "grouping sets"},
		"length":             {"select 1" + strings.Repeat(" ", syntax.MaxBytes), "longer than"},

		"many ors":        {text: "from t where a = 0" + chain(n, " or a = %d and b = %d")},
		"a long list":     {text: "from t where a in (0" + chain(n, ", %d, %d") + ")"},
		"many rows":       {text: "values (0, 0)" + chain(n, ", (%d, %d.5)")},
		"many branches":   {text: "select 0, 0" + chain(n, " union all select %d, %d")},
		"many whens":      {text: "select case a" + chain(n, " when %d then %d") + " end from t"},
		"many aggregates": {text: "select 0" + chain(n, ", sum(a + %d) x%d") + " from t"},
		"64 tables":       {text: "from t t0" + chain(63, " join t t%[1]d on t%[1]d.a = t%[2]d.a")},
		"200 steps":       {text: "with c0 as (from t)" + chain(200, ", c%d as (select a + 1 a from c%d where a > 0)") + " from c200"},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := plan(t, c.text); (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
				t.Errorf("got %v, want %q", err, c.refusal)
			}
		})
	}
}
