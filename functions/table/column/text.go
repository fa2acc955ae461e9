package column

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// String returns a value as a cast to text gives it, or "NULL".
func String(t Type, v Value) string { return string(AppendText(nil, t, v)) }

// AppendText appends what [String] returns.
func AppendText(dst []byte, t Type, v Value) []byte {
	if v.Null {
		return append(dst, "NULL"...)
	}
	if n := max(v.Int, -v.Int); t.Kind == Date && n == InfiniteDate || t.Kind >= Timestamp && t.Kind <= TimestampTZ && n == InfiniteTimestamp {
		return append(dst, "-infinity"[Bit(v.Int > 0):]...)
	}
	switch t.Kind {
	case Bool:
		return strconv.AppendBool(dst, v.Int != 0)
	case Int:
		return strconv.AppendInt(dst, v.Int, 10)
	case Decimal:
		return appendDecimal(dst, v.Digits(), int(t.Scale))
	case Float:
		return appendFloat(dst, v.Float, 32)
	case Double:
		return appendFloat(dst, v.Float, 64)
	case Bytes:
		return appendBytes(dst, v.Text)
	case Date:
		return appendDate(dst, v.Int)
	case Time:
		return appendClock(dst, uint64(v.Int))
	case Timestamp:
		return appendTimestamp(dst, v.Int)
	case TimestampNS:
		return time.Unix(0, v.Int).UTC().AppendFormat(dst, time.DateTime+".999999999")
	case TimestampTZ:
		return append(appendTimestamp(dst, v.Int), "+00"...)
	case Interval:
		return appendSpan(dst, v.Wide.Span())
	case List, Struct, Map:
		return appendNested(dst, t, v)
	}
	return append(dst, v.Text...)
}

// appendDate is much quicker than a layout.
func appendDate(dst []byte, days int64) []byte {
	year, month, day := Civil(days)
	if year < 0 {
		dst, year = append(dst, '-'), -year
	}
	dst = appendTwo(appendTwo(dst, uint64(year/100)), uint64(year%100))
	return appendTwo(append(appendTwo(append(dst, '-'), uint64(month)), '-'), uint64(day))
}

func appendTimestamp(dst []byte, micros int64) []byte {
	days, rest := FloorDiv(micros, MicrosPerDay)
	return appendClock(append(appendDate(dst, days), ' '), uint64(rest))
}

// appendTwo appends a number with at least two digits.
func appendTwo(dst []byte, n uint64) []byte {
	if n > 99 {
		return strconv.AppendUint(dst, n, 10)
	}
	return append(dst, '0'+byte(n/10), '0'+byte(n%10))
}

func appendDecimal(dst []byte, w Wide, scale int) []byte {
	if w.Hi < 0 {
		dst = append(dst, '-')
	}
	var room [MaxDigits + 1]byte
	digits := room[:0]
	if a := w.Abs(); a.Hi == 0 {
		digits = strconv.AppendUint(digits, a.Lo, 10)
	} else {
		digits = append(digits, a.Big().String()...)
	}
	whole := max(len(digits)-scale, 0)
	if dst = append(dst, digits[:whole]...); whole == 0 {
		dst = append(dst, '0')
	}
	if scale > 0 {
		dst = append(dst, '.')
	}
	for range scale - len(digits) {
		dst = append(dst, '0')
	}
	return append(dst, digits[whole:]...)
}

func appendFloat(dst []byte, f float64, bits int) []byte {
	switch a := math.Abs(f); {
	case f != f:
		return append(dst, "nan"...)
	case math.IsInf(f, 1):
		return append(dst, "inf"...)
	case math.IsInf(f, -1):
		return append(dst, "-inf"...)
	case a != 0 && (a < 1e-4 || a >= 1e16):
		return strconv.AppendFloat(dst, f, 'e', -1, bits)
	}
	if dst = strconv.AppendFloat(dst, f, 'f', -1, bits); f == math.Trunc(f) {
		dst = append(dst, ".0"...)
	}
	return dst
}

func appendBytes(dst []byte, s string) []byte {
	for _, b := range []byte(s) {
		if b < ' ' || b > '~' || b == '\\' || b == '\'' || b == '"' {
			dst = fmt.Appendf(dst, `\x%02X`, b)
		} else {
			dst = append(dst, b)
		}
	}
	return dst
}

func appendClock(dst []byte, micros uint64) []byte {
	seconds, fraction := micros/1e6, micros%1e6
	dst = appendTwo(append(appendTwo(append(appendTwo(dst, seconds/3600), ':'), seconds/60%60), ':'), seconds%60)
	if fraction > 0 {
		dst = bytes.TrimRight(appendTwo(appendTwo(appendTwo(append(dst, '.'), fraction/1e4), fraction/100%100), fraction%100), "0")
	}
	return dst
}

func appendSpan(dst []byte, s Span) []byte {
	start := len(dst)
	for i, n := range [...]int32{s.Months / 12, s.Months % 12, s.Days} {
		if unit := [...]string{"year", "month", "day"}[i]; n == 1 || n == -1 {
			dst = fmt.Appendf(dst, "%d %s ", n, unit)
		} else if n != 0 {
			dst = fmt.Appendf(dst, "%d %ss ", n, unit)
		}
	}
	switch {
	case s.Micros == 0 && len(dst) > start:
		return dst[:len(dst)-1]
	case s.Micros < 0:
		return appendClock(append(dst, '-'), uint64(-s.Micros))
	}
	return appendClock(dst, uint64(s.Micros))
}

func appendNested(dst []byte, t Type, v Value) []byte {
	brackets := "{}"
	if t.Kind == List {
		brackets = "[]"
	}
	dst = append(dst, brackets[0])
	for i, part := range Parts(nil, t, v) {
		if i > 0 {
			dst = append(dst, ", "...)
		}
		switch t.Kind {
		case Struct:
			dst = appendPart(append(appendQuoted(dst, t.Fields[i].Name), ": "...), t.Part(i), part)
		case Map:
			entry, pair := t.Element(), Parts(nil, t.Element(), part)
			dst = appendPart(append(appendPart(dst, entry.Part(0), pair[0]), '='), entry.Part(1), pair[1])
		default:
			dst = appendPart(dst, t.Element(), part)
		}
	}
	return append(dst, brackets[1])
}

// appendPart quotes what would be read back as something else.
func appendPart(dst []byte, t Type, v Value) []byte {
	s := String(t, v)
	if v.Null || t.IsNested() || t.Kind == JSON ||
		s != "" && s == strings.TrimSpace(s) && !strings.EqualFold(s, "null") && !strings.ContainsAny(s, `[]{}(),:='"`) {
		return append(dst, s...)
	}
	return appendQuoted(dst, s)
}

var escaper = strings.NewReplacer(`\`, `\\`, `'`, `\'`)

func appendQuoted(dst []byte, s string) []byte {
	return append(append(append(dst, '\''), escaper.Replace(s)...), '\'')
}
