package sql

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/mrtest"
)

func TestCellsBeyondTheSample(t *testing.T) {
	text := "k,empty,code,marks,\n" + strings.Repeat("1,,100000,NA,\n", 6000) + "2,x,abc,NA,late\n"
	for query, want := range map[string]string{
		"SELECT count(empty) AS n, min(marks) AS m FROM input": "n,m\n1,NA\n",
		"SELECT sum(k) AS n FROM input WHERE code LIKE 'a%'":   "n\n2\n",
		"SELECT * FROM input WHERE k = 2":                      "k,empty,code,marks,column_5\n2,x,abc,NA,late\n",
		"SELECT sum(code) FROM input":                          `1.txt line 6002 has "abc"`,
	} {
		result, err := mrtest.Run(Function, mrtest.Job{Inputs: mrtest.Text(text), Options: mr.Options{"query": {query}}, SplitSize: 30000})
		if err != nil && !strings.Contains(err.Error(), want) || err == nil && !strings.HasSuffix(result.Output(), want) {
			t.Errorf("%s: got %+v, %v", query, result, err)
		}
	}
}

func TestDescribeMarksTypesThatMayWiden(t *testing.T) {
	for rows, want := range map[int]string{2: "k,BIGINT,,", 40000: "k,BIGINT,by the first rows,"} {
		result, err := mrtest.Run(Function, mrtest.Job{Inputs: mrtest.Text("k\n" + strings.Repeat("1\n", rows)), Options: mr.Options{"query": {"DESCRIBE input"}}})
		if err != nil || !strings.Contains(result.Output(), want) {
			t.Errorf("%d rows: got %+v, %v", rows, result, err)
		}
	}
}

func TestGroupsAreRightWhileAColumnGainsCodesOrLosesThem(t *testing.T) {
	for _, distinct := range []int{3000, 20_000, 50_000} {
		random, counts := rand.New(rand.NewPCG(1, 2)), map[string]int{}
		var text strings.Builder
		text.WriteString("k,c\n")
		for i := range 150_000 {
			row := fmt.Sprintf("k%d,c%d\n", random.IntN(min(distinct, 3000+i)), random.IntN(3))
			counts[row]++
			text.WriteString(row)
		}
		squares := 0
		for _, n := range counts {
			squares += n * n
		}
		const query = "SELECT count(*), sum(n * n) FROM (SELECT count(*) n FROM input GROUP BY upper(k), c)"
		result, err := mrtest.Run(Function, mrtest.Job{Inputs: mrtest.Text(text.String()), Options: mr.Options{"query": {query}}, Memory: 1 << 30})
		if want := fmt.Sprintf("\n%d,%d\n", len(counts), squares); err != nil || !strings.HasSuffix(result.Output(), want) {
			t.Errorf("%d keys: got %+v, %v; want %q", distinct, result, err, want)
		}
	}
}
