package scalar

import (
	"errors"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/table/column"
)

// branches returns a branch for each expression. The first is for all rows, so
// others may share its work.
func (s *scope) branches(exprs []*expr, at int) ([]branch, error) {
	_, err := s.step(exprs[0], at)
	made := make([]branch, len(exprs))
	for i := 0; i < len(exprs) && err == nil; i++ {
		made[i], err = s.branch(exprs[i], at)
	}
	return made, err
}

// connective compiles AND or OR. Each argument sees only the rows that are still open.
func (s *scope) connective(e *expr, at int) (runner, error) {
	args, err := s.branches(e.Args, at)
	decisive := bit(e.Name == logical.Or)
	var out vector
	var open []int32
	return func(n int) (*vector, error) {
		out.Reset(e.Type, column.Ints, n)
		open = append(open[:0], column.All(n)...)
		for i := 0; i < len(args) && len(open) > 0; i++ {
			v, err := args[i].run(open)
			if err != nil {
				return nil, err
			}
			left := 0
			for j, row := range open {
				null := v.IsNull(j)
				stays := bit(null) | bit(v.Ints[j] != decisive)
				if null {
					out.SetNull(int(row))
				} else if out.HasNulls() && stays == 0 {
					out.Nulls[row] = false
				}
				out.Ints[row], open[left] = decisive^stays, row
				left += int(stays)
			}
			open = open[:left]
		}
		return &out, nil
	}, err
}

func (s *scope) coalesce(e *expr, at int) (runner, error) {
	args, err := s.branches(e.Args, at)
	var out vector
	var open []int32
	return func(n int) (*vector, error) {
		open = append(open[:0], column.All(n)...)
		startMerging(&out, e.Type, n)
		for i := 0; i < len(args) && len(open) > 0; i++ {
			v, err := args[i].run(open)
			if err != nil || i == 0 && !v.HasNulls() && v.Type.Equal(e.Type) {
				return v, err
			}
			merge(&out, v, open)
			left := 0
			for j, null := range v.Nulls {
				open[left] = open[j]
				left += int(bit(null))
			}
			open = open[:left]
		}
		for _, row := range open {
			out.SetNull(int(row))
		}
		return &out, nil
	}, err
}

// cases compiles CASE. If its results are all text literals, it gives codes.
func (s *scope) cases(e *expr, at int) (runner, error) {
	if len(e.Args)%2 == 0 {
		return nil, placed(at, errors.New("a CASE lacks its last result"))
	}
	first := e.Args[0]
	for first.Is(logical.And) || first.Is(logical.Or) {
		first = first.Args[0]
	}
	for _, arg := range first.Args { // every row reaches these, so others may share them
		if _, compares := outcomesOf(first.Name); compares && !isLiteral(arg) {
			if _, err := s.step(arg, at); err != nil {
				return nil, err
			}
		}
	}
	exprs := caseResults(e)
	conditions, results := make([]filter, len(exprs)), make([]branch, len(exprs))
	var dict *column.Dict
	if e.Type.Storage() == column.Texts && allLiterals(exprs) {
		dict = &column.Dict{}
	}
	for i, result := range exprs {
		var err error
		if conditions[i] = keepAll; i < len(exprs)-1 {
			if conditions[i], err = s.filter(e.Args[2*i], at); err != nil {
				return nil, err
			}
		}
		if results[i], err = s.branch(result, at); err != nil {
			return nil, err
		}
		if dict != nil {
			dict.Texts = append(dict.Texts, result.Value.Text)
		}
	}
	var out vector
	var rest []int32
	return func(n int) (*vector, error) {
		if dict == nil {
			startMerging(&out, e.Type, n)
		} else {
			out.Reset(e.Type, column.Codes, n)
			out.Dict = dict
		}
		for i, open := 0, column.All(n); len(open) > 0; i++ {
			rows, err := conditions[i](open)
			if err != nil {
				return nil, err
			} else if len(rows) == 0 {
				continue
			}
			v, err := results[i].run(rows)
			if err != nil {
				return nil, err
			}
			if dict == nil {
				merge(&out, v, rows)
			} else {
				for _, row := range rows {
					out.Codes[row] = int32(i)
				}
			}
			for j, null := range v.Nulls {
				if null {
					out.SetNull(int(rows[j]))
				}
			}
			rest = without(rest, open, rows)
			open = rest
		}
		return &out, nil
	}, nil
}

func startMerging(out *vector, t column.Type, n int) {
	if t.Kind == tDecimal {
		out.Reset(t, column.Ints, n)
	} else {
		out.Reset(t, t.Storage(), n)
	}
}

// merge puts src's values, but not its marks of NULL, at some rows of out.
func merge(out, src *vector, rows []int32) {
	if out.Held == column.Ints && src.Held == column.Wides {
		out.Held, out.Wides = column.Wides, spread(&vector{Wides: out.Wides}, out).Wides
	}
	switch out.Held {
	case column.Ints:
		scatter(out.Ints, src.Ints, rows)
	case column.Floats:
		scatter(out.Floats, src.Floats, rows)
	case column.Wides:
		for i, row := range rows {
			out.Wides[row] = src.Wide(i)
		}
	default:
		for i, row := range rows {
			out.Texts[row] = src.Text(i)
		}
	}
}

func scatter[T any](dst, src []T, rows []int32) {
	src = src[:len(rows)]
	for i, row := range rows {
		dst[row] = src[i]
	}
}
