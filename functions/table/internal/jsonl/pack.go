package jsonl

import (
	"fmt"
	"slices"
	"strconv"

	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
	"example.com/drover/functions/table/internal/cell"
)

// A packer converts sound containers, in one pass over their text. Its methods
// take the position of a value, and return the position after it.
type packer struct {
	parser
	packed []byte
	open   []span // for each member of the structs that it is in
	moved  []byte
	kept   column.Arena // never reset, so results last
}

// A span is where a member is in packed. That of a missing one is empty.
type span struct{ from, to int }

func (p *packer) value(t *column.Type, raw string) (column.Value, error) {
	p.text, p.packed, p.open = raw, p.packed[:0], p.open[:0]
	_, err := p.addParts(t, 0)
	return column.Value{Text: p.kept.Keep(column.Borrow(p.packed))}, err
}

func (p *packer) addParts(t *column.Type, i int) (_ int, err error) {
	if t.Kind == column.Struct {
		return p.addMembers(t, i)
	}
	for i = p.space(i + 1); p.text[i] != ']'; i = p.pastComma(i) {
		if i, err = p.add(&t.Fields[0].Type, i); err != nil {
			return i, err
		}
	}
	return i + 1, nil
}

func (p *packer) pastComma(i int) int {
	if i = p.space(i); p.text[i] == ',' {
		return p.space(i + 1)
	}
	return i
}

// addMembers packs members as they come, and then puts them in the type's order if they are not.
func (p *packer) addMembers(t *column.Type, i int) (_ int, err error) {
	outer, start, next, ordered := len(p.open), len(p.packed), 0, true
	p.open = append(p.open, make([]span, len(t.Fields))...)
	for i = p.space(i + 1); p.text[i] != '}'; i = p.pastComma(i) {
		var name string
		if name, i = p.textAt(i); next == len(t.Fields) || name != t.Fields[next].Name {
			if next, ordered = fieldOf(t, name), false; next < 0 {
				return i, &cell.Fault{Reason: fmt.Sprintf("the key %.60q is not in the type %s", name, *t)}
			}
		}
		from := len(p.packed)
		if i, err = p.add(&t.Fields[next].Type, p.space(p.space(i)+1)); err != nil {
			return i, err
		}
		p.open[outer+next] = span{from, len(p.packed)}
		next++
	}
	if !ordered || next < len(t.Fields) {
		p.moved, p.packed = append(p.moved[:0], p.packed[start:]...), p.packed[:start]
		for _, s := range p.open[outer:] {
			if s.to == 0 {
				p.packed = column.PackNull(p.packed)
			} else {
				p.packed = append(p.packed, p.moved[s.from-start:s.to-start]...)
			}
		}
	}
	p.open = p.open[:outer]
	return i + 1, nil
}

// fieldOf returns the position of a struct's member, or -1.
func fieldOf(t *column.Type, name string) int {
	if i := slices.IndexFunc(t.Fields, func(f column.Field) bool { return f.Name == name }); i >= 0 {
		return i
	}
	return format.Find(format.Names(t.Fields), name)
}

// textAt returns the text of a string, and the position after it.
func (p *packer) textAt(i int) (string, int) {
	p.escaped = false
	end := p.quoted(i)
	if p.escaped {
		return textOf(p.text[i:end]), end
	}
	return p.text[i+1 : end-1], end
}

func (p *packer) add(t *column.Type, i int) (end int, err error) {
	switch c := p.text[i]; {
	case c == '"' && t.Kind == column.Text:
		text, end := p.textAt(i)
		p.packed = column.PackText(p.packed, text)
		return end, nil
	case holds(t, p.text[i:]):
		p.packed = column.BeginNested(p.packed)
		if end, err = p.addParts(t, i); t.Kind == column.List {
			p.packed = column.EndList(p.packed)
		}
		return end, err
	}
	end = p.pass(i, 1)
	if t.Kind == column.Int && p.text[i] != 'n' {
		if n, err := strconv.Atoi(p.text[i:end]); err == nil {
			p.packed = column.PackInt(p.packed, int64(n))
			return end, nil
		}
	}
	v, err := valueOf(&plainJSON, *t, p.text[i:end])
	p.packed = column.Pack(p.packed, *t, v)
	return end, err
}
