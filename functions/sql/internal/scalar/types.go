package scalar

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/table/column"
)

// never is the cost of a cast that must be asked for.
const never = -1

// implicitCost says how unwillingly an argument is cast for a parameter.
func implicitCost(arg *expr, to column.Kind) int {
	switch from := arg.Type.Kind; {
	case from == to:
		return 0
	case from == tNull && to != tStruct && to != tMap, from == tJSON && to == tText:
		return 1
	case from == tInt && to == tDecimal, from == tFloat && to == tDouble, from == tText && to == tJSON,
		(from == tDate || from == tNanos) && to == tTimestamp, from == tTimestamp && to == tInstant:
		return 2
	case isExact(arg.Type) && to == tDouble, (from == tDate || from == tNanos) && to == tInstant:
		return 3
	case isExact(arg.Type) && to == tFloat:
		return 4
	case isHuge(arg.Type) && to == tInt:
		return 10
	case isUntyped(arg) && to != tDecimal && to < tList && !wouldRound(arg, to.Type()):
		return 20
	case to == tAny:
		return 30
	}
	return never
}

// implicitType returns the type that an argument takes for a parameter.
func implicitType(arg *expr, to column.Kind) column.Type {
	switch to {
	case tAny, arg.Type.Kind:
		return arg.Type
	case tDecimal:
		return asDecimal(arg)
	case tList:
		return column.ListOf(tNull.Type())
	}
	return to.Type()
}

func isExact(t column.Type) bool { return t.Kind == tInt || t.Kind == tDecimal }

// isHuge reports whether t stands for DuckDB's HUGEINT, as a sum of integers does.
func isHuge(t column.Type) bool { return t.Precision == column.MaxDigits && t.Scale == 0 }

// isUntyped reports whether e is a text literal, which may be read as any type.
func isUntyped(e *expr) bool { return isLiteral(e) && e.Type.Kind == tText }

// The digits of integers. A literal has 32 bits if that is enough.
const intDigits, literalDigits = 19, 10

func asDecimal(e *expr) column.Type {
	switch {
	case e.Type.Kind == tDecimal:
		return e.Type
	case isLiteral(e) && math.MinInt32 <= e.Value.Int && e.Value.Int <= math.MaxInt32:
		return column.DecimalOf(literalDigits, 0)
	}
	return column.DecimalOf(intDigits, 0)
}

// wholeDigits returns how many digits an exact type has before the point.
func wholeDigits(t column.Type) int {
	if t.Kind == tInt {
		return intDigits
	}
	return int(t.Precision) - int(t.Scale)
}

// Unify casts expressions to one type, as for CASE, UNION and VALUES. A text
// literal takes the others' type.
func Unify(exprs ...*logical.Expr) ([]*logical.Expr, error) {
	t, err := commonType(exprs, choosing)
	if err != nil {
		return nil, err
	}
	return castAll(exprs, t)
}

func castAll(exprs []*expr, to column.Type) (cast []*expr, err error) {
	cast = make([]*expr, len(exprs))
	for i, e := range exprs {
		if cast[i], err = Cast(e, to, false); err != nil {
			return nil, err
		}
	}
	return cast, nil
}

// A purpose is why values need one type.
type purpose uint8

const (
	choosing purpose = iota // a decimal gives up its last places to keep its first
	ordering                // a decimal keeps its last places
	equating                // and text is read as the other side's type
)

func commonType(exprs []*expr, why purpose) (t column.Type, err error) {
	decimals := slices.ContainsFunc(exprs, func(e *expr) bool { return e.Type.Kind == tDecimal })
	for _, e := range exprs {
		next := e.Type
		if isUntyped(e) {
			continue
		} else if decimals && next.Kind == tInt {
			next = asDecimal(e)
		}
		both, ok := wider(t, next, why)
		if !ok {
			return t, fmt.Errorf("%s and %s have no common type; add a cast", t, e.Type)
		}
		t = both
	}
	if t.Kind == tNull && slices.ContainsFunc(exprs, isUntyped) {
		return tText.Type(), nil
	}
	return t, nil
}

