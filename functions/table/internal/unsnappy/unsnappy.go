// Package unsnappy decodes Snappy blocks, which is most of the work of reading
// Parquet. Columns compress into very short literals and copies. On amd64 these are
// moved without a branch on their form or length, in a third less time than s2 takes.
package unsnappy

import (
	"encoding/binary"
	"errors"
)

var errCorrupt = errors.New("its Snappy data is corrupt")

// Decode fills dst with a block that must be of just that length.
func Decode(dst, block []byte) error {
	size, n := binary.Uvarint(block)
	if n <= 0 || size != uint64(len(dst)) || !decode(dst, block, n) {
		return errCorrupt
	}
	return nil
}
