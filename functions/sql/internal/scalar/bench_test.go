package scalar_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"example.com/drover/functions/sql/internal/scalar"
	"example.com/drover/functions/table/column"
)

func BenchmarkRun(b *testing.B) {
	d := dice{rand.New(rand.NewPCG(1, 0))}
	numbers := func(most int64) *column.Vector {
		v := &column.Vector{}
		for range column.BatchRows {
			v.Ints = append(v.Ints, d.Int64N(most))
		}
		return v
	}
	texts := coded(make([]int32, column.BatchRows), "MAIL", "SHIP", "AIR")
	batch := batchOf(map[string]*column.Vector{
		"price": numbers(1e7), "rate": numbers(10), "d": numbers(1e4), "i": numbers(50), "j": numbers(50), "s": texts,
		"u": {Held: column.Texts, Texts: slices.Repeat([]string{"carefully special deposits sleep along the final packages"}, column.BatchRows)},
	})
	for _, text := range []string{
		"price * (1 - rate) * (1 + rate)", "year(d)", "case when i < j then price else 0 end",
		"d between '1980-01-01' and '1990-01-01'", "i < j", "u like '%special%requests%'", "s in ('MAIL', 'SHIP')",
	} {
		b.Run(text, func(b *testing.B) {
			exprs, input := mustBind(b, text)
			program, _ := scalar.Compile(exprs, input)
			test, _ := scalar.CompileTest(exprs[0], input)
			for b.Loop() {
				if exprs[0].Type.Kind == column.Bool {
					_, _ = test.Select(batch, column.All(batch.Len))
				} else {
					_, _ = program.Run(batch)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*batch.Len), "ns/row")
		})
	}
}
