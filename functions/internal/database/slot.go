package database

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
)

// A Slot is a column of a table that is written.
type Slot struct {
	Name, Quoted string
	Generated    bool // the database computes it

	class    class
	places   int    // that it keeps after the point
	array    bool   // of values of that class
	fixed    bool   // an update cannot set it
	long     bool   // MySQL indexes only its start
	declared string // its type
	oid      uint32 // PostgreSQL's number of a type that is sent as its own is
}

// A class says how values are spelled for a slot.
type class uint8

const (
	other   class = iota
	textual       // of any text
	binary        // of any bytes
	number        // exact
	bits          // MySQL's BIT and YEAR, which tell a number from its text
	day
	clock // with a time of day
	jsonDoc
)

// anyPlaces are those of a number without a scale.
const anyPlaces = math.MaxInt32

// maxName is the longest that neither database cuts short or refuses.
const maxName = 63

// NewSlots returns the columns of a new table for some fields, of which some are its key.
func NewSlots(c Conn, t *Table, fields []column.Field, keys []int) (slots []Slot, err error) {
	for _, name := range append(format.Names(fields), t.Name) {
		if len(name) > maxName || name == "" || strings.Contains(name, "\x00") {
			return nil, mr.Fatal(fmt.Errorf("%v cannot be created with the name %.100q, which must be text of 1 to %d bytes", t, name, maxName))
		}
	}
	for i, f := range fields {
		slots = append(slots, c.newSlot(f, slices.Contains(keys, i)))
	}
	return slots, nil
}

// slotOf returns a slot that holds a field's values, without its declared type.
func slotOf(c Conn, f column.Field) Slot {
	s := Slot{Name: f.Name, Quoted: c.Quote(f.Name)}
	switch f.Type.Kind {
	case column.Bytes:
		s.class = binary
	case column.TimestampNS:
		s.class, s.places = clock, 6
	}
	return s
}

// appendValue appends a value that is not NULL as both databases read it. It refuses one that they would round.
func (s *Slot) appendValue(dst []byte, t *column.Type, v column.Value) (_ []byte, err error) {
	start := len(dst)
	switch {
	case t.Kind == column.Text && s.class == binary && strings.Contains(v.Text, `\`):
		return nil, fmt.Errorf("it is binary, and the text %.40q may be bytes with escapes; if so, give its type as BLOB in --columns", v.Text)
	case t.Kind == column.Text, t.Kind == column.Bytes:
		dst = append(dst, v.Text...)
	case t.Kind == column.Bool && s.class != textual && s.class != jsonDoc:
		return strconv.AppendInt(dst, v.Int, 10), nil
	case t.IsNested(), s.class == jsonDoc && t.Kind != column.JSON:
		return column.AppendJSON(dst, *t, v)
	case s.class == number && t.Kind == column.Float:
		dst = strconv.AppendFloat(dst, v.Float, 'f', -1, 32)
	case s.class == number && t.Kind == column.Double:
		dst = strconv.AppendFloat(dst, v.Float, 'f', -1, 64)
	default:
		dst = column.AppendText(dst, *t, v)
	}
	if s.class < number || s.class > clock || t.Kind == column.Int || t.Kind == column.Date || t.Kind == column.Decimal && t.Scale > 0 && int(t.Scale) <= s.places {
		return dst, nil
	}
	kept, err := s.keep(dst[start:])
	return dst[:start+kept], err
}

// keep returns how much of a value's text is to be sent: whole numbers go without their zeros after the point.
func (s *Slot) keep(text []byte) (int, error) {
	if s.class == day {
		if m, _ := column.ParseMoment(string(text)); m.Nanos != 0 {
			return 0, fmt.Errorf("it is %s, and would lose the time of %s; cast the column in a query first", s.declared, text)
		}
		return len(text), nil
	}
	point := bytes.IndexByte(text, '.')
	if point < 0 {
		return len(text), nil
	}
	end, places := point+1, 0
	for ; end < len(text) && text[end]-'0' <= 9; end++ {
		if text[end] != '0' {
			places = end - point
		}
	}
	switch {
	case s.class != clock && end < len(text): // it has an exponent or is no number, which the database will judge
	case places > s.places:
		return 0, fmt.Errorf("it is %s, and would round %.60s; round the column in a query first", s.declared, text)
	case s.places == 0 && s.class != clock && point > 0:
		return point, nil
	}
	return len(text), nil
}

// blame says where a value is that a slot cannot take.
func (s *Slot) blame(row int64, err error) error {
	return fmt.Errorf("row %d, column %s: %w", row, s.Name, err)
}

// atoi returns a number that a server has given, or 0 for NULL.
func atoi(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}
