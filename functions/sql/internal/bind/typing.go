package bind

import (
	"errors"
	"fmt"
	"slices"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/scalar"
	"example.com/drover/functions/table/column"
)

// must fails with any error about some operands. If a stray cell gave one of
// their columns its type, it says which.
func (b *binder) must(at int, err error, operands ...*expr) {
	if err == nil {
		return
	}
	if placed, ok := errors.AsType[*logical.Error](err); ok && placed.At > 0 {
		at = placed.At
	}
	var odd *expr
	for _, operand := range operands {
		operand.Walk(func(e *expr) {
			if odd == nil && e.Form == logical.Ref && b.because[e.Column] != "" {
				odd = e
			}
		})
	}
	if odd != nil {
		err = fmt.Errorf("%w; the column %q is %s: %s", err, odd.Name, odd.Type, b.because[odd.Column])
	}
	logical.Fail(at, "%w", err)
}

// located gives a place to a call that has none.
func located(at int, e *expr) *expr {
	if e.Form == logical.Call && e.At == 0 {
		e = new(*e)
		e.At = at
	}
	return e
}

func (b *binder) call(at int, name string, args ...*expr) *expr {
	e, err := scalar.Call(name, args...)
	b.must(at, err, args...)
	if e.Type.IsNested() {
		b.checkType(at, e.Type)
	}
	return located(at, e)
}

func (b *binder) cast(at int, e *expr, to column.Type) *expr { return b.convert(at, e, to, false) }

func (b *binder) convert(at int, e *expr, to column.Type, try bool) *expr {
	converted, err := scalar.Cast(e, to, try)
	b.must(at, err, e)
	if converted == e {
		return e
	}
	return located(at, converted)
}

func (b *binder) unify(at int, exprs ...*expr) []*expr {
	unified, err := scalar.Unify(exprs...)
	b.must(at, err, exprs...)
	return unified
}

// fold returns e as a literal, if it has the same value for every row and run.
func (b *binder) fold(at int, e *expr) *expr {
	if e.Form == logical.Literal || readsRows(e) || readsClock(e) || scalar.Volatile(e) {
		return e
	}
	b.spend(at, b.measure(e).size)
	v, err := scalar.Eval(e)
	b.must(at, err)
	return logical.Constant(e.Type, v)
}

func readsClock(e *expr) bool { return e.Is("now") || slices.ContainsFunc(e.Args, readsClock) }
