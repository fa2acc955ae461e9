package mr

import (
	"bytes"
	"iter"

	"example.com/drover/functions/mr/driver"
)

// A Group is the records that share a key or, if the stage that emitted them
// has a Group function, a prefix. They are streamed, so they can be read once,
// and each is valid until the next.
type Group struct {
	Key []byte // valid until the next group

	records    Records
	prefix     func([]byte) []byte
	key, value []byte // the record last read
	more       bool   // there was such a record
	unseen     bool   // it is yet to be handed out
	ended      bool   // it is not of this group
}

// Groups calls fn for each group of a From stage's input, in key order. Records
// that fn leaves unread are skipped.
func (t *Task) Groups(fn func(*Group) error) error {
	g := &Group{Key: []byte{}, records: t.Records(), prefix: t.engine.Grouping()}
	g.key, g.value, g.more = g.records.Next()
	var held driver.Key
	for g.more {
		if g.prefix == nil {
			g.Key = held.Hold(g.key)
		} else {
			g.Key = append(g.Key[:0], g.groupKey()...)
		}
		g.unseen, g.ended = true, false
		if err := fn(g); err != nil {
			// A group cut short by a failed read may look like bad data.
			if cause := g.records.Err(); cause != nil {
				return cause
			}
			return err
		}
		for g.advance() {
		}
	}
	return g.records.Err()
}

func (g *Group) groupKey() []byte {
	if g.prefix == nil {
		return g.key
	}
	return g.prefix(g.key)
}

func (g *Group) advance() bool {
	switch {
	case g.unseen:
		g.unseen = false
	case !g.ended:
		g.key, g.value, g.more = g.records.Next()
		g.ended = !g.more || !bytes.Equal(g.groupKey(), g.Key)
	}
	return !g.ended
}

// Values yields the group's remaining values.
func (g *Group) Values() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for g.advance() && yield(g.value) {
		}
	}
}

// Records yields the group's remaining values with their whole keys.
func (g *Group) Records() iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		for g.advance() && yield(g.key, g.value) {
		}
	}
}

// Sum adds up the group's remaining values, which came from EmitInt.
func (g *Group) Sum() (sum int64) {
	for g.advance() {
		sum += DecodeInt(g.value)
	}
	return sum
}
