package memory

import (
	"encoding/binary"
	"math/bits"
	"unsafe"
)

// PeekSize is how many bytes [Peek] reads.
const PeekSize = 24

const minPage = 4096

// CanPeek reports whether the PeekSize bytes at the start of b lie in one page,
// so that reading them cannot fault, however short b is.
func CanPeek(b []byte) bool {
	return len(b) > 0 && uintptr(unsafe.Pointer(unsafe.SliceData(b)))%minPage <= minPage-PeekSize
}

// Peek returns the PeekSize bytes at the start of b as little-endian words.
// Those past len(b) are junk. b must be that long, or pass [CanPeek].
//
//go:norace
//go:nocheckptr
func Peek(b []byte) (w0, w1, w2 uint64) {
	p := (*[3]uint64)(unsafe.Pointer(unsafe.SliceData(b)))
	return p[0], p[1], p[2]
}

// Prefix returns the first eight bytes of b, padded with zeros, as a big-endian
// number.
func Prefix(b []byte) uint64 {
	if len(b) >= 8 {
		return binary.BigEndian.Uint64(b)
	}
	return shortPrefix(b)
}

func shortPrefix(b []byte) (prefix uint64) {
	if CanPeek(b) {
		w, _, _ := Peek(b)
		return bits.ReverseBytes64(w) &^ (^uint64(0) >> (8 * len(b)))
	}
	for i, c := range b {
		prefix |= uint64(c) << (56 - 8*i)
	}
	return prefix
}
