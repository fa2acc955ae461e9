package kmeans

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/mrtest"
)

// lloyd is the textbook algorithm, in memory.
func lloyd(points [][2]float64, k int) (text string, rounds int) {
	centres := slices.Clone(points[:min(k, len(points))])
	for before := [][2]float64(nil); rounds == 0 || !slices.Equal(before, centres); rounds++ {
		before = slices.Clone(centres)
		sums := make([][3]float64, len(centres))
		for _, p := range points {
			var distances []float64
			for _, c := range centres {
				distances = append(distances, math.Hypot(c[0]-p[0], c[1]-p[1]))
			}
			sum := &sums[slices.Index(distances, slices.Min(distances))]
			sum[0], sum[1], sum[2] = sum[0]+p[0], sum[1]+p[1], sum[2]+1
		}
		for i, sum := range sums {
			if sum[2] > 0 {
				centres[i] = [2]float64{sum[0] / sum[2], sum[1] / sum[2]}
			}
		}
	}
	for _, c := range centres {
		text += fmt.Sprintf("%.6g %.6g\n", c[0], c[1])
	}
	return text, rounds
}

func TestAgreesWithAPlainReference(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, n := range []int{0, 2, 40, 500} {
		var text strings.Builder
		points := make([][2]float64, n)
		for i := range points { // whole numbers, whose sums are exact in any order
			points[i] = [2]float64{float64(random.IntN(100) + 70*random.IntN(3)), float64(random.IntN(100))}
			fmt.Fprintln(&text, points[i][0], points[i][1])
		}
		k := 3 + random.IntN(4)
		result, err := mrtest.Run(Function, mrtest.Job{
			Inputs: mrtest.Text(text.String(), "north west\n"), Options: mr.Options{"clusters": {strconv.Itoa(k)}}, SplitSize: 10 + n, MaxRejects: 1,
		})
		if err != nil {
			t.Fatal(err)
		}
		if want, rounds := lloyd(points, k); result.Output() != want || result.Rounds != rounds || len(result.Rejects) != 1 {
			t.Errorf("%d points give, in %d rounds and with the rejects %v,\n%swant, in %d,\n%s", n, result.Rounds, result.Rejects, result.Output(), rounds, want)
		}
	}
}
