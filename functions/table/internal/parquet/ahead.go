package parquet

import (
	"cmp"
	"io"
	"slices"
	"sync"

	"example.com/drover/functions/mr"
)

const (
	maxRequest  = 8 << 20
	maxGap      = 64 << 10 // unwanted bytes that cost less than another request
	maxRequests = 8        // at once
)

// aheadBytes has room for a large page of each of a wide table's leaves, or each would be a request of its own.
func aheadBytes(t *mr.Task, leaves int) int64 {
	const usual, page = 64 << 20, 1 << 20
	if t == nil {
		return usual
	}
	return min(usual, t.Memory/8) + min(max(int64(leaves)*page-usual, 0), t.Memory/3)
}

func countWanted(chunks []*chunk) int {
	return len(slices.DeleteFunc(slices.Clone(chunks), func(c *chunk) bool { return c == nil }))
}

// An ahead fetches a remote file's chunks before they are read, several at once and
// within a budget. What it has not fetched is read directly, so its guesses can be wrong.
//
// It fetches the leaves that the last row group used. When a scan asks for a second
// leaf, rows have passed its filter, and it is taken to want them all.
type ahead struct {
	file         io.ReaderAt
	budget, held int64

	blocks   []*block   // not yet dropped, by due
	byLeaf   [][]*block // the same, by offset
	groupEnd []int64    // the row after each group that has not ended

	wanted, used []bool // by leaf
	slots        chan struct{}
	stop         chan struct{}
	running      sync.WaitGroup
}

// A block is part of a chunk, thought to be read while the scan is between two rows.
type block struct {
	leaf       int
	from, to   int64
	due, until int64
	request    *request
	gone       bool // read directly, or dropped
}

// A request is one read of neighbouring blocks.
type request struct {
	from, to int64
	blocks   int // that still need it
	data     []byte
	err      error
	done     chan struct{}
}

func newAhead(file io.ReaderAt, groups []*groupMeta, chunks []*chunk, budget int64) *ahead {
	a := &ahead{
		file: file, budget: budget, byLeaf: make([][]*block, len(chunks)),
		wanted: make([]bool, len(chunks)), used: make([]bool, len(chunks)),
		slots: make(chan struct{}, maxRequests), stop: make(chan struct{}),
	}
	size := min(max(budget/int64(4*countWanted(chunks)+1), leastRead), maxRequest)
	var row int64
	for _, g := range groups {
		for leaf, c := range chunks {
			m := &g.Chunks[leaf].Meta
			rowAt := func(byte int64) int64 { return row + int64(float64(g.Rows)*min(float64(byte)/float64(m.Stored), 1)) }
			for at := int64(0); c != nil && at < m.Stored; at += size {
				b := &block{leaf: leaf, from: m.start() + at, to: m.start() + min(at+size, m.Stored), due: rowAt(at), until: rowAt(at + 2*size)}
				a.blocks, a.byLeaf[leaf] = append(a.blocks, b), append(a.byLeaf[leaf], b)
			}
		}
		row += g.Rows
		a.groupEnd = append(a.groupEnd, row)
	}
	slices.SortStableFunc(a.blocks, func(x, y *block) int { return cmp.Compare(x.due, y.due) })
	return a
}

// close waits, since a piece may not be read once its task has ended.
func (a *ahead) close() {
	close(a.stop)
	a.running.Wait()
	for _, b := range a.blocks {
		a.drop(b)
	}
}

// advance says that the scan has come to a row, counted over all its groups.
func (a *ahead) advance(row int64) {
	changed := row >= a.groupEnd[0]
	if changed {
		a.groupEnd = a.groupEnd[1:]
		copy(a.wanted, a.used)
		clear(a.used)
	}
	for leaf, blocks := range a.byLeaf {
		for ; len(blocks) > 0 && blocks[0].until <= row; blocks = blocks[1:] {
			a.drop(blocks[0])
			changed = true
		}
		a.byLeaf[leaf] = blocks
	}
	if changed {
		a.fetch()
	}
}

func (a *ahead) drop(b *block) {
	r := b.request
	if b.request, b.gone = nil, true; r == nil {
		return
	}
	if r.blocks--; r.blocks == 0 {
		<-r.done
		a.held -= r.to - r.from
		giveBack(&r.data)
	}
}

// fetch starts on the next blocks, once there is room enough for merging them to pay.
func (a *ahead) fetch() {
	for len(a.blocks) > 0 && a.blocks[0].gone {
		a.blocks = a.blocks[1:]
	}
	var next []*block
	room := a.budget - a.held
	for _, b := range a.blocks {
		if b.gone || b.request != nil || !a.wanted[b.leaf] {
			continue
		}
		if room -= b.to - b.from; room < 0 || len(next) == 0 && b.due >= a.groupEnd[0] && a.held > a.budget/2 {
			break
		}
		next = append(next, b)
	}
	slices.SortFunc(next, func(x, y *block) int { return cmp.Compare(x.from, y.from) })
	var requests []*request
	var r *request
	for _, b := range next {
		if r == nil || b.from-r.to > min(maxGap, max(room, 0)) || b.to-r.from > min(maxRequest, a.budget/4) {
			r = &request{from: b.from, to: b.from, done: make(chan struct{})}
			requests = append(requests, r)
		}
		room -= max(b.from-r.to, 0)
		r.to, r.blocks, b.request = max(r.to, b.to), r.blocks+1, r
	}
	for _, r := range requests {
		a.held += r.to - r.from
		a.running.Go(func() { a.run(r) })
	}
}

func (a *ahead) run(r *request) {
	defer close(r.done)
	select {
	case a.slots <- struct{}{}:
		r.data = borrow(int(r.to - r.from))
		_, r.err = a.file.ReadAt(r.data, r.from)
		<-a.slots
	case <-a.stop:
	}
}

// leaf returns the file as one leaf's chunks are to read it.
func (a *ahead) leaf(leaf int) io.ReaderAt { return leafFile{a, leaf} }

type leafFile struct {
	*ahead
	index int
}

func (f leafFile) ReadAt(p []byte, offset int64) (int, error) {
	if f.used[f.index] = true; !f.wanted[f.index] {
		second := slices.Contains(f.wanted, true)
		for leaf := range f.wanted {
			f.wanted[leaf] = second || leaf == f.index
		}
		f.fetch()
	}
	rest := p
	for _, b := range f.byLeaf[f.index] {
		if len(rest) == 0 || b.due >= f.groupEnd[0] || b.from >= offset+int64(len(rest)) {
			break
		}
		if r := b.request; r != nil && b.from <= offset && offset < b.to {
			if <-r.done; r.err != nil {
				return 0, r.err
			}
			n := copy(rest, r.data[offset-r.from:b.to-r.from])
			rest, offset = rest[n:], offset+int64(n)
		} else if r == nil && b.to <= offset+int64(len(rest)) {
			b.gone = true
		}
	}
	if len(rest) > 0 {
		if _, err := f.file.ReadAt(rest, offset); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}
