package simd

import (
	"math/bits"
	"unsafe"
)

var hasAVX2 = detectAVX2()

// bitPositions lists, a byte each, the positions of the bits of each byte.
var bitPositions = func() (table [256]uint64) {
	for b := uint(1); b < 256; b++ {
		table[b] = table[b&(b-1)]<<8 | uint64(bits.TrailingZeros(b))
	}
	return table
}()

// detectAVX2 also asks for BMI1, BMI2 and POPCNT.
func detectAVX2() bool

//go:noescape
func findEdgesAVX2(text []byte, edges *Edges, positions *[256]uint64) uint8

//go:noescape
func skipRefusedAVX2(f *Filter, text []byte) int

func findEdges(text []byte, edges *Edges) uint8 {
	// The assembly reads up to 63 bytes past the text, which is harmless within a page.
	const page = 4096
	last := uintptr(unsafe.Pointer(unsafe.SliceData(text))) + uintptr(len(text)) - 1
	if hasAVX2 && len(text) > 0 && (len(text)%64 == 0 || last%page < page-63) {
		return findEdgesAVX2(text, edges, &bitPositions)
	}
	return findEdgesPortable(text, edges)
}

func skipRefused(f *Filter, text []byte) int {
	if hasAVX2 {
		return skipRefusedAVX2(f, text)
	}
	return skipRefusedPortable(f, text)
}
