package ccitt

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

// verdict is all that a caller can learn from decoding a page.
func verdict(data []byte, width int, vectors bool) (said []string) {
	defer func(had bool) { hasVectors = had }(hasVectors)
	hasVectors = hasVectors && vectors
	var d Decoder
	d.Reset(data, Group4, width, 40)
	for range 40 {
		row, err := d.Next()
		if said = append(said, fmt.Sprint(row, err, d.Irregular, d.Literal, d.pos)); err != nil {
			break
		}
	}
	return said
}

func agree(t *testing.T, data []byte, width int) {
	t.Helper()
	if got, want := verdict(data, width, true), verdict(data, width, false); !slices.Equal(got, want) {
		t.Fatalf("%x, %d wide:\nwith vectors %q\nwithout %q", data, width, got, want)
	}
}

// wavering returns a page whose rows are each much like the one above, as those of print are.
func wavering(random *rand.Rand, width int) []byte {
	rows := make([]Row, 40)
	for y := 1; y < len(rows); y++ {
		row := slices.Clone(rows[y-1])
		for i := range row {
			row[i] = min(max(row[i]+[]int32{0, 0, 0, 0, 1, -1, 1, -1, 2, -2, 3, -3}[random.IntN(12)], 0), int32(width-1))
		}
		for range random.IntN(4) {
			x := random.Int32N(int32(width))
			row = append(row, x, min(x+1+random.Int32N(9), int32(width-1)))
		}
		slices.Sort(row)
		rows[y] = row.withoutEmptyRuns()
	}
	return encode(rows, width)
}

func TestVectorsChangeNoVerdict(t *testing.T) {
	random := rand.New(rand.NewPCG(8, 4))
	for range 1000 {
		width := 1 + random.IntN(1<<(4+random.IntN(10)))
		data := wavering(random, width)
		agree(t, data, width)
		agree(t, data[:random.IntN(len(data))], width)
		data[random.IntN(len(data))] ^= 1 << random.IntN(8)
		agree(t, data, width)
	}
}

func FuzzVectors(f *testing.F) {
	f.Add(wavering(rand.New(rand.NewPCG(1, 2)), 200), uint16(199))
	f.Fuzz(func(t *testing.T, data []byte, last uint16) { agree(t, data, int(last)+1) })
}
