package join

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/maphash"
	"math"
	"math/bits"

	"example.com/drover/functions/mr"
)

var errTooLarge = errors.New("the smaller input does not fit in a task's memory: give --reducers N to join by a shuffle")

// probe joins the task's split with all of the small side.
func (j *joiner) probe(t *mr.Task, small int) error {
	rest, err := j.columns(t)
	if err != nil {
		return err
	}
	index, err := mr.Broadcast(t, sideNames[small], func() (*index, int64, error) {
		// The stage emits nothing, so the executor's share of the budget is free.
		x, err := load(t.Side(sideNames[small]), min(t.Memory/4*3, math.MaxUint32))
		if err != nil {
			return nil, 0, err
		}
		return x, int64(cap(x.arena) + 4*len(x.slots)), nil
	})
	if err != nil {
		return err
	}
	out, err := j.newOutput(t, rest)
	if err != nil {
		return err
	}
	side := 1 - small
	return j.read(t, side, rest[side], func(key, value []byte) error {
		_, rows := index.slot(key) // an unkeyed row finds none: the small side kept no such row
		if rows == nil && j.keep[side] {
			return out.alone(key, side, value[1:])
		}
		for other, rows := cut(rows); other != nil; other, rows = cut(rows) {
			if err := out.row(key, side, value[1:], other); err != nil {
				return err
			}
		}
		return nil
	})
}

// An index finds the rows of a key, and holds no pointers for the collector to
// follow. Its arena has each key, then its rests, each of them after its length
// plus one, and then a zero.
type index struct {
	arena []byte
	slots []uint32 // a hash table of the keys' offsets, which are never 0
	seed  maphash.Seed
}

func appendField(arena, field []byte) []byte {
	return append(binary.AppendUvarint(arena, uint64(len(field))+1), field...)
}

// cut returns the first field of data, or nil at the end of a key's rows.
func cut(data []byte) (field, rest []byte) {
	size, n := binary.Uvarint(data)
	if size == 0 {
		return nil, data[n:]
	}
	return data[n:][:size-1], data[n:][size-1:]
}

// load takes records in key order.
func load(records mr.Records, limit int64) (*index, error) {
	x := &index{seed: maphash.MakeSeed()}
	var last []byte
	keys := 0
	for key, value, ok := records.Next(); ok; key, value, ok = records.Next() {
		if keys == 0 || !bytes.Equal(key, last) {
			x.arena = appendField(append(x.arena, 0), key)
			last, keys = append(last[:0], key...), keys+1
		}
		if x.arena = appendField(x.arena, value[1:]); int64(len(x.arena)+12*keys) > limit {
			return nil, mr.Fatal(errTooLarge)
		}
	}
	x.arena = append(x.arena, 0)
	x.slots = make([]uint32, 1<<bits.Len(uint(keys+keys/2)))
	for data := x.arena[1:]; len(data) > 0; {
		offset := uint32(len(x.arena) - len(data))
		var field []byte
		field, data = cut(data)
		slot, _ := x.slot(field)
		for *slot = offset; field != nil; {
			field, data = cut(data)
		}
	}
	return x, records.Err()
}

// slot returns a key's slot and its rows, or the free slot where it belongs.
func (x *index) slot(key []byte) (*uint32, []byte) {
	for i := maphash.Bytes(x.seed, key); ; i++ {
		slot := &x.slots[i&uint64(len(x.slots)-1)]
		if *slot == 0 {
			return slot, nil
		}
		if k, rows := cut(x.arena[*slot:]); bytes.Equal(k, key) {
			return slot, rows
		}
	}
}
