// Package scalar gives types to the expressions of a query, and works them out
// for batches of rows. The meaning of each function is DuckDB's.
package scalar

import (
	"errors"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/table/column"
)

// Call picks the overload of a function or operator, and casts its arguments.
func Call(name string, args ...*logical.Expr) (*logical.Expr, error) {
	return nil, errors.ErrUnsupported
}

// Cast returns e as another type. With try, what cannot be cast becomes NULL.
func Cast(e *logical.Expr, to column.Type, try bool) (*logical.Expr, error) {
	return nil, errors.ErrUnsupported
}

// Unify casts expressions to one type.
func Unify(exprs ...*logical.Expr) ([]*logical.Expr, error) { return nil, errors.ErrUnsupported }

// Names lists the functions.
func Names() []string { return nil }

// Known reports whether there is a function of that name.
func Known(name string) bool { return false }

// Volatile reports whether e may differ between two evaluations.
func Volatile(e *logical.Expr) bool { return false }

// Strict reports whether a call is NULL whenever any argument is.
func Strict(name string) bool { return false }

// MayFail reports whether e may raise an error for some row.
func MayFail(e *logical.Expr) bool { return false }

// Eval returns the value of an expression that names no column.
func Eval(e *logical.Expr) (column.Value, error) { return column.Value{}, errors.ErrUnsupported }

// A Program works out some expressions.
type Program struct{}

// Compile prepares expressions over some columns.
func Compile(exprs []*logical.Expr, input []logical.Column) (*Program, error) {
	return nil, errors.ErrUnsupported
}

// Run returns a vector for each expression.
func (p *Program) Run(b *column.Batch) ([]*column.Vector, error) { return nil, errors.ErrUnsupported }

// A Test picks rows by a condition.
type Test struct{}

// CompileTest prepares a condition over some columns.
func CompileTest(e *logical.Expr, input []logical.Column) (*Test, error) {
	return nil, errors.ErrUnsupported
}

// Select returns those of the rising positions where the condition is true.
func (t *Test) Select(b *column.Batch, rows []int32) ([]int32, error) {
	return nil, errors.ErrUnsupported
}
