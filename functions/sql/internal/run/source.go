package run

import (
	"slices"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/sql/internal/catalog"
	"example.com/drover/functions/sql/internal/flow"
	"example.com/drover/functions/sql/internal/keyed"
	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/scalar"
	"example.com/drover/functions/table"
	"example.com/drover/functions/table/cells"
	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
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

func (r *runner) scan(next flow.Sink) error {
	columns := slices.Concat(r.Leaf.Columns, r.Leaf.Hidden)
	s, err := r.selection(r.Leaf.Conditions, columns, r.Leaf.Columns, next)
	if err != nil {
		return err
	}
	request := &format.Request{Options: r.Scan.Options, Names: r.Scan.Twins, Known: r.Scan.Known, Provisional: r.Scan.Provisional, Task: r.task}
	rows := &fileRows{fields: make([]int, len(columns)), folders: make([]*column.Vector, len(columns)), views: make([]column.Vector, len(columns))}
	for i, field := range r.Scan.Fields {
		if rows.fields[i] = len(request.Fields); !slices.Contains(r.Scan.Folders, i) {
			request.Fields = append(request.Fields, field)
		}
	}
	request.Wanted = func(stats []format.Stats) bool {
		return s.mayPass(func(i int) format.Stats {
			if rows.folders[i] == nil {
				return stats[rows.fields[i]]
			}
			value := rows.folders[i].Value(0)
			return format.Stats{Bounded: !value.Null, Min: value, Max: value, NoNulls: !value.Null, AllNull: value.Null}
		})
	}
	taken := 0
	return r.task.Pieces(func(p *mr.Piece) error {
		for _, i := range r.Scan.Folders {
			rows.folders[i] = column.Repeat(r.Scan.Fields[i].Type, catalog.FolderValue(p.Path, r.Scan.Fields[i], r.Scan.Options), column.BatchRows)
		}
		take := func(read format.Rows) error {
			if rows.Rows, taken = read, taken+read.Len(); r.Scan.Most > 0 && taken > r.Scan.Most {
				return flow.ErrEnough
			}
			return s.take(rows)
		}
		if r.Scan.Kind == format.Keyed {
			return keyed.Scan(p, request, r.keys(s), take)
		}
		return table.Reader(r.Scan.Kind).Scan(p, request, take)
	})
}

// keys returns the ranges of a keyed table that the scan's conditions and sieves leave.
func (r *runner) keys(s *selection) []cells.Range {
	at := keyed.Position(r.Scan.Fields)
	keys := keyed.Keys(r.Leaf, r.Scan.Fields)
	for _, t := range s.tests {
		if t.sieve != nil && t.columns[0] == at {
			if stats := t.sieve.Stats(); stats.Bounded {
				keys = keyed.Both(keys, []cells.Range{{From: stats.Min.Text, To: cells.Only(stats.Max.Text).To}})
			}
		}
	}
	return keys
}

// fileRows adds to a file's rows the columns that come from its folders.
type fileRows struct {
	format.Rows
	fields  []int
	folders []*column.Vector
	views   []column.Vector
}

func (f *fileRows) Column(i int, rows []int32) (*column.Vector, error) {
	if f.folders[i] == nil {
		return f.Rows.Column(f.fields[i], rows)
	}
	f.views[i].Slice(f.folders[i], 0, len(rows))
	return &f.views[i], nil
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
