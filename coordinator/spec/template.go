package spec

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode"

	"example.com/drover/coordinator/api"
	"example.com/drover/functions/mr"
	"example.com/drover/functions/suggest"
)

// A filler puts the values of parameters into a definition's steps. It reads only
// the definition's text for ${NAME}, and never a value.
type filler struct {
	of     *mr.Function // whose parameters they are
	values mr.Options
	call   string          // the path of the step that gave them
	leads  map[string]bool // the parameters that have begun a location
	err    error           // the first
}

func (f *filler) fail(err error) { f.err = cmp.Or(f.err, err) }

// replace calls value for each ${NAME}, with the result so far. $${ stands for ${.
func (f *filler) replace(text, field string, value func(before, name string) string) (done string) {
	for {
		before, rest, found := strings.Cut(text, "${")
		if !found {
			return done + text
		} else if strings.HasSuffix(before, "$") {
			done, text = done+before+"{", rest
			continue
		}
		name, after, closed := strings.Cut(rest, "}")
		if _, known := f.values[name]; !closed || !known {
			f.fail(invalid(field, "there is no parameter %q%s; declare it under params, or write $${ for ${", name, suggest.Nearest(name, slices.Collect(maps.Keys(f.values)))))
			return ""
		}
		done += before
		done, text = done+value(done, name), after
	}
}

func (f *filler) joined(name string) string { return strings.Join(f.values[name], ",") }

// location lets a value be one name or a part of one, unless the location begins with it.
func (f *filler) location(text, field string) string {
	return f.replace(text, field, func(before, name string) string {
		value, why := f.joined(name), ""
		switch {
		case value == "":
			why = "it is empty"
		case before == "" && name != runParam && name != DateParam:
			f.leads[name] = true
		case strings.ContainsAny(value, `/\*?[]{}#`) || strings.ContainsFunc(value, unicode.IsControl):
			why = `it has one of / \ * ? [ ] { } #, or a control character`
		case strings.Contains(value, ",") && strings.Count(before, "{") > strings.Count(before, "}"):
			why = "its comma would be within braces"
		case value[0] == '.' && strings.ContainsAny(before[max(len(before)-1, 0):], "/.{,"):
			why = "it begins with a dot"
		}
		if why != "" {
			f.fail(invalid(join(f.call, "options."+name), "%.100q cannot be part of the location %s: %s", value, text, why))
		}
		return value
	})
}

func (f *filler) locations(list []string, field string) []string {
	list = slices.Clone(list)
	for i, text := range list {
		if !isKept(text) {
			list[i] = f.location(text, field)
		}
	}
	return list
}

// whole returns the parameter that a text consists of.
func (f *filler) whole(text string) (values []string, ok bool) {
	if len(text) > 3 && text[:2] == "${" && text[len(text)-1] == '}' {
		values, ok = f.values[text[2:len(text)-1]]
	}
	return values, ok
}

// option returns an option's value, or nil if that is just a parameter which has none.
func (f *filler) option(o mr.Option, given any, field string) any {
	var texts, filled []string
	if o.Code || o.Type == mr.Secret || (decoder{}).decode(given, &texts, field) != nil { // Check reports that
		return given
	}
	for _, text := range texts {
		switch values, whole := f.whole(text); {
		case whole && len(values) == 0:
		case o.Type == mr.Location:
			filled = append(filled, f.locations([]string{text}, field)...)
		case whole && (o.Type == mr.List || o.Type == mr.Repeated):
			filled = append(filled, values...)
		default:
			filled = append(filled, f.replace(text, field, func(_, name string) string { return f.joined(name) }))
		}
	}
	if _, single := given.(string); single && len(filled) == 1 && o.Type == mr.List {
		return filled[0] // which commas divide
	} else if len(filled) == 0 {
		return nil
	}
	return filled
}

func (f *filler) options(fn *mr.Function, given map[string]any, path string, fills func(mr.Option) bool) map[string]any {
	options := map[string]any{}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		value := given[key]
		if o, _ := findOption(fn, key); fills(o) {
			value = f.option(o, value, join(path, "options."+key))
		}
		if value != nil {
			options[key] = value
		}
	}
	return options
}

// step fills a step that runs fn.
func (f *filler) step(fn *mr.Function, s api.Step, path string, earlier []api.Step) api.Step {
	// The inputs that options name are found first, so that no value can add one, and then filled as locations.
	typed := f.options(fn, s.Options, path, func(o mr.Option) bool { return o.Type != mr.String && o.Type != mr.Repeated || len(o.Choices) > 0 })
	if options, err := Options(fn, typed, path); fn.Inputs != nil {
		scope := scopeOf(s, earlier)
		if takesInput(fn, options, s, earlier) {
			scope.Given = 1
		}
		if err == nil {
			s.NamedInput, err = namedInput(fn, options, s, path, scope)
		}
		f.fail(err)
		s.NamedInput = f.locations(s.NamedInput, join(path, "options"))
	}
	s.Options = f.options(fn, s.Options, path, func(mr.Option) bool { return true })
	s.Input = f.locations(s.Input, join(path, "input"))
	s.Output = f.location(s.Output, join(path, "output"))
	s.Files = f.locations(s.Files, join(path, "files"))
	s.Archives = f.locations(s.Archives, join(path, "archives"))
	for _, o := range fn.Options {
		if o.Binds {
			f.bind(o, s.Options)
		}
	}
	if fn.Ships || s.Code != nil {
		s.Env = maps.Collect(maps.All(s.Env))
		for name := range f.values {
			s.Env[paramVariable(name)] = f.joined(name)
		}
	}
	return s
}

func paramVariable(name string) string { return "DROVER_PARAM_" + strings.ToUpper(variable(name)) }

// bind gives an option a pair for each parameter that it does not set itself.
func (f *filler) bind(o mr.Option, options map[string]any) {
	own, _ := options[o.Name].([]string)
	pairs := own
	for _, name := range slices.Sorted(maps.Keys(f.values)) {
		key, value := variable(name), f.joined(name)
		if slices.ContainsFunc(own, func(pair string) bool { return pairName(o, pair) == key }) {
			continue
		}
		switch param, _ := findOption(f.of, name); param.Type {
		case mr.Int, mr.Float, mr.Bool:
			key += ":" + string(param.Type)
		case mr.List, mr.Repeated:
			key, value = key+":"+string(mr.List), csvLine(f.values[name])
		}
		pairs = append(pairs, key+"="+value)
	}
	options[o.Name] = pairs
}

// csvLine quotes every item, so that an empty one is not lost.
func csvLine(items []string) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = `"` + strings.ReplaceAll(item, `"`, `""`) + `"`
	}
	return strings.Join(quoted, ",")
}

// takesInput reports whether a step has no input, and would read one.
func takesInput(fn *mr.Function, options mr.Options, s api.Step, earlier []api.Step) bool {
	if len(s.Input) > 0 || fn.Inputs == nil {
		return len(s.Input) == 0 && !(&Step{Step: s}).inputless()
	}
	scope := scopeOf(s, earlier)
	scope.Given = 1
	_, err := fn.Inputs(options, scope)
	return err == nil
}
