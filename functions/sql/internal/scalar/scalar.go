// Package scalar gives types to the expressions of a query, and works them out
// for batches of rows. The meaning of each function is DuckDB's.
//
// A function is a line in its family's file: names, parameters, result, and a
// body from one of the makers in kernel.go.
package scalar

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/table/column"
)

type (
	expr   = logical.Expr
	value  = column.Value
	vector = column.Vector
	wide   = column.Wide
)

// Call picks the overload of a function or operator, and casts its arguments.
// What it returns may be a literal, an argument, or a call by another name.
func Call(name string, args ...*logical.Expr) (*logical.Expr, error) {
	all := overloads(name)
	if all == nil {
		return nil, fmt.Errorf("there is no function %s", name)
	}
	var first error
	for _, o := range candidates(all, args) {
		// Only a failure to read a text literal as one type leaves others to try.
		cast, err := o.arguments(args)
		if err == nil {
			return o.call(cast)
		}
		first = cmp.Or(first, err)
	}
	return nil, cmp.Or(first, mismatch(name, all, args))
}

// Names lists the functions, without the operators.
func Names() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(functions())), func(name string) bool {
		return isOperator(name) || strings.Contains(name, " ")
	})
}

func isOperator(name string) bool { return name[0] < 'a' || name[0] > 'z' }

// Known reports whether there is a function or operator of that name.
func Known(name string) bool { return overloads(name) != nil }

// Volatile reports whether e may differ between two evaluations.
func Volatile(e *logical.Expr) bool {
	return e.Form == logical.Call && (isVolatile(e.Name) || slices.ContainsFunc(e.Args, Volatile))
}

func isVolatile(name string) bool {
	return slices.ContainsFunc(overloads(name), func(o *overload) bool { return o.volatile })
}

// Strict reports whether a call is NULL whenever any argument is.
func Strict(name string) bool {
	all := overloads(name)
	return name == logical.Cast || name == logical.TryCast ||
		all != nil && !slices.ContainsFunc(all, func(o *overload) bool { return o.lenient })
}

// MayFail reports whether e may raise an error for some row. Overflow in
// arithmetic does not count.
func MayFail(e *logical.Expr) bool {
	switch {
	case e.Form != logical.Call:
		return e.Form == logical.Scalar
	case slices.ContainsFunc(e.Args, MayFail):
		return true
	case e.Name == logical.Cast:
		return castMayFail(e.Args[0].Type, e.Type)
	case e.Name == logical.TryCast:
		return false
	}
	o, err := resolved(e)
	return err != nil || o.fails || !o.isFixed(e)
}

// Eval returns the value of an expression that names no column.
func Eval(e *logical.Expr) (column.Value, error) {
	if isLiteral(e) {
		return *e.Value, nil
	}
	root := newScope(nil)
	result, err := root.step(e, 0)
	if err == nil {
		err = root.run(1)
	}
	if err != nil {
		return value{}, err
	}
	v := result.out.Value(0)
	v.Text = strings.Clone(v.Text)
	return v, nil
}

// fold makes a literal of a call of literals. One that fails is left as it is,
// since no row may reach it.
func fold(e *expr) *expr {
	if e.Form != logical.Call || len(e.Args) == 0 || !allLiterals(e.Args) || isVolatile(e.Name) {
		return e
	}
	v, err := Eval(e)
	if err != nil {
		return e
	}
	literal := logical.Constant(e.Type, v)
	literal.At = e.At
	return literal
}

func isLiteral(e *expr) bool { return e.Form == logical.Literal }
func isNull(e *expr) bool    { return isLiteral(e) && e.Value.Null }

func allLiterals(args []*expr) bool {
	return !slices.ContainsFunc(args, func(e *expr) bool { return !isLiteral(e) })
}

func textLiteral(s string) *expr { return logical.Constant(tText.Type(), value{Text: s}) }
func intLiteral(n int64) *expr   { return logical.Constant(tInt.Type(), value{Int: n}) }

// placed gives an error a place in the query's text, if one is known.
func placed(at int, err error) error {
	if at == 0 {
		return err
	}
	return &logical.Error{At: at, Err: err}
}
