// Package marks finds the bytes that give delimited text its structure.
package marks

import (
	"encoding/binary"
	"math/bits"
)

const (
	// MaxBytes is the most data that one call takes.
	MaxBytes = 16 << 10

	block = 64
)

// An Index holds positions. Its spare room lets vector code write them in batches.
type Index [MaxBytes + block]uint16

// Find returns the positions in data of every separator, double quote and LF,
// in order.
func (x *Index) Find(data []byte, separator byte) []uint16 {
	if len(data) > MaxBytes {
		panic("marks: too much data")
	}
	done, n := x.vector(data, separator)
	return x[:x.portable(data, separator, done, n)]
}

// portable goes on from data[i] and x[n], eight bytes at a time, and returns the new n.
func (x *Index) portable(data []byte, separator byte, i, n int) int {
	const ones, low = 0x0101010101010101, 0x7F7F7F7F7F7F7F7F
	nonzero := func(w uint64) uint64 { return (w&low + low) | w } // in each byte's top bit
	for ; i+8 <= len(data); i += 8 {
		w := binary.LittleEndian.Uint64(data[i:])
		m := ^(nonzero(w^ones*uint64(separator))&nonzero(w^ones*'"')&nonzero(w^ones*'\n') | low)
		for ; m != 0; m &= m - 1 {
			x[n] = uint16(i + bits.TrailingZeros64(m)>>3)
			n++
		}
	}
	for ; i < len(data); i++ {
		if c := data[i]; c == separator || c == '"' || c == '\n' {
			x[n] = uint16(i)
			n++
		}
	}
	return n
}
