package sql

import (
	"encoding/csv"
	"fmt"
	"maps"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/mrtest"
)

// optionsOf reads "by=a,b count".
func optionsOf(text string) mr.Options {
	o := mr.Options{}
	for option := range strings.FieldsSeq(text) {
		name, values, ok := strings.Cut(option, "=")
		if !ok {
			values = "true"
		}
		o[name] = strings.Split(values, ",")
	}
	return o
}

func TestAggregateInSmallSplits(t *testing.T) {
	for _, c := range []struct {
		name, options string
		files         []string
		want          string // the output, or part of the error
	}{
		{"line breaks", "count", []string{"id,t\n1,\"x\ny\"\n2,z\n"}, "count\n2\n"},
		{"columns by name", "by=colour sum=n", []string{"colour,n\nred,1\nblue,2\n", "\uFEFFN,Colour\n4,red\n", `{"n":8,"colour":"blue"}`}, "colour,sum_n\nblue,10\nred,5\n"},
		{"as saved in Europe", "by=colour sum=n", []string{"Sales\n\nColour;N\nred;1,5\n;\nred;1.000,25\n"}, "colour,sum_n\nred,1001.75\n"},
		{"ambiguous", "sum=n", []string{"x;n\na;1\na;1,234\n"}, `1.txt line 3: n: "1,234" may have a decimal or a thousands separator`},
		{"settled", "sum=n decimal=comma", []string{"x;n\na;1\na;1,234\n"}, "sum_n\n2.234\n"},
		{"tenths", "sum=n", []string{"n\n" + strings.Repeat("0.1\n", 10)}, "sum_n\n1\n"},
		{"past 2^53", "sum=n", []string{"n\n9007199254740993\n9007199254740993\n"}, "sum_n\n18014398509481986\n"},
		{"past 2^63", "sum=n min=n mean=n", []string{"n\n9e18\n9223372036854775807\n1e-20\n"}, "sum_n,min_n,mean_n\n18223372036854775807.00000000000000000001,0.00000000000000000001,6074457345618258602\n"},
		{"keys are text", "by=k count", []string{"k\n7\n007\n7\n"}, "k,count\n007,1\n7,2\n"},
		{"keys do not run together", "by=a,b", []string{"a,b\nx,yz\nxy,z\n\"x,\",\nx,\",\"\n"}, "a,b\nx,\",\"\nx,yz\n\"x,\",\nxy,z\n"},
		{"empty cells", "by=k count sum=n min=n mean=n", []string{"k,n\na,\na,2\nb, \n,1\n"}, "k,count,sum_n,min_n,mean_n\n,1,1,1,1\na,2,2,2,2\nb,1,,,\n"},
		{"no rows", "count sum=n", []string{"n,m\n", ""}, "count,sum_n\n0,\n"},
		{"no groups", "by=n", []string{"n,m\n"}, "n\n"},
		{"means", "by=k mean=n", []string{"k,n\na,2\na,0\na,0\nb,-.9999999999999999\nc,1\nc,-1\nd,1e-30\n"}, "k,mean_n\na,0.666666666666667\nb,-1\nc,0\nd,0.000000000000000000000000000001\n"},
		{"numbers in order", "min=n max=n", []string{"n\n9\n10.50\n-2\n"}, "min_n,max_n\n-2,10.5\n"},
		{"dates in order", "min=d max=d", []string{"d\n2024-01-02\n2024-01-02T01:00+0200\n2024-01-02 00:00:00.5Z\n"}, "min_d,max_d\n2024-01-02T01:00+0200,2024-01-02 00:00:00.5Z\n"},
		{"text in order", "min=t max=t", []string{"t\npear\nfig\nplum tree\n"}, "min_t,max_t\nfig,plum tree\n"},
		{"local dates", "max=d", []string{"d\n31/01/2024\n01/02/2024\n"}, "max_d\n01/02/2024\n"},
		{"dates of two meanings", "max=d", []string{"d\n03/01/2024\n"}, `1.txt line 2: d: "03/01/2024" may be more than one date`},
		{"named months", "max=d", []string{"d\nJan 31 2024\nFeb 1 2024\n"}, "max_d\nFeb 1 2024\n"},
		{"amounts", "max=d", []string{"d\n$9\n$10\n"}, `1.txt line 2: d: cannot tell the order of cells such as "$9"`},
		{"into JSON", "by=user.city sum=user.n", []string{`[{"user":{"city":"a","n":1.5}},` + "\n" + `{"user":{"city":"a","n":2}},{}]`}, "user.city,sum_user.n\n,\na,3.5\n"},
		{"a late key", "sum=n", []string{strings.Repeat(`{"m":1}`+"\n", 3) + `{"n":2}`}, "sum_n\n2\n"},
		{"a lone empty key", "by=k", []string{"k,n\n,1\n\"\",2\n"}, "k\n\"\"\n"},
		{"as text", "max=d as-text=D", []string{"d\n$9\n$10\n"}, "max_d\n$9\n"},
		{"a word among numbers", "max=n", []string{"n\n1\nn/a\nten\n"}, `1.txt line 4: n: "ten" is not a number`},
		{"files of two kinds", "max=n", []string{"n\n1\n", "n\nx\n"}, "mixes numbers, dates or text"},
		{"null", "max=n null=n/a", []string{"n\n1\nn/a\n"}, "max_n\n1\n"},
		{"formulas", "by=k sum=n max=t", []string{"k,n,t\n=A1,-1,@x\n-2,1,-\n"}, "k,sum_n,max_t\n-2,1,-\n'=A1,-1,@x\n"},
		{"name clash", "by=count count", []string{"count\n5\n"}, "count,count_2\n5,1\n"},
		{"unknown column", "by=color", []string{"n,colour\n1,red\n"}, `1.txt: no column "color"; the nearest is "colour"`},
		{"nothing asked", "", []string{"n\n"}, "aggregate needs --by"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			for _, size := range []int{0, 1, 6, 11} {
				result, err := mrtest.Run(Aggregate, mrtest.Job{Inputs: mrtest.Text(c.files...), Options: optionsOf(c.options), SplitSize: size})
				if err != nil && !strings.Contains(err.Error(), c.want) {
					t.Fatalf("splits of %d: %v", size, err)
				}
				if err == nil && result.Output() != c.want {
					t.Fatalf("splits of %d: got %q, want %q", size, result.Output(), c.want)
				}
			}
		})
	}
}

