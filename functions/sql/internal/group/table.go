package group

import (
	"math"
	"slices"

	"example.com/drover/functions/table/column"
)

// A table numbers distinct keys from 1, in the order in which they first come.
//
// It looks them up by hash. Three shortcuts go before that: one integer key is an index into an array
// while its range is small, coded keys are remembered by their codes, and short ones are packed.
type table struct {
	keys *column.Store
	ids  []int32

	hasher column.Hasher
	slots  []uint64 // the high half of a hash, and a number
	tried  []uint32 // for each row of a batch, the slot that it has reached
	open   []int32
	fresh  []int32

	touched uint64 // keeps loads that only warm the cache from being optimised away

	packer *packer

	indexed bool
	least   int64
	index   []int32
	seen    int

	dicts  []*column.Dict
	memo   []int32
	codes  []int32
	missed []int32
}

func newTable(types []column.Type) *table {
	t := &table{keys: column.NewStore(types), indexed: len(types) == 1 && types[0].Storage() == column.Ints}
	if len(types) == 0 {
		t.keys.Add()
	}
	return t
}

// clear forgets the keys, of which there is at least one column.
func (t *table) clear() {
	t.keys.Clear()
	if clear(t.slots); t.packer != nil {
		clear(t.packer.slots)
	}
	t.index, t.dicts = t.index[:0], t.dicts[:0]
}

func (t *table) groups() int { return t.keys.Len }

func (t *table) bytes() int64 {
	n := t.keys.Bytes() + int64(8*len(t.slots)+4*cap(t.index))
	if t.packer != nil {
		n += 32 * int64(len(t.packer.slots))
	}
	return n
}

// assign returns the numbers of n rows' keys, valid until the next call.
func (t *table) assign(keys []*column.Vector, n int) []int32 {
	had := len(t.ids)
	t.ids = column.Resize(t.ids, n)
	switch b := (&column.Batch{Len: n, Columns: keys}); {
	case len(keys) == 0:
		for i := 0; i < n && n > had; i++ {
			t.ids[i] = 1
		}
	case t.indexed && t.byIndex(b), t.byCodes(b):
	default:
		t.byHash(b, t.ids)
	}
	return t.ids
}

func (t *table) byIndex(b *column.Batch) bool {
	v := b.Columns[0]
	if t.seen += b.Len; v.HasNulls() || !t.cover(slices.Min(v.Ints), slices.Max(v.Ints)) {
		t.indexed, t.index, t.slots = false, nil, nil
		return false
	}
	ids, index, least, fresh, next := t.ids[:len(v.Ints)], t.index, t.least, t.fresh[:0], int32(t.groups())
	for i, key := range v.Ints {
		id := index[key-least]
		if id == 0 {
			next++
			id, index[key-least], fresh = next, next, append(fresh, int32(i))
		}
		ids[i] = id
	}
	if t.fresh = fresh; len(fresh) > 0 {
		t.keys.Append(b, fresh)
	}
	return true
}

// cover widens the index to a range, unless it would be mostly empty.
func (t *table) cover(least, most int64) bool {
	const perGroup, perRow, early = 32, 256, 1 << 21
	if len(t.index) > 0 {
		if last := t.least + int64(len(t.index)) - 1; least >= t.least && most <= last {
			return true
		}
		least, most = min(least, t.least), max(most, t.least+int64(len(t.index))-1)
	}
	if least < math.MinInt64/4 || most > math.MaxInt64/4 || most-least > int64(max(perGroup*t.groups(), min(perRow*t.seen, early))) {
		return false
	}
	if least < t.least { // growing downward moves it all, so it gets room to spare
		least -= int64(len(t.index)) / 2
	}
	had := len(t.index)
	if t.index = resized(t.index, int(most-least+1)); had > 0 && least < t.least {
		copy(t.index[t.least-least:], t.index[:had])
		clear(t.index[:t.least-least])
	}
	t.least = least
	return true
}

func (t *table) byCodes(b *column.Batch) bool {
	// A large memo pays only for dictionaries that last.
	const small, large = 1 << 12, 1 << 18
	size, same := 1, len(t.dicts) > 0
	for i, v := range b.Columns {
		if v.Held != column.Codes {
			return false
		}
		size, same = min(size*(len(v.Dict.Texts)+1), large+1), same && t.dicts[i] == v.Dict
	}
	if !same {
		t.dicts, t.memo = t.dicts[:0], t.memo[:0]
		for _, v := range b.Columns {
			t.dicts = append(t.dicts, v.Dict)
		}
	}
	if size > large || size > small && !same {
		return false
	}
	if len(t.memo) == 0 {
		t.memo = column.Resize(t.memo, size)
		clear(t.memo)
	}
	t.codes = column.Resize(t.codes, b.Len)
	codes := t.codes
	clear(codes)
	for _, v := range b.Columns {
		null := int32(len(v.Dict.Texts))
		for i, code := range v.Codes[:len(codes)] {
			codes[i] = codes[i]*(null+1) + code
		}
		for i, isNull := range v.Nulls {
			if isNull {
				codes[i] += null - v.Codes[i]
			}
		}
	}
	if column.Gather(t.ids, t.memo, codes); !slices.Contains(t.ids, 0) {
		return true
	}
	t.missed = t.missed[:0]
	for i, code := range codes {
		if t.memo[code] == 0 {
			t.memo[code], t.missed = -1, append(t.missed, int32(i))
		}
	}
	var missed column.Batch
	missed.Gather(b, t.missed)
	t.byHash(&missed, t.ids[:missed.Len])
	for i, row := range t.missed {
		t.memo[codes[row]] = t.ids[i]
	}
	column.Gather(t.ids, t.memo, codes)
	return true
}

