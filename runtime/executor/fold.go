package executor

import (
	"hash/maphash"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/driver/pages"
	"example.com/drover/runtime/executor/internal/memory"
)

// maxTable is about where a larger table loses more in cache misses than it
// gains in folding.
const maxTable = 192 << 20

// folding is what the sinks of a stage with Fold share: a table that is drained
// into a sorter when it is full.
type folding struct {
	*engine
	table  table
	next   *sorter
	number [mr.IntSize]byte
	// In records emitted: when the table was last empty, and when it is next worth using.
	drainedAt, resumeAt int64
	room                [maxInline + 1]byte

	// Short keys wait in a batch, so that the cache misses of their probes overlap.
	batch              [maxBatch]slot
	waiting, batchSize int
}

const (
	maxBatch = 256
	// futileRest is how many tables' worth of records go round a table that has
	// folded almost nothing.
	futileRest = 7
)

func (f *folding) resting() bool { return f.emitted < f.resumeAt }

// drained has the slots of finished tasks that needed that many, which spares the next ones their growing.
var drained memory.Pool

func newFolder(e *engine) sink {
	own := e.setAside(min(e.limit()/8*5, maxTable))
	f := folding{engine: e, table: newTable(own), next: newSorter(e)}
	f.batchSize = min(maxBatch, len(f.table.slots)/4)
	if e.stage.Fold == mr.Sum {
		// Unlike other folds, a sum comes out the same whenever the table is drained.
		if last := drained.Get(len(f.table.memory), own/3*2); last != nil {
			pages.Unmap(f.table.memory)
			f.table.use(last)
		}
		return &summer{folding: f}
	}
	return &folder{folding: f, merge: e.stage.Fold.Merge}
}

func (f *folding) pass(key, value []byte) { f.next.add(f.next.partitionOf(key), key, value) }

// reserve makes room in the table, by drain if it must. It fails only for a
// record too large for the table, which the caller then passes on as it is.
func (f *folding) reserve(keys, size int, drain func()) bool {
	// While almost no key comes twice, growing would only add cache misses.
	repeats := f.emitted - f.drainedAt - int64(f.table.count)
	futile := len(f.table.memory)+2*len(f.table.arena) >= cachedTable && repeats < int64(f.table.count/64)
	if f.table.hasRoom(keys, size) || !futile && f.table.grow(keys, size) {
		return true
	}
	f.next.refold = true
	if size > f.table.limit-len(f.table.memory) {
		return false
	}
	if f.drainedAt = f.emitted; futile {
		f.drainedAt += futileRest * int64(f.table.count)
		f.resumeAt = f.drainedAt
	}
	drain()
	return true
}

func (f *folding) release() {
	f.table.release()
	f.next.release()
}

// prefetch finds the offset of each key's home slot, and starts to load it.
func (f *folding) prefetch(batch []slot, offsets *[maxBatch]uint32) {
	t := &f.table
	for i := range batch {
		k := &batch[i]
		offsets[uint8(i)] = uint32(t.hashInline(k.k0, k.k1, k.k2)>>(t.shift&63)) * slotSize
	}
	memory.Prefetch(t.memory, offsets[:len(batch)])
}

// A summer is the sink for [mr.Sum]. A slot's word is the sum.
type summer struct {
	folding

	// Longer keys wait too, as slots whose k1 is where they end in their bytes.
	long                [maxBatch / 4]slot
	longBytes           [maxBatch / 4 * maxWaiting]byte
	longCount, longSize int
}

func (s *summer) Emit(key, value []byte) {
	if len(value) != mr.IntSize {
		_ = s.misuse("folds with Sum, so it must emit with EmitInt")
		return
	}
	s.EmitInt(key, mr.DecodeInt(value))
}

