package order

import (
	"cmp"
	"encoding/binary"
	"slices"
)

// An entry is a row, and eight bytes of its key.
type entry struct {
	word uint64
	row  int32
}

// entryBytes is what sorting takes for each row.
const entryBytes = 2*16 + 4

// arrange returns the positions of some keys, of which none is a prefix of
// another, in their order. Equal ones stay as they are.
func arrange(keys []string) []int32 {
	entries, rows := make([]entry, 2*len(keys)), make([]int32, len(keys))
	for i := range keys {
		entries[i].row = int32(i)
	}
	sortFrom(entries[:len(keys)], entries[len(keys):], keys, 0)
	for i := range rows {
		rows[i] = entries[i].row
	}
	return rows
}

// sortFrom sorts entries whose keys agree up to a depth.
func sortFrom(entries, spare []entry, keys []string, depth int) {
	const few = 24
	if len(entries) < few {
		slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(keys[a.row][depth:], keys[b.row][depth:]) })
		return
	}
	// What they all share is passed over, so that a word holds what tells them apart.
	common := keys[entries[0].row][depth:]
	for _, e := range entries[1:] {
		if key := keys[e.row][depth:]; len(key) < len(common) || key[:len(common)] != common {
			n := 0
			for key[n] == common[n] {
				n++
			}
			common = common[:n]
		}
	}
	if depth += len(common); depth == len(keys[entries[0].row]) {
		return
	}
	var differing uint64
	for i, e := range entries {
		var word [8]byte
		copy(word[:], keys[e.row][depth:])
		entries[i].word = binary.BigEndian.Uint64(word[:])
		differing |= entries[i].word ^ entries[0].word
	}
	sortWords(entries, spare[:len(entries)], differing)
	for from, to := 0, 1; from < len(entries); from, to = to, to+1 {
		for to < len(entries) && entries[to].word == entries[from].word {
			to++
		}
		if to-from > 1 && len(keys[entries[from].row]) > depth+8 {
			sortFrom(entries[from:to], spare, keys, depth+8)
		}
	}
}

// sortWords is a stable sort by the bytes of the words in which some bits differ.
func sortWords(entries, spare []entry, differing uint64) {
	const few = 200
	if len(entries) < few {
		slices.SortFunc(entries, func(a, b entry) int { return cmp.Or(cmp.Compare(a.word, b.word), cmp.Compare(a.row, b.row)) })
		return
	}
	from, to := entries, spare
	for shift := 0; shift < 64; shift += 8 {
		if byte(differing>>shift) == 0 {
			continue
		}
		var starts [256]int
		for _, e := range from {
			starts[byte(e.word>>shift)]++
		}
		at := 0
		for b, n := range starts {
			starts[b], at = at, at+n
		}
		for _, e := range from {
			b := byte(e.word >> shift)
			to[starts[b]] = e
			starts[b]++
		}
		from, to = to, from
	}
	copy(entries, from)
}
