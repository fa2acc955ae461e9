package table

import (
	"bytes"
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"example.com/drover/functions/mr"
)

const (
	// MaxDigits is the most digits that a number in a cell may have, counting
	// the zeros that its exponent stands for.
	MaxDigits = 10000

	smallDigits = 18 // fit an int64
)

// A convention says which decimal mark a column has.
type convention struct {
	known   bool
	mark    byte // '.' or ','; 0 if it may be either
	assumed bool // nothing showed it
}

// A Number is an exact decimal: an integer divided by 10 to the power of Scale.
type Number struct {
	Small int64    // the integer, unless Big is set
	Big   *big.Int // valid until the next number is read
	Scale int      // not negative
}

// Number reads a cell that is not blank. If it is no number the error is from
// [mr.Bad], and if it could be either of two, from [mr.Fatal].
func (r *Row) Number(column int) (Number, error) {
	cell := r.Cells[column]
	text, sign := cell, int64(1)
	if text[0] == '-' {
		text, sign = text[1:], -1
	}
	if len(text) == 0 || len(text) > smallDigits {
		return r.anyNumber(column)
	}
	var n Number
	for i, c := range text {
		switch {
		case c-'0' <= 9:
			n.Small = n.Small*10 + int64(c-'0')
		case c == r.conventions[column].mark && c != 0 && n.Scale == 0 && i < len(text)-1:
			n.Scale = len(text) - 1 - i
		default:
			return r.anyNumber(column)
		}
	}
	n.Small *= sign
	return n, nil
}

func (r *Row) anyNumber(column int) (Number, error) {
	cell, name := r.Cells[column], r.file.Columns[column]
	s, ok := spell(cell)
	if !ok {
		return Number{}, mr.Bad("%s: %.60q is not a number (if it stands for an empty cell, give it to --null)", name, cell)
	}
	if !r.conventions[column].known {
		r.conventions[column] = r.convention(column)
	}
	mark := r.conventions[column].mark
	switch {
	case s.ambiguous && (mark == 0 || s.mark != mark && r.conventions[column].assumed):
		return Number{}, mr.Fatal(fmt.Errorf("%s: %q may have a decimal or a thousands separator: give --decimal point or --decimal comma", name, cell))
	case s.ambiguous && s.mark != mark:
		s.whole, s.fraction = s.mantissa, nil
	case s.mark != 0 && mark != 0 && s.mark != mark:
		return Number{}, mr.Bad("%s: %.60q is not a number with the decimal mark %q (see --decimal)", name, cell, mark)
	}
	return r.room.number(s, name)
}

// room is lent to the numbers that the fast path does not take.
type room struct {
	digits               []byte
	big, factor, product big.Int
}

func (r *room) number(s spelling, name string) (Number, error) {
	digits := r.digits[:0]
	for _, c := range s.whole {
		if c-'0' <= 9 {
			digits = append(digits, c)
		}
	}
	digits = append(digits, s.fraction...)
	n := Number{Scale: len(s.fraction) - s.exponent}
	if max(len(digits), len(digits)-n.Scale, n.Scale) > MaxDigits {
		return n, mr.Bad("%s: the number has more than %d digits", name, MaxDigits)
	}
	for ; n.Scale < 0; n.Scale++ {
		digits = append(digits, '0')
	}
	r.digits = digits
	r.big.SetInt64(0)
	for group := range slices.Chunk(digits, smallDigits) {
		value, factor := int64(0), int64(1)
		for _, c := range group {
			value, factor = value*10+int64(c-'0'), factor*10
		}
		r.product.Mul(&r.big, r.factor.SetInt64(factor))
		r.big.Add(&r.product, r.factor.SetInt64(value))
	}
	if s.negative {
		r.big.Neg(&r.big)
	}
	if r.big.IsInt64() {
		n.Small = r.big.Int64()
	} else {
		n.Big = &r.big
	}
	return n, nil
}

// convention goes by the options or else the column's sample. Failing those it
// assumes the point, unless cells are separated by semicolons, as they are
// where commas are decimal.
func (r *Row) convention(column int) convention {
	if r.file.json != nil {
		return convention{known: true, mark: '.', assumed: r.file.Decimal != '.'}
	}
	c := convention{known: true, mark: r.file.Decimal}
	if c.mark != 0 {
		return c
	}
	for _, cell := range r.Sample(column) {
		if s, ok := spell(cell); ok && !s.ambiguous && s.mark != 0 {
			if c.mark != 0 && c.mark != s.mark {
				return convention{known: true}
			}
			c.mark = s.mark
		}
	}
	if c.mark == 0 && r.file.csv.separator != ';' {
		c.mark, c.assumed = '.', true
	}
	return c
}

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
