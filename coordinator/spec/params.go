package spec

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"go.yaml.in/yaml/v3"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/registry"
	"example.com/drover/functions/mr"
)

// The parameters that every deployed function has. A caller may give the date.
const (
	runParam  = "run"
	DateParam = "date"
)

const (
	maxParams = 100
	maxValue  = 64 << 10 // fits an environment variable
)

// ParseDefinition is [Parse] for a spec that is to be deployed.
func ParseDefinition(functions registry.Functions, data []byte) (d api.Definition, err error) {
	tree, err := parseTree(data)
	if err != nil {
		return d, err
	}
	fields, _ := tree.(map[string]any)
	if params, ok := fields["params"].(map[string]any); ok {
		var tagged struct{ Params map[string]yaml.Node } // the tree has no types
		_ = yaml.Unmarshal(data, &tagged)                // for what it cannot read, they are strings
		for name, value := range params {
			params[name] = longForm(value, tagged.Params[name])
		}
	}
	err = decoder{functions}.decode(tree, &d, "")
	return d, err
}

var plainNumber = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^-?(0|[1-9]\d{0,17})(\.\d+)?$`) })

// longForm returns a parameter's fields, with the type that its default shows if it names none.
func longForm(value any, node yaml.Node) map[string]any {
	fields, long := value.(map[string]any)
	if long {
		var inner struct{ Default yaml.Node }
		_ = node.Decode(&inner)
		node = inner.Default
	} else {
		fields = map[string]any{"default": value}
	}
	kind := mr.String
	switch list, isList := fields["default"].([]any); {
	case isList:
		var items []string
		if kind = mr.List; (decoder{}).decode(list, &items, "") == nil {
			fields["default"] = strings.Join(items, ",")
		}
	case node.Tag == "!!bool":
		kind = mr.Bool
	case node.Tag == "!!int" && plainNumber().MatchString(node.Value):
		kind = mr.Int
	case node.Tag == "!!float" && plainNumber().MatchString(node.Value):
		kind = mr.Float
	}
	if fields["type"] == nil {
		fields["type"] = string(kind)
	}
	return fields
}

// Describe returns a deployed function as its callers see it. It has no plan.
func Describe(name string, d *api.Definition) *mr.Function {
	fn := &mr.Function{Name: name, Summary: d.Summary}
	for _, name := range slices.Sorted(maps.Keys(d.Params)) {
		p := d.Params[name]
		o := mr.Option{Name: name, Type: cmp.Or(p.Type, mr.String), Help: p.Help, Choices: p.Choices, Required: p.Default == nil}
		if p.Default != nil {
			o.Default = *p.Default
		}
		fn.Options = append(fn.Options, o)
	}
	fn.Options = append(fn.Options, mr.Option{Name: DateParam, Type: mr.String, Help: "the day that the run is for, as `YYYY-MM-DD` (default: today)"})
	return fn
}

// PackageDefinition returns the definition that passes each of a Go function's options on to it.
func PackageDefinition(dir string, fn *mr.Function) api.Definition {
	d := api.Definition{Summary: fn.Summary, Params: map[string]api.Param{}}
	d.Function, d.Options = dir, map[string]any{}
	for _, o := range fn.Options {
		if o.Code || o.Type == mr.Secret {
			continue
		}
		p := api.Param{Type: o.Type, Help: o.Help, Choices: o.Choices}
		if !o.Required {
			p.Default = &o.Default
		}
		if d.Options[o.Name] = "${" + o.Name + "}"; o.Name != DateParam {
			d.Params[o.Name] = p
		}
	}
	return d
}

// variable returns a parameter's name as a query or, in capitals, a shell can spell it.
func variable(param string) string { return strings.ReplaceAll(param, "-", "_") }

var paramName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z][\w-]{0,62}$`) })

// checkParams checks a definition's parameters, none of which may be named as one of some flags.
func checkParams(name string, d *api.Definition, flags []string) error {
	if len(d.Params) > maxParams {
		return invalid("params", "more than %d", maxParams)
	}
	taken := map[string]string{runParam: runParam, DateParam: DateParam}
	for _, o := range Describe(name, d).Options[:len(d.Params)] {
		field, key := "params."+o.Name, strings.ToLower(variable(o.Name))
		switch other := taken[key]; {
		case !paramName().MatchString(o.Name):
			return invalid(field, "a name is a letter and then up to 62 letters, digits, - and _")
		case other == runParam || other == DateParam:
			return invalid(field, "every function has ${%s} already; leave it out, or choose another name", other)
		case other != "":
			return invalid(field, "commands could not tell it from %s", other)
		case slices.Contains(flags, strings.ReplaceAll(o.Name, "_", "-")):
			return invalid(field, "drover run has a flag --%s of its own; choose another name", o.Name)
		}
		taken[key] = o.Name
		err := oneOf(field+".type", string(o.Type), "string", "int", "float", "bool", "list", "repeated", "location")
		if err == nil && o.Default != "" {
			_, err = optionValues(o, o.Default, field)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// valuesOf checks the options of a call, and returns the value of each parameter.
func valuesOf(fn *mr.Function, given map[string]any, path, run, date string) (mr.Options, error) {
	values, err := Options(fn, given, path)
	if err != nil {
		return nil, err
	}
	for _, o := range fn.Options {
		if text := strings.Join(values[o.Name], ","); len(text) > maxValue || strings.Contains(text, "\x00") {
			return nil, invalid(join(path, "options."+o.Name), "a value has at most %s, and no NUL", api.Size(maxValue))
		} else if o.Required && !values.Has(o.Name) {
			return nil, invalid(join(path, "options."+o.Name), "%s needs --%s", fn.Name, o.Name)
		}
		values[o.Name] = values.List(o.Name) // one with no value is known all the same
	}
	date = cmp.Or(values.String(DateParam), date)
	if _, err := time.Parse(time.DateOnly, date); err != nil {
		return nil, invalid(join(path, "options."+DateParam), "%q is not a day such as 2030-01-31", date)
	}
	values[runParam], values[DateParam] = []string{run}, []string{date}
	return values, nil
}
