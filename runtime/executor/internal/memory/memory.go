// Package memory holds the executor's unsafe code: buffers outside the Go heap,
// loads that overrun a key, and prefetching.
package memory

import (
	"unsafe"

	"example.com/drover/functions/mr/driver/pages"
)

// hugePage is the size of a transparent huge page.
const hugePage = 2 << 20

// MapBuffer is [pages.Map] for a buffer that fills from its ends: a little use of it
// costs a few small pages, and a lot is served by huge ones.
func MapBuffer(n int) []byte {
	const end = hugePage / 2
	b := pages.Map(n)
	if n > 2*hugePage {
		preferHugePages(b[end : n-end])
	}
	return b
}

// MapTable is [pages.Map] for memory that is used all over.
func MapTable(n int) []byte {
	b := pages.Map(n)
	if n >= hugePage {
		preferHugePages(b)
	}
	return b
}

// View returns b as values of a type that has no pointers. b must be aligned.
func View[T any](b []byte) []T {
	var zero T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/int(unsafe.Sizeof(zero)))
}
