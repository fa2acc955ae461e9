package table

import (
	"bytes"
	"cmp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A spelling is a number as it is written.
type spelling struct {
	negative        bool
	mantissa        []byte // whole, any decimal mark, and fraction
	whole, fraction []byte // the first with any thousands separators
	exponent        int
	mark            byte // the decimal mark that is used or implied, or 0
	ambiguous       bool // the mark may be a thousands separator
}

// IsNumber reports whether a cell is a number with one decimal mark or the other.
func IsNumber(cell []byte) bool {
	_, ok := spell(cell)
	return ok
}

func spell(cell []byte) (s spelling, ok bool) {
	text := bytes.TrimSpace(cell)
	if len(text) == 0 {
		return s, false
	}
	switch last := len(text) - 1; {
	case text[0] == '+':
		text = text[1:]
	case text[0] == '-':
		text, s.negative = text[1:], true
	case text[last] == '-':
		text, s.negative = text[:last], true
	case text[0] == '(' && text[last] == ')':
		text, s.negative = text[1:last], true
	default:
		text, s.negative = bytes.CutPrefix(text, []byte("−"))
	}
	if len(text) == 0 || text[0]-'0' > 9 && text[0] != '.' && text[0] != ',' {
		return s, false
	}
	s.mantissa = text
	if i := bytes.IndexAny(text, "eE"); i >= 0 {
		exponent, err := strconv.ParseInt(string(text[i+1:]), 10, 32)
		if err != nil {
			return s, false
		}
		s.mantissa, s.exponent = text[:i], int(exponent)
	}
	s.whole = s.mantissa
	if i := len(s.whole) - trailingDigits(s.whole) - 1; i >= 0 && (text[i] == '.' || text[i] == ',') && bytes.IndexByte(text, text[i]) == i {
		s.whole, s.mark, s.fraction = text[:i], text[i], s.mantissa[i+1:]
	}
	if trailingDigits(s.whole) == len(s.whole) {
		s.ambiguous = len(s.fraction) == 3 && len(s.mantissa) == len(text) && thousands(s.mantissa) != 0
		return s, len(s.whole)+len(s.fraction) > 0
	}
	switch thousands(s.whole) {
	case 0:
		return s, false
	case '.':
		s.mark = ','
	case ',':
		s.mark = '.'
	}
	return s, true
}

func trailingDigits(b []byte) int {
	n := 0
	for n < len(b) && b[len(b)-1-n]-'0' <= 9 {
		n++
	}
	return n
}

// thousands returns the separator that groups digits in threes or, as in India,
// in twos before the last three. It returns 0 for anything else.
func thousands(digits []byte) rune {
	if trailingDigits(digits) != 3 || digits[0] == '0' {
		return 0
	}
	digits = digits[:len(digits)-3]
	separator, size := utf8.DecodeLastRune(digits)
	if !strings.ContainsRune(".,' \u00A0\u202F\u2009’", separator) {
		return 0
	}
	for width := 0; ; {
		digits = digits[:len(digits)-size]
		n := trailingDigits(digits)
		if n == len(digits) && n >= 1 && n <= cmp.Or(width, 3) {
			return separator
		}
		digits = digits[:len(digits)-n]
		width = cmp.Or(width, n)
		if next, _ := utf8.DecodeLastRune(digits); next != separator || n != width || n != 3 && (n != 2 || separator != ',') {
			return 0
		}
	}
}
