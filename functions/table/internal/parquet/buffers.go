package parquet

import (
	"math/bits"
	"sync"
)

// padding is the spare capacity of a buffer, so that wide loads may run past its end.
const padding = 64

// pools has buffers of each power of two, up to 32 MiB. Fresh memory costs more than decoding it.
var pools [26]sync.Pool

// borrow returns a buffer of n bytes with any content.
func borrow(n int) []byte {
	class := bits.Len(uint(n + padding - 1))
	if class >= len(pools) {
		return make([]byte, n, n+padding)
	}
	if b, ok := pools[class].Get().(*[]byte); ok {
		return (*b)[:n]
	}
	return make([]byte, n, 1<<class)
}

// giveBack ends the life of a buffer from [borrow], if there is one.
func giveBack(b *[]byte) {
	buffer := *b
	*b = nil
	if class := bits.TrailingZeros(uint(cap(buffer))); class < len(pools) && cap(buffer) == 1<<class {
		pools[class].Put(&buffer)
	}
}
