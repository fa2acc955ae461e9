package task_test

import (
	"slices"
	"testing"

	"example.com/drover/runtime/task"
)

func TestSizesArePackedTightly(t *testing.T) {
	sizes := make([]int64, 4096)
	sizes[1], sizes[2], sizes[4000] = 5, 1<<40, 300
	packed, sums := task.PackSizes(sizes), make([]int64, len(sizes))
	if total := packed.AddTo(sums); total != 1<<40+305 || !slices.Equal(sums, sizes) || len(packed) > 16 {
		t.Errorf("%d bytes in all, from %x", total, packed)
	}
}

func FuzzSizes(f *testing.F) {
	f.Add([]byte{0, 2, 7, 0xff}, uint8(4))
	f.Fuzz(func(t *testing.T, packed []byte, partitions uint8) {
		sums := make([]int64, partitions)
		total := task.Sizes(packed).AddTo(sums)
		for _, sum := range sums {
			total -= sum
		}
		if total != 0 {
			t.Errorf("the total is off by %d", total)
		}
	})
}
