// Package logical holds a query as a tree of relational operators. The binder
// makes it, the optimiser rewrites it, and tasks run fragments of it.
package logical

import (
	"math"
	"slices"

	"example.com/drover/functions/table/column"
)

// An ID names a column throughout a query. One operator makes it, and those
// above pass it on unchanged.
type ID int32

// A Column is an output of an operator.
type Column struct {
	ID   ID          `cbor:"1,keyasint"`
	Type column.Type `cbor:"2,keyasint"`
	Name string      `cbor:"3,keyasint,omitempty"` // for EXPLAIN and messages
}

// Expr returns a reference to the column.
func (c Column) Expr() *Expr { return &Expr{Form: Ref, Type: c.Type, Column: c.ID, Name: c.Name} }

// Position returns the index of a column in a list, or -1.
func Position(columns []Column, id ID) int {
	return slices.IndexFunc(columns, func(c Column) bool { return c.ID == id })
}

// Types returns the types of some columns.
func Types(columns []Column) []column.Type {
	types := make([]column.Type, len(columns))
	for i, c := range columns {
		types[i] = c.Type
	}
	return types
}

// A Form is a kind of expression.
type Form uint8

// The forms. The optimiser turns the last three into joins.
const (
	Ref     Form = iota // Column; in a subquery it may be of any query around it
	Literal             // Value
	Call                // Name of Args
	Scalar              // the one value of Query, NULL if it has no row, an error if it has more
	Exists              // whether Query has a row
	Any                 // Args[0] Name ANY (Query), where Name compares and both sides have one type
)

// The names of the calls that the optimiser knows. Arguments that are compared
// or chosen between have one type, apart from a decimal's precision.
const (
	And, Or        = "and", "or" // two or more arguments
	Not            = "not"
	Equal, Unequal = "=", "<>"
	Less, AtMost   = "<", "<="
	More, AtLeast  = ">", ">="
	Same           = "is not distinct from"
	IsNull         = "is null"
	In             = "in"   // the first argument equals one of the others
	Like           = "like" // text, pattern and perhaps an escape
	Case           = "case" // condition, result, condition, result..., otherwise
	Coalesce       = "coalesce"
	Cast, TryCast  = "cast", "try_cast" // to the expression's type
)

// An Expr gives a value for each row. It is never changed once made, so trees may share it.
type Expr struct {
	Form   Form          `cbor:"1,keyasint,omitempty"`
	Type   column.Type   `cbor:"2,keyasint"`
	Column ID            `cbor:"3,keyasint,omitempty"`
	Value  *column.Value `cbor:"4,keyasint,omitempty"`
	Name   string        `cbor:"5,keyasint,omitempty"`
	Args   []*Expr       `cbor:"6,keyasint,omitempty"`
	Query  *Node         `cbor:"7,keyasint,omitempty"`

	// At is 1 more than the offset in the query's text, or 0, for errors.
	At int `cbor:"8,keyasint,omitempty"`
}

// Constant returns a literal.
func Constant(t column.Type, v column.Value) *Expr { return &Expr{Form: Literal, Type: t, Value: &v} }

// Truth returns the literal true or false.
func Truth(b bool) *Expr { return Constant(column.Bool.Type(), column.BoolValue(b)) }

// Test returns a call that gives a boolean, of arguments that need no cast.
func Test(name string, args ...*Expr) *Expr {
	return &Expr{Form: Call, Type: column.Bool.Type(), Name: name, Args: args}
}

// Is reports whether e is a call of that name.
func (e *Expr) Is(name string) bool { return e.Form == Call && e.Name == name }

// Equal reports whether two expressions are written alike.
func (e *Expr) Equal(f *Expr) bool {
	switch {
	case e == nil || f == nil || e == f:
		return e == f
	case e.Form != f.Form || !e.Type.Equal(f.Type):
		return false
	case e.Form == Ref:
		return e.Column == f.Column
	case e.Form == Literal:
		a, b := *e.Value, *f.Value
		sameFloat := math.Float64bits(a.Float) == math.Float64bits(b.Float)
		a.Float, b.Float = 0, 0
		return sameFloat && a == b
	}
	return e.Name == f.Name && e.Query == f.Query && slices.EqualFunc(e.Args, f.Args, (*Expr).Equal)
}

// Walk calls fn for e and every expression below it, but not those within subqueries.
func (e *Expr) Walk(fn func(*Expr)) {
	fn(e)
	for _, arg := range e.Args {
		arg.Walk(fn)
	}
}

// Rewrite returns e with each expression replaced by what fn makes of it,
// arguments first. It does not enter subqueries.
func (e *Expr) Rewrite(fn func(*Expr) *Expr) *Expr {
	out := e
	for i, arg := range e.Args {
		if changed := arg.Rewrite(fn); changed != arg {
			if out == e {
				out = new(*e)
				out.Args = slices.Clone(e.Args)
			}
			out.Args[i] = changed
		}
	}
	return fn(out)
}

// An Error is a fault at a place in the query's text.
type Error struct {
	At  int // as in [Expr]
	Err error
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }
