package bind_test

import (
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// TestSplices puts pieces of the queries of testdata into each other. Far more
// of those reach the binder than of a fuzzer's, and each must give a sound plan or a placed error.
func TestSplices(t *testing.T) {
	files := paragraphs(t)
	var queries []string
	for _, name := range slices.Sorted(maps.Keys(files)) {
		for _, lines := range files[name] {
			queries = append(queries, lines[queryLine(lines)])
		}
	}
	operands := []string{
		"a", "b", "x", "t.a", "1", "null", "'1'", "$n", "(%s + %s)", "sum(%s)", "count(*)", "max(%s) over (order by %s)", "grouping(%s)",
		"(select %s)", "(select %s from u where %s)", "(select %s as x from u group by rollup (%s))", "(%s in (select %s))",
		"(%s between %s and 2)", "nullif(%s, %s)", "(with c as (select %s) select %s from c, c e)", "unnest(l)", "random()",
	}
	r := rand.New(rand.NewPCG(1, 2))
	var operand func(depth int) string
	operand = func(depth int) string {
		text := operands[r.IntN(len(operands))]
		for depth > 2 && strings.Contains(text, "%s") {
			text = operands[r.IntN(len(operands))]
		}
		for strings.Contains(text, "%s") {
			text = strings.Replace(text, "%s", operand(depth+1), 1)
		}
		return text
	}
	places, bound := regexp.MustCompile(`\b([ab12]|from [tu])\b`), 0
	for range 5000 {
		text := places.ReplaceAllStringFunc(queries[r.IntN(len(queries))], func(old string) string {
			switch {
			case r.IntN(4) > 0:
				return old
			case len(old) > 1:
				return "from (" + queries[r.IntN(len(queries))] + ") " + old[len(old)-1:]
			}
			return operand(0)
		})
		if q, _ := plan(t, text); q != nil {
			bound++
		}
	}
	if bound < 500 {
		t.Errorf("only %d queries were bound", bound)
	}
}