// wider returns the type that holds the values of two others.
func wider(a, b column.Type, why purpose) (column.Type, bool) {
	if a.Kind > b.Kind {
		a, b = b, a
	}
	isMoment := func(t column.Type) bool { return t.Kind >= tDate && t.Kind <= tInstant && t.Kind != tTime }
	isText := func(t column.Type) bool { return t.Kind == tText || t.Kind == tJSON }
	switch {
	case a.Kind == tNull, a.Equal(b):
		return b, true
	case isExact(a) && b.Kind == tDecimal:
		whole, scale := max(wholeDigits(a), wholeDigits(b)), int(max(a.Scale, b.Scale))
		if why == choosing && a.Kind == tDecimal && !isHuge(a) && !isHuge(b) {
			scale = min(scale, column.MaxDigits-whole)
		}
		return column.DecimalOf(whole+scale, scale), true
	case (a.Kind == tBool || a.IsNumber()) && b.IsNumber(), isMoment(a) && isMoment(b):
		return b, true
	case isText(a) && isText(b), why == equating && isText(b):
		return a, true
	case why == equating && isText(a):
		return b, true
	case a.Kind == b.Kind && a.IsNested():
		return widerParts(a, b, why)
	}
	return a, false
}

// widerParts matches the members of structs by name, unless one has no names.
func widerParts(a, b column.Type, why purpose) (_ column.Type, ok bool) {
	if isPositional(a) {
		a, b = b, a
	}
	if isPositional(b) && len(a.Fields) != len(b.Fields) {
		return a, false
	}
	a.Fields = slices.Clone(a.Fields)
	for i, field := range b.Fields {
		if !isPositional(b) {
			i = member(a, field.Name)
		}
		if i < 0 {
			a.Fields = append(a.Fields, field)
		} else if a.Fields[i].Type, ok = wider(a.Fields[i].Type, field.Type, why); !ok {
			return a, false
		}
	}
	return a, true
}

func isPositional(t column.Type) bool { return len(t.Fields) == 0 || t.Fields[0].Name == "" }

// member returns the position of a struct's member, or -1. Case only settles ties.
func member(t column.Type, name string) int {
	if i := slices.IndexFunc(t.Fields, func(f column.Field) bool { return f.Name == name }); i >= 0 {
		return i
	}
	return slices.IndexFunc(t.Fields, func(f column.Field) bool { return strings.EqualFold(f.Name, name) })
}

// comparands casts expressions so that they can be compared. Where it can it
// leaves a column as it is, for its statistics to be of use.
func comparands(args []*expr, why purpose) ([]*expr, error) {
	if narrowed, ok := narrowLiterals(args); ok {
		return narrowed, nil
	}
	t, err := commonType(args, why)
	if err != nil {
		return nil, err
	} else if slices.ContainsFunc(args, func(e *expr) bool { return wouldRound(e, t) }) {
		t = tDouble.Type()
	}
	cast, err := castAll(args, t)
	for i := range cast {
		if own := args[i].Type; own.Kind == tDecimal && t.Kind == tDecimal && own.Scale == t.Scale {
			cast[i] = args[i]
		}
	}
	return cast, err
}

// wouldRound reports whether e is a text literal, as a parameter is, with more
// places than an exact type. DuckDB rounds it, so that 2 = '1.5'; here it is read as a double.
func wouldRound(e *expr, t column.Type) bool {
	if !isUntyped(e) || !isExact(t) {
		return false
	}
	text := strings.TrimSpace(e.Value.Text)
	written, isNumber := parseFloat(text, tDouble.Type())
	rounded, fits := parseExact(text, t)
	return isNumber && fits && rounded.Digits().Float(int(t.Scale)) != written.Float
}

// narrowLiterals gives all literals the type of the one other argument, if that changes no answer.
func narrowLiterals(args []*expr) ([]*expr, bool) {
	at := slices.IndexFunc(args, func(e *expr) bool { return !isLiteral(e) })
	if at < 0 || !allLiterals(args[at+1:]) {
		return nil, false
	}
	t, narrowed := args[at].Type, slices.Clone(args)
	for i, arg := range args {
		if i == at {
			continue
		}
		from := arg.Type
		numbers := isExact(t) && from.IsNumber() && from.Kind != tFloat
		moments := (t.Kind == tDate || t.Kind == tTimestamp) && (from.Kind == tTimestamp || from.Kind == tInstant)
		if !numbers && !moments && !from.Equal(t) {
			return nil, false
		}
		there, err := Cast(arg, t, false)
		if err != nil {
			return nil, false
		}
		const doubleDigits = 15 // no two decimals of so many are one double
		back, err := Cast(there, from, false)
		if err != nil || !back.Equal(arg) || from.Kind == tDouble && !there.Value.Digits().Fits(doubleDigits) {
			return nil, false
		}
		narrowed[i] = there
	}
	return narrowed, true
}
