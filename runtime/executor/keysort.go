package executor

import (
	"bytes"
	"math/bits"
	"slices"

	"example.com/drover/runtime/executor/internal/memory"
)

const (
	prefixBytes   = 7
	insertionSize = 24
	maxRadixBits  = 12
)

// keyPrefix packs the first seven bytes of a key, then its length up to eight.
// Prefixes order as their keys do, and equal ones with a length under eight
// come from equal keys.
func keyPrefix(key []byte) uint64 {
	return memory.Prefix(key)&^0xFF | uint64(min(len(key), prefixBytes+1))
}

// A keySorter sorts entries by key, stably. It sorts them by prefix without
// touching the records, and goes back to those only for entries that tie.
type keySorter struct {
	data   []byte
	top    int      // the depth at which the sort begins
	counts []uint32 // a stack of histograms
}

// sort sorts entries whose keys agree on depth bytes, and whose prefixes are of
// what follows.
func (s *keySorter) sort(entries, spare []entry, depth int) {
	s.byPrefix(entries, spare)
	for start, end, fetched := 0, 0, 0; start < len(entries); start = end {
		prefix := entries[start].prefix
		for end++; end < len(entries) && entries[end].prefix == prefix; end++ {
		}
		if end-start > 1 && prefix&0xFF > prefixBytes {
			if depth == s.top && start >= fetched {
				fetched = start + s.prefetchTies(entries[start:])
			}
			s.breakTie(entries[start:end], spare[start:end], depth+prefixBytes)
		}
	}
}

// prefetchTies prefetches the records of the next few ties, each too small to
// overlap its own cache misses. It returns how many entries it looked at.
func (s *keySorter) prefetchTies(entries []entry) int {
	var room [4 * lookAhead]uint32
	offsets := room[:0]
	entries = entries[:min(len(entries), len(room))]
	for i, e := range entries {
		if i > 0 && entries[i-1].prefix == e.prefix || i+1 < len(entries) && entries[i+1].prefix == e.prefix {
			offsets = append(offsets, e.offset)
		}
	}
	memory.Prefetch(s.data, offsets)
	return len(entries)
}

func (s *keySorter) breakTie(entries, spare []entry, depth int) {
	if s.loadPrefixes(entries, depth) {
		depth = s.commonLength(entries, depth)
		s.loadPrefixes(entries, depth)
	}
	s.sort(entries, spare, depth)
}

// loadPrefixes takes new prefixes at depth, and reports whether they all tie.
func (s *keySorter) loadPrefixes(entries []entry, depth int) bool {
	records := sortedRecords{data: s.data, entries: entries, lines: min(1+depth/32, maxLines)}
	var differ uint64
	for i := range entries {
		key, _, _ := records.Next()
		entries[i].prefix = keyPrefix(key[depth:])
		differ |= entries[i].prefix ^ entries[0].prefix
	}
	return differ == 0 && entries[0].prefix&0xFF > prefixBytes
}

// commonLength returns how many bytes all the keys share. It compares windows
// that grow, so that it reads at most a few times what it skips.
func (s *keySorter) commonLength(entries []entry, depth int) int {
	for window := 256; ; window *= 4 {
		records := sortedRecords{data: s.data, entries: entries, lines: min(1+depth/32, maxLines)}
		first, _, _ := records.Next()
		common := first[depth:min(depth+window, len(first))]
		for key, _, ok := records.Next(); ok; key, _, ok = records.Next() {
			for !bytes.HasPrefix(key[depth:], common) {
				common = common[:mismatch(common, key[depth:])]
			}
		}
		if depth += len(common); len(common) < window {
			return depth
		}
	}
}

func mismatch(a, b []byte) (n int) {
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

// byPrefix is a radix sort from the highest bit in which prefixes differ.
func (s *keySorter) byPrefix(entries, spare []entry) {
	if len(entries) <= insertionSize {
		insertionSort(entries)
		return
	}
	var differ, descents uint64
	last := entries[0].prefix
	for _, e := range entries {
		_, descent := bits.Sub64(e.prefix, last, 0)
		differ, descents, last = differ|(e.prefix^last), descents|descent, e.prefix
	}
	if descents == 0 {
		return
	}
	width := min(bits.Len(uint(len(entries))), maxRadixBits, bits.Len64(differ))
	shift, mask := uint(bits.Len64(differ)-width)&63, uint64(1)<<width-1

	base := len(s.counts)
	s.counts = slices.Grow(s.counts, 1<<width)[:base+1<<width]
	next := s.counts[base:]
	clear(next)
	spare = spare[:len(entries)]
	for i, e := range entries {
		spare[i] = e
		next[e.prefix>>shift&mask]++
	}
	var total, largest uint32
	for digit, n := range next {
		next[digit], total, largest = total, total+n, max(largest, n)
	}
	for _, e := range spare {
		digit := e.prefix >> shift & mask
		entries[next[digit]] = e
		next[digit]++
	}
	// Small buckets are finished a stretch at a time, since they are in order
	// among themselves.
	var start, finished uint32
	for i := 0; largest > insertionSize && i < len(next); i++ {
		end := next[i]
		if end-start > insertionSize {
			insertionSort(entries[finished:start])
			s.byPrefix(entries[start:end], spare[start:end])
			finished = end
		}
		start = end
	}
	insertionSort(entries[finished:])
	s.counts = s.counts[:base]
}

func insertionSort(entries []entry) {
	for i := 1; i < len(entries); i++ {
		e, j := entries[i], i
		for ; j > 0 && entries[j-1].prefix > e.prefix; j-- {
			entries[j] = entries[j-1]
		}
		entries[j] = e
	}
}
