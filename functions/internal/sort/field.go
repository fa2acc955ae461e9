package sort

import (
	"bytes"
	"fmt"
	"strconv"
	"unicode"

	"example.com/drover/functions/internal/relay"
	"example.com/drover/functions/mr"
	"example.com/drover/functions/table"
)

// findColumn returns nil for a table whose files are all empty.
func (o *order) findColumn(t *mr.Task) (*table.Column, error) {
	header, err := relay.Header(t)
	if header == nil {
		return nil, err
	}
	separator := o.format.Separator()
	if len(o.separator) > 0 {
		separator = o.separator[0]
	}
	column, err := table.FindColumn(header, separator, o.column, max(o.field, 1))
	if err != nil {
		return nil, mr.Fatal(fmt.Errorf("--key: %w", err))
	}
	return column, nil
}

// key returns what a line is sorted by. It rejects a line whose key was plainly
// not the one meant, where GNU sort would put it in a wrong place in silence.
// A number that has to be rewritten is put in scratch.
func (o *order) key(line []byte, column *table.Column, scratch *[]byte) (field []byte, err error) {
	found := true
	if column != nil {
		field, err = column.Cell(line)
	} else {
		field, found = o.cut(line)
	}
	switch {
	case err != nil:
		return nil, err
	case !found && (o.numeric && hasDigit(line) || len(o.separator) == 0 && bytes.ContainsAny(bytes.Trim(line, " \t,;|"), ",;|")):
		return nil, mr.Bad("the line has no field %d: check --key and --separator", o.field)
	case !o.numeric:
		return field, nil
	}
	field = bytes.TrimLeft(field, " \t")
	number, rest := cutNumber(field, scratch)
	if o.field == 0 && column == nil { // the line goes on after its first field
		if i := bytes.IndexAny(rest, " \t"+string(o.separator)); i >= 0 {
			field, rest = field[:len(field)-len(rest)+i], rest[:i]
		}
	}
	if hasDigit(rest) {
		return nil, mr.Bad("%.40q is not a number like -1234.5 or 1e-3: check --key and --separator, or leave out --numeric", field)
	}
	return number, nil
}

// cut returns the line's key field, unless the line is too short.
func (o *order) cut(line []byte) (field []byte, found bool) {
	field, more := line, true
	for range o.field {
		if !more {
			return nil, false
		}
		if len(o.separator) > 0 {
			field, line, more = bytes.Cut(line, o.separator)
			continue
		}
		n := 0
		for n < len(line) && blank(line[n]) {
			n++
		}
		for n < len(line) && !blank(line[n]) {
			n++
		}
		field, line, more = line[:n], line[n:], n < len(line)
	}
	return field, true
}

func blank(c byte) bool { return c == ' ' || c == '\t' }

func hasDigit(text []byte) bool { return bytes.ContainsFunc(text, unicode.IsDigit) }

// pastDigits returns where the digits at text[i:] end.
func pastDigits(text []byte, i int) int {
	for i < len(text) && text[i]-'0' <= 9 {
		i++
	}
	return i
}

func pastSign(text []byte, i int) int {
	if i < len(text) && (text[i] == '-' || text[i] == '+') {
		return i + 1
	}
	return i
}

// maxExponentDigits bounds the zeros that an exponent stands for.
const maxExponentDigits = 3

// cutNumber returns the number at the start of text as [mr.AppendDecimal] reads
// it, with no plus and no exponent.
func cutNumber(text []byte, scratch *[]byte) (number, rest []byte) {
	start := pastSign(text, 0)
	point := pastDigits(text, start)
	fraction, end := point, point
	if point < len(text) && text[point] == '.' {
		fraction, end = point+1, pastDigits(text, point+1)
	}
	sign := bytes.TrimPrefix(text[:start], []byte("+"))
	number, rest = text[start-len(sign):end], text[end:]
	if len(rest) == 0 || rest[0]|' ' != 'e' || !hasDigit(number) {
		return number, rest
	}
	first := pastSign(rest, 1)
	last := pastDigits(rest, first)
	if last == first || last-first > maxExponentDigits {
		return number, rest
	}
	exponent, _ := strconv.Atoi(string(rest[1:last]))
	out := append((*scratch)[:0], sign...)
	for range -exponent {
		out = append(out, '0')
	}
	out = append(append(out, text[start:point]...), text[fraction:end]...)
	for range exponent {
		out = append(out, '0')
	}
	at := len(sign) + point - start + max(exponent, 0)
	out = append(out, 0)
	copy(out[at+1:], out[at:])
	out[at], *scratch = '.', out
	return out, rest[last:]
}
