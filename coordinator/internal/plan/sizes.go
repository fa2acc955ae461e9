package plan

// Default sizes move in coarse steps, and the steps avoid round numbers of
// bytes, so that a dataset which grows a little keeps its splits and
// partitions, and with them its cached results.
const (
	minSplit     = 1 << 20
	maxSplit     = 256 << 20
	minWaves     = 3
	maxBatch     = 64 << 20 // of a per-file task
	reducerBytes = 750 << 20
	maxReducers  = 4096

	// assumedSlots stands for a fleet that has yet to be started.
	assumedSlots = 8
)

// parallelism rounds a number of slots down to 1, 2, 3, 4, 6, 8, 12...
func parallelism(slots int) int64 {
	if slots == 0 {
		return assumedSlots
	}
	n := floorPower(int64(slots), 2)
	if n+n/2 <= int64(slots) {
		n += n / 2
	}
	return n
}

// splitSize gives each slot at least three splits, so that all finish together.
// Unless results are to be cached, it also gives each the same number.
func splitSize(bytes, parallel int64, cacheable bool) int64 {
	if cacheable {
		return min(minSplit*floorPower(bytes/(minWaves*parallel)/minSplit, 4), maxSplit)
	}
	waves := max(min(minWaves, bytes/parallel/minSplit), bytes/parallel/maxSplit+1)
	return max(bytes/(waves*parallel)+1, minSplit)
}

// batchSize is finer, since files of one size can differ widely in work.
func batchSize(bytes, parallel int64) int64 {
	return min(floorPower(bytes/(24*parallel), 2), maxBatch)
}

// reducers fills every slot once there is enough to share, and then adds whole
// waves so that no reducer has much more than a gibibyte.
func reducers(bytes, parallel int64) int {
	n := min(floorPower(bytes/(750<<10), 4), parallel)
	return int(min(n*floorPower(bytes/n/reducerBytes, 2), maxReducers))
}

// floorPower returns the greatest power of base that is at most n, or 1.
func floorPower(n, base int64) int64 {
	p := int64(1)
	for p <= n/base {
		p *= base
	}
	return p
}
