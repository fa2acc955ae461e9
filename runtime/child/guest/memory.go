package guest

import (
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// runtimeMemory is allowed beyond the budget, for the runtime and for garbage.
	runtimeMemory = 64 << 20
	watchInterval = 10 * time.Millisecond
)

// limitMemory ends the process if, before stop is called, the function's own
// memory outgrows the attempt's whole budget.
func limitMemory(budget int64) (stop func()) {
	least := (budget + runtimeMemory) / 2
	debug.SetMemoryLimit(least)
	stopped := make(chan struct{})
	go func() {
		ticker := time.NewTicker(watchInterval)
		defer ticker.Stop()
		for limit := least; ; {
			select {
			case <-stopped:
				return
			case <-ticker.C:
			}
			used, live := memoryInUse()
			// A function that has reserved memory would otherwise be collected without end.
			if wanted := min(max(least, live+least/2), budget+runtimeMemory/2); wanted != limit {
				limit = wanted
				debug.SetMemoryLimit(limit)
			}
			if used > budget+runtimeMemory {
				die("out of memory: the function took %d MiB and the task's budget is %d MiB; raise the stage's Memory if it needs more",
					used>>20, budget>>20)
			}
		}
	}()
	return func() { close(stopped) }
}

func memoryInUse() (used, live int64) {
	samples := []metrics.Sample{
		{Name: "/memory/classes/total:bytes"},
		{Name: "/memory/classes/heap/released:bytes"},
		{Name: "/memory/classes/heap/free:bytes"},
		{Name: "/gc/heap/live:bytes"},
	}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64() - samples[2].Value.Uint64()), int64(samples[3].Value.Uint64())
}
