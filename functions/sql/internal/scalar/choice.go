package scalar

import (
	"errors"
	"fmt"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/table/column"
)

// addChoices registers logic, and the functions that choose among their arguments.
func addChoices(r registry) {
	own := body{lenient: true} // a scope compiles these itself
	r.add(logical.And, of{tAny, tAny}, tBool, own).repeated().bound(bindConditions)
	r.add(logical.Or, of{tAny, tAny}, tBool, own).repeated().bound(bindConditions)
	r.add(logical.Not, of{tAny}, tBool, batched(negate)).bound(bindConditions)
	r.add(logical.IsNull, of{tAny}, tBool, batched(findNulls).takingNulls())
	r.add(logical.Case, of{tAny, tAny, tAny}, tAny, own).repeated().bound(bindCase)
	r.add(logical.Coalesce+", ifnull, nvl", of{tAny, tAny}, tAny, own).repeated().bound(bindUnified)
	r.macro("if", of{tAny, tAny, tAny}, func(args []*expr) (*expr, error) { return Call(logical.Case, args...) })
	r.macro("nullif", of{tAny, tAny}, func(args []*expr) (*expr, error) {
		equal, err := Call(logical.Equal, args...)
		if err != nil {
			return nil, err
		}
		return Call(logical.Case, equal, logical.Constant(args[0].Type, column.NullValue), args[0])
	})
	r.add("greatest", of{tAny, tAny}, tAny, extreme(1)).repeated().bound(bindUnified)
	r.add("least", of{tAny, tAny}, tAny, extreme(-1)).repeated().bound(bindUnified)
	r.macro("typeof", of{tAny}, func(args []*expr) (*expr, error) { return textLiteral(args[0].Type.String()), nil })
	r.add("error", of{tText}, tNull, checked1(func(f *frame, message string) int64 {
		f.err = &logical.Error{At: f.at, Err: fmt.Errorf("%s", message)}
		return 0
	}))
}

func bindConditions(call *expr) (_ *expr, err error) {
	call.Args, err = castAll(call.Args, tBool.Type())
	return call, err
}

func bindUnified(call *expr) (_ *expr, err error) {
	if call.Args, err = Unify(call.Args...); err != nil {
		return nil, err
	}
	return likeFirst(call)
}

func bindCase(call *expr) (_ *expr, err error) {
	if len(call.Args)%2 == 0 {
		call.Args = append(call.Args, logical.Constant(tNull.Type(), column.NullValue))
	}
	results, err := Unify(caseResults(call)...)
	if err != nil {
		return nil, err
	}
	last := len(call.Args) - 1
	for i := 0; i < last; i += 2 {
		if call.Args[i], err = Cast(call.Args[i], tBool.Type(), false); err != nil {
			return nil, err
		}
		call.Args[i+1] = results[i/2]
	}
	call.Args[last] = results[last/2]
	return typed(call, results[0].Type)
}

func caseResults(call *expr) (results []*expr) {
	for i := 1; i < len(call.Args); i += 2 {
		results = append(results, call.Args[i])
	}
	return append(results, call.Args[len(call.Args)-1])
}

func negate(f *frame) {
	a, out := cells[int64](f, 0), results[int64](f)
	for i, n := range a {
		out[i] = n ^ 1
	}
}

func findNulls(f *frame) {
	out := results[int64](f)
	clear(out)
	for i, null := range f.args[0].Nulls {
		out[i] = bit(null)
	}
}

func extreme(sign int) body {
	return general(func(f *frame, args []value) value { return best(f.call.Type, args, sign) }).safe().takingNulls()
}

// best returns the greatest (1) or least (-1) of the values that are not NULL.
func best(t column.Type, values []value, sign int) value {
	found := column.NullValue
	for _, v := range values {
		if found.Null || !v.Null && column.Compare(t, v, found)*sign > 0 {
			found = v
		}
	}
	return found
}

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
