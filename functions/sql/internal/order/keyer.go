package order

import (
	"encoding/binary"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/table/column"
)

// A Keyer gives rows bytes that compare as the rows do.
type Keyer struct {
	keys   []logical.SortKey
	at     []int
	buffer []byte
	ends   []int
	out    []string
}

// NewKeyer returns a keyer of rows with some columns.
func NewKeyer(input []logical.Column, keys []logical.SortKey) *Keyer {
	k := &Keyer{keys: keys}
	for _, key := range keys {
		k.at = append(k.at, logical.Position(input, key.Column))
	}
	return k
}

// Keys returns each row's bytes, valid until the next call.
func (k *Keyer) Keys(b *column.Batch) []string {
	const first, value, last = 0, 1, 2 // where NULL goes; a packed value begins with 1
	buffer := k.buffer[:0]
	k.ends, k.out = column.Resize(k.ends, b.Len), column.Resize(k.out, b.Len)
	for row := range b.Len {
		for i := range k.keys {
			v, key, start := b.Columns[k.at[i]], &k.keys[i], len(buffer)
			switch {
			case v.IsNull(row) && key.NullsFirst:
				buffer = append(buffer, first)
			case v.IsNull(row):
				buffer = append(buffer, last)
			case v.Held == column.Ints && v.Type.Precision <= column.NarrowDigits:
				buffer = binary.BigEndian.AppendUint64(append(buffer, value), uint64(v.Ints[row])^1<<63)
			default:
				buffer = column.Pack(buffer, v.Type, v.Value(row))
			}
			for j := start + 1; key.Descending && j < len(buffer); j++ {
				buffer[j] = ^buffer[j]
			}
		}
		k.ends[row] = len(buffer)
	}
	all, start := column.Borrow(buffer), 0
	for row, end := range k.ends {
		k.out[row], start = all[start:end], end
	}
	k.buffer = buffer
	return k.out
}
