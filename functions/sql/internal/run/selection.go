package run

import (
	"cmp"
	"slices"

	"example.com/drover/functions/sql/internal/flow"
	"example.com/drover/functions/sql/internal/join"
	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/scalar"
	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
)

// A selection keeps the rows that pass some tests. It asks for a column only at
// the rows that are left, and learns which tests to try first.
type selection struct {
	input  []logical.Column
	output []int
	tests  []*test
	next   flow.Sink

	batches int
	rows    [2][]int32   // used in turn, since a source may look back at the last
	read    column.Batch // in the input's layout, with the columns that a test needs
	out     column.Batch
	held    heldRows
}

type test struct {
	columns []int
	apply   func(b *column.Batch) ([]int32, error)
	cost    float64 // of a row, in integer columns

	condition *logical.Expr // or else a sieve, which need not be applied
	sieve     *join.Filter

	risky         bool // it may fail, so it stays behind those that guard it
	resting       int  // for how many more rankings a sieve is not applied
	tried, passed float64
}

func newFilter(conditions []*logical.Expr, input, output []logical.Column, next flow.Sink) (*selection, error) {
	s := &selection{input: input, next: next}
	s.read.Columns, s.out.Columns = make([]*column.Vector, len(input)), make([]*column.Vector, len(output))
	for _, c := range output {
		s.output = append(s.output, logical.Position(input, c.ID))
	}
	for _, e := range conditions {
		t := &test{condition: e, risky: scalar.MayFail(e) || scalar.Volatile(e)}
		for _, id := range logical.Refs(e) {
			t.columns = append(t.columns, logical.Position(input, id))
		}
		// Those on the same columns, such as the ends of a range, read them once.
		if i := slices.IndexFunc(s.tests, func(u *test) bool { return !t.risky && !u.risky && slices.Equal(u.columns, t.columns) }); i >= 0 {
			s.tests[i].condition = logical.Test(logical.And, s.tests[i].condition, e)
		} else {
			s.add(t)
		}
	}
	for _, t := range s.tests {
		compiled, err := scalar.CompileTest(t.condition, input)
		if err != nil {
			return nil, err
		}
		t.apply = func(b *column.Batch) ([]int32, error) { return compiled.Select(b, column.All(b.Len)) }
	}
	return s, nil
}

func (s *selection) add(t *test) {
	const textCost = 4
	for _, i := range t.columns {
		if t.cost++; s.input[i].Type.Storage() == column.Texts {
			t.cost += textCost - 1
		}
	}
	s.tests = append(s.tests, t)
}

func (s *selection) addSieve(i int, sieve *join.Filter) {
	selector := sieve.Selector()
	s.add(&test{columns: []int{i}, sieve: sieve, apply: func(b *column.Batch) ([]int32, error) {
		return selector(b.Columns[i]), nil
	}})
}

// rank puts first the tests that drop most rows for their cost. It counts rows
// and not time, so that every attempt does the same.
func (s *selection) rank() {
	const useless, rest = 0.9, 4
	worth := func(t *test) float64 {
		if t.risky {
			return -1
		}
		return (1 - (t.passed+1)/(t.tried+2)) / max(t.cost, 1)
	}
	slices.SortStableFunc(s.tests, func(a, b *test) int { return cmp.Compare(worth(b), worth(a)) })
	for _, t := range s.tests {
		if t.resting > 0 {
			t.resting--
		} else if t.sieve != nil && t.passed > useless*t.tried {
			t.resting = rest
		}
		t.tried, t.passed = t.tried/2, t.passed/2
	}
}

func (s *selection) take(source format.Rows) (err error) {
	const rankEvery = 32
	if s.batches++; s.batches%rankEvery == 2 || s.batches == 1 {
		s.rank()
	}
	rows := column.All(source.Len())
	for _, t := range s.tests {
		if t.resting > 0 {
			continue
		}
		s.read.Len = len(rows)
		for _, i := range t.columns {
			if s.read.Columns[i], err = source.Column(i, rows); err != nil {
				return err
			}
		}
		passed, err := t.apply(&s.read)
		t.tried, t.passed = t.tried+float64(len(rows)), t.passed+float64(len(passed))
		if err != nil || len(passed) == 0 {
			return err
		}
		if len(rows) == source.Len() {
			rows = passed
		} else if len(passed) < len(rows) {
			s.rows[0], s.rows[1] = column.Resize(s.rows[1], len(passed)), s.rows[0]
			column.Gather(s.rows[0], rows, passed)
			rows = s.rows[0]
		}
	}
	s.out.Len = len(rows)
	for at, i := range s.output {
		if s.out.Columns[at], err = source.Column(i, rows); err != nil {
			return err
		}
	}
	return s.next.Push(&s.out)
}

func (s *selection) Push(b *column.Batch) error {
	if s.held.batch = b; s.held.gathered == nil {
		s.held.gathered = make([]column.Vector, len(b.Columns))
	}
	return s.take(&s.held)
}

func (s *selection) Finish() error { return s.next.Finish() }

// heldRows is a batch as [format.Rows].
type heldRows struct {
	batch    *column.Batch
	gathered []column.Vector
}

func (h *heldRows) Len() int { return h.batch.Len }

func (h *heldRows) Column(i int, rows []int32) (*column.Vector, error) {
	if len(rows) == h.batch.Len {
		return h.batch.Columns[i], nil
	}
	h.gathered[i].Gather(h.batch.Columns[i], rows)
	return &h.gathered[i], nil
}
