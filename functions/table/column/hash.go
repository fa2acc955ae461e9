package column

import (
	"math/bits"

	"github.com/zeebo/xxh3"
)

// A Hasher hashes rows by some of their columns. Rows that compare equal hash
// alike however they are held, in every process.
type Hasher struct {
	hashes []uint64
	words  []int64
	dicts  []hashedDict // the last of each column
}

// A hashedDict remembers the hashes of a dictionary's texts, or 0.
type hashedDict struct {
	dict   *Dict
	rows   int
	hashes []int64
}

// remembers takes up a vector's dictionary once it has served enough rows to pay for that.
func (h *hashedDict) remembers(v *Vector) bool {
	if h.dict != v.Dict {
		h.dict, h.rows, h.hashes = v.Dict, 0, h.hashes[:0]
	}
	if h.rows += len(v.Codes); len(h.hashes) == 0 && h.rows >= len(v.Dict.Texts)/4 {
		h.hashes = Resize(h.hashes, len(v.Dict.Texts))
		clear(h.hashes)
	}
	return len(h.hashes) > 0
}

// Hash returns a hash for each of n rows, valid until the next call.
func (h *Hasher) Hash(columns []*Vector, n int) []uint64 {
	h.hashes = Resize(h.hashes, n)
	clear(h.hashes)
	h.dicts = append(h.dicts, make([]hashedDict, max(len(columns)-len(h.dicts), 0))...)
	for c, v := range columns {
		hashes := h.hashes[:n]
		for i, word := range h.wordsOf(v, &h.dicts[c])[:n] {
			hashes[i] = Mix(hashes[i] ^ uint64(word))
		}
	}
	return h.hashes
}

// Mix spreads each bit of a word over all the bits of its result.
func Mix(word uint64) uint64 {
	hi, lo := bits.Mul64(word^0x2d358dccaa6c78a5, 0x9e3779b97f4a7c15)
	hi, lo = bits.Mul64(hi^lo, 0xd6e8feb86659fd93)
	return hi ^ lo
}

const nullWord = 0x6c62272e07bb0142

// wordsOf returns a word for each value, the same for equal ones.
func (h *Hasher) wordsOf(v *Vector, last *hashedDict) []int64 {
	if v.Held == Ints && !v.HasNulls() {
		return v.Ints
	}
	h.words = Resize(h.words, v.Len())
	words := h.words
	switch {
	case v.Held == Ints:
		copy(words, v.Ints)
	case v.Held == Floats:
		for i, f := range v.Floats {
			words[i] = FloatOrder(f)
		}
	case v.Held == Wides:
		for i, w := range v.Wides {
			if v.Type.Kind == Interval {
				w = w.Span().Length()
			}
			words[i] = int64(w.Lo) + (w.Hi-int64(w.Lo)>>63)*nullWord // a narrow one is its own word
		}
	case v.Held == Codes && last.remembers(v):
		known := last.hashes
		for i, code := range v.Codes {
			if known[code] == 0 {
				known[code] = int64(xxh3.HashString(v.Dict.Texts[code]))
			}
			words[i] = known[code]
		}
	default:
		for i := range words {
			words[i] = int64(xxh3.HashString(v.Text(i)))
		}
	}
	for i, null := range v.Nulls {
		if null {
			words[i] = nullWord
		}
	}
	return words
}
