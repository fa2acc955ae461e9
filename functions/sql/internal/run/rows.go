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

	rows     []int32    // the input row of each output row
	packed   [][]string // for each list, its element in each of those, or ""
	elements []*column.Vector
	repeated column.Batch
}

func newUnnest(n *logical.Node, input []logical.Column, next flow.Sink) (*unnest, error) {
	lists, err := scalar.Compile(n.Exprs, input)
	u := &unnest{lists: lists, Sink: next, packed: make([][]string, len(n.Exprs))}
	for _, t := range logical.Types(n.Columns[len(input):]) {
		u.elements = append(u.elements, &column.Vector{Type: t})
	}
	return u, err
}

func (u *unnest) Push(b *column.Batch) error {
	lists, err := u.lists.Run(b)
	if err != nil {
		return err
	}
	rests := make([]string, len(lists))
	for row := range b.Len {
		left := 0
		for i, list := range lists {
			if rests[i] = ""; !list.IsNull(row) {
				rests[i] = list.Text(row)
			}
			left += len(rests[i])
		}
		for left > 0 {
			left = u.takeElements(rests)
			if u.rows = append(u.rows, int32(row)); len(u.rows) == column.BatchRows {
				if err := u.flush(b); err != nil {
					return err
				}
			}
		}
	}
	return u.flush(b)
}

// takeElements takes the next element off what is left of each list, and returns the bytes left then.
func (u *unnest) takeElements(rests []string) (left int) {
	for i, rest := range rests {
		if rest != "" {
			rests[i] = column.Skip(rest, &u.elements[i].Type)
		}
		u.packed[i] = append(u.packed[i], rest[:len(rest)-len(rests[i])])
		left += len(rests[i])
	}
	return left
}

func (u *unnest) flush(b *column.Batch) error {
	if len(u.rows) == 0 {
		return nil
	}
	u.repeated.Gather(b, u.rows)
	for i, v := range u.elements {
		v.UnpackAll(v.Type, u.packed[i], true)
		u.packed[i] = u.packed[i][:0]
	}
	n := len(b.Columns)
	out := column.Batch{Len: len(u.rows), Columns: append(u.repeated.Columns[:n:n], u.elements...)}
	u.rows = u.rows[:0]
	return u.Sink.Push(&out)
}
