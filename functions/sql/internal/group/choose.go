package group

import (
	"cmp"
	"strings"

	"example.com/drover/functions/table/column"
)

// An extreme keeps the least or greatest of values that are held as integers.
// The greatest is kept as the least of the complements.
type extreme struct {
	flip int64 // 0, or -1 for the greatest
	best []int64
}

// The values are kept xor this, so that an empty group has the greatest.
const greatestInt = 1<<63 - 1

func (s *extreme) types() []column.Type                      { return []column.Type{integer} }
func (s *extreme) resize(n int)                              { s.best = resized(s.best, n) }
func (s *extreme) bytes() int64                              { return 8 * int64(cap(s.best)) }
func (s *extreme) merge(ids []int32, saved []*column.Vector) { s.add(ids, saved) }
func (s *extreme) value(group int) int64                     { return s.best[group] ^ greatestInt ^ s.flip }

func (s *extreme) add(ids []int32, args []*column.Vector) {
	best, flip := s.best, s.flip
	for i, value := range args[0].Ints[:len(ids)] {
		best[ids[i]] = min(best[ids[i]]^greatestInt, value^flip) ^ greatestInt
	}
}

func (s *extreme) save(from, to int, saved []*column.Vector) {
	saved[0].Reset(integer, column.Ints, to-from)
	for i := range saved[0].Ints {
		saved[0].Ints[i] = s.value(from + i)
	}
}

// A floatExtreme is an extreme of doubles, by their [column.FloatOrder].
type floatExtreme struct {
	extreme
	orders column.Vector
}

func (s *floatExtreme) add(ids []int32, args []*column.Vector) {
	s.orders.Reset(integer, column.Ints, len(ids))
	for i, f := range args[0].Floats[:len(ids)] {
		s.orders.Ints[i] = column.FloatOrder(f)
	}
	s.extreme.add(ids, []*column.Vector{&s.orders})
}

// A wideExtreme is an extreme of decimals that may not be narrow. They are kept
// plus a bias, so that all are positive and an empty group has the least.
type wideExtreme struct {
	flip int64 // 0, or -1 for the least
	best []column.Wide
}

const wideBias = 1 << 63

func (s *wideExtreme) types() []column.Type {
	return []column.Type{column.DecimalOf(column.MaxDigits, 0)}
}
func (s *wideExtreme) resize(n int)                              { s.best = resized(s.best, n) }
func (s *wideExtreme) bytes() int64                              { return 16 * int64(cap(s.best)) }
func (s *wideExtreme) merge(ids []int32, saved []*column.Vector) { s.add(ids, saved) }

// turn goes between a value and how it is kept, either way.
func (s *wideExtreme) turn(w column.Wide) column.Wide {
	return column.Wide{Lo: w.Lo ^ uint64(s.flip), Hi: int64(uint64(w.Hi^s.flip) ^ wideBias)}
}

func (s *wideExtreme) add(ids []int32, args []*column.Vector) {
	for i, id := range ids {
		if w, best := s.turn(args[0].Wide(i)), &s.best[id]; uint64(w.Hi) > uint64(best.Hi) || w.Hi == best.Hi && w.Lo > best.Lo {
			*best = w
		}
	}
}

func (s *wideExtreme) save(from, to int, saved []*column.Vector) {
	saved[0].Reset(saved[0].Type, column.Wides, to-from)
	for i, w := range s.best[from:to] {
		saved[0].Wides[i] = s.turn(w)
	}
}

// makeExtreme makes min for a sign of -1, and max for 1.
func makeExtreme(sign int) func(*maker) result {
	return func(m *maker) result {
		t, name, plain := m.arg(0), map[int]string{-1: "min", 1: "max"}[sign], extreme{flip: -int64(max(sign, 0))}
		var value func(group int) column.Value
		switch storage := t.Storage(); {
		case t.Kind == column.Decimal && storage == column.Wides:
			s := need(m, name, m.Args, m.Args, &wideExtreme{flip: ^plain.flip})
			value = func(group int) column.Value { return column.Value{Wide: s.turn(s.best[group])} }
		case storage == column.Ints:
			s := need(m, name, m.Args, m.Args, &plain)
			value = func(group int) column.Value { return column.Value{Int: s.value(group)} }
		case storage == column.Floats:
			s := need(m, name, m.Args, m.Args, &floatExtreme{extreme: plain})
			value = func(group int) column.Value { return column.Value{Float: column.FromOrder(s.value(group))} }
		default:
			return makeChoice(sign, leastOrGreatest)(m)
		}
		count := m.count()
		return eachGroup(func(group int) column.Value {
			if count(group) == 0 {
				return column.NullValue
			}
			return value(group)
		})
	}
}

// A choice keeps one row of each group: the one whose last column is least or
// greatest, or else the first or the last.
type choice struct {
	columns []column.Type
	sign    int
	byValue bool

	chosen []bool
	values []column.Value // those of a group's row are together
	text   int64
}

func (s *choice) types() []column.Type {
	return append([]column.Type{column.Bool.Type()}, s.columns...)
}
func (s *choice) bytes() int64 { return s.text + 56*int64(cap(s.values)) }

func (s *choice) resize(n int) {
	if s.chosen, s.values = resized(s.chosen, n), resized(s.values, n*len(s.columns)); n == 0 {
		s.text = 0
	}
}

func (s *choice) add(ids []int32, args []*column.Vector) {
	for i, id := range ids {
		s.offer(int(id), args, i)
	}
}

func (s *choice) merge(ids []int32, saved []*column.Vector) {
	for i, id := range ids {
		s.offer(int(id)*int(saved[0].Ints[i]), saved[1:], i)
	}
}

func (s *choice) offer(group int, args []*column.Vector, i int) {
	last := len(args) - 1
	kept, order := s.values[group*len(args):][:len(args)], 1 // a later row is greater
	switch {
	case group == 0:
		return
	case !s.chosen[group]:
		order = s.sign
	case s.byValue && s.columns[last].Storage() == column.Texts:
		order = cmp.Compare(args[last].Text(i), kept[last].Text)
	case s.byValue:
		order = column.Compare(s.columns[last], args[last].Value(i), kept[last])
	}
	if order != s.sign {
		return
	}
	s.chosen[group] = true
	for c, v := range args {
		value := v.Value(i)
		s.text += int64(len(value.Text) - len(kept[c].Text))
		value.Text = strings.Clone(value.Text)
		kept[c] = value
	}
}

func (s *choice) save(from, to int, saved []*column.Vector) {
	for c, t := range s.types() {
		saved[c].Reset(t, t.Storage(), to-from)
		for group := from; group < to; group++ {
			if c == 0 {
				saved[c].Set(group-from, column.BoolValue(s.chosen[group]))
			} else {
				saved[c].Set(group-from, s.values[group*len(s.columns)+c-1])
			}
		}
	}
}

// What a choice goes by.
const (
	leastOrGreatest = iota
	position
	positionOfValue // NULL is passed over
)

// makeChoice makes a call that gives its first argument in the least row for a sign of -1, or the greatest for 1.
func makeChoice(sign, by int) func(*maker) result {
	return func(m *maker) result {
		fresh, strict := &choice{sign: sign, byValue: by == leastOrGreatest}, m.Args
		for i := range m.Args {
			fresh.columns = append(fresh.columns, m.arg(i))
		}
		if by == position {
			strict = nil
		}
		s := need(m, m.Name, m.Args, strict, fresh)
		return eachGroup(func(group int) column.Value {
			if !s.chosen[group] {
				return column.NullValue
			}
			return s.values[group*len(s.columns)]
		})
	}
}
