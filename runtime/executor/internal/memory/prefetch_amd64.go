package memory

// Prefetch starts to load the cache line at each offset of b. Offsets may be out
// of range.
//
//go:noescape
func Prefetch(b []byte, offsets []uint32)
