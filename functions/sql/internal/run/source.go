package run

import (
	"example.com/drover/functions/sql/internal/flow"
	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/scalar"
	"example.com/drover/functions/table/column"
)

// source pushes the rows with which the fragment begins.
func (r *runner) source(next flow.Sink) error {
	switch {
	case r.From != nil:
		s, err := r.selection(nil, r.From.Columns, r.From.Columns, next)
		if err != nil {
			return err
		}
		return r.edge(r.From)(s.Push)
	case r.Leaf.Op == logical.Scan:
		return r.scan(next)
	case r.Leaf.Op == logical.Series:
		return r.series(next)
	}
	rows := column.NewStore(logical.Types(r.Leaf.Columns))
	for _, exprs := range r.Leaf.Rows {
		row := make([]column.Value, len(exprs))
		for i, e := range exprs {
			var err error
			if row[i], err = scalar.Eval(e); err != nil {
				return err
			}
		}
		rows.Add(row...)
	}
	return rows.Each(next.Push)
}

// selection is a filter that also applies the fragment's sieves.
func (r *runner) selection(conditions []*logical.Expr, input, output []logical.Column, next flow.Sink) (*selection, error) {
	s, err := newFilter(conditions, input, output, next)
	if err != nil {
		return nil, err
	}
	for i, sieve := range r.Sieves {
		filter, err := r.sieve(i)
		if err != nil {
			return nil, err
		}
		s.addSieve(logical.Position(input, sieve.Column), filter)
	}
	return s, nil
}

// series pushes the task's share of the numbers. Unsigned sums cannot overflow on the way.
func (r *runner) series(next flow.Sink) error {
	start, stop, by := r.Leaf.Exprs[0].Value.Int, r.Leaf.Exprs[1].Value.Int, r.Leaf.Exprs[2].Value.Int
	var count uint64
	if by > 0 && start < stop {
		count = (uint64(stop-start)-1)/uint64(by) + 1
	} else if by < 0 && start > stop {
		count = (uint64(start-stop)-1)/uint64(-by) + 1
	}
	share := count/uint64(r.task.Tasks) + 1
	at := min(share*uint64(r.task.Index), count)
	numbers := new(column.Vector)
	b := &column.Batch{Columns: []*column.Vector{numbers}[:len(r.Leaf.Columns)]}
	for left := min(share, count-at); left > 0; left -= uint64(b.Len) {
		b.Len = int(min(left, column.BatchRows))
		numbers.Reset(column.Int.Type(), column.Ints, b.Len)
		for i := range numbers.Ints {
			numbers.Ints[i], at = start+int64(at)*by, at+1
		}
		if err := r.task.Context().Err(); err != nil {
			return err
		}
		if err := next.Push(b); err != nil {
			return err
		}
	}
	return nil
}
