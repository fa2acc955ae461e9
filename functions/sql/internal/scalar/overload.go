package scalar

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/table/column"
)

// Short names for signatures.
const (
	tNull      = column.Null
	tBool      = column.Bool
	tInt       = column.Int
	tDecimal   = column.Decimal
	tFloat     = column.Float
	tDouble    = column.Double
	tText      = column.Text
	tBytes     = column.Bytes
	tJSON      = column.JSON
	tDate      = column.Date
	tTime      = column.Time
	tTimestamp = column.Timestamp
	tNanos     = column.TimestampNS
	tInstant   = column.TimestampTZ
	tInterval  = column.Interval
	tList      = column.List
	tStruct    = column.Struct
	tMap       = column.Map
	tAny       = column.Kind(255) // any argument as it is; or a result that bind settles
)

// of lists the kinds of parameters.
type of []column.Kind

// An overload is a function of one list of parameters.
type overload struct {
	name     string
	params   of
	variadic bool    // the last parameter comes any number of times, or not at all
	defaults []*expr // of the last parameters
	result   column.Kind
	body

	// bind, if set, is given a new call with cast arguments. It settles the
	// type, casts further, or returns another expression altogether.
	bind func(call *expr) (*expr, error)
}

// A registry has the overloads of each name. Of equally good ones, the first wins.
type registry map[string][]*overload

// add registers an overload under some names, of which calls carry the first.
func (r registry) add(names string, params of, result column.Kind, b body) *overload {
	o := &overload{params: params, result: result, body: b}
	o.name, _, _ = strings.Cut(names, ", ")
	for name := range strings.SplitSeq(names, ", ") {
		r[name] = append(r[name], o)
	}
	return o
}

// macro registers a function that is written in terms of others.
func (r registry) macro(names string, params of, expand func(args []*expr) (*expr, error)) *overload {
	return r.add(names, params, tAny, body{lenient: true}).bound(func(call *expr) (*expr, error) { return expand(call.Args) })
}

func (o *overload) bound(bind func(*expr) (*expr, error)) *overload { o.bind = bind; return o }
func (o *overload) optional(defaults ...*expr) *overload            { o.defaults = defaults; return o }
func (o *overload) repeated() *overload                             { o.variadic = true; return o }

// giving sets the type of the result.
func (o *overload) giving(t column.Type) *overload {
	return o.bound(func(call *expr) (*expr, error) { return typed(call, t) })
}

func typed(call *expr, t column.Type) (*expr, error) { call.Type = t; return call, nil }

// likeFirst gives a call the type of its first argument.
func likeFirst(call *expr) (*expr, error) { return typed(call, call.Args[0].Type) }

var registered struct {
	once sync.Once
	all  registry
}

// functions returns the registry, which only a process that runs SQL fills.
func functions() registry {
	registered.once.Do(func() {
		registered.all = make(registry, 512)
		for _, family := range []func(registry){
			addChoices, addComparisons, addArithmetic, addNumbers, addText, addLike,
			addRegexps, addFormats, addEncodings, addDateArithmetic, addDateParts, addDates, addTimeFormats,
			addLists, addRanges, addStructs, addMaps, addJSON,
		} {
			family(registered.all)
		}
	})
	return registered.all
}

func overloads(name string) []*overload { return functions()[name] }

func (o *overload) param(i int) column.Kind { return o.params[min(i, len(o.params)-1)] }

// cost says how far some arguments are from the parameters.
func (o *overload) cost(args []*expr) (total int) {
	least := len(o.params) - len(o.defaults) - int(bit(o.variadic))
	if len(args) < least || len(args) > len(o.params) && !o.variadic {
		return never
	}
	for i, arg := range args {
		cost := implicitCost(arg, o.param(i))
		if cost == never {
			return never
		}
		total += cost
	}
	return total
}

// candidates returns the overloads that take some arguments, the best first.
func candidates(all []*overload, args []*expr) []*overload {
	fit := slices.DeleteFunc(slices.Clone(all), func(o *overload) bool { return o.cost(args) == never })
	slices.SortStableFunc(fit, func(a, b *overload) int { return a.cost(args) - b.cost(args) })
	return fit
}

// arguments casts args to the parameters, and adds the defaults.
func (o *overload) arguments(args []*expr) (cast []*expr, err error) {
	cast = make([]*expr, len(args))
	for i, arg := range args {
		if cast[i], err = Cast(arg, implicitType(arg, o.param(i)), false); err != nil {
			return nil, err
		}
	}
	if missing := len(o.params) - len(args); missing > 0 && !o.variadic {
		cast = append(cast, o.defaults[len(o.defaults)-missing:]...)
	}
	return cast, nil
}

func (o *overload) call(args []*expr) (e *expr, err error) {
	call := &expr{Form: logical.Call, Type: o.result.Type(), Name: o.name, Args: args}
	if e = call; o.bind != nil {
		if e, err = o.bind(call); err != nil || e != call {
			return e, err
		}
	}
	if len(o.fixed) > 0 && o.isFixed(e) { // a bad pattern is refused before any row is read
		if _, err := o.kernel(e); err != nil {
			return nil, err
		}
	}
	return fold(e), nil
}

// resolved finds again the overload that [Call] picked, whose parameters the arguments now fit.
func resolved(call *expr) (*overload, error) {
	all := overloads(call.Name)
	for _, o := range candidates(all, call.Args) {
		exact := o.name == call.Name && (o.variadic || len(o.params) == len(call.Args))
		for i, arg := range call.Args {
			exact = exact && (o.param(i) == tAny || o.param(i) == arg.Type.Kind)
		}
		if exact {
			return o, nil
		}
	}
	return nil, mismatch(call.Name, all, call.Args)
}

func mismatch(name string, all []*overload, args []*expr) error {
	given := make([]string, len(args))
	for i, arg := range args {
		given[i] = arg.Type.String()
	}
	if len(all) == 0 || isOperator(name) {
		return fmt.Errorf("%s does not apply to %s; add a cast", name, strings.Join(given, " and "))
	}
	forms := make([]string, len(all))
	for i, o := range all {
		forms[i] = o.signature()
	}
	return fmt.Errorf("%s takes %s, not (%s)", name, strings.Join(forms, " or "), strings.Join(given, ", "))
}

func (o *overload) signature() string {
	params := make([]string, len(o.params))
	for i, kind := range o.params {
		if params[i] = "any"; kind != tAny {
			params[i] = kind.String()
		}
		if i >= len(o.params)-len(o.defaults) {
			params[i] = "[" + params[i] + "]"
		}
	}
	if o.variadic {
		params[len(params)-1] += "..."
	}
	return "(" + strings.Join(params, ", ") + ")"
}
