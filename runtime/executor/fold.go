package executor

import (
	"encoding/binary"

	"example.com/drover/functions/mr"
	"example.com/drover/runtime/executor/internal/memory"
)

// maxTable is about where a larger table loses more in cache misses than it
// gains in folding.
const maxTable = 192 << 20

// folding is what the sinks of a stage with Fold share: a table that is drained
// into a sorter when it is full.
type folding struct {
	*engine
	table     table
	next      *sorter
	number    [mr.IntSize]byte
	drainedAt int64 // in records emitted
}

func newFolder(e *engine, memory int) sink {
	own := min(memory/8*5, maxTable)
	f := folding{engine: e, table: newTable(own), next: newSorter(e, memory-own)}
	if e.stage.Fold == mr.Sum {
		return &summer{folding: f, batchSize: min(maxBatch, len(f.table.slots)/4)}
	}
	return &folder{folding: f, merge: e.stage.Fold.Merge}
}

func (f *folding) pass(key, value []byte) { f.next.add(f.next.partitionOf(key), key, value) }

// reserve makes room in the table, by drain if it must. It fails only for a
// record too large for the table, which the caller then passes on as it is.
func (f *folding) reserve(keys, size int, drain func()) bool {
	// While almost no key comes twice, growing would only add cache misses.
	repeats := f.emitted - f.drainedAt - int64(f.table.count)
	futile := len(f.table.memory) >= cachedTable && repeats < int64(f.table.count/64)
	if f.table.hasRoom(keys, size) || !futile && f.table.grow(keys, size) {
		return true
	}
	f.next.refold = true
	if size > f.table.limit-len(f.table.memory) {
		return false
	}
	drain()
	f.drainedAt = f.emitted
	return true
}

func (f *folding) release() {
	f.table.release()
	f.next.release()
}

// A folder is the sink for any Fold. A slot's word locates a cell in the arena:
// the value's length and capacity, 32 bits each, then the value.
type folder struct {
	folding
	merge func(acc, value []byte) []byte
}

const cellHeader = 8

func (f *folder) EmitInt(key []byte, n int64) { f.Emit(key, mr.AppendInt(f.number[:0], n)) }

func (f *folder) Emit(key, value []byte) {
	f.emitted++
	size := len(key) + cellHeader + len(value)
	if !f.table.hasRoom(1, size) && !f.reserve(1, size, f.drain) {
		f.pass(key, value)
		return
	}
	s := f.table.find(key)
	if s.value == 0 {
		s.value = f.store(value, len(value))
		return
	}
	acc := f.cell(s.value)
	merged := f.merge(acc, value)
	switch {
	case len(merged) == len(acc) && len(acc) > 0 && &merged[0] == &acc[0]:
	case len(merged) <= cap(acc):
		copy(acc[:cap(acc)], merged)
		binary.LittleEndian.PutUint32(f.table.arena[s.value-cellHeader:], uint32(len(merged)))
	case cellHeader+2*len(merged) <= f.table.spare():
		s.value = f.store(merged, 2*len(merged))
	default:
		s.value, f.next.refold = 0, true
		f.pass(key, merged)
	}
}

// store makes a cell, and returns the offset of its value.
func (f *folder) store(value []byte, capacity int) uint64 {
	arena := binary.LittleEndian.AppendUint64(f.table.arena, uint64(len(value))|uint64(capacity)<<32)
	f.table.arena = append(arena, value...)[:len(arena)+capacity]
	return uint64(len(arena))
}

func (f *folder) cell(offset uint64) []byte {
	sizes := binary.LittleEndian.Uint64(f.table.arena[offset-cellHeader:])
	return f.table.arena[offset:][: uint32(sizes) : sizes>>32]
}

func (f *folder) drain() {
	f.table.drain(func(key []byte, offset uint64) {
		if offset != 0 {
			f.pass(key, f.cell(offset))
		}
	})
}

func (f *folder) finish() {
	f.drain()
	f.table.release()
	f.next.finish()
}

// A summer is the sink for [mr.Sum]. A slot's word is the sum. Short keys wait
// in a batch, so that the cache misses of their probes overlap.
type summer struct {
	folding
	batch              [maxBatch]slot
	waiting, batchSize int
}

const maxBatch = 256

func (s *summer) Emit(key, value []byte) {
	if len(value) != mr.IntSize {
		_ = s.misuse("folds with Sum, so it must emit with EmitInt")
		return
	}
	s.EmitInt(key, mr.DecodeInt(value))
}

func (s *summer) EmitInt(key []byte, n int64) {
	if len(key) > maxInline || !memory.CanPeek(key) {
		s.addNow(key, n)
		return
	}
	k0, k1, k2 := memory.Peek(key)
	mask, waiting := &inlineMasks[len(key)], &s.batch[uint8(s.waiting)]
	waiting.k0, waiting.k1, waiting.k2 = k0&mask[0], k1&mask[1], k2&mask[2]|uint64(len(key)+1)<<56
	waiting.value = uint64(n)
	if s.waiting++; s.waiting == s.batchSize {
		s.flush()
	}
}

func (s *summer) addNow(key []byte, n int64) {
	s.emitted++
	if s.table.hasRoom(1, len(key)) || s.reserve(1, len(key), s.drain) {
		s.table.find(key).value += uint64(n)
	} else {
		s.pass(key, mr.AppendInt(s.number[:0], n))
	}
}

func (s *summer) flush() {
	batch, t := s.batch[:s.waiting], &s.table
	s.emitted += int64(len(batch))
	s.waiting = 0
	s.reserve(len(batch), 0, s.drain)

	var offsets [maxBatch]uint32
	for i := range batch {
		k := &batch[i]
		offsets[uint8(i)] = uint32(t.hashInline(k.k0, k.k1, k.k2)>>(t.shift&63)) * slotSize
	}
	memory.Prefetch(t.memory, offsets[:len(batch)])
	for i := range batch {
		k := &batch[i]
		if found := t.probe(int(offsets[uint8(i)]/slotSize), k.k0, k.k1, k.k2); found.k2 != 0 {
			found.value += k.value
		} else {
			*found = *k
			t.count++
		}
	}
}

func (s *summer) drain() {
	s.table.drain(func(key []byte, sum uint64) { s.pass(key, mr.AppendInt(s.number[:0], int64(sum))) })
}

func (s *summer) finish() {
	s.flush()
	s.drain()
	s.table.release()
	s.next.finish()
}
