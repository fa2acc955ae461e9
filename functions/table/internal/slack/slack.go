// Package slack loads short texts as words, by reading past their ends.
package slack

import (
	"encoding/binary"
	"slices"
	"unsafe"
)

// Bytes is how much memory must follow a text's start or end. A chunk of lines has more.
const Bytes = 16

// Word returns eight bytes from a position in a text that is not empty. Those past its end are rubbish.
func Word(text string, at int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(unsafe.Pointer(unsafe.StringData(text)), at))[:])
}

// Add returns the same bytes, with slack after them.
func Add(b []byte) []byte { return slices.Grow(b, Bytes) }
