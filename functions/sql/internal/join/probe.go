package join

import (
	"errors"
	"slices"

	"example.com/drover/functions/sql/internal/flow"
	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/scalar"
	"example.com/drover/functions/table/column"
)

// Probe returns a sink that joins left rows with the table. The join is not Full.
func (t *Table) Probe(task flow.Task, n *logical.Node, next flow.Sink) (flow.Sink, error) {
	p, err := newProber(task, n, next)
	p.use(t)
	return p, err
}

// A prober joins left rows with one table at a time.
type prober struct {
	*logical.Node
	task  flow.Task
	table *Table
	keys  *keyer
	next  flow.Sink

	// Columns are numbered through the left's and then the right's. The mark is -1.
	width  int // of the left
	output []int
	tested []int
	test   *scalar.Test // what pairs with equal words must still pass, or nil

	first       []int32 // for each left row, the right one to try next
	lefts       []int32 // pairs, as positions from 0
	rights      []int32
	active      []int32
	matched     []bool
	rightsFound []bool // of a Full join

	gathered []column.Vector
	nulls    []*column.Vector
	trial    column.Batch
	out      column.Batch
	mark     column.Vector
}

func newProber(task flow.Task, n *logical.Node, next flow.Sink) (p *prober, err error) {
	left, right := n.Inputs[0], n.Inputs[1]
	both := slices.Concat(left.Columns, right.Columns)
	p = &prober{
		Node: n, task: task, keys: newKeyer(n, 0), next: next, width: len(left.Columns),
		gathered: make([]column.Vector, len(both)), nulls: make([]*column.Vector, len(both)),
	}
	p.trial.Columns, p.out.Columns = make([]*column.Vector, len(both)), make([]*column.Vector, len(n.Columns))
	for _, c := range n.Columns {
		p.output = append(p.output, logical.Position(both, c.ID))
	}
	var conditions []*logical.Expr
	for _, pair := range n.Pairs {
		if name := map[bool]string{false: logical.Equal, true: logical.Same}[pair.NullsMatch]; !exact(n) {
			conditions = append(conditions, logical.Test(name, left.Column(pair.Left).Expr(), right.Column(pair.Right).Expr()))
		}
	}
	conditions = append(conditions, n.Conditions...)
	for _, id := range logical.Refs(conditions...) {
		p.tested = append(p.tested, logical.Position(both, id))
	}
	if len(conditions) == 1 {
		p.test, err = scalar.CompileTest(conditions[0], both)
	} else if len(conditions) > 1 {
		p.test, err = scalar.CompileTest(logical.Test(logical.And, conditions...), both)
	}
	return p, err
}

func (p *prober) use(t *Table) {
	if p.table = t; p.Kind == logical.Full {
		p.rightsFound = make([]bool, t.rows.Len)
	}
}

func (p *prober) Push(b *column.Batch) error {
	p.matched = column.Resize(p.matched, b.Len)
	clear(p.matched)
	if err := p.match(b); err != nil {
		return err
	}
	return p.settle(b)
}

func (p *prober) Finish() error {
	if err := p.settleRights(); err != nil && !errors.Is(err, flow.ErrEnough) {
		return err
	}
	return p.next.Finish()
}

// match adds to matched the rows that have a match in the table, and gives the pairs if the join has them.
func (p *prober) match(b *column.Batch) error {
	p.first = column.Resize(p.first, b.Len)
	p.table.find(p.first, p.keys.wordsOf(b))
	for _, marks := range p.keys.nulls(nil, b) {
		for i, null := range marks {
			if null {
				p.first[i] = 0
			}
		}
	}
	if p.Kind == logical.Semi || p.Kind == logical.Anti || p.Kind == logical.Mark {
		return p.matchOnce(b)
	}
	if p.table.next == nil {
		p.lefts, p.rights = column.Resize(p.lefts, b.Len), column.Resize(p.rights, b.Len)
		lefts, rights, n := p.lefts, p.rights, 0
		for i, row := range p.first {
			lefts[n], rights[n] = int32(i), row-1
			n += int(uint32(-row) >> 31) // without a branch, which could not be predicted
		}
		p.lefts, p.rights = lefts[:n], rights[:n]
		return p.givePairs(b)
	}
	p.lefts, p.rights = p.lefts[:0], p.rights[:0]
	for i, row := range p.first {
		for ; row != 0; row = p.table.next[row] {
			if p.lefts, p.rights = append(p.lefts, int32(i)), append(p.rights, row-1); len(p.lefts) == column.BatchRows {
				if err := errors.Join(p.givePairs(b), p.task.Context().Err()); err != nil {
					return err
				}
			}
		}
	}
	return p.givePairs(b)
}

