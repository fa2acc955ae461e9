package scalar

import (
	"fmt"
	"strings"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/table/column"
)

// A frame is a call at work: its arguments, its result, and the memory that it reuses.
type frame struct {
	call    *expr
	at      int
	kernel  kernel
	lenient bool
	try     bool // a failure gives NULL

	args   []*vector
	n, row int
	err    error

	out       *vector // own or view
	own, view vector

	plain  []vector // of the arguments
	values []value
	parts  []value
	buf    []byte
	arena  column.Arena
	grown  int64
}

func newFrame(call *expr, b body, at int) (*frame, error) {
	k, err := b.kernel(call)
	if err != nil {
		return nil, placed(at, err)
	}
	return &frame{call: call, at: at, kernel: k, lenient: b.lenient, plain: make([]vector, len(call.Args))}, nil
}

// run returns the results for n rows, which may borrow from the arguments.
func (f *frame) run(args []*vector, n int) (*vector, error) {
	f.args, f.n, f.err, f.out, f.grown = args, n, nil, &f.own, 0
	f.arena.Reset()
	if f.kernel(f); f.err != nil {
		return nil, f.err
	}
	switch t := f.call.Type; {
	case f.out != &f.own:
	case t.Kind == tFloat:
		for i, x := range f.own.Floats {
			f.own.Floats[i] = float64(float32(x))
		}
	case isExact(t) && f.own.Held == column.Wides:
		narrow(&f.own)
	}
	return f.out, nil
}

// narrow moves decimals to Ints if all of them fit.
func narrow(v *vector) {
	v.Ints = column.Resize(v.Ints, len(v.Wides))
	for i, w := range v.Wides {
		var fits bool
		if v.Ints[i], fits = w.Narrow(); !fits && !v.IsNull(i) {
			return
		}
	}
	v.Held = column.Ints
}

// reset makes room for the results. Unless the call is lenient, they are NULL where an argument is.
func (f *frame) reset(held column.Storage) {
	f.own.Reset(f.call.Type, held, f.n)
	for _, arg := range f.args {
		switch {
		case f.lenient || !arg.HasNulls():
		case !f.own.HasNulls():
			f.own.Nulls = append(f.own.Nulls, arg.Nulls...)
		default:
			nulls := f.own.Nulls[:len(arg.Nulls)]
			for i, null := range arg.Nulls {
				nulls[i] = bit(nulls[i])|bit(null) != 0
			}
		}
	}
}

// relabel makes the first argument the result, under the call's type.
func relabel(f *frame) {
	f.view, f.out = *f.args[0], &f.view
	f.view.Type = f.call.Type
}

// rows yields the rows whose result is not already NULL, until one fails.
func (f *frame) rows(yield func(int) bool) {
	for i := 0; i < f.n && f.err == nil; i++ {
		if f.row = i; !f.own.IsNull(i) && !yield(i) {
			return
		}
	}
}

func (f *frame) argType(i int) column.Type { return f.call.Args[i].Type }

// null makes this row's result NULL, whatever the function returns.
func (f *frame) null() { f.own.SetNull(f.row) }

// fail raises an error that names this row's arguments.
func (f *frame) fail(reason string) {
	if f.try {
		f.null()
		return
	}
	args := make([]string, len(f.args))
	for i, arg := range f.args {
		args[i] = quoted(arg.Type, arg.Value(f.row))
	}
	var err error
	switch name := f.call.Name; {
	case name == logical.Cast:
		err = castError(f.argType(0), f.args[0].Value(f.row), f.call.Type)
	case isOperator(name) && len(args) == 2:
		err = fmt.Errorf("%s %s %s: %s", args[0], name, args[1], reason)
	default:
		err = fmt.Errorf("%s(%s): %s", name, strings.Join(args, ", "), reason)
	}
	f.err = &logical.Error{At: f.at, Err: err}
}

// check fails for an error that is not nil.
func (f *frame) check(err error) {
	if err != nil {
		f.fail(err.Error())
	}
}

// fits fails for a result that is out of range.
func (f *frame) fits(ok bool) {
	if !ok {
		f.fail("the result overflows " + f.call.Type.String())
	}
}

// quoted returns a value as an error shows it.
func quoted(t column.Type, v value) string {
	const most = 80
	s := column.String(t, v)
	if len(s) > most {
		s = strings.ToValidUTF8(s[:most], "") + "..."
	}
	if v.Null || t.Kind <= tDouble || t.IsNested() {
		return s
	}
	return "'" + s + "'"
}

// maxBytes limits one value, and also what a function such as repeat adds to a batch.
const (
	maxBytes = 256 << 20
	tooLarge = "the results would take more than 256 MiB for one batch of rows"
)

// grow asks for room for some pieces of a size, and fails if they are too many.
func (f *frame) grow(pieces, size int64) bool {
	if pieces > 0 && size > 0 {
		if pieces > (maxBytes-f.grown)/size {
			f.fail(tooLarge)
			return false
		}
		f.grown += pieces * size
	}
	return true
}

// keep returns a text that was made by appending to f.buf[:0].
func (f *frame) keep(made []byte) string {
	if f.buf = made; len(made) > maxBytes {
		f.fail(tooLarge)
		return ""
	}
	return f.arena.Keep(column.Borrow(made))
}
