package run

import (
	"example.com/drover/functions/sql/internal/flow"
	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/scalar"
	"example.com/drover/functions/table/column"
)

type project struct {
	program *scalar.Program
	out     column.Batch
	flow.Sink
}

func newProject(exprs []*logical.Expr, input []logical.Column, next flow.Sink) (*project, error) {
	program, err := scalar.Compile(exprs, input)
	return &project{program: program, Sink: next}, err
}

func (p *project) Push(b *column.Batch) (err error) {
	if p.out.Columns, err = p.program.Run(b); err != nil {
		return err
	}
	p.out.Len = b.Len
	return p.Sink.Push(&p.out)
}

type limit struct {
	skip, left int64 // left is negative for no limit
	flow.Sink
	view column.Batch
}

func (l *limit) Push(b *column.Batch) error {
	from, to := min(l.skip, int64(b.Len)), int64(b.Len)
	if l.skip -= from; l.left >= 0 {
		to = from + min(to-from, l.left)
		l.left -= to - from
	}
	if from < to {
		l.view.Slice(b, int(from), int(to))
		if err := l.Sink.Push(&l.view); err != nil {
			return err
		}
	}
	if l.left == 0 {
		return flow.ErrEnough
	}
	return nil
}

type unnest struct {
	lists *scalar.Program
	flow.Sink

	rows     []int32 // the input row of each of elements
	elements *column.Store
	repeated column.Batch
}

func newUnnest(n *logical.Node, input []logical.Column, next flow.Sink) (*unnest, error) {
	lists, err := scalar.Compile(n.Exprs, input)
	return &unnest{lists: lists, Sink: next, elements: column.NewStore(logical.Types(n.Columns[len(input):]))}, err
}

func (u *unnest) Push(b *column.Batch) error {
	lists, err := u.lists.Run(b)
	if err != nil {
		return err
	}
	rests, values := make([]string, len(lists)), make([]column.Value, len(lists))
	for row := range b.Len {
		for i, list := range lists {
			rests[i] = list.Value(row).Text
		}
		for nextElements(lists, rests, values) {
			u.elements.Add(values...)
			if u.rows = append(u.rows, int32(row)); len(u.rows) == column.BatchRows {
				if err := u.flush(b); err != nil {
					return err
				}
			}
		}
	}
	return u.flush(b)
}

// nextElements takes the next element off what is left of each list, or NULL, and reports whether any had one.
func nextElements(lists []*column.Vector, rests []string, values []column.Value) (found bool) {
	for i, rest := range rests {
		if values[i] = column.NullValue; rest != "" {
			values[i], rests[i] = column.Unpack(rest, lists[i].Type.Element())
			found = true
		}
	}
	return found
}

func (u *unnest) flush(b *column.Batch) error {
	if len(u.rows) == 0 {
		return nil
	}
	u.repeated.Gather(b, u.rows)
	n := len(b.Columns)
	err := u.Sink.Push(&column.Batch{Len: len(u.rows), Columns: append(u.repeated.Columns[:n:n], u.elements.Columns...)})
	u.rows = u.rows[:0]
	u.elements.Clear()
	return err
}
