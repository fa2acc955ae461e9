package mr_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"example.com/drover/functions/mr"
)

func TestSharesMergeSmallPartitionsAndCutLargeOnes(t *testing.T) {
	probe := &mr.StageProgress{Name: "probe", Sizes: []int64{3, 0, 4, 5, 30, 2}, TaskSizes: []int64{11, 11, 11, 11}}
	build := &mr.StageProgress{Name: "build", Sizes: []int64{1, 1, 1, 1, 1, 1}, TaskSizes: []int64{6}}
	for cut, want := range map[string]string{
		"":      "[{{0 3} map[]} {{3 4} map[]} {{4 5} map[]} {{5 6} map[]}]",
		"probe": "[{{0 3} map[]} {{3 4} map[]} {{4 5} map[probe:{0 2}]} {{4 5} map[probe:{2 3}]} {{4 5} map[probe:{3 4}]} {{5 6} map[]}]",
	} {
		if got := fmt.Sprint(mr.Shares(10, cut, probe, build)); got != want {
			t.Errorf("cut %q: %s", cut, got)
		}
	}
}

func TestSharesHoldEverythingOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		s := &mr.StageProgress{Name: "s", Sizes: make([]int64, 1+random.IntN(8)), TaskSizes: make([]int64, random.IntN(6))}
		for i := range s.TaskSizes {
			for p := range s.Sizes {
				size := random.Int64N(3) * random.Int64N(40)
				s.Sizes[p], s.TaskSizes[i] = s.Sizes[p]+size, s.TaskSizes[i]+size
			}
		}
		shares, next := mr.Shares(random.Int64N(100), "s", s), 0
		for _, share := range shares {
			makers, cut := share.Makers["s"]
			if !cut {
				makers.To = len(s.TaskSizes)
			}
			for p := share.Partitions.From; p < share.Partitions.To; p++ {
				if p*len(s.TaskSizes)+makers.From != next {
					t.Fatalf("%+v gives %v", s, shares)
				}
				next += makers.To - makers.From
			}
		}
		if len(shares) == 0 || next != len(s.Sizes)*len(s.TaskSizes) {
			t.Fatalf("%+v gives %v", s, shares)
		}
	}
}