func TestARejectedRowCountsNowhere(t *testing.T) {
	result, err := mrtest.Run(Aggregate, mrtest.Job{Inputs: mrtest.Text("m,n\n1,1\n1,x\n1,3\n"), Options: optionsOf("count sum=m,n"), MaxRejects: 1})
	if err != nil || result.Output() != "count,sum_m,sum_n\n2,2,4\n" || len(result.Rejects) != 1 || result.Rejects[0].Record != "1,x" || result.Rejects[0].Line != 3 {
		t.Fatalf("got %+v, %v", result, err)
	}
}

func randomDecimal(r *rand.Rand, longest int) string {
	digits := func(n int) (s string) {
		for range n {
			s += string("0123456789999"[r.IntN(13)])
		}
		return s
	}
	return []string{"", "-"}[r.IntN(2)] + digits(1+r.IntN(longest)) + strings.TrimSuffix("."+digits(r.IntN(2)*r.IntN(longest)), ".")
}

func TestAggregateEqualsMathBig(t *testing.T) {
	for seed := range uint64(24) {
		r := rand.New(rand.NewPCG(seed, 0))
		groups := map[string][]*big.Rat{}
		text, longest, keys := "k,n\n", []int{3, 9, 18, 50}[seed%4], 1+r.IntN(200)
		for range r.IntN(1500) {
			key, cell := fmt.Sprint("k", strings.Repeat("-", int(seed%3)*15), r.IntN(keys)), randomDecimal(r, longest)
			n, _ := new(big.Rat).SetString(cell)
			text, groups[key] = text+key+","+cell+"\n", append(groups[key], n)
		}
		result, err := mrtest.Run(Aggregate, mrtest.Job{
			Inputs: mrtest.Text(text), Options: optionsOf("by=k count sum=n min=n max=n mean=n"),
			SplitSize: 1 + len(text)/(1+r.IntN(6)), Reducers: 1 + r.IntN(3), Memory: 1 << (14 + r.IntN(10)),
		})
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		for _, part := range result.Parts {
			rows, err := csv.NewReader(strings.NewReader(part)).ReadAll()
			if err != nil || strings.Join(rows[0], ",") != "k,count,sum_n,min_n,max_n,mean_n" {
				t.Fatalf("seed %d: %q, %v", seed, rows[0], err)
			}
			for _, row := range rows[1:] {
				if want := exactFigures(groups[row[0]]); !slices.Equal(row[1:], want) {
					t.Fatalf("seed %d: got %v, want %v", seed, row, want)
				}
				delete(groups, row[0])
			}
		}
		if len(groups) > 0 {
			t.Fatalf("seed %d: no rows for %v", seed, slices.Collect(maps.Keys(groups)))
		}
	}
}

func exactFigures(values []*big.Rat) []string {
	decimal := func(x *big.Rat, places int) string {
		s := x.FloatString(places) // rounds half away from zero
		if places > 0 {
			s = strings.TrimSuffix(strings.TrimRight(s, "0"), ".")
		}
		return s
	}
	sum := new(big.Rat)
	for _, v := range values {
		sum.Add(sum, v)
	}
	mean := new(big.Rat).Quo(sum, big.NewRat(int64(len(values)), 1))
	const exact = 200
	significant := len(strings.TrimLeft(strings.Replace(mean.FloatString(exact), ".", "", 1), "-0"))
	return []string{
		fmt.Sprint(len(values)), decimal(sum, exact),
		decimal(slices.MinFunc(values, (*big.Rat).Cmp), exact), decimal(slices.MaxFunc(values, (*big.Rat).Cmp), exact),
		decimal(mean, max(0, meanDigits-(significant-exact))),
	}
}

func TestRowsCostNoAllocation(t *testing.T) {
	const rows = 50000
	for header, row := range map[string]string{
		"k,n,d,t\n": "a,1.5,2024-01-02,\"x, y\"\n",
		"":          `{"k":"é","n":1e3,"d":"2024-01-02T03:04:05Z","t":"x"}` + "\n",
	} {
		job := mrtest.Job{Inputs: mrtest.Text(header + strings.Repeat(row, rows)), Options: optionsOf("by=k sum=n min=d,t max=n")}
		allocations := testing.AllocsPerRun(1, func() {
			if _, err := mrtest.Run(Aggregate, job); err != nil {
				t.Fatal(err)
			}
		})
		if allocations > rows/2 {
			t.Errorf("%v allocations for %d rows of %s", allocations, rows, row)
		}
	}
}
