package bind

import (
	"encoding/csv"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/syntax"
	"example.com/drover/functions/suggest"
)

// Params holds the literal that each parameter stands for.
type Params map[string]syntax.Expr

// ParseParams reads values by NAME or NAME:TYPE. One without a type is a text literal, which
// takes the type that its context needs. A list is a line of CSV, and an empty number or bool is NULL.
func ParseParams(values map[string]string) (Params, error) {
	params := Params{}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		name, kind, _ := strings.Cut(key, ":")
		if _, twice := params[name]; twice {
			return nil, fmt.Errorf("--param gives %s twice", name)
		}
		var ok bool
		if params[name], ok = literal(mr.OptionType(kind), values[key]); !ok {
			return nil, fmt.Errorf("--param %s: %.100q is not of that type; the types are int, float, bool and list", key, values[key])
		}
	}
	return params, nil
}

func literal(kind mr.OptionType, value string) (e syntax.Expr, ok bool) {
	var err error
	switch kind {
	case "":
		return syntax.Expr{Form: syntax.String, Name: value}, true
	case mr.List:
		var items []string
		if value != "" {
			items, err = csv.NewReader(strings.NewReader(value)).Read()
		}
		e = syntax.Expr{Form: syntax.Operator, Name: syntax.ListValue}
		e.Args = each(items, func(item string) *syntax.Expr { return &syntax.Expr{Form: syntax.String, Name: item} })
		return e, err == nil
	case mr.Int:
		_, err = strconv.ParseInt(value, 10, 64)
		e = syntax.Expr{Form: syntax.Number, Name: value}
	case mr.Float:
		_, err = strconv.ParseFloat(value, 64)
		e = syntax.Expr{Form: syntax.Number, Name: value}
	case mr.Bool:
		var truth bool
		truth, err = strconv.ParseBool(value)
		e = syntax.Expr{Form: syntax.Boolean, Name: strconv.FormatBool(truth)}
	default:
		return e, false
	}
	if value == "" {
		return syntax.Expr{Form: syntax.Null}, true
	}
	return e, err == nil
}

// param returns the literal that a parameter stands for, in its place.
func (b *binder) param(e *syntax.Expr) *syntax.Expr {
	value, ok := b.params[e.Name]
	if !ok {
		names := slices.Sorted(maps.Keys(b.params))
		found := matching(names, e.Name, func(name string) string { return name })
		if found == nil {
			logical.Fail(e.At, "$%s has no value: give --param %[1]s=VALUE%s", e.Name, suggest.Nearest(e.Name, names))
		}
		value = b.params[found[0]]
	}
	value.At, value.Args = e.At, each(value.Args, func(item *syntax.Expr) *syntax.Expr {
		return &syntax.Expr{Form: item.Form, At: e.At, Name: item.Name}
	})
	return &value
}

// in binds x IN (...), where a parameter that is a list stands for its items.
func (b *binder) in(s *scope, e *syntax.Expr) *expr {
	spread := *e
	spread.Args = []*syntax.Expr{e.Args[0]}
	for _, arg := range e.Args[1:] {
		if arg.Form == syntax.Param && b.param(arg).Form == syntax.Operator {
			spread.Args = append(spread.Args, b.param(arg).Args...)
		} else {
			spread.Args = append(spread.Args, arg)
		}
	}
	if operands := b.operands(s, &spread); len(operands) > 1 {
		return b.call(e.At, logical.In, operands...)
	}
	return logical.Truth(false)
}
