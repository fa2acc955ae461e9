// Package order sorts rows.
package order

import (
	"errors"
	"slices"
	"strings"

	"example.com/drover/functions/sql/internal/flow"
	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/spill"
	"example.com/drover/functions/table/column"
)

// New returns a sink that sorts its rows, and leaves those that tie as they came.
// With a limit other than -1 it may drop rows that are not among the first so many.
func New(task flow.Task, input []logical.Column, keys []logical.SortKey, limit int64, next flow.Sink) flow.Sink {
	types := append(logical.Types(input), column.Bytes.Type())
	return &sorter{task: task, keyer: NewKeyer(input, keys), limit: limit, next: next, types: types, rows: column.NewStore(types), memory: spill.Memory{Task: task}}
}

type sorter struct {
	task  flow.Task
	keyer *Keyer
	limit int64
	next  flow.Sink

	types  []column.Type // of the rows that it holds, which end with their key
	rows   *column.Store
	memory spill.Memory
	runs   []*spill.File

	// Once it has as many rows as the limit, later ones must come before the last of those.
	cutoff      string
	cutoffFirst column.Value // its first sort column
	near        column.Batch
	wanted      []int32
}

func keysOf(b *column.Batch) []string { return b.Columns[len(b.Columns)-1].Texts }

func (s *sorter) Push(b *column.Batch) error {
	const minTrim, maxRows = 1 << 10, 1 << 30
	if b = s.nearCutoff(b); b.Len == 0 {
		return nil
	}
	keys := s.keyer.Keys(b)
	var wanted []int32
	if s.cutoff != "" {
		wanted = make([]int32, 0, b.Len)
		for row, key := range keys {
			if key < s.cutoff {
				wanted = append(wanted, int32(row))
			}
		}
	}
	keyed := append(slices.Clone(b.Columns), &column.Vector{Type: column.Bytes.Type(), Held: column.Texts, Texts: keys})
	s.rows.Append(&column.Batch{Len: b.Len, Columns: keyed}, wanted)
	if s.limit > 0 && int64(s.rows.Len) >= max(2*s.limit, minTrim) {
		s.trim()
	}
	if s.rows.Len < maxRows && s.memory.Hold(3*s.rows.Bytes()/2+entryBytes*int64(s.rows.Len)) {
		return nil
	}
	return s.spill()
}

// nearCutoff cheaply drops rows whose first sort column, if that is a number, puts them after the cutoff.
func (s *sorter) nearCutoff(b *column.Batch) *column.Batch {
	if s.cutoff == "" || s.cutoffFirst.Null {
		return b
	}
	v, flip := b.Columns[s.keyer.at[0]], -column.Bit(s.keyer.keys[0].Descending)
	last, narrow := s.cutoffFirst.Digits().Narrow()
	s.wanted = s.wanted[:0]
	switch {
	case v.Held == column.Ints && narrow:
		for i, n := range v.Ints {
			if n^flip <= last^flip || v.IsNull(i) {
				s.wanted = append(s.wanted, int32(i))
			}
		}
	case v.Held == column.Floats:
		last = column.FloatOrder(s.cutoffFirst.Float)
		for i, f := range v.Floats {
			if column.FloatOrder(f)^flip <= last^flip || v.IsNull(i) {
				s.wanted = append(s.wanted, int32(i))
			}
		}
	default:
		return b
	}
	s.near.Gather(b, s.wanted)
	return &s.near
}

// trim keeps only as many rows as the limit.
func (s *sorter) trim() {
	kept := column.NewStore(s.types)
	kept.Append(&s.rows.Batch, arrange(keysOf(&s.rows.Batch))[:s.limit])
	s.rows, s.cutoff = kept, strings.Clone(keysOf(&kept.Batch)[kept.Len-1])
	s.cutoffFirst = kept.Columns[s.keyer.at[0]].Value(kept.Len - 1)
}

// give hands on the rows in memory, in order, and forgets them.
func (s *sorter) give(to func(*column.Batch) error) error {
	const batchBytes = 256 << 10 // many runs are read at once
	rows := s.rows
	s.rows = column.NewStore(s.types)
	defer s.memory.Hold(0)
	var b column.Batch
	size := min(batchBytes*int64(rows.Len)/(rows.Used()+1)+1, column.BatchRows)
	for positions := range slices.Chunk(arrange(keysOf(&rows.Batch)), int(size)) {
		b.Gather(&rows.Batch, positions)
		if err := to(&b); err != nil {
			return err
		}
	}
	return nil
}

func (s *sorter) spill() error {
	s.runs = append(s.runs, spill.NewFile(s.task, s.types))
	return s.give(s.runs[len(s.runs)-1].Write)
}

func (s *sorter) Finish() error {
	if err := s.drain(); err != nil && !errors.Is(err, flow.ErrEnough) {
		return err
	}
	return s.next.Finish()
}

func (s *sorter) drain() error {
	const fanIn = 48
	push := func(b *column.Batch) error {
		return s.next.Push(&column.Batch{Len: b.Len, Columns: b.Columns[:len(b.Columns)-1]})
	}
	if s.runs == nil {
		return s.give(push)
	}
	if err := s.spill(); err != nil {
		return err
	}
	for len(s.runs) > fanIn {
		var merged []*spill.File
		for runs := range slices.Chunk(s.runs, fanIn) {
			merged = append(merged, spill.NewFile(s.task, s.types))
			if err := merge(runs, s.types, merged[len(merged)-1].Write); err != nil {
				return err
			}
		}
		s.runs = merged
	}
	return merge(s.runs, s.types, push)
}
