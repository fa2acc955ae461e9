package group

import (
	"fmt"
	"slices"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/table/column"
)

// A state holds something for each group. Groups are numbered from 1, and what
// is added to group 0, which may be any bits, is thrown away.
type state interface {
	// types are those of the columns in which it is saved.
	types() []column.Type
	// resize makes it hold so many groups, with group 0. Those that it adds are empty.
	resize(n int)
	add(ids []int32, args []*column.Vector)
	// merge adds saved groups, as if their rows came now.
	merge(ids []int32, saved []*column.Vector)
	save(from, to int, saved []*column.Vector)
	bytes() int64
}

// A result fills in a call's results for a range of groups.
type result func(from, to int, out *column.Vector) error

// Calls works out some aggregate calls for many groups. Calls that need the same
// of the same columns, as a sum and a mean do, share it.
type Calls struct {
	input   []logical.Column
	calls   []logical.Aggregate
	feeds   []*feed
	named   map[string]*feed
	results []result
	groups  int

	taken, others []int32
	saved, out    []*column.Vector
}

// A feed is a state, and the rows that it gets.
type feed struct {
	state
	args    []int
	vectors []*column.Vector
	strict  []int // columns in which NULL keeps a row out
	filter  int   // a column that must be true, or -1

	// leftOut gives it only the rows that those keep out, which are mostly none.
	leftOut bool
}

// NewCalls takes calls that [Resolve] has made.
func NewCalls(calls []logical.Aggregate, input []logical.Column) *Calls {
	c := &Calls{input: input, calls: calls, named: map[string]*feed{}}
	for _, call := range calls {
		c.results = append(c.results, (&maker{c, call}).make())
		c.out = append(c.out, new(column.Vector))
	}
	for _, t := range c.StateTypes() {
		c.saved = append(c.saved, &column.Vector{Type: t})
	}
	c.Clear()
	return c
}

// A maker makes the states of one call.
type maker struct {
	*Calls
	logical.Aggregate
}

func (m *maker) make() result {
	f := functions()[m.Name]
	if m.Distinct && !f.ignoresRepeats || len(m.Order) > 0 && f.ordered {
		return m.replay()
	}
	return f.make(m)
}

func (m *maker) arg(i int) column.Type { return m.input[logical.Position(m.input, m.Args[i])].Type }

// need returns the state of a name that gets some columns, and makes it if there is none.
// A row with NULL in one of the columns strict is left out.
func need[S state](m *maker, name string, args, strict []logical.ID, fresh S) S {
	positions := func(ids []logical.ID) (at []int) {
		for _, id := range ids {
			at = append(at, logical.Position(m.input, id))
		}
		return at
	}
	name = fmt.Sprint(name, args, strict, m.Filter)
	if f := m.named[name]; f != nil {
		return f.state.(S)
	}
	f := &feed{state: fresh, args: positions(args), strict: positions(strict), filter: -1, vectors: make([]*column.Vector, len(args))}
	if m.Filter != 0 {
		f.filter = logical.Position(m.input, m.Filter)
	}
	m.feeds, m.named[name] = append(m.feeds, f), f
	return fresh
}

// StateTypes returns the types of the columns of [Calls.States].
func (c *Calls) StateTypes() (types []column.Type) {
	for _, f := range c.feeds {
		types = append(types, f.types()...)
	}
	return types
}

// Clear drops all groups.
func (c *Calls) Clear() {
	c.groups = 0
	for _, f := range c.feeds {
		f.resize(0)
		f.resize(1)
	}
}

// Grow adds empty groups until there are so many.
func (c *Calls) Grow(groups int) {
	if groups > c.groups {
		c.groups = groups
		for _, f := range c.feeds {
			f.resize(groups + 1)
		}
	}
}

// Bytes returns the memory that the groups take.
func (c *Calls) Bytes() (n int64) {
	for _, f := range c.feeds {
		n += f.bytes()
	}
	return n
}

// Add adds each row of a batch to the group of its number, from 1, or to none for 0.
func (c *Calls) Add(ids []int32, b *column.Batch) {
	var last *feed
	var taken []int32
	for _, f := range c.feeds {
		if last == nil || f.filter != last.filter || !slices.Equal(f.strict, last.strict) {
			last, taken = f, c.mask(f, ids, b)
		}
		for i, at := range f.args {
			f.vectors[i] = b.Columns[at]
		}
		switch {
		case !f.leftOut && taken == nil:
			f.add(ids, f.vectors)
		case !f.leftOut:
			f.add(taken, f.vectors)
		case taken != nil:
			c.others = c.others[:0]
			for i, id := range taken {
				c.others = append(c.others, id^ids[i])
			}
			f.add(c.others, f.vectors)
		}
	}
}

// mask returns ids with 0 for the rows that a feed does not take, or nil if it takes all.
func (c *Calls) mask(f *feed, ids []int32, b *column.Batch) (taken []int32) {
	drop := func(v *column.Vector, unlessTrue bool) {
		if taken == nil && (unlessTrue || v.HasNulls()) {
			c.taken = append(c.taken[:0], ids...)
			taken = c.taken
		}
		own := taken
		for i, null := range v.Nulls {
			own[i] &= int32(column.Bit(null)) - 1
		}
		for i := 0; unlessTrue && i < len(own); i++ {
			own[i] &= -int32(v.Ints[i])
		}
	}
	for _, at := range f.strict {
		drop(b.Columns[at], false)
	}
	if f.filter >= 0 {
		drop(b.Columns[f.filter], true)
	}
	return taken
}

// Merge is Add for rows of [Calls.States].
func (c *Calls) Merge(ids []int32, states []*column.Vector) {
	for _, f := range c.feeds {
		n := len(f.types())
		f.merge(ids, states[:n])
		states = states[n:]
	}
}

// States returns what is known of the groups after from, up to and with to. It is valid until the next call of any method.
func (c *Calls) States(from, to int) []*column.Vector {
	saved := c.saved
	for _, f := range c.feeds {
		n := len(f.types())
		f.save(from+1, to+1, saved[:n])
		saved = saved[n:]
	}
	return c.saved
}

// Results is [Calls.States] for each call's result.
func (c *Calls) Results(from, to int) ([]*column.Vector, error) {
	for i, call := range c.calls {
		c.out[i].Reset(call.Type, call.Type.Storage(), to-from)
		if err := c.results[i](from+1, to+1, c.out[i]); err != nil {
			return nil, &logical.Error{At: call.At, Err: err}
		}
	}
	return c.out, nil
}

// eachGroup returns a result that is worked out for one group at a time.
func eachGroup(value func(group int) column.Value) result {
	return func(from, to int, out *column.Vector) error {
		for group := from; group < to; group++ {
			out.Set(group-from, value(group))
		}
		return nil
	}
}

// resized returns s with a length of n. What is added is zero.
func resized[T any](s []T, n int) []T {
	if n > cap(s) {
		s = append(make([]T, 0, max(n, 2*cap(s))), s...)
	}
	if n > len(s) {
		clear(s[len(s):n])
	}
	return s[:n]
}
