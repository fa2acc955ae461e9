package cell

import (
	"cmp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A spelling is a number as it is written.
type spelling struct {
	negative        bool
	mantissa        string // whole, any decimal mark, and fraction
	whole, fraction string // the first with any thousands separators
	exponent        int
	scientific      bool
	mark            byte // the decimal mark that is used or implied, or 0
	ambiguous       bool // the mark may be a thousands separator
	codelike        bool // a phone number or an id might be written so
}

// IsNumber reports whether a cell is a number with one decimal mark or the other.
func IsNumber(cell string) bool {
	_, ok := spell(cell)
	return ok
}

func spell(cell string) (s spelling, ok bool) {
	text := strings.TrimSpace(cell)
	if len(text) == 0 {
		return s, false
	}
	switch last := len(text) - 1; {
	case text[0] == '+':
		text, s.codelike = text[1:], true
	case text[0] == '-':
		text, s.negative = text[1:], true
	case text[last] == '-':
		text, s.negative, s.codelike = text[:last], true, true
	case text[0] == '(' && text[last] == ')':
		text, s.negative, s.codelike = text[1:last], true, true
	default:
		text, s.negative = strings.CutPrefix(text, "−")
	}
	if len(text) == 0 || text[0]-'0' > 9 && text[0] != '.' && text[0] != ',' {
		return s, false
	}
	s.mantissa = text
	if i := len(strings.TrimRight(text[:len(text)-trailingDigits(text)], "+-")) - 1; i >= 0 && text[i]|' ' == 'e' {
		exponent, err := strconv.ParseInt(text[i+1:], 10, 16)
		if err != nil {
			return s, false
		}
		s.mantissa, s.exponent, s.scientific, s.codelike = text[:i], int(exponent), true, s.codelike || text[i+1]-'0' <= 9
	}
	s.whole = s.mantissa
	if i := len(s.whole) - trailingDigits(s.whole) - 1; i >= 0 && (text[i] == '.' || text[i] == ',') && strings.IndexByte(text, text[i]) == i {
		s.whole, s.mark, s.fraction = text[:i], text[i], s.mantissa[i+1:]
		s.codelike = s.fraction == ""
	}
	if trailingDigits(s.whole) == len(s.whole) {
		s.ambiguous = len(s.fraction) == 3 && !s.scientific && thousands(s.mantissa) != 0
		return s, len(s.whole)+len(s.fraction) > 0
	}
	switch thousands(s.whole) {
	case 0:
		return s, false
	case '.':
		s.codelike, s.mark = s.mark == 0, ','
	case ',':
		s.mark = '.'
	case ' ':
		s.codelike = s.mark == 0
	}
	return s, true
}

func trailingDigits(s string) int {
	n := 0
	for n < len(s) && s[len(s)-1-n]-'0' <= 9 {
		n++
	}
	return n
}

// thousands returns the separator that groups digits in threes or, as in India,
// in twos before the last three. It returns 0 for anything else.
func thousands(digits string) rune {
	if trailingDigits(digits) != 3 || digits[0] == '0' {
		return 0
	}
	digits = digits[:len(digits)-3]
	separator, size := utf8.DecodeLastRuneInString(digits)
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
		if next, _ := utf8.DecodeLastRuneInString(digits); next != separator || n != width || n != 3 && (n != 2 || separator != ',') {
			return 0
		}
	}
}