func (s *summer) EmitInt(key []byte, n int64) {
	if len(key) > maxInline || !memory.CanPeek(key) {
		s.addOther(key, n)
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

func (s *summer) addOther(key []byte, n int64) {
	if len(key) <= maxInline || len(key) > len(s.longBytes)-s.longSize || s.resting() {
		s.flushLong()
		s.addNow(key, n)
		return
	}
	s.longSize += copy(s.longBytes[s.longSize:], key)
	s.long[s.longCount] = slot{k0: maphash.Bytes(s.table.long, key), k1: uint64(s.longSize), value: uint64(n)}
	if s.longCount++; s.longCount == len(s.long) {
		s.flushLong()
	}
}

// flushLong adds the longer keys in passes, each of which starts the loads of the next: first the slots, then their keys.
func (s *summer) flushLong() {
	batch, t, size := s.long[:s.longCount], &s.table, s.longSize
	if s.longCount, s.longSize = 0, 0; len(batch) == 0 {
		return
	}
	fits := t.hasRoom(len(batch), size)
	if fits {
		var room [len(s.long)]uint32
		offsets := room[:len(batch)]
		for i := range batch {
			offsets[i] = uint32(batch[i].k0>>(t.shift&63)) * slotSize
		}
		memory.Prefetch(t.memory, offsets)
		for i, offset := range offsets {
			offsets[i] = uint32(t.slots[offset/slotSize].k1)
		}
		memory.Prefetch(t.arena, offsets)
		s.emitted += int64(len(batch))
	}
	start := uint64(0)
	for i := range batch {
		k := &batch[i]
		if key := s.longBytes[start:k.k1]; fits {
			t.findLong(key, k.k0).value += k.value
		} else {
			s.addNow(key, int64(k.value))
		}
		start = k.k1
	}
}

func (s *summer) addNow(key []byte, n int64) {
	s.emitted++
	if !s.resting() && (s.table.hasRoom(1, len(key)) || s.reserve(1, len(key), s.drain)) {
		s.table.find(key).value += uint64(n)
	} else {
		s.pass(key, mr.AppendInt(s.number[:0], n))
	}
}

func (s *summer) flush() {
	batch, t := s.batch[:s.waiting], &s.table
	s.emitted += int64(len(batch))
	s.waiting = 0
	if s.resting() {
		for i := range batch {
			s.pass(batch[i].key(&s.room), mr.AppendInt(s.number[:0], int64(batch[i].value)))
		}
		return
	}
	s.reserve(len(batch), 0, s.drain)

	var offsets [maxBatch]uint32
	s.prefetch(batch, &offsets)
	var missed [maxBatch]uint8
	for _, i := range missed[:addAtHome(t.slots, batch, &offsets, &missed)] {
		k, home := &batch[i], int(offsets[i]/slotSize)
		found := t.probe(home, k.k0, k.k1, k.k2)
		if found.k2 == 0 {
			*found = *k
			t.count++
			continue
		}
		// A key that has come again is likely to keep coming, so it takes its home.
		found.value += k.value
		*found, t.slots[home] = t.slots[home], *found
	}
}

// addAtHome adds the values of the keys that are in their home slots, with no
// branch to mispredict. It lists the other keys, and returns how many they are.
func addAtHome(slots, batch []slot, offsets *[maxBatch]uint32, missed *[maxBatch]uint8) (n int) {
	for i := range batch {
		k, home := &batch[i], &slots[offsets[uint8(i)]/slotSize]
		var miss uint64
		if (home.k0^k.k0)|(home.k1^k.k1)|(home.k2^k.k2) != 0 {
			miss = 1
		}
		home.value += k.value & (miss - 1)
		missed[uint8(n)] = uint8(i)
		n += int(miss)
	}
	return n
}

func (s *summer) drain() {
	s.table.drain(func(key []byte, sum uint64) { s.pass(key, mr.AppendInt(s.number[:0], int64(sum))) })
}

func (s *summer) finish() {
	s.flush()
	s.flushLong()
	needed := 8*s.table.count >= len(s.table.slots)
	if s.drain(); needed {
		drained.Put(s.table.memory)
		s.table.memory = nil
	}
	s.table.release()
	s.next.finish()
}
