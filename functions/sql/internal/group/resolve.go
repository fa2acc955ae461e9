package group

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/scalar"
	"example.com/drover/functions/table/column"
)

// A function is an aggregate function.
type function struct {
	// resolve sets a call's type and constants, and returns the arguments that are left, cast.
	resolve func(call *logical.Aggregate, args []*logical.Expr) ([]*logical.Expr, error)
	make    func(*maker) result

	ordered        bool // the order of its rows matters
	ignoresRepeats bool
	private        bool
}

var functions = sync.OnceValue(func() map[string]function {
	all := map[string]function{
		"count":      {resolve: resolveCount, make: makeCount},
		"count_if":   {resolve: truths(column.DecimalOf(column.MaxDigits, 0)), make: makeSum},
		"sum":        {resolve: resolveSum, make: makeSum},
		"avg":        {resolve: resolveSum, make: makeSum},
		"min":        {resolve: likeFirst(1), make: makeExtreme(-1), ignoresRepeats: true},
		"max":        {resolve: likeFirst(1), make: makeExtreme(1), ignoresRepeats: true},
		"bool_and":   {resolve: truths(column.Bool.Type()), make: makeExtreme(-1), ignoresRepeats: true},
		"bool_or":    {resolve: truths(column.Bool.Type()), make: makeExtreme(1), ignoresRepeats: true},
		"arg_min":    {resolve: likeFirst(2), make: makeChoice(-1, leastOrGreatest), ordered: true},
		"arg_max":    {resolve: likeFirst(2), make: makeChoice(1, leastOrGreatest), ordered: true},
		"first":      {resolve: likeFirst(1), make: makeChoice(-1, position), ordered: true},
		"last":       {resolve: likeFirst(1), make: makeChoice(1, position), ordered: true},
		"any_value":  {resolve: likeFirst(1), make: makeChoice(-1, positionOfValue), ordered: true},
		"list":       {resolve: resolveList, make: makeList, ordered: true},
		"string_agg": {resolve: resolveJoin, make: overValues(joinTexts), ordered: true},
		"mode":       {resolve: likeFirst(1), make: overValues(commonest), ordered: true},

		"median":        {resolve: resolveQuantile, make: makeQuantile},
		"quantile_cont": {resolve: resolveQuantile, make: makeQuantile},
		"quantile_disc": {resolve: resolveQuantile, make: makeQuantile},

		"approx_quantile":       {resolve: resolveQuantile, make: makeApproxQuantile},
		"approx_count_distinct": {resolve: resolveCount, make: makeApproxDistinct, ignoresRepeats: true},
	}
	maps.Copy(all, statistics())
	maps.Copy(all, longFunctions())
	return all
})

var aliases = map[string]string{
	"count_star": "count", "countif": "count_if", "mean": "avg", "every": "bool_and", "argmin": "arg_min", "min_by": "arg_min", "argmax": "arg_max",
	"max_by": "arg_max", "arbitrary": "first", "array_agg": "list", "listagg": "string_agg", "group_concat": "string_agg",
	"variance": "var_samp", "stddev": "stddev_samp", "quantile": "quantile_disc",
	"percentile_cont": "quantile_cont", "percentile_disc": "quantile_disc",
}

func canonical(name string) string {
	if other := aliases[name]; other != "" {
		return other
	}
	return name
}

// Known reports whether a name in lower case is that of an aggregate function.
func Known(name string) bool { return functions()[canonical(name)].make != nil }

// Private reports whether a [Known] function is only for the queries that Drover composes.
func Private(name string) bool { return functions()[name].private }

// Names returns the names of the aggregate functions that users may call.
func Names() []string {
	return slices.DeleteFunc(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(functions())), maps.Keys(aliases)))), Private)
}

