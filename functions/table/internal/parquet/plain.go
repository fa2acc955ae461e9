package parquet

import (
	"encoding/binary"
	"errors"

	"github.com/parquet-go/bitpack/unsafecast"
	spec "github.com/parquet-go/parquet-go/format"

	"example.com/drover/functions/table/column"
)

var errShort = errors.New("a page ends before its values do")

// A pick chooses among the next span values: all of them if at is nil, or else
// those at the positions at[i]-first, which never fall.
type pick struct {
	span  int
	at    []int32
	first int32
}

func (p pick) len() int {
	if p.at == nil {
		return p.span
	}
	return len(p.at)
}

func (p pick) position(i int) int {
	if p.at == nil {
		return i
	}
	return int(p.at[i] - p.first)
}

// plain is what is left of a page's values in the PLAIN encoding. Its data has
// [padding] bytes of spare capacity.
type plain struct {
	data   []byte
	bit    int // of the next boolean
	starts []int32
}

// pass moves past n values, and returns their bytes. For byte arrays, starts then
// has the place of each one's length, and the end.
func (p *plain) pass(l *leaf, n int) ([]byte, error) {
	data, size := p.data, n*l.width
	switch l.physical {
	case spec.Boolean:
		if p.bit += n; p.bit > 8*len(data) {
			return nil, errShort
		}
		return data, nil
	case spec.ByteArray:
		if n > len(data)/4 {
			return nil, errShort
		}
		p.starts = column.Resize(p.starts, n+1)
		for i, starts := 0, p.starts[:n]; i < len(starts); i++ {
			if size+4 > len(data) {
				return nil, errShort
			}
			starts[i] = int32(size)
			size += 4 + int(binary.LittleEndian.Uint32(data[size:size+4]))
		}
		p.starts[n] = int32(size)
	}
	if size > len(data) {
		return nil, errShort
	}
	p.data = data[size:]
	return data[:size], nil
}

// take makes v hold some values, whose texts are borrowed from the page.
func (p *plain) take(l *leaf, v *column.Vector, k pick) error {
	bit := p.bit
	data, err := p.pass(l, k.span)
	if err != nil {
		return err
	}
	switch n := k.len(); {
	case l.physical == spec.Boolean:
		v.Reset(l.typ, column.Ints, n)
		for i := range v.Ints {
			at := bit + k.position(i)
			v.Ints[i] = int64(data[at>>3] >> (at & 7) & 1)
		}
	case l.physical == spec.Int64:
		v.Reset(l.typ, column.Ints, n)
		choose(v.Ints, unsafecast.Slice[int64](data), k)
	case l.physical == spec.Double:
		v.Reset(l.typ, column.Floats, n)
		choose(v.Floats, unsafecast.Slice[float64](data), k)
	case l.physical == spec.Float:
		v.Reset(l.typ, column.Floats, n)
		widen(v.Floats, unsafecast.Slice[float32](data), k)
	case l.physical == spec.Int32 && l.unsigned:
		v.Reset(l.typ, column.Ints, n)
		widen(v.Ints, unsafecast.Slice[uint32](data), k)
	case l.physical == spec.Int32:
		v.Reset(l.typ, column.Ints, n)
		widen(v.Ints, unsafecast.Slice[int32](data), k)
	case l.physical == spec.ByteArray:
		v.Reset(l.typ, column.Texts, n)
		all, starts, texts := column.Borrow(data), p.starts, v.Texts
		for i := range texts {
			at := k.position(i)
			texts[i] = all[starts[at]+4 : starts[at+1]]
		}
	case l.typ.Kind == column.Decimal && l.finish == nil:
		v.Reset(l.typ, column.Ints, n)
		width, spare, ints := l.width, (64-8*l.width)&63, v.Ints
		for i := range ints {
			at := k.position(i) * width
			ints[i] = int64(binary.BigEndian.Uint64(data[at:at+8])) >> spare
		}
	default:
		v.Reset(l.typ, column.Texts, n)
		for i := range v.Texts {
			v.Texts[i] = column.Borrow(data[k.position(i)*l.width:][:l.width])
		}
	}
	if l.finish == nil {
		return nil
	}
	return l.finish(v)
}

func choose[T any](dst, src []T, k pick) {
	if k.at == nil {
		copy(dst, src)
		return
	}
	dst = dst[:len(k.at)]
	for i, at := range k.at {
		dst[i] = src[at-k.first]
	}
}

func widen[D int64 | float64, S int32 | uint32 | float32](dst []D, src []S, k pick) {
	if k.at == nil {
		for i, n := range src[:len(dst)] {
			dst[i] = D(n)
		}
		return
	}
	dst = dst[:len(k.at)]
	for i, at := range k.at {
		dst[i] = D(src[at-k.first])
	}
}
