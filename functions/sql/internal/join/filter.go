package join

import (
	"math"
	"math/bits"

	"example.com/drover/functions/sql/internal/flow"
	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
)

// A Filter knows which values may be among some keys. It has a bit for each
// integer in their range if that is small, and is otherwise a Bloom filter with
// each key's bits in one word. It never changes, so tasks may share it.
type Filter struct {
	words  []uint64
	direct bool
	stats  format.Stats
}

// NewFilter reads batches of one column of keys, twice.
func NewFilter(t column.Type, keys flow.Source) (*Filter, error) {
	const bitsPerKey, sparsest, small = 16, 32, 1 << 23
	count, least, most, integers := 0, int64(math.MaxInt64), int64(math.MinInt64), t.Storage() == column.Ints
	err := keys(func(b *column.Batch) error {
		if count += b.Len; integers {
			for i, key := range b.Columns[0].Ints {
				if !b.Columns[0].IsNull(i) {
					least, most = min(least, key), max(most, key)
				}
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	f := &Filter{stats: format.Stats{Bounded: least <= most, Min: column.Value{Int: least}, Max: column.Value{Int: most}}}
	if span := uint64(most - least); f.stats.Bounded && span < uint64(max(sparsest*count, small)) {
		f.direct, f.words = true, make([]uint64, span/64+2) // the last word stays empty
	} else {
		f.words = make([]uint64, 1<<bits.Len(uint(count*bitsPerKey/64)))
	}
	var hasher column.Hasher
	return f, keys(func(b *column.Batch) error {
		if v := b.Columns[0]; f.direct {
			for i, key := range v.Ints {
				if bit := uint64(key - least); !v.IsNull(i) {
					f.words[bit/64] |= 1 << (bit % 64)
				}
			}
			return nil
		}
		for _, hash := range hasher.Hash(b.Columns, b.Len) {
			f.words[hash&uint64(len(f.words)-1)] |= bloomBits(hash)
		}
		return nil
	})
}

func bloomBits(hash uint64) uint64 { return 1<<(hash>>58) | 1<<(hash>>52&63) | 1<<(hash>>46&63) }

// Bytes returns the memory that the filter takes.
func (f *Filter) Bytes() int64 { return 8 * int64(len(f.words)) }

// Stats returns the range of the keys, if they are held as integers.
func (f *Filter) Stats() format.Stats { return f.stats }

// Selector returns a function for one task. That returns the positions of the
// values that may be among the keys, which are valid until its next call.
func (f *Filter) Selector() func(*column.Vector) []int32 {
	var hasher column.Hasher
	var buffer []int32
	return func(v *column.Vector) []int32 {
		buffer = column.Resize(buffer, v.Len())
		rows, words, n := buffer, f.words, 0
		switch {
		case f.direct && v.Held == column.Ints:
			least, last := f.stats.Min.Int, uint64(len(words)-1)
			for i, value := range v.Ints {
				bit := uint64(value - least)
				rows[n] = int32(i)
				n += int(words[min(bit/64, last)] >> (bit % 64) & 1)
			}
		case f.direct: // decimals too wide to be keys are among them
			n = copy(rows, column.All(len(rows)))
		default:
			for i, hash := range hasher.Hash([]*column.Vector{v}, v.Len()) {
				rows[n] = int32(i)
				if want := bloomBits(hash); words[hash&uint64(len(words)-1)]&want == want {
					n++
				}
			}
		}
		if !v.HasNulls() {
			return rows[:n]
		}
		kept := 0
		for _, row := range rows[:n] {
			if rows[kept] = row; !v.Nulls[row] {
				kept++
			}
		}
		return rows[:kept]
	}
}
