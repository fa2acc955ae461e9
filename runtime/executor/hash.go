package executor

import (
	"encoding/binary"
	"math/bits"

	"example.com/drover/runtime/executor/internal/memory"
)

// Odd constants with well-mixed bits: the fractions of the golden ratio and of √3.
const (
	mixA = 0x9E3779B97F4A7C15
	mixB = 0xBB67AE8584CAA73B
)

func mix(a, b uint64) uint64 {
	high, low := bits.Mul64(a, b)
	return high ^ low
}

// hashBytes is the same on every machine. It chooses partitions, so a change to it needs a new runVersion.
func hashBytes(b []byte) uint64 {
	h := uint64(len(b)+1) * mixB
	for ; len(b) > 16; b = b[16:] {
		h = mix(h^binary.BigEndian.Uint64(b), mixA^binary.BigEndian.Uint64(b[8:]))
	}
	for ; len(b) > 8; b = b[8:] {
		h = mix(h^binary.BigEndian.Uint64(b), mixA)
	}
	return mix(h^memory.Prefix(b), mixA) * mixB
}
