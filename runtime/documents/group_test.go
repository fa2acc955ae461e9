package documents

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestNaturalOrder(t *testing.T) {
	want := strings.Fields("1.tif 02.tif 2.tif 10.tif 99999999999999999999999.tif p.tif p1.tif p1-b.tif p1a.tif P2.tif p10.tif")
	got := slices.Clone(want)
	rand.New(rand.NewPCG(7, 8)).Shuffle(len(got), func(i, j int) { got[i], got[j] = got[j], got[i] })
	if slices.SortFunc(got, compareNatural); !slices.Equal(got, want) {
		t.Error(got)
	}
}