// Resolve returns a call of a [Known] function without its Args, and the expressions for those.
func Resolve(name string, args []*logical.Expr) (logical.Aggregate, []*logical.Expr, error) {
	call := logical.Aggregate{Name: canonical(name)}
	inputs, err := functions()[call.Name].resolve(&call, args)
	var wanted takes
	if errors.As(err, &wanted) {
		given := make([]string, len(args))
		for i, arg := range args {
			given[i] = arg.Type.String()
		}
		err = fmt.Errorf("%s takes %s, and was given (%s)", name, string(wanted), strings.Join(given, ", "))
	}
	return call, inputs, err
}

// OfNoRows returns a call's result for a group without rows.
func OfNoRows(call logical.Aggregate) column.Value {
	return column.Value{Null: call.Name != "count" && call.Name != "approx_count_distinct"}
}

// takes is the error that says what a function's arguments must be.
type takes string

func (t takes) Error() string { return string(t) }

type resolver = func(*logical.Aggregate, []*logical.Expr) ([]*logical.Expr, error)

func castAll(args []*logical.Expr, to column.Type) (cast []*logical.Expr, err error) {
	cast = make([]*logical.Expr, len(args))
	for i := 0; i < len(args) && err == nil; i++ {
		cast[i], err = scalar.Cast(args[i], to, false)
	}
	return cast, err
}

func isNumber(e *logical.Expr) bool { return e.Type.IsNumber() || e.Type.Kind == column.Null }

func resolveCount(call *logical.Aggregate, args []*logical.Expr) ([]*logical.Expr, error) {
	if call.Type = integer; len(args) > 1 || len(args) == 0 && call.Name != "count" {
		return nil, takes("one value")
	}
	return args, nil
}

func resolveSum(call *logical.Aggregate, args []*logical.Expr) ([]*logical.Expr, error) {
	if len(args) != 1 || !isNumber(args[0]) && args[0].Type.Kind != column.Bool {
		return nil, takes("one number")
	}
	if call.Type = double; args[0].Type.Storage() != column.Floats && call.Name == "sum" {
		call.Type = column.DecimalOf(column.MaxDigits, int(args[0].Type.Scale))
	}
	return args, nil
}

func resolveList(call *logical.Aggregate, args []*logical.Expr) ([]*logical.Expr, error) {
	if len(args) != 1 {
		return nil, takes("one value")
	}
	call.Type = column.ListOf(args[0].Type)
	return args, nil
}

func resolveJoin(call *logical.Aggregate, args []*logical.Expr) ([]*logical.Expr, error) {
	call.Type = column.Text.Type()
	separator := column.Value{Text: ","}
	args, err := castAll(args, call.Type)
	if err == nil && len(args) == 2 && len(logical.Refs(args[1])) == 0 {
		separator, err = scalar.Eval(args[1])
	} else if err == nil && len(args) != 1 {
		err = takes("a value, and perhaps a constant separator")
	}
	if call.Constants = []*logical.Expr{logical.Constant(call.Type, separator)}; err != nil {
		return nil, err
	}
	return args[:1], nil
}

// likeFirst resolves a function of n values that gives the first's type.
func likeFirst(n int) resolver {
	return func(call *logical.Aggregate, args []*logical.Expr) ([]*logical.Expr, error) {
		if len(args) != n {
			return nil, takes([]string{1: "one value", 2: "two values"}[n])
		}
		call.Type = args[0].Type
		return args, nil
	}
}

// numbers resolves a function of n doubles.
func numbers(n int) resolver {
	return func(call *logical.Aggregate, args []*logical.Expr) ([]*logical.Expr, error) {
		if call.Type = double; len(args) != n || slices.ContainsFunc(args, func(e *logical.Expr) bool { return !isNumber(e) }) {
			return nil, takes([]string{1: "one number", 2: "two numbers"}[n])
		}
		return castAll(args, double)
	}
}

// truths resolves a function of one condition.
func truths(gives column.Type) resolver {
	return func(call *logical.Aggregate, args []*logical.Expr) ([]*logical.Expr, error) {
		if call.Type = gives; len(args) != 1 || args[0].Type.Kind != column.Bool && !isNumber(args[0]) {
			return nil, takes("one condition")
		}
		return castAll(args, column.Bool.Type())
	}
}
