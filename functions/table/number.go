package table

import (
	"fmt"
	"math/big"
	"slices"
	"strconv"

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

// Portable returns a cell as it must be copied into a comma-separated file,
// where 1.234 has a decimal point: without that point, if it separates thousands
// here. It fails as Number does if that cannot be told. The result is valid
// until the next number is read.
func (r *Row) Portable(column int) ([]byte, error) {
	cell := r.Cells[column]
	if len(cell) < len("1.234") || cell[len(cell)-len(".234")] != '.' || r.file.Verbatim {
		return cell, nil
	}
	if s, ok := spell(cell); !ok || !s.ambiguous {
		return cell, nil
	}
	n, err := r.anyNumber(column)
	if err != nil || n.Scale > 0 {
		return cell, err
	}
	return strconv.AppendInt(r.room.digits[:0], n.Small, 10), nil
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
	if c.mark == 0 && r.file.csv.Separator != ';' {
		c.mark, c.assumed = '.', true
	}
	return c
}
