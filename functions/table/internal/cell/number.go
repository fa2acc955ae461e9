package cell

import (
	"math"
	"strconv"
	"strings"

	"example.com/drover/functions/table/column"
)

// The digits of a double: any number of so many comes back from it, and it never needs more than so many.
const safeDigits, fullDigits = 15, 17

// appendDigits appends the number's digits, without leading zeros.
func (s *spelling) appendDigits(dst []byte) []byte {
	start := len(dst)
	for _, part := range [...]string{s.whole, s.fraction} {
		for i := range len(part) {
			if c := part[i]; c-'0' <= 9 && (c != '0' || len(dst) > start) {
				dst = append(dst, c)
			}
		}
	}
	return dst
}

// size returns how many digits come before and after the point, once the number is written out.
func (s *spelling) size() (whole, scale int) {
	var room [64]byte
	scale = len(s.fraction) - s.exponent
	if digits := len(s.appendDigits(room[:0])); digits > 0 {
		whole = max(digits-scale, 0)
	}
	return whole, max(scale, 0)
}

// scaled returns the number times ten to the scale, if that is a whole number that fits.
func (s *spelling) scaled(scale int) (n column.Wide, ok bool) {
	var room [64]byte
	digits, shift := s.appendDigits(room[:0]), scale-len(s.fraction)+s.exponent
	for ; shift < 0 && len(digits) > 0 && digits[len(digits)-1] == '0'; shift++ {
		digits = digits[:len(digits)-1]
	}
	if len(digits) == 0 {
		return n, true
	}
	if shift < 0 || len(digits)+shift > column.MaxDigits {
		return n, false
	}
	for len(digits) > 0 {
		size, group := min(len(digits), column.NarrowDigits), int64(0)
		for _, c := range digits[:size] {
			group = group*10 + int64(c-'0')
		}
		n, _ = n.Mul(column.Power(size))
		n, _ = n.Add(column.Widen(group))
		digits = digits[size:]
	}
	if n, _ = n.Mul(column.Power(shift)); s.negative {
		n = n.Neg()
	}
	return n, true
}

// appendPlain appends the number as digits and an exponent, which any parser reads.
func (s *spelling) appendPlain(dst []byte) []byte {
	if s.negative {
		dst = append(dst, '-')
	}
	dst = append(s.appendDigits(append(dst, '0')), 'e')
	return strconv.AppendInt(dst, int64(s.exponent-len(s.fraction)), 10)
}

// double returns the nearest double, and whether that is what was written: the
// digits come back from it, or are a fraction no longer than programs print doubles.
func (s *spelling) double() (f float64, same bool) {
	var room, back [64]byte
	f, err := strconv.ParseFloat(column.Borrow(s.appendPlain(room[:0])), 64)
	digits := strings.TrimRight(column.Borrow(s.appendDigits(room[:0])), "0")
	switch {
	case err != nil || f == 0:
		return f, digits == ""
	case len(digits) <= safeDigits, len(digits) <= fullDigits && len(s.fraction) > s.exponent && math.Abs(f) < 1e12:
		return f, true
	}
	printed := strconv.AppendFloat(back[:0], math.Abs(f), 'e', len(digits)-1, 64)
	return f, printed[0] == digits[0] && string(printed[2:len(digits)+1]) == digits[1:]
}

// special reads the doubles that have no digits.
func special(text string) (float64, bool) {
	if len(text) < len("inf") || len(text) > len("-Infinity") || text[0]-'0' <= 9 || text[1]-'0' <= 9 || text == "Nan" {
		return 0, false
	}
	if c := strings.TrimLeft(text, "+-"); c == "" || c[0]|' ' != 'n' && c[0]|' ' != 'i' {
		return 0, false
	}
	f, err := strconv.ParseFloat(text, 64)
	return f, err == nil
}
