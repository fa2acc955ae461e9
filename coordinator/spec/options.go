package spec

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/suggest"
)

// Options checks given values against a function's declarations and fills in
// defaults. Errors name the field under path.
func Options(fn *mr.Function, given map[string]any, path string) (mr.Options, error) {
	options := mr.Options{}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		field := join(path, "options."+key)
		declared, ok := findOption(fn, key)
		if !ok {
			var names []string
			for _, o := range fn.Options {
				names = append(names, o.Name)
			}
			return nil, invalid(field, "%s has no such option%s", fn.Name, suggest.Nearest(key, names))
		}
		values, err := optionValues(declared, given[key], field)
		if err != nil {
			return nil, err
		}
		options[declared.Name] = values
	}
	for _, o := range fn.Options {
		switch {
		case options.Has(o.Name):
		case o.Default != "":
			values, err := optionValues(o, o.Default, join(path, "options."+o.Name))
			if err != nil {
				return nil, err
			}
			options[o.Name] = values
		case o.Required:
			return nil, invalid(join(path, "options."+o.Name), "%s needs --%s", fn.Name, o.Name)
		}
	}
	return options, nil
}

// findOption looks an option up, taking _ and - as the same.
func findOption(fn *mr.Function, key string) (mr.Option, bool) {
	for _, o := range fn.Options {
		if strings.ReplaceAll(o.Name, "_", "-") == strings.ReplaceAll(key, "_", "-") {
			return o, true
		}
	}
	return mr.Option{}, false
}

func optionValues(o mr.Option, given any, field string) ([]string, error) {
	var values []string
	switch v := given.(type) {
	case []string:
		values = slices.Clone(v)
	case string:
		values = []string{v}
		if o.Type == mr.List { // the items of an explicit list may hold commas
			values = strings.Split(v, ",")
		}
	default:
		if err := (decoder{}).decode(given, &values, field); err != nil {
			return nil, err
		}
	}
	if len(values) > 1 && o.Type != mr.List && o.Type != mr.Repeated {
		return nil, invalid(field, "expected a single value")
	}
	for i, text := range values {
		err := checkPassword(o, text, field)
		if err != nil {
			return nil, err
		}
		switch o.Type {
		case mr.Int:
			_, err = strconv.Atoi(text)
		case mr.Float:
			_, err = strconv.ParseFloat(text, 64)
		case mr.Bool:
			var b bool
			b, err = parseBool(text)
			values[i] = strconv.FormatBool(b)
		}
		if err != nil {
			return nil, invalid(field, "%q is not %s", text, typeWords[o.Type])
		}
		if len(o.Choices) > 0 && !slices.Contains(o.Choices, text) {
			return nil, invalid(field, "%q is not one of %s", text, strings.Join(o.Choices, ", "))
		}
	}
	return values, nil
}

var typeWords = map[mr.OptionType]string{mr.Int: "a whole number", mr.Float: "a number", mr.Bool: "true or false"}
