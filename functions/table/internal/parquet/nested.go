package parquet

import (
	"errors"
	"fmt"

	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
)

var errLevels = errors.New("the levels of its nested values do not agree")

// A nested puts a column of lists, maps or structs together from its leaves.
type nested struct {
	root   *node
	leaves []entries
	row    int64 // the next, in the row group

	vector column.Vector
	packed []byte
	arena  column.Arena
	kept   []string // in arena, for each row
	err    error
}

// entries gives a chunk's entries one at a time.
type entries struct {
	*chunk
	repetition, definition []int32
	vector                 column.Vector
	entry, value           int // the next of each
}

func (n *nested) rewind() {
	n.row = 0
	for i := range n.leaves {
		n.leaves[i].entry, n.leaves[i].definition = 0, n.leaves[i].definition[:0]
	}
}

// fill reads the next batch of a page's entries.
func (e *entries) fill() error {
	if e.at == e.pageEnd {
		if err := e.turnTo(e.at); err != nil {
			return err
		}
	}
	n := int(min(e.pageEnd-e.at, column.BatchRows))
	e.at, e.entry, e.value = e.at+int64(n), 0, 0
	e.repetition, e.definition = column.Resize(e.repetition, n), column.Resize(e.definition, n)
	if err := errors.Join(readLevels(&e.repetitions, e.repetition), readLevels(&e.definitions, e.definition)); err != nil {
		return err
	}
	count := 0
	for _, level := range e.definition {
		if level == e.defined {
			count++
		}
	}
	if count == 0 {
		return nil
	}
	return e.values(&e.vector, pick{span: count})
}

func readLevels(r *runs, dst []int32) error {
	if r.width == 0 {
		clear(dst)
		return nil
	}
	return r.read(dst)
}

// peek returns a leaf's next levels. At its end, and after an error, they are 0 and -1.
func (n *nested) peek(e *entries) (repetition, definition int32) {
	if e.entry == len(e.definition) && n.err == nil {
		if e.at == e.pages.meta.Values {
			return 0, -1
		}
		n.err = e.fill()
	}
	if n.err != nil {
		return 0, -1
	}
	return e.repetition[e.entry], e.definition[e.entry]
}

// next moves past a leaf's entry, whose repetition level is known, and returns its value.
func (n *nested) next(e *entries, repetition int32) column.Value {
	have, definition := n.peek(e)
	if n.err == nil && (have != repetition || definition < 0) {
		n.err = errLevels
	}
	if n.err != nil {
		return column.NullValue
	}
	if e.entry++; definition != e.defined {
		return column.NullValue
	}
	e.value++
	return e.vector.Value(e.value - 1)
}

func (n *nested) read(base int64, rows []int32) (*column.Vector, error) {
	n.kept = column.Resize(n.kept, len(rows))
	n.arena.Reset()
	for i, row := range rows {
		n.skip(base + int64(row) - n.row)
		n.row, n.packed = base+int64(row)+1, n.packed[:0]
		if n.pack(n.root, 0); n.err != nil {
			return nil, n.err
		}
		n.kept[i] = n.arena.Keep(column.Borrow(n.packed))
	}
	n.vector.UnpackAll(n.root.typ, n.kept, true)
	return &n.vector, nil
}

func (n *nested) skip(rows int64) {
	for i := 0; i < len(n.leaves) && rows > 0; i++ {
		e := &n.leaves[i]
		for left := rows; n.err == nil; {
			repetition, _ := n.peek(e)
			if repetition == 0 {
				if left--; left < 0 {
					break
				}
			}
			n.next(e, repetition)
		}
	}
}

// pack appends a node's next value, whose entries begin with a repetition level.
func (n *nested) pack(at *node, repetition int32) {
	leaves := n.leaves[at.from-n.root.from : at.to-n.root.from]
	if at.parts == nil {
		n.packed = column.Pack(n.packed, at.typ, n.next(&leaves[0], repetition))
		return
	}
	switch _, definition := n.peek(&leaves[0]); {
	case definition < at.defined, definition == at.defined && at.typ.Kind != column.Struct: // NULL or empty
		n.packed = column.Pack(n.packed, at.typ, column.Value{Null: definition < at.defined})
		for i := range leaves {
			n.next(&leaves[i], repetition)
		}
	case at.typ.Kind == column.Struct:
		n.packed = column.BeginNested(n.packed)
		for _, member := range at.parts {
			n.pack(member, repetition)
		}
	default:
		n.packed = column.BeginNested(n.packed)
		for more := true; more; more = repetition == at.repeats {
			if n.pack(at.parts[0], repetition); len(n.packed) > format.MaxRowBytes && n.err == nil {
				n.err = fmt.Errorf("a list takes more than %d MiB", format.MaxRowBytes>>20)
			}
			repetition, _ = n.peek(&leaves[0])
		}
		n.packed = column.EndList(n.packed)
	}
}
