package memory

import "runtime"

// Prefetch loads the cache line at each offset of b; the loads are independent,
// so they overlap. A processor may drop prefetch instructions that come in a
// burst, but not these. Offsets may be out of range.
func Prefetch(b []byte, offsets []uint32) {
	var sum byte
	for _, offset := range offsets {
		if int(offset) < len(b) {
			sum += b[offset]
		}
	}
	runtime.KeepAlive(sum)
}
