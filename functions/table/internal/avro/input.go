package avro

import (
	"cmp"
	"encoding/binary"
	"errors"

	"example.com/drover/functions/table/column"
)

var errShort = errors.New("its data ends within a value")

// An input is encoded data. After an error it gives zeros.
type input struct {
	data []byte
	err  error

	// items is how many more may be read. One may take no bytes, so their counts alone set no limit.
	items int64
}

func newInput(data []byte) *input { return &input{data: data, items: 1<<20 + 4*int64(len(data))} }

func (in *input) fail(err error) { in.data, in.err = nil, cmp.Or(in.err, err) }

func (in *input) long() int64 {
	n, size := binary.Varint(in.data)
	if size <= 0 {
		in.fail(errShort)
		return 0
	}
	in.data = in.data[size:]
	return n
}

// fixed borrows n bytes.
func (in *input) fixed(n int64) string {
	if n < 0 || n > int64(len(in.data)) {
		in.fail(errShort)
		return ""
	}
	s := column.Borrow(in.data[:n])
	in.data = in.data[n:]
	return s
}

func (in *input) text() string { return in.fixed(in.long()) }

// index reads a position among n.
func (in *input) index(n int) (int, bool) {
	i := in.long()
	if i < 0 || i >= int64(n) {
		in.fail(errors.New("it has a symbol or a union's branch that the schema lacks"))
	}
	return int(i), in.err == nil
}

// repeat calls fn so many times, or until there is an error.
func (in *input) repeat(count int64, fn func()) {
	if in.items -= count; count < 0 || in.items < 0 {
		in.fail(errors.New("it counts more values than it has bytes for"))
	}
	for ; count > 0 && in.err == nil; count-- {
		fn()
	}
}

// each calls fn to read each item of an array or a map.
func (in *input) each(fn func()) {
	for count := in.long(); count != 0; count = in.long() {
		if count < 0 { // their size follows
			count = -count
			in.long()
		}
		in.repeat(count, fn)
	}
}
