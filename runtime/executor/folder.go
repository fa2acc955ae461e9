package executor

import (
	"encoding/binary"

	"example.com/drover/functions/mr"
	"example.com/drover/runtime/executor/internal/memory"
)

// A folder is the sink for any Fold. A slot's word locates a cell in the arena:
// the value's length and capacity, 32 bits each, then the value.
type folder struct {
	folding
	merge  func(acc, value []byte) []byte
	values [maxBatch][maxWaiting]byte // of the batch, whose words are their lengths
}

const (
	cellHeader = 8
	// maxWaiting is the longest value that waits in a batch.
	maxWaiting = 128
)

func (f *folder) EmitInt(key []byte, n int64) { f.Emit(key, mr.AppendInt(f.number[:0], n)) }

func (f *folder) Emit(key, value []byte) {
	if len(key) > maxInline || len(value) > maxWaiting || !memory.CanPeek(key) {
		f.add(key, value)
		return
	}
	// Values are often written just before, a word at a time. A wider load would
	// wait for those stores.
	to, from := f.values[uint8(f.waiting)][:], value
	for ; len(from) >= 8 && len(to) >= 8; to, from = to[8:], from[8:] {
		binary.LittleEndian.PutUint64(to, binary.LittleEndian.Uint64(from))
	}
	if len(from) > 0 {
		copy(to, from)
	}
	k0, k1, k2 := memory.Peek(key)
	mask, waiting := &inlineMasks[len(key)], &f.batch[uint8(f.waiting)]
	waiting.k0, waiting.k1, waiting.k2 = k0&mask[0], k1&mask[1], k2&mask[2]|uint64(len(key)+1)<<56
	waiting.value = uint64(len(value))
	if f.waiting++; f.waiting == f.batchSize {
		f.flush()
	}
}

// flush adds the batch in passes, each of which starts the loads of the next:
// first the slots, then the cells.
func (f *folder) flush() {
	batch, t := f.batch[:f.waiting], &f.table
	f.waiting = 0
	if size := len(batch) * (cellHeader + maxWaiting); f.resting() || size > t.limit/8 || !f.reserve(len(batch), size, f.drain) {
		for i := range batch { // the table is resting, or too small to set that much aside
			f.add(batch[i].key(&f.room), f.values[i][:batch[i].value])
		}
		return
	}
	f.emitted += int64(len(batch))
	var offsets [maxBatch]uint32
	var known [maxBatch]*slot
	f.prefetch(batch, &offsets)
	var cells [maxBatch]uint32
	var missed [maxBatch]uint8
	var further [maxBatch]uint32
	n := 0
	for i := range batch { // most keys are in their home slots, which needs no branch
		k, home := &batch[i], &t.slots[offsets[uint8(i)]/slotSize]
		miss := 0
		if (home.k0^k.k0)|(home.k1^k.k1)|(home.k2^k.k2) != 0 {
			miss = 1
		}
		known[uint8(i)], cells[uint8(i)] = home, uint32(home.value-cellHeader)
		missed[uint8(n)], further[uint8(n)] = uint8(i), offsets[uint8(i)]+cacheLine
		n += miss
	}
	memory.Prefetch(t.memory, further[:n])
	for _, i := range missed[:n] {
		k := &batch[i]
		s := t.probe(int(offsets[i]/slotSize), k.k0, k.k1, k.k2)
		if known[i] = s; s.k2 == 0 {
			*s, known[i] = slot{k.k0, k.k1, k.k2, f.store(f.values[i][:k.value], int(k.value))}, nil
			t.count++
		}
		cells[i] = uint32(s.value - cellHeader)
	}
	memory.Prefetch(t.arena, cells[:len(batch)])
	for i, s := range known[:len(batch)] {
		if s == nil {
			continue
		}
		if excess, ok := f.update(s, f.values[uint8(i)][:batch[i].value]); !ok {
			f.pass(batch[i].key(&f.room), excess)
		}
	}
}

// key returns a slot's short key.
func (s *slot) key(room *[maxInline + 1]byte) []byte {
	for i, word := range [...]uint64{s.k0, s.k1, s.k2} {
		binary.LittleEndian.PutUint64(room[8*i:], word)
	}
	return room[:s.k2>>56-1]
}

func (f *folder) add(key, value []byte) {
	f.emitted++
	size := len(key) + cellHeader + len(value)
	if f.resting() || !f.table.hasRoom(1, size) && !f.reserve(1, size, f.drain) {
		f.pass(key, value)
		return
	}
	s := f.table.find(key)
	if s.value == 0 {
		s.value = f.store(value, len(value))
		return
	}
	if excess, ok := f.update(s, value); !ok {
		f.pass(key, excess)
	}
}

// update merges a value into a slot's cell. If the result has no room in the
// table it empties the slot and returns the result, for the caller to pass on.
func (f *folder) update(s *slot, value []byte) (excess []byte, ok bool) {
	if s.value == 0 { // emptied for want of room
		return value, false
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
		return merged, false
	}
	return nil, true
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
	f.flush()
	f.drain()
	f.table.release()
	f.next.finish()
}
