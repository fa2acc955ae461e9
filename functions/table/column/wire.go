package column

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"unsafe"
)

// Encode appends a batch of any length to whole words, for an exchange or a spill.
// Types are left out, and numbers are little-endian, as on every platform that Drover has.
//
// After the number of rows, each column has a word for its storage and whether
// it has NULLs, their marks, and its values. Integers are their distances from the
// least, in as few bytes as hold those. Texts are their lengths and then their
// bytes. Everything is padded to whole words, so a reader uses most of it in place.
func Encode(dst []byte, b *Batch) []byte {
	dst = binary.LittleEndian.AppendUint64(dst, uint64(b.Len))
	for _, v := range b.Columns {
		held := v.Held
		if held == Codes && len(v.Dict.Texts) > b.Len/4 {
			held = Texts
		}
		dst = binary.LittleEndian.AppendUint64(dst, uint64(held)<<1|uint64(Bit(v.HasNulls())))
		dst = appendSlice(dst, v.Nulls, nil)
		switch held {
		case Ints:
			dst = appendInts(dst, v.Ints, v.Nulls)
		case Floats:
			dst = appendSlice(dst, v.Floats, v.Nulls)
		case Wides:
			dst = appendSlice(dst, v.Wides, v.Nulls)
		case Codes:
			dst = binary.LittleEndian.AppendUint64(appendSlice(dst, v.Codes, v.Nulls), uint64(len(v.Dict.Texts)))
			dst = appendTexts(dst, &Vector{Held: Texts, Texts: v.Dict.Texts})
		default:
			dst = appendTexts(dst, v)
		}
	}
	return dst
}

const word = 8

func padding(size int) int { return -size & (word - 1) }

// appendSlice zeroes the places of NULLs, so that equal rows give equal bytes.
func appendSlice[T any](dst []byte, s []T, nulls []bool) []byte {
	start, size := len(dst), int(unsafe.Sizeof(*new(T)))
	dst = append(dst, unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*size)...)
	for i, null := range nulls {
		if null {
			clear(dst[start+i*size:][:size])
		}
	}
	return append(dst, make([]byte, padding(len(s)*size))...)
}

func appendInts(dst []byte, values []int64, nulls []bool) []byte {
	least, most := int64(math.MaxInt64), int64(math.MinInt64)
	for i, n := range values {
		if len(nulls) == 0 || !nulls[i] {
			least, most = min(least, n), max(most, n)
		}
	}
	width := (bits.Len64(uint64(max(most, least)-least)) + 7) / 8
	dst = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(dst, uint64(least)), uint64(width))
	switch width {
	case 0:
		return dst
	case 1:
		return appendDistances[uint8](dst, values, nulls, least)
	case 2:
		return appendDistances[uint16](dst, values, nulls, least)
	case 3, 4:
		return appendDistances[uint32](dst, values, nulls, least)
	}
	return appendDistances[uint64](dst, values, nulls, least)
}

type distance interface {
	uint8 | uint16 | uint32 | uint64
}

func appendDistances[T distance](dst []byte, values []int64, nulls []bool, least int64) []byte {
	start, size := len(dst), len(values)*int(unsafe.Sizeof(T(0)))
	dst = append(dst, make([]byte, size+padding(size))...)
	distances := unsafe.Slice((*T)(unsafe.Pointer(&dst[start])), len(values))
	for i, n := range values {
		distances[i] = T(n - least)
	}
	for i, null := range nulls {
		if null {
			distances[i] = 0
		}
	}
	return dst
}

func appendTexts(dst []byte, v *Vector) []byte {
	start, n := len(dst), v.Len()
	dst = append(dst, make([]byte, 4*n+padding(4*n))...)
	for i := range n {
		if !v.IsNull(i) {
			text := v.Text(i)
			binary.LittleEndian.PutUint32(dst[start+4*i:], uint32(len(text)))
			dst = append(dst, text...)
		}
	}
	return append(dst, make([]byte, padding(len(dst)-start))...)
}

// A Decoder reads batches of columns of some types.
type Decoder struct {
	batch Batch
	data  []byte
}

// NewDecoder returns a decoder.
func NewDecoder(types []Type) *Decoder {
	d := &Decoder{}
	for _, t := range types {
		d.batch.Columns = append(d.batch.Columns, &Vector{Type: t})
	}
	return d
}

// Decode returns what [Encode] wrote, which it trusts. The batch borrows from
// data, and is valid until the next call.
func (d *Decoder) Decode(data []byte) *Batch {
	if d.data = data; uintptr(unsafe.Pointer(unsafe.SliceData(data)))%word != 0 {
		d.data = slices.Clone(data)
	}
	n := int(take[uint64](d, 1)[0])
	for _, v := range d.batch.Columns {
		head := take[uint64](d, 1)[0]
		v.Held, v.Nulls = Storage(head>>1), take[bool](d, n*int(head&1))
		last := v.Dict
		switch v.Dict = nil; v.Held {
		case Ints:
			v.Ints = d.ints(Resize(v.Ints, n))
		case Floats:
			v.Floats = take[float64](d, n)
		case Wides:
			v.Wides = take[Wide](d, n)
		case Codes:
			v.Codes = take[int32](d, n)
			v.Texts = d.texts(v.Texts, int(take[uint64](d, 1)[0]))
			if v.Dict = last; last == nil || !slices.Equal(last.Texts, v.Texts) {
				v.Dict = NewDict(v.Texts)
			}
		default:
			v.Texts = d.texts(v.Texts, n)
		}
	}
	d.batch.Len = n
	return &d.batch
}

// NewDict returns a dictionary of copies of some texts.
func NewDict(texts []string) *Dict {
	var arena Arena
	dict := &Dict{make([]string, len(texts))}
	for i, text := range texts {
		dict.Texts[i] = arena.Keep(text)
	}
	return dict
}

func take[T any](d *Decoder, n int) []T {
	if n == 0 {
		return nil
	}
	size := n * int(unsafe.Sizeof(*new(T)))
	s := unsafe.Slice((*T)(unsafe.Pointer(&d.data[0])), n)
	d.data = d.data[size+padding(size):]
	return s
}

func (d *Decoder) ints(dst []int64) []int64 {
	head := take[int64](d, 2)
	switch least := head[0]; head[1] {
	case 0:
		for i := range dst {
			dst[i] = least
		}
	case 1:
		addDistances(dst, take[uint8](d, len(dst)), least)
	case 2:
		addDistances(dst, take[uint16](d, len(dst)), least)
	case 3, 4:
		addDistances(dst, take[uint32](d, len(dst)), least)
	default:
		addDistances(dst, take[uint64](d, len(dst)), least)
	}
	return dst
}

func addDistances[T distance](dst []int64, distances []T, least int64) {
	for i, distance := range distances[:len(dst)] {
		dst[i] = least + int64(distance)
	}
}

func (d *Decoder) texts(dst []string, n int) []string {
	dst = Resize(dst, n)
	lengths, at := take[uint32](d, n), 0
	all := Borrow(d.data)
	for i, length := range lengths {
		dst[i] = all[at : at+int(length)]
		at += int(length)
	}
	d.data = d.data[at+padding(at):]
	return dst
}
