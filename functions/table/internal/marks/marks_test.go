package marks

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestFindEqualsAPlainLoop(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var x Index
	for round := range 2000 {
		data := make([]byte, []int{r.IntN(300), r.IntN(300), MaxBytes}[round%3])
		separator, density := ",;\t|"[r.IntN(4)], r.IntN(11)
		var want []uint16
		for i := range data {
			if data[i] = byte(r.Uint32()); r.IntN(10) < density {
				data[i] = []byte{separator, '"', '\n'}[r.IntN(3)]
			}
			if data[i] == separator || data[i] == '"' || data[i] == '\n' {
				want = append(want, uint16(i))
			}
		}
		if !slices.Equal(x.Find(data, separator), want) || !slices.Equal(x[:x.portable(data, separator, 0, 0)], want) {
			t.Fatalf("round %d: wrong positions in %q", round, data)
		}
	}
}
