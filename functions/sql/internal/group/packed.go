package group

import (
	"encoding/binary"
	"math/bits"

	"example.com/drover/functions/table/column"
)

const (
	packedWords = 3
	// mostPacked is about where wide slots lose more to fresh memory than they save in cache misses.
	mostPacked = 1 << 19
)

// A packed slot holds all of a short key, so that finding it takes one cache miss and no comparing of columns.
type packed struct {
	words [packedWords]uint64
	nulls uint32 // a bit for each column
	id    int32
}

func (p *packed) hash() uint64 {
	hi, lo := bits.Mul64(p.words[0]^0x2d358dccaa6c78a5, p.words[1]^0x8bb84b93962eacc9)
	return column.Mix(hi ^ lo + p.words[2]*0x9e3779b97f4a7c15 + p.words[0] + uint64(p.nulls))
}

// A packer looks up keys of integers and short texts, while they all fit in a slot.
type packer struct {
	widths []int // in words, of each column
	slots  []packed
	rows   []packed
	homes  []uint32
	dicts  [packedWords]packedDict
}

// A packedDict has the words of a small dictionary's texts.
type packedDict struct {
	*column.Dict
	words [][2]uint64
}

// newPacker sizes each text by a first batch. It returns nil if the keys do not suit.
func newPacker(b *column.Batch) *packer {
	p, total := &packer{}, 0
	for _, v := range b.Columns {
		longest := 0
		for i := 0; v.Type.Storage() == column.Texts && i < b.Len; i++ {
			if !v.IsNull(i) {
				longest = max(longest, len(v.Text(i)))
			}
		}
		if longest > 15 || v.Type.Storage() != column.Texts && v.Type.Storage() != column.Ints {
			return nil
		}
		p.widths, total = append(p.widths, 1+longest/8), total+1+longest/8
	}
	if total > packedWords || len(b.Columns) == 1 && b.Columns[0].Held == column.Ints { // whose slots are better narrow
		return nil
	}
	for i, v := range b.Columns { // later texts may be longer
		if total < packedWords && p.widths[i] == 1 && v.Type.Storage() == column.Texts {
			p.widths[i], total = 2, total+1
		}
	}
	return p
}

// textWords returns the length and the first 7 bytes of a text, and the next 8. Of over 15, it holds only the length.
func textWords(s string) (first, second uint64) {
	b, n := column.Lend(s), uint(len(s))
	switch {
	case n > 15:
		n = 16
	case n >= 8:
		first, second = binary.LittleEndian.Uint64(b), binary.LittleEndian.Uint64(b[n-8:])
	case n >= 4:
		first = uint64(binary.LittleEndian.Uint32(b)) | uint64(binary.LittleEndian.Uint32(b[n-4:]))<<(8*(n-4)&63)
	case n > 0:
		first = uint64(b[0]) | uint64(b[n/2])<<8 | uint64(b[n-1])<<16
	}
	return first<<8 | uint64(n), second
}

// pack fills p.rows, and reports whether every key has fitted.
func (p *packer) pack(b *column.Batch) bool {
	p.rows = column.Resize(p.rows, b.Len)
	rows, at := p.rows, 0
	clear(rows)
	for c, v := range b.Columns {
		// A narrow column's second word is its first, which is stored last.
		first, second := at%packedWords, (at+p.widths[c]-1)%packedWords
		switch d := &p.dicts[c]; {
		case v.Held == column.Ints:
			for i, n := range v.Ints[:len(rows)] {
				rows[i].words[first] = uint64(n)
			}
		case v.Held == column.Codes && len(v.Dict.Texts) <= column.BatchRows:
			if d.Dict != v.Dict {
				d.Dict, d.words = v.Dict, column.Resize(d.words, len(v.Dict.Texts))
				for code, text := range v.Dict.Texts {
					d.words[code][0], d.words[code][1] = textWords(text)
				}
			}
			for i, code := range v.Codes[:len(rows)] {
				rows[i].words[second], rows[i].words[first] = d.words[code][1], d.words[code][0]
			}
		default:
			for i := range rows {
				one, two := textWords(v.Text(i))
				rows[i].words[second], rows[i].words[first] = two, one
			}
		}
		for i, null := range v.Nulls {
			if null {
				rows[i].words[first], rows[i].words[second], rows[i].nulls = 0, 0, rows[i].nulls|1<<c
			}
		}
		var lengths uint64
		for i := 0; v.Held != column.Ints && i < len(rows); i++ {
			lengths |= rows[i].words[first]
		}
		if at += p.widths[c]; int(byte(lengths)) >= 8*p.widths[c] {
			return false
		}
	}
	return true
}

// makeRoom keeps the slots at most five eighths full with so many keys, unless they would be too many.
func (p *packer) makeRoom(keys int) bool {
	size, old := max(len(p.slots), 16), p.slots
	for 8*keys > 5*size {
		size *= 2
	}
	if size == len(old) || size > mostPacked {
		return size <= mostPacked
	}
	p.slots = column.Zeros[packed](size)
	for i := range old {
		if old[i].id != 0 {
			*p.find(&old[i], uint32(old[i].hash())) = old[i]
		}
	}
	return true
}

// find returns the slot of a key, or the free one where it belongs.
func (p *packer) find(key *packed, home uint32) *packed {
	for slots := p.slots; ; home++ {
		s := &slots[int(home)&(len(slots)-1)]
		if (s.words[0]^key.words[0])|(s.words[1]^key.words[1])|(s.words[2]^key.words[2])|uint64(s.nulls^key.nulls) == 0 || s.id == 0 {
			return s
		}
	}
}

// byPacking is byHash for keys that a packer takes. Once it has returned false, the table has no packer.
func (t *table) byPacking(b *column.Batch, ids []int32) bool {
	if t.groups() == 0 && t.slots == nil && t.packer == nil {
		t.packer = newPacker(b)
	}
	p := t.packer
	if p == nil || !p.pack(b) || !p.makeRoom(t.groups()+b.Len) {
		t.packer = nil
		return false
	}
	p.homes = column.Resize(p.homes, b.Len)
	rows, homes, slots := p.rows, p.homes[:len(p.rows)], p.slots
	for i := range rows {
		homes[i] = uint32(rows[i].hash()) & uint32(len(slots)-1)
	}
	// Loads that no branch waits for overlap, so this brings the slots into the cache quickly.
	var touched int32
	for _, home := range homes {
		touched ^= slots[home].id
	}
	t.touched = uint64(touched)
	// Most keys are at home. The others are noted without a branch, and their next slots fetched.
	t.open = column.Resize(t.open, len(rows)+1)
	away := 0
	for i, home := range homes {
		key, s := &rows[i], &slots[home]
		ids[i], t.open[away] = s.id, int32(i)
		away += int(column.Bit((s.words[0]^key.words[0])|(s.words[1]^key.words[1])|(s.words[2]^key.words[2])|uint64(s.nulls^key.nulls) != 0) | column.Bit(s.id == 0))
	}
	for _, i := range t.open[:away] {
		t.touched ^= uint64(slots[int(homes[i]+2)&(len(slots)-1)].id)
	}
	fresh, next := t.fresh[:0], int32(t.groups())
	for _, i := range t.open[:away] {
		s := p.find(&rows[i], homes[i])
		if s.id == 0 {
			next++
			*s, fresh = rows[i], append(fresh, i)
			s.id = next
		}
		ids[i] = s.id
	}
	if t.fresh = fresh; len(fresh) > 0 {
		t.keys.Append(b, fresh)
	}
	return true
}
