package parquet

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"example.com/drover/functions/table/column"
)

// A presence says which rows of a batch have a value. The values of the others are not stored.
type presence struct {
	words       [column.BatchRows/64 + 1]uint64
	before      [column.BatchRows/64 + 1]int32 // the values before each word
	rows, count int
}

// read takes the definition levels of n rows, which are of one bit.
func (p *presence) read(r *runs, n int) error {
	const most = 56 // bits that one load is sure to hold
	words := p.words[:n/64+1]
	clear(words)
	for row := 0; row < n; {
		if err := r.next(); err != nil {
			return err
		}
		step, some := min(n-row, r.left, most), -uint64(r.value)
		if r.packed != nil {
			some = binary.LittleEndian.Uint64(r.packed[r.at/8:r.at/8+8]) >> (r.at % 8)
		}
		some &= 1<<step - 1
		if words[row/64] |= some << (row % 64); row%64+step > 64 {
			words[row/64+1] = some >> (64 - row%64)
		}
		row, r.left, r.at = row+step, r.left-step, r.at+step
	}
	p.rows, p.count = n, 0
	for i, word := range words {
		p.before[i] = int32(p.count)
		p.count += bits.OnesCount64(word)
	}
	return nil
}

// locate finds the values of some rows. A NULL takes the one before it, or the first.
func (p *presence) locate(positions []int32, nulls []bool, rows []int32) (anyNull bool) {
	positions, nulls = positions[:len(rows)], nulls[:len(rows)]
	all, first := uint64(1), rows[0]
	for i, row := range rows {
		at := uint(row - first)
		upTo := p.words[at/64] << (63 - at%64)
		positions[i] = max(p.before[at/64]+int32(bits.OnesCount64(upTo))-1, 0)
		nulls[i], all = upTo>>63 == 0, all&(upTo>>63)
	}
	return all == 0
}

// spread moves all the values that there are to their rows, and marks the others.
func (p *presence) spread(v *column.Vector) {
	v.Nulls = column.Resize(v.Nulls, p.rows)
	clear(v.Nulls)
	switch v.Held {
	case column.Ints:
		v.Ints = spread(p, v.Ints, v.Nulls)
	case column.Floats:
		v.Floats = spread(p, v.Floats, v.Nulls)
	case column.Texts:
		v.Texts = spread(p, v.Texts, v.Nulls)
	case column.Wides:
		v.Wides = spread(p, v.Wides, v.Nulls)
	case column.Codes:
		v.Codes = spread(p, v.Codes, v.Nulls)
	}
}

// spread takes a step for each NULL, from the last.
func spread[T any](p *presence, values []T, nulls []bool) []T {
	values = slices.Grow(values, p.rows-len(values))[:p.rows]
	filler, end, shift := values[0], p.rows, p.rows-p.count
	for i := p.rows / 64; shift > 0; i-- {
		for missing := ^p.words[i] & (1<<min(p.rows-64*i, 64) - 1); missing != 0; shift-- {
			bit := bits.Len64(missing) - 1
			row := 64*i + bit
			copy(values[row+1:end], values[row+1-shift:])
			nulls[row], end, missing = true, row, missing&^(1<<bit)
			if row >= p.count { // an earlier place has some value already
				values[row] = filler
			}
		}
	}
	return values
}