const tagBits = math.MaxUint32 << 32

// byHash takes each row to the first slot that is empty or has its tag, and
// then compares all their keys at once. The few that differ go on from there.
func (t *table) byHash(b *column.Batch, ids []int32) {
	if t.byPacking(b, ids) {
		return
	}
	t.makeRoom(b.Len)
	hashes := t.hasher.Hash(b.Columns, b.Len)
	slots, mask := t.slots, uint32(len(t.slots)-1)
	t.tried = column.Resize(t.tried, b.Len)
	// Loads that no branch waits for overlap, so this brings the slots into the cache quickly.
	var touched uint64
	for i, hash := range hashes {
		t.tried[i] = uint32(hash >> 32)
		touched ^= slots[uint32(hash>>32)&mask]
	}
	t.touched = touched
	for rows := column.All(b.Len); len(rows) > 0; rows = t.open {
		fresh, next := t.fresh[:0], uint64(t.groups())
		for _, row := range rows {
			tag, at := hashes[row]&tagBits, t.tried[row]&mask
			slot := slots[at]
			for ; slot != 0 && slot&tagBits != tag; slot = slots[at] {
				at = (at + 1) & mask
			}
			if slot == 0 {
				next++
				slot, slots[at], fresh = tag|next, tag|next, append(fresh, row)
			}
			ids[row], t.tried[row] = int32(slot), at+1
		}
		if t.fresh = fresh; len(fresh) > 0 {
			t.keys.Append(b, fresh)
		}
		var differing []int32
		for i := 0; i < len(b.Columns) && len(fresh) < len(rows); i++ {
			t.warm(t.keys.Columns[i], rows, ids)
			differing = appendDiffering(differing, b.Columns[i], t.keys.Columns[i], rows, ids)
		}
		slices.Sort(differing)
		t.open = slices.Compact(differing)
	}
}

// warm brings the texts of some rows' keys into the cache, in the same way.
func (t *table) warm(keys *column.Vector, rows, ids []int32) {
	const cached = 1 << 12
	if keys.Held != column.Texts || len(keys.Texts) < cached {
		return
	}
	texts, touched := keys.Texts, 0
	for _, row := range rows {
		touched += len(texts[ids[row]-1])
	}
	for _, row := range rows {
		if text := texts[ids[row]-1]; text != "" {
			touched += int(text[0])
		}
	}
	t.touched ^= uint64(touched)
}

// makeRoom keeps the slots at most half full, with so many more keys.
func (t *table) makeRoom(more int) {
	if 2*(t.groups()+more) <= len(t.slots) {
		return
	}
	size, old := max(2*len(t.slots), 16), t.slots
	for size < 2*(t.groups()+more) {
		size *= 2
	}
	if old == nil { // the keys that the index or the packer has had
		for i, hash := range t.hasher.Hash(t.keys.Columns, t.groups()) {
			old = append(old, hash&tagBits|uint64(i+1))
		}
	}
	slots := column.Zeros[uint64](size)
	for _, slot := range old {
		if slot != 0 {
			at := int(slot>>32) & (size - 1)
			for slots[at] != 0 {
				at = (at + 1) & (size - 1)
			}
			slots[at] = slot
		}
	}
	t.slots = slots
}

// appendDiffering appends those of some rows of v that are not the keys that their numbers stand for.
func appendDiffering(differing []int32, v, keys *column.Vector, rows, ids []int32) []int32 {
	switch {
	case v.Held != keys.Held:
	case v.Held == column.Ints:
		rows = unlike(v.Ints, keys.Ints, v.Nulls, keys.Nulls, rows, ids)
	case v.Held == column.Texts:
		rows = unlike(v.Texts, keys.Texts, v.Nulls, keys.Nulls, rows, ids)
	case v.Held == column.Codes && v.Dict == keys.Dict:
		rows = unlike(v.Codes, keys.Codes, v.Nulls, keys.Nulls, rows, ids)
	}
	texts := v.Type.Storage() == column.Texts
	for _, row := range rows {
		i, key := int(row), int(ids[row]-1)
		if null := v.IsNull(i); null != keys.IsNull(key) ||
			!null && (texts && v.Text(i) != keys.Text(key) || !texts && column.Compare(v.Type, v.Value(i), keys.Value(key)) != 0) {
			differing = append(differing, row)
		}
	}
	return differing
}

// unlike returns the rows that are not held just as their keys are. They may be equal all the same.
func unlike[T comparable](values, keys []T, nulls, nullKeys []bool, rows, ids []int32) (others []int32) {
	if len(nulls) == 0 && len(nullKeys) == 0 {
		for _, row := range rows {
			if values[row] != keys[ids[row]-1] {
				others = append(others, row)
			}
		}
		return others
	}
	for _, row := range rows {
		key := ids[row] - 1
		null := len(nulls) > 0 && nulls[row]
		if null != (len(nullKeys) > 0 && nullKeys[key]) || !null && values[row] != keys[key] {
			others = append(others, row)
		}
	}
	return others
}
