package scalar

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/table/column"
)

func addLists(r registry) {
	r.add("list_value, list_pack", of{tAny}, tAny, nesting(0, 1)).repeated().bound(bindList)
	r.add("length, len, array_length, cardinality", of{tList}, tInt, onList(countElements))
	r.add("[], list_extract, list_element, array_extract", of{tList, tInt}, tAny, onList(func(_ *frame, list, args []value) value {
		if i := args[1].Int - 1 + int64(len(list)+1)*bit(args[1].Int < 0); uint64(i) < uint64(len(list)) {
			return list[i]
		}
		return column.NullValue
	})).bound(likeElement)
	r.add("[:], list_slice, array_slice", of{tList, tInt, tInt}, tAny, onList(func(f *frame, list, args []value) value {
		from, to := sliceBounds(int64(len(list)), args[1].Int, args[2].Int)
		return f.nest(list[from:to])
	})).bound(likeFirst)

	contains := onList(func(f *frame, list, args []value) value { return column.BoolValue(indexOf(f, list, args[1]) >= 0) })
	r.add("list_contains, list_has, array_contains, array_has, contains", of{tList, tAny}, tBool, contains).bound(bindElement)
	r.add("list_position, list_indexof, array_position, array_indexof", of{tList, tAny}, tInt, onList(func(f *frame, list, args []value) value {
		if at := indexOf(f, list, args[1]); at >= 0 {
			return value{Int: int64(at) + 1}
		}
		return column.NullValue
	}).takingNulls()).bound(bindElement)
	r.add("list_has_any, array_has_any, &&", of{tList, tList}, tBool, overlapping(true)).bound(bindComparison(ordering))
	r.add("list_has_all, array_has_all, @>", of{tList, tList}, tBool, overlapping(false)).bound(bindComparison(ordering))
	r.macro("<@", of{tList, tList}, func(args []*expr) (*expr, error) { return Call("@>", args[1], args[0]) })

	join := general(func(f *frame, args []value) value {
		if !slices.ContainsFunc(args, func(v value) bool { return !v.Null }) {
			return column.NullValue
		}
		return joinTexts(f, "", args) // packed elements only follow one another
	}).safe()
	r.add("||", of{tList, tList}, tAny, join).bound(bindUnified)
	r.add("list_concat, list_cat, array_concat, array_cat", of{tList, tList}, tAny, join.takingNulls()).repeated().bound(bindUnified)
	r.macro("list_append, array_append", of{tList, tAny}, func(args []*expr) (*expr, error) { return extend(args, 1) })
	r.macro("list_prepend, array_prepend", of{tAny, tList}, func(args []*expr) (*expr, error) { return extend(args, 0) })
	r.add("flatten", of{tList}, tAny, onList(func(f *frame, lists, _ []value) value { return joinTexts(f, "", lists) })).bound(bindFlatten)

	r.add("list_reverse, array_reverse", of{tList}, tAny, onList(func(f *frame, list, _ []value) value {
		slices.Reverse(list)
		return f.nest(list)
	})).bound(likeFirst)
	r.add("list_sort, array_sort", of{tList, tText, tText}, tAny, prepared(prepareSort, 1, 2).safe()).
		optional(textLiteral("ASC"), textLiteral("NULLS LAST")).bound(likeFirst)
	r.macro("list_reverse_sort, array_reverse_sort", of{tList}, func(args []*expr) (*expr, error) {
		return Call("list_sort", args[0], textLiteral("DESC"))
	})
	r.add("list_distinct, array_distinct", of{tList}, tAny, onList(func(f *frame, list, _ []value) value {
		return f.nest(distinct(list))
	})).bound(likeFirst)
	r.add("list_unique, array_unique", of{tList}, tInt, onList(func(f *frame, list, _ []value) value {
		return countElements(f, distinct(list), nil)
	}))
	r.add("list_min", of{tList}, tAny, onList(func(f *frame, list, _ []value) value { return best(f.call.Type, list, -1) })).bound(likeElement)
	r.add("list_max", of{tList}, tAny, onList(func(f *frame, list, _ []value) value { return best(f.call.Type, list, 1) })).bound(likeElement)
	r.add("list_sum", of{tList}, tAny, onList(sumElements)).bound(bindListSum)
	r.add("array_to_string", of{tList, tText}, tText, onList(func(f *frame, list, args []value) value {
		return joinTexts(f, args[1].Text, list)
	})).bound(func(call *expr) (*expr, error) { return withElements(call, tText.Type()) })
}

// onList makes a body of a function that is given the elements of its first argument, and may reorder them.
func onList(fn func(f *frame, list, args []value) value) body {
	return general(func(f *frame, args []value) value {
		if args[0].Null {
			return args[0]
		}
		f.parts = column.Parts(f.parts[:0], f.argType(0), args[0])
		return fn(f, f.parts, args)
	}).safe()
}

