package group

import (
	"math/big"
	"strconv"
	"strings"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/table/column"
)

// A Long is an exact number of any length: Digits times ten to the Exponent.
type Long struct {
	Digits   big.Int
	Exponent int
}

// Parse reads digits with perhaps a sign, a point and an exponent.
func (n *Long) Parse(text string) (ok bool) {
	text, exponent, _ := strings.Cut(text, "e")
	whole, fraction, _ := strings.Cut(text, ".")
	power, _ := strconv.ParseInt(exponent, 10, 16)
	n.Exponent = int(power) - len(fraction)
	_, ok = n.Digits.SetString(whole+fraction, 10)
	return ok
}

// Lower gives the number an exponent no greater than some other.
func (n *Long) Lower(exponent int) {
	if exponent < n.Exponent {
		n.Digits.Mul(&n.Digits, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n.Exponent-exponent)), nil))
		n.Exponent = exponent
	}
}

// A longFold keeps the sum, the least or the greatest of Longs, which are held as bytes.
type longFold struct {
	sign int // 0 for the sum
	kept []*Long
	size int64
}

func (s *longFold) types() []column.Type                      { return []column.Type{blob} }
func (s *longFold) bytes() int64                              { return s.size + 8*int64(cap(s.kept)) }
func (s *longFold) merge(ids []int32, saved []*column.Vector) { s.add(ids, saved) }

func (s *longFold) resize(n int) {
	if s.kept = resized(s.kept, n); n == 0 {
		s.size = 0
	}
}

func (s *longFold) add(ids []int32, args []*column.Vector) {
	for i, id := range ids {
		n, kept := new(Long), s.kept[id]
		if id == 0 || args[0].IsNull(i) || !n.Parse(args[0].Text(i)) {
			continue
		}
		if kept == nil {
			s.kept[id], s.size = n, s.size+64+int64(n.Digits.BitLen()/8)
			continue
		}
		s.size -= int64(kept.Digits.BitLen() / 8)
		n.Lower(kept.Exponent)
		if kept.Lower(n.Exponent); s.sign == 0 {
			kept.Digits.Add(&kept.Digits, &n.Digits)
		} else if n.Digits.Cmp(&kept.Digits) == s.sign {
			kept.Digits.Set(&n.Digits)
		}
		s.size += int64(kept.Digits.BitLen() / 8)
	}
}

func (s *longFold) value(group int) column.Value {
	if n := s.kept[group]; n != nil {
		return column.Value{Text: n.Digits.String() + "e" + strconv.Itoa(n.Exponent)}
	}
	return column.NullValue
}

func (s *longFold) save(from, to int, saved []*column.Vector) {
	saved[0].Reset(blob, column.Texts, to-from)
	for group := from; group < to; group++ {
		saved[0].Set(group-from, s.value(group))
	}
}

// longFunctions serve the function aggregate, for numbers that no decimal holds.
func longFunctions() map[string]function {
	fold := func(sign int) function {
		return function{
			private: true,
			resolve: func(call *logical.Aggregate, args []*logical.Expr) ([]*logical.Expr, error) {
				if call.Type = blob; len(args) != 1 || args[0].Type.Kind != column.Bytes {
					return nil, takes("a number's digits")
				}
				return args, nil
			},
			make: func(m *maker) result { return eachGroup(need(m, m.Name, m.Args, m.Args, &longFold{sign: sign}).value) },
		}
	}
	return map[string]function{"long_sum": fold(0), "long_min": fold(-1), "long_max": fold(1)}
}
