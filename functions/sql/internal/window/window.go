// Package window works out window functions.
//
// Rows are sorted, and go onto a tape until a partition ends. With each go
// running numbers: of its partition, of its group of peers, and of the values
// that are not NULL. Every bound of a frame is then a search on the tape.
package window

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"example.com/drover/functions/sql/internal/flow"
	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/order"
	"example.com/drover/functions/table/column"
)

// New returns the operator for a Window. It takes whole partitions, in any order.
func New(task flow.Task, n *logical.Node, next flow.Sink) flow.Sink {
	input := n.Inputs[0].Columns
	var keys []logical.SortKey
	for _, id := range n.Keys {
		keys = append(keys, logical.SortKey{Column: id})
	}
	w := &window{
		Node: n, task: task, input: input, next: next,
		partitions: changes{keyer: order.NewKeyer(input, keys)}, peers: changes{keyer: order.NewKeyer(input, n.Order)},
		partitionColumn: len(input), peerColumn: len(input) + 1,
	}
	for _, call := range n.Calls {
		w.functions = append(w.functions, w.newFunction(call))
	}
	w.numbers = make([]column.Vector, 2+len(w.counted))
	w.totals = make([]int64, len(w.numbers))
	w.tape = newTape(task, append(logical.Types(input), slices.Repeat([]column.Type{integer}, len(w.numbers))...))
	if keys = append(keys, n.Order...); len(keys) == 0 {
		return w
	}
	return order.New(task, input, keys, -1, w)
}

var integer = column.Int.Type()

type window struct {
	*logical.Node
	task      flow.Task
	input     []logical.Column
	next      flow.Sink
	functions []function

	tape                        *tape
	partitions, peers           changes
	partitionColumn, peerColumn int
	counted                     []int // columns whose values are counted, in the tape's last columns
	numbers                     []column.Vector
	totals                      []int64
	enough                      bool
}

// A function gives a call's results for consecutive rows, valid until its next call.
type function interface {
	results(cursors []cursor) (*column.Vector, error)
	// forget is called before the tape is cleared.
	forget()
}

// A span is the rows of a tape from one up to another.
type span struct{ from, to int }

// A cursor is a row, and those around it.
type cursor struct {
	row              int
	partition, peers span
}

// changes finds the rows whose keys differ from those of the row before.
type changes struct {
	keyer   *order.Keyer
	last    string
	changed []bool
}

func (c *changes) in(b *column.Batch) []bool {
	c.changed = c.changed[:0]
	for _, key := range c.keyer.Keys(b) {
		c.changed, c.last = append(c.changed, key != c.last), key
	}
	c.last = strings.Clone(c.last)
	return c.changed
}

func (w *window) Push(b *column.Batch) error {
	if w.enough {
		return flow.ErrEnough
	}
	numbered := &column.Batch{Len: b.Len, Columns: slices.Clone(b.Columns)}
	for i := range w.numbers {
		w.numbers[i].Reset(integer, column.Ints, b.Len)
		numbered.Columns = append(numbered.Columns, &w.numbers[i])
	}
	partitions, peers, cut := w.partitions.in(b), w.peers.in(b), 0
	for row, begins := range partitions {
		if begins {
			w.totals[0], cut = w.totals[0]+1, row
		}
		if begins || peers[row] {
			w.totals[1]++
		}
		for i, at := range w.counted {
			w.totals[2+i] += column.Bit(!b.Columns[at].IsNull(row))
		}
		for i, total := range w.totals {
			w.numbers[i].Ints[row] = total
		}
	}
	var err error
	if w.tape.append(numbered, 0, cut); partitions[cut] {
		err = w.give()
	}
	w.tape.append(numbered, cut, b.Len)
	w.enough = errors.Is(err, flow.ErrEnough)
	return cmp.Or(err, w.tape.err)
}

func (w *window) Finish() error {
	if !w.enough {
		if err := w.give(); err != nil && !errors.Is(err, flow.ErrEnough) {
			return err
		}
	}
	w.tape.clear()
	return w.next.Finish()
}

// give hands on the tape's rows, which are whole partitions, with their results.
func (w *window) give() error {
	t := w.tape
	defer func() {
		for _, f := range w.functions {
			f.forget()
		}
		t.clear()
	}()
	run := func(col, from, to int) span {
		number := t.number(col, from)
		return span{from, search(from+1, to, from+1, func(row int) bool { return t.number(col, row) != number })}
	}
	var at cursor
	var cursors []cursor
	for from := 0; from < t.len; from += blockRows {
		cursors = cursors[:0]
		for at.row = from; at.row < min(from+blockRows, t.len); at.row++ {
			if at.row == at.partition.to {
				at.partition = run(w.partitionColumn, at.row, t.len)
			}
			if at.row == at.peers.to {
				at.peers = run(w.peerColumn, at.row, at.partition.to)
			}
			cursors = append(cursors, at)
		}
		out := &column.Batch{Len: len(cursors), Columns: slices.Clone(t.block(from / blockRows).Columns[:len(w.input)])}
		for i, f := range w.functions {
			results, err := f.results(cursors)
			if errors.As(err, new(fault)) {
				err = &logical.Error{At: w.Calls[i].At, Err: err}
			}
			if err = cmp.Or(t.err, err); err != nil {
				return err
			}
			out.Columns = append(out.Columns, results)
		}
		if err := w.next.Push(out); err != nil {
			return err
		}
	}
	return nil
}

// A fault is an error in a call's arguments.
type fault string

func (f fault) Error() string { return string(f) }

func (w *window) position(id logical.ID) int { return logical.Position(w.input, id) }
