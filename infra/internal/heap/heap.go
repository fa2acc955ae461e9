// Package heap fits Go's heap to a worker's memory budget.
package heap

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

var once sync.Once

// Tune is for a process that runs a worker. Only the first call counts, and it
// is cheapest while the heap is small. GOGC, if set, is left in charge.
func Tune(budget int64) {
	once.Do(func() {
		if os.Getenv("GOGC") == "" {
			preferHugePages(min(budget/4, 512<<20))
			pace(budget)
		}
	})
}

// pace sets when the next collection begins, and again after each.
func pace(budget int64) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(percent(int64(live[0].Value.Uint64()), budget))
	runtime.AddCleanup(new([2]*byte), pace, budget)
}

// percent returns how far the heap may grow beyond what is live. Go's own 100 would
// have a short job collect a dozen times, and a full worker take twice its budget.
func percent(live, budget int64) int {
	const goMinimum = 4 << 20 // Go scales this by the percentage, as the least heap
	live = max(live, goMinimum)
	room := min(max(live, min(budget/8, 32<<20)), max(budget/2-live, live/8))
	return int(100 * room / live)
}
