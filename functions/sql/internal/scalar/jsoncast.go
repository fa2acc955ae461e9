package scalar

import (
	"encoding/json"

	"github.com/tidwall/gjson"

	"example.com/drover/functions/table/column"
)

func isJSON(s string) bool {
	const shallow = 1 << 20 // a longer text could nest deeply enough to exhaust the faster check's stack
	if len(s) > shallow {
		return json.Valid([]byte(s))
	}
	return gjson.Valid(s)
}

// fromJSON returns the cast from JSON to a type other than text.
func fromJSON(to column.Type, try bool) converter {
	if to.Kind == tNull {
		return nil
	}
	read := jsonReader(to, try)
	return func(v value) (value, bool) { return read(gjson.Parse(v.Text)) }
}

func jsonReader(to column.Type, try bool) func(gjson.Result) (value, bool) {
	var read func(gjson.Result) (value, bool)
	switch parse := parserOf(to, try); {
	case to.IsNested():
		read = nestedJSONReader(to, try)
	case to.Kind == tJSON:
		read = func(r gjson.Result) (value, bool) { return value{Text: jsonOf(r)}, true }
	default:
		fromBool, fromDouble := converterOf(tBool.Type(), to, try), converterOf(tDouble.Type(), to, try)
		read = func(r gjson.Result) (value, bool) {
			switch {
			case r.IsBool() && fromBool != nil:
				return fromBool(column.BoolValue(r.Bool()))
			case r.Type == gjson.Number && to.Kind == tBool:
				return fromDouble(value{Float: r.Num})
			case parse == nil:
				return value{}, false
			}
			return parse(value{Text: textOf(r)})
		}
	}
	return func(r gjson.Result) (value, bool) {
		if r.Type == gjson.Null {
			return column.NullValue, true
		}
		return read(r)
	}
}

func nestedJSONReader(to column.Type, try bool) func(gjson.Result) (value, bool) {
	parts := to
	if to.Kind == tMap {
		parts = to.Element()
	}
	readers := make([]func(gjson.Result) (value, bool), len(parts.Fields))
	for i, field := range parts.Fields {
		readers[i] = jsonReader(field.Type, try)
	}
	return func(r gjson.Result) (value, bool) {
		if r.Type != gjson.JSON || r.IsArray() != (to.Kind == tList) {
			return value{}, false
		}
		keys, values := entries(r)
		return build(to, len(values), try, func(i int) (value, bool) {
			switch to.Kind {
			case tList:
				return readers[0](values[i])
			case tStruct:
				return readers[i](property(r, to.Fields[i].Name))
			}
			pair := [...]gjson.Result{keys[i], values[i]}
			return build(parts, 2, false, func(i int) (value, bool) { return readers[i](pair[i]) })
		})
	}
}

// entries returns the members of an object or the elements of an array.
func entries(r gjson.Result) (keys, values []gjson.Result) {
	if r.Type == gjson.JSON {
		for key, v := range r.ForEach {
			keys, values = append(keys, key), append(values, v)
		}
	}
	return keys, values
}

// property returns an object's first member of a name, or a result that does not exist.
func property(r gjson.Result, name string) gjson.Result {
	if r.IsObject() {
		for key, v := range r.ForEach {
			if key.Str == name {
				return v
			}
		}
	}
	return gjson.Result{}
}

// jsonOf returns a part of a document without the space between its tokens.
func jsonOf(r gjson.Result) string {
	if r.Type == gjson.JSON {
		return gjson.Get(r.Raw, "@ugly").Raw
	}
	return r.Raw
}

// textOf is like jsonOf, but returns a string without its quotes and escapes.
func textOf(r gjson.Result) string {
	if r.Type == gjson.String {
		return r.Str
	}
	return jsonOf(r)
}
