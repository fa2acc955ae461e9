package sql_test

import (
	"fmt"
	"strings"
	"testing"

	"example.com/drover/functions/mr/mrtest"
)

// chain repeats a text, in which %[1]d counts from 1 and %[2]d from 0.
func chain(n int, link string) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, link+"%.0[3]s", i+1, i, "")
	}
	return b.String()
}

func nest(n int, before, middle, after string) string {
	return strings.Repeat(before, n) + middle + strings.Repeat(after, n)
}

// Each of these would take years, or all memory, if some cost grew too fast.
func TestLimits(t *testing.T) {
	const numbers = "with t as (select range a from range(5)) "
	joins := func(n int, how string) string {
		return numbers + "select count(*) from t t0" + chain(n-1, " "+how+" t t%[1]d on t%[1]d.a = t%[2]d.a")
	}
	for name, c := range map[string]struct{ query, want string }{
		"10,000 parentheses":      {"select " + nest(10_000, "(", "1", ")"), "nested more than"},
		"10,000 subqueries":       {nest(10_000, "select * from (", "select 1", ")"), "nested more than"},
		"900 sums":                {numbers + "select max(a" + strings.Repeat(" + a", 900) + ") from t", "3604"},
		"200 derived tables":      {numbers + "select max(a) from " + nest(200, "(select a + 1 a from ", "t", " where a >= 0)"), "204"},
		"200 doubling tables":     {numbers + "select max(a) from " + nest(200, "(select (a + a) % 7 a from ", "t", " where a >= 0)"), "5"},
		"50 scalar subqueries":    {numbers + "select " + nest(50, "(select max(a) + ", "1", " from t)"), "201"},
		"50 IN":                   {numbers + "select count(*) from t where a in " + nest(50, "(select a from t where a in ", "(1, 2)", ")"), "2"},
		"50 NOT IN":               {numbers + "select count(*) from t where a not in " + nest(50, "(select a from t where a not in ", "(1, 2)", ")"), "3"},
		"50 correlated EXISTS":    {numbers + "select count(*) from t t0" + chain(50, " where exists (from t t%[1]d where t%[1]d.a = t%[2]d.a and exists (select 1") + strings.Repeat("))", 50), "5"},
		"50 correlated totals":    {numbers + "select max(" + chain(50, "(select max(a) from t t%[1]d where t%[1]d.a <= t%[2]d.a and a >= ") + "0" + strings.Repeat(")", 50) + ") from t t0", "4"},
		"50 correlated with one":  {numbers + "select max(" + chain(50, "(select max(a) from t t%[1]d where a <= t0.a and a >= ") + "0" + strings.Repeat(")", 50) + ") from t t0", "4"},
		"50 correlated NOT IN":    {numbers + "select count(*) from t t0 where a not in " + chain(50, "(select a from t t%[1]d where a < t%[2]d.a and a not in ") + "(9)" + strings.Repeat(")", 50), "nested too deeply"},
		"4 correlated NOT IN":     {numbers + "select count(*) from t t0 where a not in " + chain(4, "(select a from t t%[1]d where a < t%[2]d.a or a + t0.a not in ") + "(9)" + strings.Repeat(")", 4), "3"},
		"50 tables used twice":    {"with c0 as (select 1 a)" + chain(50, ", c%[1]d as (select x.a from c%[2]d x join c%[2]d y on x.a = y.a)") + " from c50", "grows too large"},
		"a join of 64":            {joins(64, "join"), "5"},
		"a join of 200":           {joins(200, "join"), "5"},
		"an outer join of 200":    {joins(200, "full join"), "5"},
		"a product of 64":         {"select count(*) from range(1) t0" + chain(63, ", range(1) t%[1]d"), "1"},
		"2,000 rows in a union":   {"select sum(a) from (select 0 a" + chain(2000, " union all select %[1]d") + ")", "2001000"},
		"2,000 reads in a union":  {numbers + "select count(*) from (from t" + chain(2000, " union all from t where a < %[1]d") + ")", "1000 stages"},
		"IN with 100,000":         {"select count(*) from range(-5, 50000) where range in (0" + chain(100_000, ", %[1]d") + ")", "50000"},
		"10,000 ORs":              {numbers + "select count(*) from t where a = -1" + chain(10_000, " or a = %[1]d and a > %[2]d"), "4"},
		"3,000 ANDs":              {numbers + "select count(*) from t join t u using (a) where true" + chain(3000, " and a <> %[1]d"), "1"},
		"5,000 columns":           {numbers + "select c5000 from (select distinct 0" + chain(5000, ", sum(a + %[1]d) c%[1]d") + " from t)", "25010"},
		"running distinct values": {"select sum(n) from (select count(distinct range // 2) over (order by range) n from range(200000))", "10000100000"},
		"10,000 rounds":           {"with recursive r(n) as (select 1 union all select n + 1 from r where n < 10000) select max(n) from r", "10000"},
		"endless rounds":          {"with recursive r(n) as (select 1 union all select n + 1 from r) select max(n) from r", "does not end"},
		"endless but for LIMIT":   {"with recursive r(n) as (select 1 union all select n + 1 from r) select max(n) from (from r limit 7)", "7"},
		"endless doubling":        {"with recursive r(s) as (select 'a' union all select s || s from r) select max(length(s)) from r", "does not end"},
		"endless groups":          {"with recursive r(n) as (select 1 union all select max(n) from r) select max(n) from r", "does not end"},
	} {
		t.Run(name, func(t *testing.T) {
			rows, err := answer(t, c.query, mrtest.Job{})
			if err != nil && (!strings.Contains(c.want, " ") || !strings.Contains(err.Error(), c.want)) || err == nil && rows != c.want {
				t.Errorf("got %q, %.200v; want %q", rows, err, c.want)
			}
		})
	}
}
