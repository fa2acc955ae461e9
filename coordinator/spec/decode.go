package spec

import (
	"encoding"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/registry"
	"example.com/drover/functions/suggest"
)

// A decoder knows functions only to tell a misplaced option from an unknown field.
type decoder struct{ functions registry.Functions }

// decode fills a value from the parsed tree at a path. Unlike encoding/json it names the
// path of a wrong field, takes one value for a list of one, and reads a scalar
// by the field's type rather than by how it looks.
func (d decoder) decode(tree, into any, path string) error {
	return d.assign(reflect.ValueOf(into).Elem(), tree, path)
}

func (d decoder) assign(to reflect.Value, value any, path string) error {
	if value == nil {
		return nil
	}
	switch to.Kind() {
	case reflect.Interface:
		to.Set(reflect.ValueOf(value))
		return nil
	case reflect.Pointer:
		to.Set(reflect.New(to.Type().Elem()))
		return d.assign(to.Elem(), value, path)
	case reflect.Slice:
		list, ok := value.([]any)
		if !ok {
			list = []any{value}
		}
		to.Set(reflect.MakeSlice(to.Type(), len(list), len(list)))
		for i, item := range list {
			if err := d.assign(to.Index(i), item, fmt.Sprintf("%s[%d]", path, i)); err != nil {
				return err
			}
		}
		return nil
	case reflect.Map, reflect.Struct:
		fields, ok := value.(map[string]any)
		if !ok {
			return invalid(path, "expected fields, as in name: value")
		}
		if to.Kind() == reflect.Map {
			return d.assignMap(to, fields, path)
		}
		return d.assignStruct(to, fields, path)
	}
	text, ok := scalar(value)
	if !ok {
		return invalid(path, "expected a single value")
	}
	return assignScalar(to, text, path)
}

func (d decoder) assignMap(to reflect.Value, fields map[string]any, path string) error {
	to.Set(reflect.MakeMap(to.Type()))
	for key, value := range fields {
		item := reflect.New(to.Type().Elem()).Elem()
		if err := d.assign(item, value, join(path, key)); err != nil {
			return err
		}
		to.SetMapIndex(reflect.ValueOf(key), item)
	}
	return nil
}

func (d decoder) assignStruct(to reflect.Value, fields map[string]any, path string) error {
	known := map[string][]int{}
	for _, f := range reflect.VisibleFields(to.Type()) {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" && name != "-" {
			known[name] = f.Index
		}
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		index, ok := known[strings.ReplaceAll(key, "-", "_")]
		if name, _ := fields["function"].(string); !ok && d.hasOption(name, key) {
			return invalid(join(path, key), "this is an option of %s: put it under options", name)
		} else if !ok && to.Type() == reflect.TypeFor[api.Spec]() && slices.Contains([]string{"params", "trigger", "notify"}, key) {
			return invalid(key, "only a deployed function has this: give the spec to drover deploy, and run it by name")
		} else if !ok {
			return invalid(join(path, key), "unknown field%s", suggest.Nearest(key, slices.Collect(maps.Keys(known))))
		}
		if err := d.assign(to.FieldByIndex(index), fields[key], join(path, key)); err != nil {
			return err
		}
	}
	return nil
}

func (d decoder) hasOption(function, key string) bool {
	fn := d.functions.Find(function)
	if fn == nil {
		return false
	}
	_, ok := findOption(fn, key)
	return ok
}

func assignScalar(to reflect.Value, text, path string) error {
	if u, ok := to.Addr().Interface().(encoding.TextUnmarshaler); ok {
		if err := u.UnmarshalText([]byte(text)); err != nil {
			return invalid(path, "%v", err)
		}
		return nil
	}
	switch {
	case to.Kind() == reflect.Bool:
		b, err := parseBool(text)
		if err != nil {
			return invalid(path, "%q is not true or false", text)
		}
		to.SetBool(b)
	case to.CanInt():
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return invalid(path, "%q is not a whole number", text)
		}
		to.SetInt(n)
	default:
		to.SetString(text)
	}
	return nil
}

// scalar returns the text of a single value.
func scalar(value any) (string, bool) {
	switch v := value.(type) {
	case nil, []any, []string, map[string]any:
		return "", false
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64), true
	}
	return fmt.Sprint(value), true
}

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "yes", "on":
		return true, nil
	case "no", "off":
		return false, nil
	}
	return strconv.ParseBool(text)
}

func join(path, field string) string {
	if path == "" {
		return field
	}
	return path + "." + field
}
