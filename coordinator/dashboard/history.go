package dashboard

import (
	"context"
	"slices"
	"sort"
	"sync"
	"time"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/autoscale"
)

// kept is the length of the history: an hour of samples, one a second.
const kept = 3600

// A Sample is the load at one moment.
type Sample struct {
	At      int64 `json:"at" doc:"Milliseconds since 1970."`
	Waiting int   `json:"waiting"`
	Running int   `json:"running"`
	Workers int   `json:"workers"`
	Wanted  int   `json:"wanted"`
}

// A History is the recent load. It lives in this process only.
type History struct {
	mu      sync.Mutex
	samples []Sample
}

// Record samples a service until ctx ends. A standby records nothing.
func (h *History) Record(ctx context.Context, service api.Service) {
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for {
		if c, err := service.Cluster(ctx); err == nil {
			h.add(time.Now(), autoscale.Want(c, autoscale.Pool{}))
		}
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
	}
}

func (h *History) add(now time.Time, d autoscale.Demand) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.samples = append(h.samples[max(0, len(h.samples)+1-kept):], Sample{now.UnixMilli(), d.Waiting, d.Running, d.Live, d.Wanted})
}

// After returns the samples taken after a time, oldest first.
func (h *History) After(millis int64) []Sample {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.samples[sort.Search(len(h.samples), func(i int) bool { return h.samples[i].At > millis }):])
}
