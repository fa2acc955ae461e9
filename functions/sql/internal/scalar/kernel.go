package scalar

import (
	"slices"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/table/column"
)

// A kernel works out a call for the rows of a frame.
type kernel func(f *frame)

// A body is how a function is worked out.
type body struct {
	prepare func(call *expr) (kernel, error)

	// fixed lists the arguments that prepare reads as literals. Where a query
	// gives something else, a kernel is prepared for each value that turns up.
	fixed []int

	fails    bool // it may raise an error, other than overflow
	lenient  bool // it is given NULLs; any other is NULL if an argument is
	volatile bool
}

func (b body) takingNulls() body { b.lenient = true; return b }
func (b body) fallible() body    { b.fails = true; return b }
func (b body) safe() body        { b.fails = false; return b }

// batched is the body of a kernel that keeps nothing between calls.
func batched(k kernel) body { return body{prepare: func(*expr) (kernel, error) { return k, nil }} }

// prepared is a body that is made anew for each call in a query, from its types
// and its fixed arguments.
func prepared(build func(call *expr) (body, error), fixed ...int) body {
	return body{fails: true, fixed: fixed, prepare: func(call *expr) (kernel, error) {
		b, err := build(call)
		if err != nil {
			return nil, err
		}
		return b.prepare(call)
	}}
}

// compiled is a body that is made from what one text argument compiles to.
func compiled[T any](at int, compile func(string) (T, error), build func(T) body) body {
	return prepared(func(call *expr) (body, error) {
		made, err := compile(call.Args[at].Value.Text)
		if err != nil {
			return body{}, err
		}
		return build(made), nil
	}, at)
}

func (b body) isFixed(call *expr) bool {
	return !slices.ContainsFunc(b.fixed, func(i int) bool { return !isLiteral(call.Args[i]) })
}

func (b body) kernel(call *expr) (kernel, error) {
	switch {
	case !b.isFixed(call):
		return varying(b, call), nil
	case !b.lenient && slices.ContainsFunc(call.Args, isNull):
		return func(f *frame) { f.reset(f.call.Type.Storage()) }, nil
	}
	return b.prepare(call)
}

// maxVariants is how many kernels a call keeps for the values of its fixed arguments.
const maxVariants = 256

// varying works row by row, with a kernel prepared for that row's fixed arguments.
func varying(b body, call *expr) kernel {
	variants := map[string]*frame{}
	var row column.Batch
	var key []byte
	return eachValue(func(f *frame, args []value) value {
		key = key[:0]
		for _, i := range b.fixed {
			key = column.Pack(key, call.Args[i].Type, args[i])
		}
		variant := variants[string(key)]
		if variant == nil {
			fixed, rest := *call, string(key)
			fixed.Args = slices.Clone(call.Args)
			for _, i := range b.fixed {
				fixed.Args[i] = &expr{Form: logical.Literal, Type: call.Args[i].Type, Value: new(value)}
				*fixed.Args[i].Value, rest = column.Unpack(rest, call.Args[i].Type)
			}
			var err error
			if variant, err = newFrame(&fixed, b, f.at); err != nil {
				f.err = err
				return value{}
			}
			if len(variants) == maxVariants {
				clear(variants)
			}
			variants[string(key)] = variant
		}
		row.Slice(&column.Batch{Columns: f.args}, f.row, f.row+1)
		out, err := variant.run(row.Columns, 1)
		if f.err = err; err != nil || !f.grow(variant.grown, 1) {
			return value{}
		}
		v := out.Value(0)
		v.Text = f.arena.Keep(v.Text)
		return v
	})
}

// A cell is a value as a vector holds it. Any decimal may be read or made as a wide.
type cell interface {
	int64 | float64 | string | wide
}

// slot returns the slice of a vector that holds cells of a type.
func slot[T cell](v *vector) (*[]T, column.Storage) {
	var slice any
	var held column.Storage
	switch any((*T)(nil)).(type) {
	case *int64:
		slice, held = &v.Ints, column.Ints
	case *float64:
		slice, held = &v.Floats, column.Floats
	case *string:
		slice, held = &v.Texts, column.Texts
	default:
		slice, held = &v.Wides, column.Wides
	}
	return slice.(*[]T), held
}

// cells returns the values of an argument.
func cells[T cell](f *frame, i int) []T {
	slice, held := slot[T](f.args[i])
	if held != f.args[i].Held {
		slice, _ = slot[T](spread(&f.plain[i], f.args[i]))
	}
	return (*slice)[:f.n]
}

// spread fills dst with the texts of codes, or the wides of narrow numbers.
func spread(dst, src *vector) *vector {
	if src.Held == column.Codes {
		return src.Plain(dst)
	}
	dst.Reset(src.Type, column.Wides, len(src.Ints))
	for i, n := range src.Ints {
		dst.Wides[i] = column.Widen(n)
	}
	return dst
}

// results returns the places for a kernel's results.
func results[T cell](f *frame) []T {
	slice, held := slot[T](&f.own)
	f.reset(held)
	return *slice
}

// The makers of bodies from functions of one row, which never see a NULL. A
// pure function cannot fail. A checked one has the frame, to fail or give NULL.

func pure1[A, R cell](fn func(A) R) body {
	return batched(func(f *frame) {
		a, out := cells[A](f, 0), results[R](f)
		for i := range out {
			if !f.own.IsNull(i) {
				out[i] = fn(a[i])
			}
		}
	})
}

func pure2[A, B, R cell](fn func(A, B) R) body {
	return checked2(func(_ *frame, a A, b B) R { return fn(a, b) }).safe()
}

func pure3[A, B, C, R cell](fn func(A, B, C) R) body {
	return checked3(func(_ *frame, a A, b B, c C) R { return fn(a, b, c) }).safe()
}

func test1[A cell](fn func(A) bool) body { return pure1(func(a A) int64 { return bit(fn(a)) }) }
func test2[A cell](fn func(A, A) bool) body {
	return pure2(func(a, b A) int64 { return bit(fn(a, b)) })
}

func checked1[A, R cell](fn func(*frame, A) R) body {
	return failing(func(f *frame) {
		a, out := cells[A](f, 0), results[R](f)
		for i := range f.rows {
			out[i] = fn(f, a[i])
		}
	})
}

func checked2[A, B, R cell](fn func(*frame, A, B) R) body {
	return failing(func(f *frame) {
		a, b, out := cells[A](f, 0), cells[B](f, 1), results[R](f)
		for i := range f.rows {
			out[i] = fn(f, a[i], b[i])
		}
	})
}

func checked3[A, B, C, R cell](fn func(*frame, A, B, C) R) body {
	return failing(func(f *frame) {
		a, b, c, out := cells[A](f, 0), cells[B](f, 1), cells[C](f, 2), results[R](f)
		for i := range f.rows {
			out[i] = fn(f, a[i], b[i], c[i])
		}
	})
}

// general is the slowest maker, for any number of arguments of any type.
func general(fn func(f *frame, args []value) value) body { return failing(eachValue(fn)) }

func eachValue(fn func(f *frame, args []value) value) kernel {
	return func(f *frame) {
		f.reset(f.call.Type.Storage())
		f.values = column.Resize(f.values, len(f.args))
		for i := range f.rows {
			for a, arg := range f.args {
				f.values[a] = arg.Value(i)
			}
			if v := fn(f, f.values); !f.own.IsNull(i) {
				f.own.Set(i, v)
			}
		}
	}
}

func failing(k kernel) body { return batched(k).fallible() }

// bit compiles to an instruction that does not branch.
func bit(b bool) int64 {
	if b {
		return 1
	}
	return 0
}