// nest returns the call's result that has some elements or members.
func (f *frame) nest(parts []value) value {
	packed := f.buf[:0]
	for i, part := range parts {
		packed = column.Pack(packed, f.call.Type.Part(i), part)
	}
	return value{Text: f.keep(packed)}
}

// nesting makes a list or struct of every so many arguments.
func nesting(first, step int) body {
	return general(func(f *frame, args []value) value {
		f.parts = f.parts[:0]
		for i := first; i < len(args); i += step {
			f.parts = append(f.parts, args[i])
		}
		return f.nest(f.parts)
	}).safe().takingNulls()
}

func bindList(call *expr) (_ *expr, err error) {
	if len(call.Args) == 0 {
		return logical.Constant(column.ListOf(tNull.Type()), value{}), nil
	} else if call.Args, err = Unify(call.Args...); err != nil {
		return nil, err
	}
	return typed(call, column.ListOf(call.Args[0].Type))
}

func likeElement(call *expr) (*expr, error) { return typed(call, call.Args[0].Type.Element()) }

// withElements casts a call's first argument to a list of some type.
func withElements(call *expr, element column.Type) (_ *expr, err error) {
	call.Args[0], err = Cast(call.Args[0], column.ListOf(element), false)
	return call, err
}

// castSought casts a call's second argument to the type that it has in common with what it is sought among.
func castSought(call *expr, among column.Type) (t column.Type, err error) {
	if t, err = commonType([]*expr{{Type: among}, call.Args[1]}, ordering); err == nil {
		call.Args[1], err = Cast(call.Args[1], t, false)
	}
	return t, err
}

func bindElement(call *expr) (*expr, error) {
	t, err := castSought(call, call.Args[0].Type.Element())
	if err != nil {
		return nil, err
	}
	return withElements(call, t)
}

func bindFlatten(call *expr) (*expr, error) {
	if call.Args[0].Type.Element().Kind != tList {
		return nil, fmt.Errorf("flatten takes a list of lists, not %s", call.Args[0].Type)
	}
	return likeElement(call)
}

// extend joins a list and the argument at a position, as a list of one.
func extend(args []*expr, element int) (_ *expr, err error) {
	if args[element], err = Call("list_value", args[element]); err != nil {
		return nil, err
	}
	return Call("list_concat", args...)
}

func countElements(_ *frame, list, _ []value) value { return value{Int: int64(len(list))} }

func indexOf(f *frame, list []value, sought value) int {
	t := f.argType(0).Element()
	return slices.IndexFunc(list, func(v value) bool { return column.Compare(t, v, sought) == 0 })
}

// overlapping tells whether the first list has any, or else all, of the second's values.
func overlapping(anyOne bool) body {
	return onList(func(f *frame, list, args []value) value {
		for _, v := range column.Parts(nil, f.argType(1), args[1]) {
			if !v.Null && indexOf(f, list, v) >= 0 == anyOne {
				return column.BoolValue(anyOne)
			}
		}
		return column.BoolValue(!anyOne)
	})
}

// distinct drops NULLs and repeats.
func distinct(list []value) []value {
	seen := make(map[value]bool, len(list))
	return slices.DeleteFunc(list, func(v value) bool {
		v.Int, v.Float = v.Int|column.FloatOrder(v.Float), 0
		had := seen[v]
		seen[v] = true
		return had || v.Null
	})
}

func prepareSort(call *expr) (body, error) {
	order, nulls := strings.ToUpper(call.Args[1].Value.Text), strings.ToUpper(call.Args[2].Value.Text)
	if order != "ASC" && order != "DESC" || nulls != "NULLS FIRST" && nulls != "NULLS LAST" {
		return body{}, errors.New("list_sort takes 'ASC' or 'DESC', and then 'NULLS FIRST' or 'NULLS LAST'")
	}
	return onList(func(f *frame, list, _ []value) value {
		slices.SortStableFunc(list, func(a, b value) int {
			if null := a.Null || b.Null; null && nulls == "NULLS FIRST" || !null && order == "DESC" {
				a, b = b, a
			}
			return column.Compare(call.Type.Element(), a, b)
		})
		return f.nest(list)
	}), nil
}

func bindListSum(call *expr) (*expr, error) {
	switch t := call.Args[0].Type.Element(); {
	case t.Storage() == column.Floats:
		return typed(call, tDouble.Type())
	case t.Kind <= tDecimal:
		return typed(call, column.DecimalOf(column.MaxDigits, int(t.Scale)))
	}
	return nil, fmt.Errorf("list_sum takes a list of numbers, not %s", call.Args[0].Type)
}

func sumElements(f *frame, list, _ []value) value {
	sum := column.NullValue
	for _, v := range list {
		digits, ok := sum.Wide.Add(v.Digits())
		f.fits(ok && digits.Fits(column.MaxDigits))
		sum = value{Null: sum.Null && v.Null, Float: sum.Float + v.Float, Wide: digits}
	}
	return sum
}
