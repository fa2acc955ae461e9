// Package group aggregates rows by their keys.
package group

import (
	"errors"
	"math"
	"slices"

	"example.com/drover/functions/sql/internal/flow"
	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/spill"
	"example.com/drover/functions/table/column"
)

// A Phase says how much of a Group an operator does.
type Phase uint8

// Partial turns rows into states, perhaps several for a group, and Final those
// into results. Partial gives a state for each empty grouping even with no input.
const (
	Whole Phase = iota
	Partial
	Final
)

// PartialKeys returns how many of the columns between the phases are keys. They come first.
func PartialKeys(n *logical.Node) int { return len(n.Columns) - len(n.Calls) }

// PartialTypes returns the types of the columns between the phases.
func PartialTypes(n *logical.Node) []column.Type {
	return append(logical.Types(n.Columns[:PartialKeys(n)]), NewCalls(n.Calls, n.Inputs[0].Columns).StateTypes()...)
}

// New returns the operator for a phase of a Group.
func New(task flow.Task, n *logical.Node, phase Phase, next flow.Sink) flow.Sink {
	keys := logical.Types(n.Columns[:PartialKeys(n)])
	merger := func(results bool) *grouper { return newGrouper(task, n, keys, results, next) }
	if phase == Final {
		return merger(true)
	}
	g := newGrouper(task, n, keys[:len(n.Keys)], phase == Whole && n.Sets == nil, next)
	g.raw = true
	for i, id := range n.Keys {
		g.at[i] = logical.Position(n.Inputs[0].Columns, id)
	}
	if n.Sets != nil { // each set is made from the groups of all the keys, which are fewer than the rows
		g.next = &expander{n: n, nulls: slices.Repeat([]bool{true}, column.BatchRows), Sink: merger(phase == Whole)}
	}
	return g
}

// A grouper takes rows or states, and gives states or results. When memory runs
// out, one that gives states gives those that it has. The other divides them
// into files by their keys, and finishes each file by itself.
type grouper struct {
	task         flow.Task
	n            *logical.Node
	raw, results bool
	next         flow.Sink

	at    []int // where the keys are
	keys  []*column.Vector
	types []column.Type
	table *table
	calls *Calls

	memory   spill.Memory
	taken    int     // rows since the table was empty
	skip     int     // batches still to pass without grouping
	highest  []int64 // the last value of each key, or the greatest integer once it has fallen
	level    int
	files    []*spill.File
	scatter  *spill.Scatter
	hasher   column.Hasher
	dividing bool // states go straight to the files
}

func newGrouper(task flow.Task, n *logical.Node, keys []column.Type, results bool, next flow.Sink) *grouper {
	g := &grouper{task: task, n: n, results: results, next: next, types: keys, keys: make([]*column.Vector, len(keys)), memory: spill.Memory{Task: task}}
	for i := range keys {
		g.at, g.highest = append(g.at, i), append(g.highest, math.MinInt64)
	}
	g.reset()
	return g
}

func (g *grouper) reset() {
	g.table, g.calls, g.taken = newTable(g.types), NewCalls(g.n.Calls, g.n.Inputs[0].Columns), 0
	g.calls.Grow(g.table.groups())
	g.memory.Hold(0)
}

// stillOrdered reports whether a key has never fallen, up to the end of the current batch.
func (g *grouper) stillOrdered() bool {
	for i, v := range g.keys {
		if g.highest[i] == math.MaxInt64 || v.Held != column.Ints || v.HasNulls() || v.Ints[0] < g.highest[i] || !slices.IsSorted(v.Ints) {
			g.highest[i] = math.MaxInt64
		} else if g.highest[i] = v.Ints[len(v.Ints)-1]; v.Ints[0] < g.highest[i] {
			return true
		}
	}
	return false
}

// empty is reset that keeps the memory.
func (g *grouper) empty() {
	g.table.clear()
	g.calls.Clear()
	g.taken = 0
}

// smallGroup is the size of a state that is kept whatever the budget, as a few sketches are. One group cannot spill.
const smallGroup = 256 << 10

var errHugeGroup = errors.New("the values of one group do not fit in a task's memory; give more --memory, or use approx_quantile or approx_count_distinct")

