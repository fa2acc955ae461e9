package executor

import (
	"slices"

	"example.com/drover/runtime/executor/internal/memory"
)

const (
	minBuffer = 1 << 10
	maxBuffer = 1 << 30
	entrySize = 16
	// lookAhead is how many records are prefetched at a time.
	lookAhead = 16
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
	limit   int
	data    []byte
	entries []entry // all of data
	used    int
	count   int
}

func newBuffer(limit int) buffer { return buffer{limit: min(max(limit, minBuffer), maxBuffer)} }

// add copies a record, unless the buffer is full. An empty buffer takes a record
// of any size.
func (b *buffer) add(partition int, key, value []byte) bool {
	need := b.used + maxHeader + len(key) + len(value) + 2*entrySize*(b.count+1)
	if need > len(b.data) {
		if b.count > 0 {
			return false
		}
		b.release()
		b.data = memory.MapBuffer(max(b.limit, need+entrySize) &^ (entrySize - 1))
		b.entries = memory.View[entry](b.data)
	}
	b.count++
	b.entries[len(b.entries)-b.count] = entry{keyPrefix(key), uint32(b.used), uint32(partition)}
	b.used = len(append(append(appendHeader(b.data[:b.used], key, value), key...), value...))
	return true
}

// drain sorts the records, passes those of each partition to fn in ascending
// order, and empties the buffer.
func (b *buffer) drain(partitions int, fn func(partition int, records *sortedRecords)) {
	top := len(b.entries) - b.count
	added, sorted := b.entries[top:], b.entries[top-b.count:top]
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
	order, start := keySorter{data: b.data}, 0
	for p, end := range next {
		if end > start {
			order.sort(sorted[start:end], added[:end-start], 0)
			fn(p, &sortedRecords{data: b.data, entries: sorted[start:end]})
		}
		start = end
	}
}

func (b *buffer) release() {
	memory.Unmap(b.data)
	*b = buffer{limit: b.limit}
}

// sortedRecords walks the records of a buffer in the order of some entries.
type sortedRecords struct {
	data    []byte
	entries []entry
	at      int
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
	if s.at%lookAhead == 0 {
		s.prefetch()
	}
	s.at++
	return s.data[s.entries[s.at-1].offset:]
}

func (s *sortedRecords) prefetch() {
	var lines [3 * lookAhead]uint32
	ahead := s.entries[min(s.at+lookAhead, len(s.entries)):]
	ahead = ahead[:min(lookAhead, len(ahead))]
	for i, e := range ahead {
		lines[3*i], lines[3*i+1], lines[3*i+2] = e.offset, e.offset+cacheLine, e.offset+2*cacheLine
	}
	memory.Prefetch(s.data, lines[:3*len(ahead)])
}

// copyTo writes the remaining records as they are stored.
func (s *sortedRecords) copyTo(out *output) {
	for s.at < len(s.entries) {
		record := s.next()
		_, _, size := parseRecord(record)
		out.put(record[:size])
	}
}
