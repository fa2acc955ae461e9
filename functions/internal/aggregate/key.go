package aggregate

import (
	"encoding/binary"
	"iter"

	"example.com/drover/functions/mr"
)

// appendKey encodes cells so that keys sort as they do: all but the last as by
// [mr.AppendString]. A short cell is moved as two words, with whatever follows it.
func appendKey(key []byte, cells [][]byte) []byte {
	const words, ones, tops = 16, 0x0101010101010101, 0x8080808080808080
	for i, cell := range cells {
		at, n, last := len(key), len(cell), i == len(cells)-1
		if n <= words && cap(cell) >= words && cap(key)-at >= words+2 {
			from, to := cell[:words], key[at:at+words+2]
			low, high := binary.LittleEndian.Uint64(from), binary.LittleEndian.Uint64(from[8:])
			binary.LittleEndian.PutUint64(to, low)
			binary.LittleEndian.PutUint64(to[8:], high)
			if last {
				return key[:at+n]
			}
			if zeros := ((low-ones)&^low | (high-ones)&^high) & tops; zeros == 0 {
				to[n], to[n+1] = 0, 1
				key = key[:at+n+2]
				continue
			}
		}
		if last {
			return append(key, cell...)
		}
		key = mr.AppendString(key, cell)
	}
	return key
}

// keyCells decodes a key of n cells.
func keyCells(key []byte, n int) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for i := range n {
			cell := key
			if i < n-1 {
				cell, key = mr.CutString(key)
			}
			if !yield(cell) {
				return
			}
		}
	}
}
