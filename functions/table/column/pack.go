package column

import (
	"encoding/binary"
	"strings"
)

// The first byte of a packed value. They are in the order of a list that has
// ended, a value, and NULL.
const (
	packedEnd byte = iota
	packedValue
	packedNull
)

// Pack appends a value in a form whose bytes compare as [Compare] does, and of
// which no other value's form is a prefix.
//
// The Text of a Struct is its members, packed one after another, and that of a
// List or Map is its elements. So nested values are moved, hashed and sorted as texts are.
func Pack(dst []byte, t Type, v Value) []byte {
	if v.Null {
		return append(dst, packedNull)
	}
	dst = append(dst, packedValue)
	switch storage := t.Storage(); {
	case t.Kind == Struct:
		return append(dst, v.Text...)
	case t.IsNested():
		return append(append(dst, v.Text...), packedEnd)
	case t.Kind == Interval:
		return packInt(packWide(dst, v.Wide.Span().Length()), v.Wide.Hi)
	case storage == Floats:
		return packInt(dst, FloatOrder(v.Float))
	case storage == Wides:
		return packWide(dst, v.Wide)
	case storage == Ints:
		return packInt(dst, v.Int)
	}
	if strings.IndexByte(v.Text, 0) >= 0 {
		v.Text = strings.ReplaceAll(v.Text, "\x00", "\x00\xff")
	}
	return append(append(dst, v.Text...), 0, 0)
}

const signBit = 1 << 63

func packInt(dst []byte, n int64) []byte {
	return binary.BigEndian.AppendUint64(dst, uint64(n)^signBit)
}

func packWide(dst []byte, w Wide) []byte {
	return binary.BigEndian.AppendUint64(packInt(dst, w.Hi), w.Lo)
}

func unpackInt(s string) int64 { return int64(binary.BigEndian.Uint64([]byte(s[:8])) ^ signBit) }

func unpackWide(s string) Wide { return Wide{uint64(unpackInt(s[8:])) ^ signBit, unpackInt(s)} }

// Unpack returns the first value of what [Pack] made, and the rest. The value
// may borrow from it.
func Unpack(packed string, t Type) (v Value, rest string) {
	s := packed[1:]
	switch storage := t.Storage(); {
	case packed[0] == packedNull:
		return NullValue, s
	case t.IsNested():
		rest = Skip(packed, &t)
		return UnpackWhole(packed[:len(packed)-len(rest)], t), rest
	case t.Kind == Interval:
		whole := Wide{Hi: unpackInt(s[16:])}
		micros, _ := unpackWide(s).Add(whole.Span().Length().Neg())
		return Value{Wide: Wide{micros.Lo, whole.Hi}}, s[24:]
	case storage == Floats:
		return Value{Float: FromOrder(unpackInt(s))}, s[8:]
	case storage == Wides:
		return Value{Wide: unpackWide(s)}, s[16:]
	case storage == Ints:
		return Value{Int: unpackInt(s)}, s[8:]
	}
	end, escaped := textEnd(s)
	if v.Text = s[:end]; escaped {
		v.Text = strings.ReplaceAll(v.Text, "\x00\xff", "\x00")
	}
	return v, s[end+2:]
}

// textEnd finds the two zeros that follow a packed text.
func textEnd(s string) (end int, escaped bool) {
	if end = strings.IndexByte(s, 0); s[end+1] == 0 {
		return end, false
	}
	return strings.Index(s, "\x00\x00"), true
}

// Skip returns what follows the first value of what [Pack] made.
func Skip(packed string, t *Type) string {
	s := packed[1:]
	switch storage := t.Storage(); {
	case packed[0] == packedNull:
		return s
	case storage == Ints, storage == Floats:
		return s[8:]
	case t.Kind == Interval:
		return s[24:]
	case storage == Wides:
		return s[16:]
	case t.Kind == Struct:
		for i := range t.Fields {
			s = Skip(s, &t.Fields[i].Type)
		}
		return s
	case t.IsNested():
		for s[0] != packedEnd {
			s = Skip(s, &t.Fields[0].Type)
		}
		return s[1:]
	}
	end, _ := textEnd(s)
	return s[end+2:]
}

// Part returns the type of part i of a nested type's values.
func (t Type) Part(i int) Type { return t.Fields[min(i, len(t.Fields)-1)].Type }

// Parts appends the members or elements of a nested value that is not NULL.
func Parts(dst []Value, t Type, v Value) []Value {
	for i, rest := 0, v.Text; rest != ""; i++ {
		var part Value
		part, rest = Unpack(rest, t.Part(i))
		dst = append(dst, part)
	}
	return dst
}

// Nest returns the value of a nested type that has some members or elements.
func Nest(t Type, parts ...Value) Value {
	var packed []byte
	for i, part := range parts {
		packed = Pack(packed, t.Part(i), part)
	}
	return Value{Text: Borrow(packed)}
}

// BeginNested starts to pack a nested value whose parts are packed after it.
func BeginNested(dst []byte) []byte { return append(dst, packedValue) }

// EndList follows the last element of a List or Map. A Struct needs no end.
func EndList(dst []byte) []byte { return append(dst, packedEnd) }

// UnpackWhole is [Unpack] for a nested value that nothing follows. It takes no time.
func UnpackWhole(packed string, t Type) Value {
	switch {
	case packed[0] == packedNull:
		return NullValue
	case t.Kind == Struct:
		return Value{Text: packed[1:]}
	}
	return Value{Text: packed[1 : len(packed)-1]}
}
