package heap

import "testing"

func TestTheHeapGrowsFreelyWhileSmallAndLittleNearTheBudget(t *testing.T) {
	const mib = 1 << 20
	for _, c := range []struct {
		live, budget int64
		want         int
	}{{0, 1024, 800}, {16, 1024, 200}, {8, 64, 100}, {200, 1024, 100}, {400, 1024, 28}, {900, 1024, 12}, {4000, 1024, 12}} {
		if got := percent(c.live*mib, c.budget*mib); got != c.want {
			t.Errorf("%d MiB live of %d: %d%%, want %d%%", c.live, c.budget, got, c.want)
		}
	}
}
