package scalar

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"example.com/drover/functions/table/column"
)

func addJSON(r registry) {
	// Each of these takes a document, and a path, a position or a list of paths.
	atPath := func(names string, result column.Type, give func(gjson.Result) value) {
		for _, by := range []column.Kind{tText, tInt, tList} {
			o := r.add(names, of{tJSON, by}, tAny, prepared(func(call *expr) (body, error) { return extracting(call, result, give) }, 1).safe())
			if o.bound(func(call *expr) (*expr, error) { return bindPaths(call, result) }); by == tText && !strings.HasPrefix(names, "json_extract") {
				o.optional(textLiteral("$"))
			}
		}
	}
	atPath("json_extract, json_extract_path, ->, []", tJSON.Type(), func(r gjson.Result) value { return value{Text: jsonOf(tidyNumber(r))} })
	atPath("json_extract_string, json_extract_path_text, ->>", tText.Type(), func(r gjson.Result) value {
		if r.Type == gjson.Null {
			return column.NullValue
		}
		return value{Text: textOf(tidyNumber(r))}
	})
	atPath("json_type", tText.Type(), func(r gjson.Result) value { return value{Text: jsonType(r)} })
	atPath("json_array_length", tInt.Type(), func(r gjson.Result) value {
		_, values := entries(r)
		return value{Int: int64(len(values)) * bit(r.IsArray())}
	})
	texts := column.ListOf(tText.Type())
	atPath("json_keys", texts, func(r gjson.Result) value {
		var names []value
		if keys, _ := entries(r); r.IsObject() {
			for _, key := range keys {
				names = append(names, value{Text: key.Str})
			}
		}
		return column.Nest(texts, names...)
	})
	r.add("json_exists", of{tJSON, tText}, tBool, compiled(1, parsePath, func(p jsonPath) body {
		return test1(func(document string) bool { return len(p.find(nil, gjson.Parse(document))) > 0 })
	}).safe())
	r.add("json_valid", of{tText}, tBool, test1(isJSON))
	r.macro("json", of{tJSON}, func(args []*expr) (*expr, error) { return Call("json_extract", args[0], textLiteral("$")) })
	r.add("to_json, json_quote, row_to_json, array_to_json", of{tAny}, tJSON, general(func(f *frame, args []value) value {
		return value{Text: f.keep(appendJSON(f, f.buf[:0], 0))}
	}))
	r.add("json_array, json_build_array", of{tAny}, tJSON, composing("[]", ",,")).repeated()
	r.add("json_object, json_build_object", of{tAny}, tJSON, composing("{}", ",:")).repeated().bound(func(call *expr) (_ *expr, err error) {
		if len(call.Args)%2 != 0 {
			return nil, errors.New("json_object takes keys and values in turn")
		}
		for i := 0; i < len(call.Args) && err == nil; i += 2 {
			call.Args[i], err = Cast(call.Args[i], tText.Type(), false)
		}
		return call, err
	})
}

func appendJSON(f *frame, dst []byte, arg int) []byte {
	dst, err := column.AppendJSON(dst, f.argType(arg), f.values[arg])
	f.check(err)
	return dst
}

// composing writes its arguments between brackets, with one separator before the even ones and one before the odd.
func composing(brackets, separators string) body {
	return general(func(f *frame, args []value) value {
		out := append(f.buf[:0], brackets[0])
		for i, arg := range args {
			if i > 0 {
				out = append(out, separators[i%2])
			}
			if arg.Null && i%2 == 0 && brackets == "{}" {
				f.fail("a key is NULL")
			}
			out = appendJSON(f, out, i)
		}
		return value{Text: f.keep(append(out, brackets[1]))}
	}).takingNulls()
}

// tidyNumber writes 1.50 as 1.5, as DuckDB does, but leaves a number with more digits than a double has.
func tidyNumber(r gjson.Result) gjson.Result {
	const doubleDigits = 15
	if r.Type == gjson.Number && strings.ContainsAny(r.Raw, ".eE") && len(r.Raw) <= doubleDigits+1 && isFinite(r.Num) {
		r.Raw = column.String(tDouble.Type(), value{Float: r.Num})
	}
	return r
}

func jsonType(r gjson.Result) string {
	switch {
	case r.Type == gjson.Null:
		return "NULL"
	case r.Type == gjson.String:
		return "VARCHAR"
	case r.IsBool():
		return "BOOLEAN"
	case r.IsArray():
		return "ARRAY"
	case r.IsObject():
		return "OBJECT"
	}
	if _, err := strconv.ParseUint(r.Raw, 10, 64); err == nil {
		return "UBIGINT"
	} else if _, err := strconv.ParseInt(r.Raw, 10, 64); err == nil {
		return "BIGINT"
	}
	return "DOUBLE"
}

// pathsOf reads a literal, and reports whether it may lead to several values.
func pathsOf(literal *expr) (paths []jsonPath, several bool, err error) {
	texts := []value{*literal.Value}
	switch several = literal.Type.Kind == tList; {
	case literal.Type.Kind == tInt:
		return []jsonPath{{{index: literal.Value.Int, inArray: true}}}, false, nil
	case several:
		texts = column.Parts(nil, literal.Type, *literal.Value)
	}
	for _, text := range texts {
		path, err := parsePath(text.Text)
		if err != nil {
			return nil, false, err
		}
		paths, several = append(paths, path), several || path.isWild()
	}
	return paths, several, nil
}

func bindPaths(call *expr, result column.Type) (_ *expr, err error) {
	by := call.Args[1]
	several := by.Type.Kind == tList
	if several {
		call.Args[1], err = Cast(by, column.ListOf(tText.Type()), false)
	} else if isLiteral(by) {
		_, several, err = pathsOf(by)
	}
	if call.Type = result; several {
		call.Type = column.ListOf(result)
	}
	return call, err
}

func extracting(call *expr, result column.Type, give func(gjson.Result) value) (body, error) {
	paths, several, err := pathsOf(call.Args[1])
	if several && call.Type.Equal(result) {
		err = fmt.Errorf("%s takes a path with * only as a constant", call.Name)
	}
	var found []gjson.Result
	return general(func(f *frame, args []value) value {
		f.parts = f.parts[:0]
		for _, path := range paths {
			if found = path.find(found[:0], gjson.Parse(args[0].Text)); len(found) == 0 && !path.isWild() {
				f.parts = append(f.parts, column.NullValue)
			}
			for _, r := range found {
				f.parts = append(f.parts, give(r))
			}
		}
		if several {
			return f.nest(f.parts)
		}
		return f.parts[0]
	}), err
}
