package group

import (
	"errors"
	"slices"

	"example.com/drover/functions/sql/internal/flow"
	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/table/column"
)

// An expander gives each state once for each grouping set, with the set's keys and its index.
type expander struct {
	n     *logical.Node
	nulls []bool // all true
	flow.Sink
}

func (e *expander) Push(b *column.Batch) error {
	keys := len(e.n.Keys)
	for set := range e.n.Sets {
		if err := e.give(set, b.Len, b.Columns[:keys], b.Columns[keys:]); err != nil {
			return err
		}
	}
	return nil
}

func (e *expander) give(set, rows int, keys, states []*column.Vector) error {
	out := &column.Batch{Len: rows}
	for i, c := range e.n.Columns[:len(e.n.Keys)] {
		if slices.Contains(e.n.Sets[set], i) {
			out.Columns = append(out.Columns, keys[i])
		} else if keys != nil { // held as the others are, so that codes stay codes
			blank := *keys[i]
			blank.Nulls = e.nulls[:rows]
			out.Columns = append(out.Columns, &blank)
		} else {
			out.Columns = append(out.Columns, column.Repeat(c.Type, column.NullValue, rows))
		}
	}
	out.Columns = append(append(out.Columns, column.Repeat(column.Int.Type(), column.Value{Int: int64(set)}, rows)), states...)
	return e.Sink.Push(out)
}

// Finish makes sure of a row for each empty set.
func (e *expander) Finish() error {
	none := NewCalls(e.n.Calls, e.n.Inputs[0].Columns)
	none.Grow(1)
	for set, keys := range e.n.Sets {
		if len(keys) > 0 {
			continue
		}
		if err := e.give(set, 1, nil, none.States(0, 1)); err != nil && !errors.Is(err, flow.ErrEnough) {
			return err
		}
	}
	return e.Sink.Finish()
}