func (g *grouper) Push(b *column.Batch) error {
	// If so many rows have hardly shrunk, so many batches pass ungrouped before another try.
	const trial, rest, cached, uncached = 1 << 16, 1 << 8, 1 << 13, 1 << 19
	for i, at := range g.at {
		g.keys[i] = b.Columns[at]
	}
	if g.skip > 0 {
		g.skip--
		return g.pass(b)
	}
	if g.dividing {
		return g.divide(b)
	}
	ids := g.table.assign(g.keys, b.Len)
	g.calls.Grow(g.table.groups())
	if g.taken += b.Len; g.raw {
		g.calls.Add(ids, b)
	} else {
		g.calls.Merge(ids, b.Columns[len(g.keys):])
	}
	if !g.results && g.stillOrdered() && g.table.groups() >= cached {
		// No group but the last gets more rows, so a table that stays in the cache is as good.
		defer g.empty()
		return g.give(false, g.next.Push)
	}
	futile := !g.results && g.taken >= trial && g.table.groups() > g.taken-g.taken/8
	// States that hardly meet are merged sooner in parts that each fit the cache.
	g.dividing = g.results && !g.raw && !g.table.indexed && g.table.groups() >= uncached && g.table.groups() > g.taken/2
	if !futile && !g.dividing && (g.memory.Hold(2*(g.table.bytes()+g.calls.Bytes())) || g.table.groups() == 1 && g.calls.Bytes() <= smallGroup) {
		return nil
	}
	defer g.reset()
	switch {
	case futile:
		g.skip = rest
		fallthrough
	case !g.results:
		return g.give(false, g.next.Push)
	case g.table.groups() == 1:
		return &logical.Error{At: g.n.Calls[0].At, Err: errHugeGroup}
	}
	return g.spill()
}

// pass gives each row as a group of its own.
func (g *grouper) pass(b *column.Batch) error {
	if !g.raw {
		return g.next.Push(b)
	}
	defer g.calls.Clear()
	g.calls.Grow(b.Len)
	g.calls.Add(ownGroups[:b.Len], b)
	return g.next.Push(&column.Batch{Len: b.Len, Columns: slices.Concat(g.keys, g.calls.States(0, b.Len))})
}

var ownGroups = func() (ids [column.BatchRows]int32) {
	for i := range ids {
		ids[i] = int32(i + 1)
	}
	return ids
}()

// give hands on every group, with its results or its states.
func (g *grouper) give(results bool, to func(*column.Batch) error) (err error) {
	var keys column.Batch
	for from := 0; from < g.table.groups() && err == nil; from += column.BatchRows {
		end := min(from+column.BatchRows, g.table.groups())
		var values []*column.Vector
		if keys.Slice(&g.table.keys.Batch, from, end); !results {
			values = g.calls.States(from, end)
		} else if values, err = g.calls.Results(from, end); err != nil {
			return err
		}
		err = to(&column.Batch{Len: end - from, Columns: slices.Concat(keys.Columns, values)})
	}
	return err
}

func (g *grouper) spill() error {
	const fanOut = 64
	if g.files == nil {
		types := slices.Concat(g.types, g.calls.StateTypes())
		for range fanOut {
			g.files = append(g.files, spill.NewFile(g.task, types))
		}
		g.scatter = spill.NewScatter(types, fanOut, func(p int, b *column.Batch) error { return g.files[p].Write(b) })
	}
	return g.give(false, g.divide)
}

func (g *grouper) divide(states *column.Batch) error {
	return g.scatter.ByHash(states, g.hasher.Hash(states.Columns[:len(g.keys)], states.Len), g.level+1)
}

func (g *grouper) Finish() error {
	if err := g.drain(); err != nil && !errors.Is(err, flow.ErrEnough) {
		return err
	}
	return g.next.Finish()
}

func (g *grouper) drain() error {
	defer g.reset()
	if g.files == nil {
		return g.give(g.results, g.next.Push)
	}
	if err := errors.Join(g.spill(), g.scatter.Flush()); err != nil {
		return err
	}
	g.reset()
	for _, file := range g.files {
		part := newGrouper(g.task, g.n, g.types, true, g.next)
		part.level = g.level + 1
		if err := file.Each(part.Push); err != nil {
			return err
		}
		file.Close()
		if err := part.drain(); err != nil {
			return err
		}
	}
	return nil
}
