package mr

import (
	"bytes"
	"encoding/binary"
	"math"
)

// Keys sort by their bytes. The encodings here sort as their values do, and
// none is a prefix of another of its kind, so they can follow one another in a
// key and be reversed.

// IntSize is the length of what [AppendInt] and [AppendFloat] append.
const IntSize = 8

const signBit = 1 << 63

// AppendInt appends an integer to a key or value.
func AppendInt(dst []byte, n int64) []byte {
	return binary.BigEndian.AppendUint64(dst, uint64(n)^signBit)
}

// DecodeInt returns the integer at the start of b.
func DecodeInt(b []byte) int64 { return int64(binary.BigEndian.Uint64(b) ^ signBit) }

// AppendFloat appends a floating-point number to a key or value. -0 becomes 0.
func AppendFloat(dst []byte, f float64) []byte {
	if f == 0 {
		return AppendInt(dst, 0)
	}
	return AppendInt(dst, flipNegative(int64(math.Float64bits(f))))
}

// DecodeFloat returns the floating-point number at the start of b.
func DecodeFloat(b []byte) float64 { return math.Float64frombits(uint64(flipNegative(DecodeInt(b)))) }

func flipNegative(bits int64) int64 { return bits ^ bits>>63&math.MaxInt64 }

// AppendString appends any bytes to a key. It writes each 00 as 00 FF, and ends
// with 00 01. The last field of a key needs no encoding unless it is reversed.
func AppendString(dst, s []byte) []byte {
	for {
		i := bytes.IndexByte(s, 0)
		if i < 0 {
			return append(append(dst, s...), 0, 1)
		}
		dst, s = append(append(dst, s[:i]...), 0, 0xFF), s[i+1:]
	}
}

// FirstString returns the encoded string at the start of key, still encoded. It
// suits [Stage.Group].
func FirstString(key []byte) []byte {
	for n := 0; ; {
		i := bytes.IndexByte(key[n:], 0)
		if n += i + 2; i < 0 || n > len(key) {
			panic("mr: the key does not start with a string from AppendString")
		}
		if key[n-1] == 1 {
			return key[:n]
		}
	}
}

// CutString decodes the string at the start of key. Its results may share key's
// memory.
func CutString(key []byte) (s, rest []byte) {
	n := len(FirstString(key))
	s, rest = key[:n-2:n-2], key[n:]
	if bytes.IndexByte(s, 0) >= 0 {
		s = bytes.ReplaceAll(s, []byte{0, 0xFF}, []byte{0})
	}
	return s, rest
}

// AppendDecimal appends the decimal number at the start of text, exactly and
// whatever its length, so that 1.50 equals 1.5. It reads as "sort -n" does:
// blanks, an optional minus, digits and an optional fraction; no number is 0.
func AppendDecimal(dst, text []byte) []byte {
	const negative, zero, positive = 0x7F, 0x80, 0x81
	for len(text) > 0 && (text[0] == ' ' || text[0] == '\t') {
		text = text[1:]
	}
	text, minus := bytes.CutPrefix(text, []byte("-"))
	whole := digits(text)
	var fraction []byte
	if rest, ok := bytes.CutPrefix(text[len(whole):], []byte(".")); ok {
		fraction = bytes.TrimRight(digits(rest), "0")
	}
	if whole = bytes.TrimLeft(whole, "0"); len(whole)+len(fraction) == 0 {
		return append(dst, zero)
	}
	start := len(dst)
	dst = append(dst, positive, byte(min(len(whole), 0xFF)))
	if len(whole) >= 0xFF {
		dst = AppendInt(dst, int64(len(whole)))
	}
	dst = append(append(append(dst, whole...), fraction...), 0)
	if minus {
		Reverse(dst[start:])
		dst[start] = negative
	}
	return dst
}

func digits(text []byte) []byte {
	n := 0
	for n < len(text) && text[n]-'0' <= 9 {
		n++
	}
	return text[:n]
}

// Reverse turns the order of encoded fields around, in place. Reversing them
// again makes them fit to decode.
func Reverse(fields []byte) {
	for ; len(fields) >= 8; fields = fields[8:] {
		binary.LittleEndian.PutUint64(fields, ^binary.LittleEndian.Uint64(fields))
	}
	for i := range fields {
		fields[i] = ^fields[i]
	}
}
