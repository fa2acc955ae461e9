package executor

import (
	"bytes"
	"slices"

	"example.com/drover/functions/mr/driver/pages"
	"example.com/drover/runtime/executor/internal/memory"
)

const (
	minBuffer = 1 << 10
	maxBuffer = 1 << 30
	entrySize = 16
	// lookAhead is how many records are prefetched at a time.
	lookAhead = 16
	maxLines  = 4
	cacheLine = 64
)

// An entry stands for a record while it is sorted.
type entry struct {
	prefix    uint64 // see keyPrefix
	offset    uint32 // of the record
	partition uint32
}

// A buffer holds records until they are sorted. Records fill it from the bottom,
// as they will be in a run, and their entries from the top; sorting needs room
// for a second set of entries between them.
type buffer struct {
	size    int // of data, once it is mapped
	limit   int // how much of it may be used
	room    int // the limit, or 0 until data is mapped
	data    []byte
	entries []entry // all of data
	used    int
	count   int

	// Prefixes are of what follows the start that all the keys share, as those of
	// URLs or timestamps do. The first entries may date from when that was longer.
	common []byte
	stale  int
}

func bufferSize(limit int) int { return min(max(limit, minBuffer), maxBuffer) &^ (entrySize - 1) }

func newBuffer(size int) buffer { return buffer{size: bufferSize(size), limit: bufferSize(size)} }

func (b *buffer) taken() int { return b.used + 2*entrySize*b.count }

// resize sets the limit, which must allow what is taken.
func (b *buffer) resize(limit int) {
	old := b.limit
	b.limit = bufferSize(limit)
	if b.room = min(b.limit, len(b.data)); b.limit < old {
		b.trim()
	}
}

// trim gives back the pages that hold nothing, if the buffer may not use them all.
func (b *buffer) trim() {
	if b.limit < len(b.data) {
		pages.Discard(b.data[b.used : len(b.data)-entrySize*b.count])
	}
}

// add copies a record, unless the buffer is full. An empty buffer takes a record
// of any size.
func (b *buffer) add(partition int, key, value []byte) bool {
	need := b.used + maxHeader + len(key) + len(value) + 2*entrySize*(b.count+1)
	if need > b.room {
		if b.count > 0 {
			return false
		}
		if need > len(b.data) {
			b.release()
			b.data = memory.ReuseBuffer(max(b.size, need+entrySize) &^ (entrySize - 1))
			b.entries, b.room = memory.View[entry](b.data), b.limit
			b.trim()
		}
	}
	record := append(appendHeader(b.data[:b.used], key, value), key...)
	if b.count == 0 {
		b.common, b.stale = record[len(record)-len(key):], 0
	} else if len(b.common) > 0 && !bytes.HasPrefix(key, b.common) {
		b.common, b.stale = b.common[:mismatch(b.common, key)], b.count
	}
	b.count++
	b.entries[len(b.entries)-b.count] = entry{keyPrefix(key[len(b.common):]), uint32(b.used), uint32(partition)}
	b.used = len(append(record, value...))
	return true
}

// drain sorts the records, passes those of each partition to fn in ascending
// order, and empties the buffer.
func (b *buffer) drain(partitions int, fn func(partition int, records *sortedRecords)) {
	top := len(b.entries) - b.count
	added, sorted := b.entries[top:], b.entries[top-b.count:top]
	// A record of the mean size usually touches this many cache lines.
	lines := min((b.used/max(b.count, 1)+cacheLine*7/4)/cacheLine, maxLines)
	depth := len(b.common)
	for i := len(added) - 1; i >= max(len(added)-b.stale, 0); i-- {
		key, _, _ := parseRecord(b.data[added[i].offset:])
		added[i].prefix = keyPrefix(key[depth:])
	}
	b.used, b.count = 0, 0

	next := make([]int, partitions)
	for _, e := range added {
		next[e.partition]++
	}
	total := 0
	for p, n := range next {
		next[p], total = total, total+n
	}
	for _, e := range slices.Backward(added) {
		sorted[next[e.partition]] = e
		next[e.partition]++
	}
	order, start := keySorter{data: b.data, top: depth}, 0
	for p, end := range next {
		if end > start {
			order.sort(sorted[start:end], added[:end-start], depth)
			fn(p, &sortedRecords{data: b.data, entries: sorted[start:end], lines: lines})
		}
		start = end
	}
	b.trim()
}

func (b *buffer) release() {
	memory.Recycle(b.data)
	*b = buffer{size: b.size, limit: b.limit}
}

// sortedRecords walks the records of a buffer in the order of some entries.
type sortedRecords struct {
	data    []byte
	entries []entry
	at      int
	lines   int // to prefetch of each record
}

func (s *sortedRecords) Err() error { return nil }

func (s *sortedRecords) Next() (key, value []byte, ok bool) {
	if s.at == len(s.entries) {
		return nil, nil, false
	}
	key, value, _ = parseRecord(s.next())
	return key, value, true
}

// next returns the data from the next record on.
func (s *sortedRecords) next() []byte {
	if s.at%lookAhead == 0 && s.at+lookAhead < len(s.entries) {
		s.prefetch()
	}
	s.at++
	return s.data[s.entries[s.at-1].offset:]
}

func (s *sortedRecords) prefetch() {
	var room [maxLines * lookAhead]uint32
	offsets := room[:0]
	ahead := s.entries[s.at+lookAhead:]
	for _, e := range ahead[:min(lookAhead, len(ahead))] {
		for line := range s.lines {
			offsets = append(offsets, e.offset+uint32(line*cacheLine))
		}
	}
	memory.Prefetch(s.data, offsets)
}

// copyTo writes the remaining records as they are stored.
func (s *sortedRecords) copyTo(out *output) {
	for s.at < len(s.entries) {
		record := s.next()
		_, _, size := parseRecord(record)
		out.put(record[:size])
	}
}
