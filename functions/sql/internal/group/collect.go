package group

import (
	"fmt"
	"slices"
	"strings"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/table/column"
)

// A collection keeps every row of each group, packed one after another.
type collection struct {
	row    column.Type // a struct of its columns
	groups [][]byte
	size   int64

	// distinct drops repeats, whenever a group must grow.
	distinct bool
}

func (s *collection) types() []column.Type { return []column.Type{blob} }
func (s *collection) bytes() int64         { return s.size + 24*int64(cap(s.groups)) }

func (s *collection) resize(n int) {
	if s.groups = resized(s.groups, n); n == 0 {
		s.size = 0
	}
}

func (s *collection) add(ids []int32, args []*column.Vector) {
	var row []byte
	for i, id := range ids {
		if row = row[:0]; id != 0 {
			for c, v := range args {
				row = column.Pack(row, s.row.Part(c), v.Value(i))
			}
			s.extend(id, column.Borrow(row))
		}
	}
}

func (s *collection) merge(ids []int32, saved []*column.Vector) {
	for i, id := range ids {
		if id != 0 {
			s.extend(id, saved[0].Text(i))
		}
	}
}

func (s *collection) extend(id int32, rows string) {
	const worthSearching = 1 << 10
	group := s.groups[id]
	had := cap(group)
	if len(rows) > had-len(group) {
		if s.distinct && had > worthSearching {
			group = []byte(strings.Join(s.rows(int(id)), ""))
		}
		group = slices.Grow(group, len(group)+len(rows))
	}
	s.groups[id], s.size = append(group, rows...), s.size+int64(cap(group)-had)
}

func (s *collection) save(from, to int, saved []*column.Vector) {
	saved[0].Reset(blob, column.Texts, to-from)
	for i, group := range s.groups[from:to] {
		saved[0].Texts[i] = column.Borrow(group)
	}
}

// rows returns a group's packed rows, as they came.
func (s *collection) rows(group int) (rows []string) {
	seen := map[string]bool{}
	for rest := column.Borrow(s.groups[group]); rest != ""; {
		row := rest
		for _, f := range s.row.Fields {
			rest = column.Skip(rest, &f.Type)
		}
		if row = row[:len(row)-len(rest)]; !s.distinct {
			rows = append(rows, row)
		} else if !seen[row] {
			seen[row], rows = true, append(rows, row)
		}
	}
	return rows
}

func (m *maker) collect(columns, strict []logical.ID, distinct bool) *collection {
	fresh := &collection{row: column.StructOf(), distinct: distinct}
	for _, id := range columns {
		fresh.row.Fields = append(fresh.row.Fields, column.Field{Type: m.input[logical.Position(m.input, id)].Type})
	}
	return need(m, fmt.Sprint("collect ", distinct), columns, strict, fresh)
}

func makeList(m *maker) result {
	s := m.collect(m.Args, nil, false)
	return eachGroup(func(group int) column.Value {
		return column.Value{Text: column.Borrow(s.groups[group]), Null: len(s.groups[group]) == 0}
	})
}

// overValues makes a call of all the values of a group that are not NULL, if it has any.
func overValues(value func(m *maker, values []column.Value) column.Value) func(*maker) result {
	return func(m *maker) result {
		s, list := m.collect(m.Args, m.Args, false), column.ListOf(m.arg(0))
		var values []column.Value
		return eachGroup(func(group int) column.Value {
			if values = column.Parts(values[:0], list, column.Value{Text: column.Borrow(s.groups[group])}); len(values) == 0 {
				return column.NullValue
			}
			return value(m, values)
		})
	}
}

func joinTexts(m *maker, values []column.Value) column.Value {
	var joined []byte
	for i, v := range values {
		if i > 0 {
			joined = append(joined, m.Constants[0].Value.Text...)
		}
		joined = append(joined, v.Text...)
	}
	return column.Value{Text: column.Borrow(joined)}
}

// commonest returns the value that occurs most often, and of several the one that came first.
func commonest(_ *maker, values []column.Value) column.Value {
	counts := map[column.Value]int{}
	for _, v := range values {
		counts[v]++
	}
	return slices.MaxFunc(values, func(a, b column.Value) int { return counts[a] - counts[b] })
}

// replay makes a call with DISTINCT or ORDER BY. It collects each group's rows,
// and at the end gives them to the plain call, once each and in order.
func (m *maker) replay() result {
	columns := slices.Clone(m.Args)
	for _, key := range m.Order {
		columns = append(columns, key.Column)
	}
	s := m.collect(columns, nil, m.Distinct)
	plain := m.Aggregate
	plain.Distinct, plain.Order, plain.Filter, plain.Args = false, nil, 0, nil
	var input []logical.Column
	for i := range m.Args {
		input, plain.Args = append(input, logical.Column{ID: logical.ID(i + 1), Type: m.arg(i)}), append(plain.Args, logical.ID(i+1))
	}
	calls, rows := NewCalls([]logical.Aggregate{plain}, input), column.NewStore(logical.Types(input))
	return func(from, to int, out *column.Vector) error {
		calls.Clear()
		calls.Grow(to - from)
		var ids []int32
		var values []column.Value
		flush := func() {
			calls.Add(ids, &rows.Batch)
			rows.Clear()
			ids = ids[:0]
		}
		for group := from; group < to; group++ {
			for _, row := range m.sorted(s, s.rows(group)) {
				values = column.Parts(values[:0], s.row, column.Value{Text: row})
				rows.Add(values...)
				if ids = append(ids, int32(group-from+1)); len(ids) == column.BatchRows {
					flush()
				}
			}
		}
		flush()
		results, err := calls.Results(0, to-from)
		if err == nil {
			out.Gather(results[0], column.All(to-from))
		}
		return err
	}
}

// sorted puts collected rows, which end with the call's sort keys, in order.
func (m *maker) sorted(s *collection, rows []string) []string {
	if len(m.Order) == 0 {
		return rows
	}
	var a, b []column.Value
	slices.SortStableFunc(rows, func(x, y string) int {
		a, b = column.Parts(a[:0], s.row, column.Value{Text: x}), column.Parts(b[:0], s.row, column.Value{Text: y})
		for i, key := range m.Order {
			i += len(m.Args)
			if order := key.Compare(s.row.Part(i), a[i], b[i]); order != 0 {
				return order
			}
		}
		return 0
	})
	return rows
}
