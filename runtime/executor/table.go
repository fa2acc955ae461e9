package executor

import (
	"bytes"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"

	"example.com/drover/functions/mr/driver/pages"
	"example.com/drover/runtime/executor/internal/memory"
)

const (
	slotSize = 32
	minSlots = 16
	// cachedTable is a size of table that stays in the processor's cache.
	cachedTable = 8 << 20
	// maxInline is the longest key that is kept in its slot.
	maxInline = memory.PeekSize - 1
	longKey   = 0xFF << 56
)

// A slot holds a key and a word. A short key is held as its bytes, padded with
// zeros, and its length plus one in the last byte. A long one is held as its
// hash, its offset in the arena, and longKey plus its length. So k2 is 0 only in
// a free slot.
type slot struct {
	k0, k1, k2 uint64
	value      uint64
}

// inlineMasks[n] keeps the bytes of a key of length n.
var inlineMasks = func() (masks [maxInline + 1][4]uint64) {
	for n := range masks {
		for i := range n {
			masks[n][i/8] |= 0xFF << (i % 8 * 8)
		}
	}
	return masks
}()

// A table is a hash table with linear probing, and an arena for what does not
// fit in its slots. Its seeds are random, so that no input can make it slow;
// when it is full depends only on what was added.
type table struct {
	limit  int
	seeds  [2]uint64
	long   maphash.Seed
	memory []byte
	slots  []slot // all of memory
	shift  uint   // from a hash to its slot
	count  int
	arena  []byte
}

func newTable(limit int) table {
	t := table{limit: max(limit, 4*minSlots*slotSize), seeds: [2]uint64{rand.Uint64(), rand.Uint64()}, long: maphash.MakeSeed()}
	t.resize(max(minSlots, min(1<<10, 1<<bits.Len(uint(t.limit/slotSize/8)))))
	t.arena = memory.MapBuffer(t.limit)[:0]
	return t
}

// inlineKey returns the words of a key of at most maxInline bytes.
func inlineKey(key []byte) (k0, k1, k2 uint64) {
	if memory.CanPeek(key) {
		k0, k1, k2 = memory.Peek(key)
	} else {
		var padded [memory.PeekSize]byte
		copy(padded[:], key)
		k0, k1, k2 = memory.Peek(padded[:])
	}
	mask := &inlineMasks[len(key)]
	return k0 & mask[0], k1 & mask[1], k2&mask[2] | uint64(len(key)+1)<<56
}

func (t *table) hashInline(k0, k1, k2 uint64) uint64 {
	return (mix(k0^t.seeds[0], k1^t.seeds[1]) ^ k2) * mixA
}

// probe returns the slot of a short key, or the free slot where it belongs.
func (t *table) probe(home int, k0, k1, k2 uint64) *slot {
	for i := home; ; i = (i + 1) & (len(t.slots) - 1) {
		if s := &t.slots[i]; (s.k0^k0)|(s.k1^k1)|(s.k2^k2) == 0 || s.k2 == 0 {
			return s
		}
	}
}

// find returns the slot of a key, adding it with the value 0 if it is new. The
// caller has reserved room for that.
func (t *table) find(key []byte) *slot {
	if len(key) > maxInline {
		return t.findLong(key, maphash.Bytes(t.long, key))
	}
	k0, k1, k2 := inlineKey(key)
	s := t.probe(int(t.hashInline(k0, k1, k2)>>t.shift), k0, k1, k2)
	if s.k2 == 0 {
		*s = slot{k0, k1, k2, 0}
		t.count++
	}
	return s
}

func (t *table) findLong(key []byte, hash uint64) *slot {
	k2 := longKey | uint64(len(key))
	for i := int(hash >> t.shift); ; i = (i + 1) & (len(t.slots) - 1) {
		s := &t.slots[i]
		if s.k2 == 0 {
			*s = slot{hash, uint64(len(t.arena)), k2, 0}
			t.arena = append(t.arena, key...)
			t.count++
			return s
		}
		if s.k0 == hash && s.k2 == k2 && bytes.Equal(t.arena[s.k1:int(s.k1)+len(key)], key) {
			return s
		}
	}
}

// hasRoom reports whether more keys and more bytes of arena fit as the table is.
func (t *table) hasRoom(keys, size int) bool {
	return 8*(t.count+keys) <= 5*len(t.slots) && size <= t.spare()
}

func (t *table) spare() int { return t.limit - len(t.memory) - len(t.arena) }

// grow tries to make such room, and reports whether there is enough. Slots move.
func (t *table) grow(keys, size int) bool {
	factor := 2
	if len(t.memory) < cachedTable {
		factor = 4
	}
	for ; factor > 1 && !t.hasRoom(keys, 0); factor /= 2 {
		if factor*len(t.memory)+size <= t.spare() {
			t.resize(factor * len(t.slots))
		}
	}
	return 4*(t.count+keys) <= 3*len(t.slots) && size <= t.spare()
}

// use takes memory of free slots, in place of what the table has.
func (t *table) use(free []byte) {
	t.memory, t.slots = free, memory.View[slot](free)
	t.shift = uint(bits.LeadingZeros64(uint64(len(t.slots) - 1)))
}

func (t *table) resize(slots int) {
	old, oldSlots := t.memory, t.slots
	t.use(memory.MapTable(slots * slotSize))
	// Writing first faults each page in once; reading first would do it twice.
	for i := 0; i < slots; i += 4096 / slotSize {
		t.slots[i].k2 = 0
	}
	for i := range oldSlots {
		s := &oldSlots[i]
		if s.k2 == 0 {
			continue
		}
		hash := s.k0
		if s.k2 < longKey {
			hash = t.hashInline(s.k0, s.k1, s.k2)
		}
		*t.probe(int(hash>>t.shift), s.k0, s.k1, s.k2) = *s
	}
	pages.Unmap(old)
}

// drain passes each key and its word to fn, and empties the table.
func (t *table) drain(fn func(key []byte, value uint64)) {
	for i := range t.slots {
		switch s := &t.slots[i]; {
		case s.k2 == 0:
			continue
		case s.k2 >= longKey:
			fn(t.arena[s.k1:][:s.k2-longKey], s.value)
		default:
			fn(t.memory[i*slotSize:][:s.k2>>56-1], s.value)
		}
		t.slots[i].k2 = 0
	}
	pages.Unmap(t.arena[:cap(t.arena)]) // its pages may be needed for slots next time
	t.count, t.arena = 0, memory.MapBuffer(t.limit)[:0]
}

func (t *table) release() {
	pages.Unmap(t.memory)
	pages.Unmap(t.arena[:cap(t.arena)])
	*t = table{}
}
