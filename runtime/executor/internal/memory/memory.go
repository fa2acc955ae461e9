// Package memory holds the executor's unsafe code: buffers outside the Go heap,
// loads that overrun a key, and prefetching.
package memory

import (
	"fmt"
	"syscall"
	"unsafe"
)

// hugePage is the size of a transparent huge page.
const hugePage = 2 << 20

// Map returns n zeroed bytes that the garbage collector knows nothing of, so
// they neither double the heap's target nor outlast [Unmap]. Only the pages that
// are touched take up memory. Like make, it panics if the system refuses.
func Map(n int) []byte {
	b, err := syscall.Mmap(-1, 0, n, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON|syscall.MAP_NORESERVE)
	if err != nil {
		panic(fmt.Sprintf("cannot reserve %d bytes of memory: %v", n, err))
	}
	return b
}

// MapBuffer is [Map] for a buffer that fills from its ends: a little use of it
// costs a few small pages, and a lot is served by huge ones.
func MapBuffer(n int) []byte {
	const end = hugePage / 2
	b := Map(n)
	if n > 2*hugePage {
		preferHugePages(b[end : n-end])
	}
	return b
}

// MapTable is [Map] for memory that is used all over.
func MapTable(n int) []byte {
	b := Map(n)
	if n >= hugePage {
		preferHugePages(b)
	}
	return b
}

// Unmap frees what Map returned, and does nothing with nil.
func Unmap(b []byte) {
	if b != nil {
		_ = syscall.Munmap(b) // fails only if b is not a mapping
	}
}

// Discard gives back the whole pages in a range of what Map returned. They may
// be used again, and what they held is lost.
func Discard(b []byte, from, to int) {
	page := syscall.Getpagesize()
	if from, to = (from+page-1)/page*page, to/page*page; from < to {
		// Only Linux has syscall.Madvise. A failure merely leaves the pages in memory.
		_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, uintptr(unsafe.Pointer(&b[from])), uintptr(to-from), syscall.MADV_DONTNEED)
	}
}

// View returns b as values of a type that has no pointers. b must be aligned.
func View[T any](b []byte) []T {
	var zero T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/int(unsafe.Sizeof(zero)))
}
