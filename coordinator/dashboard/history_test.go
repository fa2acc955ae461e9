package dashboard

import (
	"testing"
	"time"

	"example.com/drover/coordinator/autoscale"
)

func TestHistoryKeepsTheLastHour(t *testing.T) {
	var h History
	for second := 1; second <= 2*kept; second++ {
		h.add(time.Unix(int64(second), 0), autoscale.Demand{Waiting: second})
	}
	if all := h.After(0); len(all) != kept || all[0].Waiting != kept+1 {
		t.Errorf("kept %d samples, from %+v", len(all), all[0])
	}
	if fresh := h.After((2*kept - 1) * 1000); len(fresh) != 1 || fresh[0].Waiting != 2*kept {
		t.Errorf("the samples after the last but one are %+v", fresh)
	}
}
