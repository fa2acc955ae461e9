package scalar

import (
	"errors"
	"slices"
	"strings"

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
	r.add("nullif", of{tAny, tAny}, tAny, body{prepare: prepareNullIf, lenient: true}).bound(func(call *expr) (*expr, error) {
		if _, err := Call(logical.Equal, call.Args...); err != nil {
			return nil, err
		}
		return likeFirst(call)
	})
	r.add("greatest", of{tAny, tAny}, tAny, extreme(1)).repeated().bound(bindUnified)
	r.add("least", of{tAny, tAny}, tAny, extreme(-1)).repeated().bound(bindUnified)
	r.macro("typeof", of{tAny}, func(args []*expr) (*expr, error) { return textLiteral(args[0].Type.String()), nil })
	r.add("error", of{tText}, tNull, checked1(func(f *frame, message string) int64 {
		f.err = &logical.Error{At: f.at, Err: errors.New(strings.Clone(message))}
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

// prepareNullIf compares in a program of its own, so that the first argument keeps its type.
func prepareNullIf(call *expr) (kernel, error) {
	input := []logical.Column{{ID: 1, Type: call.Args[0].Type}, {ID: 2, Type: call.Args[1].Type}}
	sides := slices.Clone(call.Args)
	for i, side := range sides {
		if !isLiteral(side) {
			sides[i] = input[i].Expr()
		}
	}
	equal, err := Call(logical.Equal, sides...)
	if err != nil {
		return nil, err
	}
	equal = new(*equal)
	equal.At = call.At
	test, err := CompileTest(equal, input)
	var batch column.Batch
	var nulls []bool
	return func(f *frame) {
		var rows []int32
		batch.Len, batch.Columns = f.n, f.args
		rows, f.err = test.Select(&batch, column.All(f.n))
		if relabel(f); len(rows) > 0 {
			nulls = column.Resize(nulls, f.n)
			clear(nulls[copy(nulls, f.view.Nulls):])
			for _, row := range rows {
				nulls[row] = true
			}
			f.view.Nulls = nulls
		}
	}, err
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