// matchOnce tries a little of every row's chain at a time, so as to stop soon after a match.
func (p *prober) matchOnce(b *column.Batch) error {
	p.active = p.active[:0]
	for i, row := range p.first {
		if p.test == nil {
			p.matched[i] = p.matched[i] || row != 0
		} else if row != 0 && !p.matched[i] {
			p.active = append(p.active, int32(i))
		}
	}
	for most := 1; len(p.active) > 0; most = min(2*most, column.BatchRows) {
		p.lefts, p.rights = p.lefts[:0], p.rights[:0]
		for _, i := range p.active {
			for k := min(most, column.BatchRows/len(p.active)); k > 0 && p.first[i] != 0; k-- {
				p.lefts, p.rights, p.first[i] = append(p.lefts, i), append(p.rights, p.first[i]-1), p.table.after(p.first[i])
			}
		}
		if err := errors.Join(p.try(b), p.task.Context().Err()); err != nil {
			return err
		}
		for _, i := range p.lefts {
			p.matched[i] = true
		}
		p.active = slices.DeleteFunc(p.active, func(i int32) bool { return p.matched[i] || p.first[i] == 0 })
	}
	return nil
}

// try keeps the pairs that pass the test.
func (p *prober) try(b *column.Batch) error {
	if p.test == nil || len(p.lefts) == 0 {
		return nil
	}
	p.trial.Len = len(p.lefts)
	for _, i := range p.tested {
		p.trial.Columns[i] = p.column(b, i, p.lefts, p.rights)
	}
	passed, err := p.test.Select(&p.trial, column.All(p.trial.Len))
	column.Gather(p.lefts, p.lefts, passed) // in place, as positions rise
	column.Gather(p.rights, p.rights, passed)
	p.lefts, p.rights = p.lefts[:len(passed)], p.rights[:len(passed)]
	return err
}

var errSecondRow = errors.New("this subquery gives more than one row, where one value is needed")

func (p *prober) givePairs(b *column.Batch) error {
	if err := p.try(b); err != nil {
		return err
	}
	if p.Kind != logical.Inner {
		for k, i := range p.lefts {
			if p.Kind == logical.Single && p.matched[i] {
				return &logical.Error{At: p.At, Err: errSecondRow}
			}
			if p.matched[i] = true; p.rightsFound != nil {
				p.rightsFound[p.rights[k]] = true
			}
		}
	}
	err := p.give(b, p.lefts, p.rights)
	p.lefts, p.rights = p.lefts[:0], p.rights[:0]
	return err
}

// settle gives the rows that depend on whether a left row has any match.
func (p *prober) settle(b *column.Batch) error {
	switch p.Kind {
	case logical.Inner:
		return nil
	case logical.Mark:
		p.mark.Reset(column.Bool.Type(), column.Ints, b.Len)
		for i, matched := range p.matched {
			p.mark.Ints[i] = column.Bit(matched)
		}
		return p.give(b, column.All(b.Len), nil)
	}
	p.lefts = p.lefts[:0]
	for i, matched := range p.matched {
		if matched == (p.Kind == logical.Semi) {
			p.lefts = append(p.lefts, int32(i))
		}
	}
	return p.give(b, p.lefts, nil)
}

// settleRights gives the table's rows that had no match, if the join keeps them.
func (p *prober) settleRights() error {
	p.rights = p.rights[:0]
	for row, found := range p.rightsFound {
		if !found {
			p.rights = append(p.rights, int32(row))
		}
		if len(p.rights) == column.BatchRows || row == len(p.rightsFound)-1 {
			if err := p.give(nil, nil, p.rights); err != nil {
				return err
			}
			p.rights = p.rights[:0]
		}
	}
	p.rightsFound = nil
	return nil
}

// give pushes pairs. A side without positions is NULL.
func (p *prober) give(b *column.Batch, lefts, rights []int32) error {
	if p.out.Len = max(len(lefts), len(rights)); p.out.Len == 0 {
		return nil
	}
	for at, i := range p.output {
		p.out.Columns[at] = p.column(b, i, lefts, rights)
	}
	return p.next.Push(&p.out)
}

func (p *prober) column(b *column.Batch, i int, lefts, rights []int32) *column.Vector {
	switch {
	case i < 0:
		return &p.mark
	case i < p.width && len(lefts) > 0:
		if len(lefts) == b.Len && (rights == nil || p.table.next == nil) { // every row, once
			return b.Columns[i]
		}
		p.gathered[i].Gather(b.Columns[i], lefts)
	case i >= p.width && len(rights) > 0:
		p.table.gather(&p.gathered[i], i-p.width, rights)
	default:
		if n := len(lefts) + len(rights); p.nulls[i] == nil || p.nulls[i].Len() < n {
			p.nulls[i] = column.Repeat(slices.Concat(p.Inputs[0].Columns, p.Inputs[1].Columns)[i].Type, column.NullValue, n)
		}
		view := new(column.Vector)
		view.Slice(p.nulls[i], 0, len(lefts)+len(rights))
		return view
	}
	return &p.gathered[i]
}
