package executor_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/mrtest"
)

// randomKeys returns keys of one of the shapes that sorts and tables find hard.
func randomKeys(r *rand.Rand) []string {
	alphabet := []string{"ab", "\x00\x01\xff", "abcdefghijklmnopqrstuvwxyzé"}[r.IntN(3)]
	prefix := strings.Repeat("p", []int{0, 0, 6, 7, 8, 22, 300, 1500}[r.IntN(8)])
	longest := []int{0, 2, 9, 30, 200}[r.IntN(5)]
	vocabulary := make([]string, 1+r.IntN(1<<r.IntN(12)))
	for i := range vocabulary {
		key := []byte(prefix)
		if r.IntN(50) == 0 {
			key = key[:r.IntN(len(key)+1)]
		}
		for range r.IntN(longest + 1) {
			key = append(key, alphabet[r.IntN(len(alphabet))])
		}
		vocabulary[i] = string(key)
	}
	if r.IntN(10) == 0 {
		vocabulary = append(vocabulary, strings.Repeat("long", 80_000))
	}
	var keys []string
	for size := 0; size < 500_000 && r.IntN(1500) > 0; size += len(keys[len(keys)-1]) {
		keys = append(keys, vocabulary[r.IntN(len(vocabulary))])
	}
	if r.IntN(4) == 0 {
		slices.Sort(keys)
	}
	return keys
}

func number(line []byte) (key []byte, n int64) {
	digits, key, _ := bytes.Cut(line, []byte(" "))
	n, _ = strconv.ParseInt(string(digits), 10, 64)
	return key, n
}

func emitInt(t *mr.Task, line []byte) error {
	t.EmitInt(number(line))
	return nil
}

// emitInts emits one record with the integers in all the group's values.
func emitInts(arrange func([]int64)) func(*mr.Task, *mr.Group) error {
	return func(t *mr.Task, g *mr.Group) error {
		var all []int64
		for value := range g.Values() {
			for n := range slices.Chunk(value, mr.IntSize) {
				all = append(all, mr.DecodeInt(n))
			}
		}
		arrange(all)
		t.Emit(g.Key, fmt.Append(nil, all))
		return nil
	}
}

func TestJobsEqualANaiveRunner(t *testing.T) {
	list := func(ns []int64) any { return ns }
	sum := func(ns []int64) any {
		var total int64
		for _, n := range ns {
			total += n
		}
		return total
	}
	ways := []struct {
		name   string
		job    mr.MapReduce
		reduce func([]int64) any
	}{
		{"stable", mr.MapReduce{Reduce: emitInts(func([]int64) {})}, list},
		{"sum", mr.MapReduce{Fold: mr.Sum, Reduce: mr.WriteSum}, sum},
		{"fixed fold", mr.MapReduce{Fold: &mr.Fold{Merge: mr.Sum.Merge}, Reduce: mr.WriteSum}, sum},
		{"growing fold", mr.MapReduce{
			Fold:   &mr.Fold{Merge: func(acc, value []byte) []byte { return append(acc, value...) }},
			Reduce: emitInts(slices.Sort[[]int64]),
		}, list},
		{"fold that returns its argument", mr.MapReduce{
			Fold: &mr.Fold{Merge: func(acc, value []byte) []byte { return slices.MaxFunc([][]byte{acc, value}, bytes.Compare) }},
			Reduce: func(t *mr.Task, g *mr.Group) error {
				var most int64
				for value := range g.Values() {
					most = max(most, mr.DecodeInt(value))
				}
				t.EmitInt(g.Key, most)
				return nil
			},
		}, func(ns []int64) any { return slices.Max(ns) }},
		{"combine", mr.MapReduce{Combine: mr.WriteSum, Reduce: mr.WriteSum}, sum},
	}
	for seed := range uint64(180) {
		r := rand.New(rand.NewPCG(seed, 1))
		way := ways[int(seed)%len(ways)]
		var text strings.Builder
		groups := map[string][]int64{}
		keys := randomKeys(r)
		for i, key := range keys {
			fmt.Fprintf(&text, "%d %s\n", i, key)
			groups[key] = append(groups[key], int64(i))
		}
		var want []string
		for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
			want = append(want, fmt.Sprintf("%s\t%v", key, way.reduce(groups[key])))
		}

		way.job.Map, way.job.Ordered = emitInt, r.IntN(2) == 0
		got, err := mrtest.Run(&mr.Function{Plan: way.job.Plan}, mrtest.Job{
			Inputs: mrtest.Text(text.String()), SplitSize: 1 + text.Len()/(1+r.IntN(1<<r.IntN(6))),
			ChunkSize: 1 << r.IntN(17), Reducers: 1 + r.IntN(4), Memory: 1 << (10 + r.IntN(14)),
		})
		if err != nil {
			t.Fatalf("seed %d, %s: %v", seed, way.name, err)
		}
		if way.job.Ordered && len(want) > 0 && got.Output() != strings.Join(want, "\n")+"\n" {
			t.Fatalf("seed %d, %s: the joined parts are not the sorted result", seed, way.name)
		}
		if slices.Sort(want); !slices.Equal(got.Lines(), want) {
			t.Fatalf("seed %d, %s: got %d lines that differ from the %d wanted", seed, way.name, len(got.Lines()), len(want))
		}
		if n := got.Counters["records_emitted"]; n != int64(len(keys)+len(want)) {
			t.Fatalf("seed %d, %s: counted %d records, want %d", seed, way.name, n, len(keys)+len(want))
		}
	}
}
