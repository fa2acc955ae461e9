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
	storage := t.Storage()
	switch {
	case v.Null:
		return PackNull(dst)
	case storage == Ints:
		return PackInt(dst, v.Int)
	case storage == Texts && !t.IsNested():
		return PackText(dst, v.Text)
	}
	switch dst = append(dst, packedValue); {
	case t.Kind == Struct:
		return append(dst, v.Text...)
	case t.IsNested():
		return append(append(dst, v.Text...), packedEnd)
	case t.Kind == Interval:
		return packInt(packWide(dst, v.Wide.Span().Length()), v.Wide.Hi)
	case storage == Floats:
		return packInt(dst, FloatOrder(v.Float))
	}
	return packWide(dst, v.Wide)
}

// PackNull is [Pack] for NULL.
func PackNull(dst []byte) []byte { return append(dst, packedNull) }

// PackInt is [Pack] for a type that is held as [Ints].
func PackInt(dst []byte, n int64) []byte { return packInt(append(dst, packedValue), n) }

// PackText is [Pack] for a type that is held as [Texts], and is not nested.
func PackText(dst []byte, text string) []byte {
	if strings.IndexByte(text, 0) >= 0 {
		text = strings.ReplaceAll(text, "\x00", "\x00\xff")
	}
	return append(append(append(dst, packedValue), text...), 0, 0)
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
		return Value{Text: nestedText(packed[:len(packed)-len(rest)], t.Kind)}, rest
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
	v.Text, rest = unpackText(s)
	return v, rest
}

// UnpackAll makes v hold the first value of each of some texts that [Pack] made, or NULL
// for an empty one. It may borrow from them. With whole, nothing follows those values.
func (v *Vector) UnpackAll(t Type, packed []string, whole bool) {
	v.Reset(t, t.Storage(), len(packed))
	for i, s := range packed {
		switch {
		case s == "" || s[0] == packedNull:
			v.Set(i, NullValue)
		case v.Held == Ints:
			v.Ints[i] = unpackInt(s[1:])
		case v.Held != Texts:
			value, _ := Unpack(s, t)
			v.Set(i, value)
		case !t.IsNested():
			v.Texts[i], _ = unpackText(s[1:])
		case whole:
			v.Texts[i] = nestedText(s, t.Kind)
		default:
			v.Texts[i] = nestedText(s[:len(s)-len(Skip(s, &t))], t.Kind)
		}
	}
}

func unpackText(s string) (text, rest string) {
	end, escaped := textEnd(s)
	if text = s[:end]; escaped {
		text = strings.ReplaceAll(text, "\x00\xff", "\x00")
	}
	return text, s[end+2:]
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

// nestedText returns the Text of a packed nested value that is not NULL, and that nothing follows.
func nestedText(packed string, kind Kind) string {
	if kind == Struct {
		return packed[1:]
	}
	return packed[1 : len(packed)-1]
}
