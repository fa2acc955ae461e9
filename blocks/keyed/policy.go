package keyed

import (
	"slices"
	"time"

	"example.com/drover/functions/table/sorted"
)

// Runs are merged with those of about their size, so a row is written again each time that the table has grown severalfold.
var (
	tinyRun  int64 = 256 << 10 // every flush takes in a smaller one
	smallRun int64 = 4 << 20   // and none a larger one
)

const (
	mergedRuns  = 4  // that are not small make a compaction due
	crowdedRuns = 12 // of any size do
	slowRuns    = 24 // slow the table's writers
	maxRuns     = 64 // stop them
)

// absorbed returns how many of the newest runs a flush of so many bytes takes in.
func absorbed(m *sorted.Manifest, bytes int64) (n int) {
	for ; n < len(m.Runs); n++ {
		size, _ := m.Runs[n].Totals()
		if size >= smallRun || size > max(2*bytes, tinyRun) || m.Compaction != nil && slices.Contains(m.Compaction.Runs, m.Runs[n].ID) {
			break
		}
		bytes += size
	}
	return n
}

// Due returns how many of a table's newest runs are worth a job to merge, or 0.
func Due(m *sorted.Manifest, now time.Time) (n int) {
	var newer int64
	large := 0
	for i, run := range m.Runs {
		size, _ := run.Totals()
		if size >= smallRun {
			large++
		}
		// The oldest run may be mostly replaced once half as much lies on it.
		if 2*newer >= size && (large >= mergedRuns || i == len(m.Runs)-1 && size >= 4*mergedRuns*smallRun) {
			n = i + 1
		}
		if newer += size; i == len(m.Runs)-1 && m.TTL > 0 && now.Sub(time.UnixMicro(run.Time)) > max(m.TTL, time.Hour) {
			n = i + 1
		}
	}
	if len(m.Runs) >= crowdedRuns {
		n = max(n, len(m.Runs)-mergedRuns)
	}
	return n
}
