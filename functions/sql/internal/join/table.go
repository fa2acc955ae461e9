// Package join joins rows by hashing those of the right side.
package join

import (
	"math"
	"math/bits"
	"slices"

	"example.com/drover/functions/sql/internal/flow"
	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/table/column"
)

// A Table holds a join's right side. It never changes, so tasks may share it.
//
// Each row has a word: its key, if that is one integer, or else its keys' hash.
// Rows with one word form a chain. They are numbered from 1, and 0 ends a chain.
type Table struct {
	rows  *column.Store
	dicts []*column.Dict // each column of texts, whose codes are then its rows' positions
	coded int64          // the bytes of the columns that have been given codes of their own

	words  []int64
	heads  []int32 // by a word's distance from least if direct, and otherwise by its hash
	next   []int32 // nil if no two rows have one word
	direct bool
	least  int64
	shift  uint
}

// Build reads a join's right side into memory.
func Build(n *logical.Node, right flow.Source) (*Table, error) {
	rows := newStore(n)
	err := right(func(b *column.Batch) error {
		rows.Append(b, nil)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return index(n, rows), nil
}

func newStore(n *logical.Node) *column.Store {
	return column.NewStore(logical.Types(n.Inputs[1].Columns))
}

// Bytes returns the memory that the table takes.
func (t *Table) Bytes() int64 {
	return t.rows.Bytes() + t.coded + int64(8*len(t.words)+4*(len(t.heads)+len(t.next)))
}

// indexBytes is about what an index adds to each row.
const indexBytes = 28

// exact reports whether equal words mean equal keys.
func exact(n *logical.Node) bool {
	if len(n.Pairs) != 1 || n.Pairs[0].NullsMatch {
		return len(n.Pairs) == 0
	}
	return n.Inputs[0].Column(n.Pairs[0].Left).Type.Storage() == column.Ints && n.Inputs[1].Column(n.Pairs[0].Right).Type.Storage() == column.Ints
}

// A keyer takes the keys out of one side's batches.
type keyer struct {
	n       *logical.Node
	at      []int
	vectors []*column.Vector
	hasher  column.Hasher
	words   []int64
}

func newKeyer(n *logical.Node, side int) *keyer {
	k := &keyer{n: n, vectors: make([]*column.Vector, len(n.Pairs))}
	for _, pair := range n.Pairs {
		k.at = append(k.at, logical.Position(n.Inputs[side].Columns, [...]logical.ID{pair.Left, pair.Right}[side]))
	}
	return k
}

func (k *keyer) hashes(b *column.Batch) []uint64 {
	for i, at := range k.at {
		k.vectors[i] = b.Columns[at]
	}
	return k.hasher.Hash(k.vectors, b.Len)
}

func (k *keyer) wordsOf(b *column.Batch) []int64 {
	if len(k.at) == 1 && exact(k.n) {
		return b.Columns[k.at[0]].Ints
	}
	k.words = column.Resize(k.words, b.Len)
	for i, hash := range k.hashes(b) {
		k.words[i] = int64(hash)
	}
	return k.words
}

// nulls returns the marks of the keys whose NULLs match nothing.
func (k *keyer) nulls(marks [][]bool, b *column.Batch) [][]bool {
	for i, at := range k.at {
		if v := b.Columns[at]; v.HasNulls() && !k.n.Pairs[i].NullsMatch {
			marks = append(marks, v.Nulls)
		}
	}
	return marks
}

func index(n *logical.Node, rows *column.Store) *Table {
	t := &Table{rows: rows, dicts: make([]*column.Dict, len(rows.Columns))}
	for i, v := range rows.Columns {
		if v.Held != column.Texts || rows.Len == 0 {
			continue
		}
		if n.Estimate > 2*float64(rows.Len) && n.Has(n.Inputs[1].Columns[i].ID) && encode(v) {
			t.coded += int64(16 * len(v.Dict.Texts))
		} else {
			t.dicts[i] = &column.Dict{Texts: v.Texts}
		}
	}
	keys := newKeyer(n, 1)
	t.words = keys.wordsOf(&rows.Batch)
	least, most := int64(math.MaxInt64), int64(math.MinInt64)
	for _, word := range t.words {
		least, most = min(least, word), max(most, word)
	}
	const sparsest, small = 8, 1 << 16
	if span := uint64(most - least); rows.Len > 0 && span < uint64(max(sparsest*rows.Len, small)) {
		t.direct, t.least, t.heads = true, least, column.Zeros[int32](int(span+1))
	} else {
		size := bits.Len(uint(max(2*rows.Len, 1)))
		t.shift, t.heads = uint(64-size), column.Zeros[int32](1<<size)
	}
	nulls := keys.nulls(nil, &rows.Batch)
	for row := rows.Len - 1; row >= 0; row-- { // backward, so that chains go forward
		if len(nulls) > 0 && slices.ContainsFunc(nulls, func(marks []bool) bool { return marks[row] }) {
			continue
		}
		slot := uint64(t.words[row] - t.least)
		if !t.direct {
			slot = t.slot(t.words[row])
		}
		if head := t.heads[slot]; head != 0 {
			if t.next == nil {
				t.next = make([]int32, rows.Len+1)
			}
			t.next[row+1] = head
		}
		t.heads[slot] = int32(row + 1)
	}
	if t.direct {
		t.words = nil
	}
	return t
}

// encode gives a column of texts one code for each distinct value, unless those
// are many. Operators that follow then compare codes, for each row that matches.
func encode(v *column.Vector) bool {
	const most = 1 << 14
	codes, dict, known := make([]int32, len(v.Texts)), &column.Dict{}, map[string]int32{}
	for i, text := range v.Texts {
		code, seen := known[text]
		if !seen {
			if len(known) == most || len(known) > 1<<10 && len(known) > i-i/16 {
				return false
			}
			code, known[text], dict.Texts = int32(len(known)), int32(len(known)), append(dict.Texts, text)
		}
		codes[i] = code
	}
	v.Held, v.Codes, v.Dict, v.Texts = column.Codes, codes, dict, nil
	return true
}

// slot returns where a word's chain begins, or would.
func (t *Table) slot(word int64) uint64 {
	const golden = 0x9e3779b97f4a7c15
	slot := (uint64(word) ^ uint64(word)>>32) * golden >> (t.shift & 63)
	for head := t.heads[slot]; head != 0 && t.words[head-1] != word; head = t.heads[slot] {
		slot = (slot + 1) & uint64(len(t.heads)-1)
	}
	return slot
}

// find sets each of first to the first row with the word at its position.
func (t *Table) find(first []int32, words []int64) {
	first, heads, least := first[:len(words)], t.heads, t.least
	if !t.direct {
		for i, word := range words {
			first[i] = heads[t.slot(word)]
		}
		return
	}
	for i, word := range words {
		var head int32
		if slot := uint64(word - least); slot < uint64(len(heads)) {
			head = heads[slot]
		}
		first[i] = head
	}
}

// after returns the row that follows another in its chain.
func (t *Table) after(row int32) int32 {
	if t.next == nil {
		return 0
	}
	return t.next[row]
}

// gather makes v hold a column's values at some positions, from 0.
func (t *Table) gather(v *column.Vector, i int, rows []int32) {
	src := t.rows.Columns[i]
	if t.dicts[i] == nil {
		v.Gather(src, rows)
		return
	}
	v.Reset(src.Type, column.Codes, len(rows))
	v.Dict = t.dicts[i]
	copy(v.Codes, rows)
	v.GatherNulls(src, rows)
}
