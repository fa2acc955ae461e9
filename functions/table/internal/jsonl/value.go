package jsonl

import (
	"fmt"
	"slices"
	"strconv"

	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
	"example.com/drover/functions/table/internal/cell"
)

var plainJSON = cell.Of(&noSettings, "").InJSON()

// valueOf converts a sound value, unless the type [holds] it. Its error is a [*cell.Fault].
func valueOf(c *cell.Convention, t column.Type, raw string) (column.Value, error) {
	kind := sortOf(raw)
	switch {
	case kind == 0:
		return column.NullValue, nil
	case t.Kind == column.JSON:
		return column.Value{Text: raw}, nil
	case t.Kind == column.Text, t.Kind == column.Bytes && c.Role == cell.Inferred:
		return column.Value{Text: textOf(raw)}, nil
	case c.Role != cell.Inferred, t.IsNumber() && kind == numbers, t.Kind == column.Bool && kind == truths:
		return c.Value(t, textOf(raw))
	case kind == texts && t.Kind >= column.Date && t.Kind <= column.TimestampTZ:
		if v, err := c.Value(t, textOf(raw)); !v.Null {
			return v, err
		}
	}
	return column.Value{}, &cell.Fault{Reason: fmt.Sprintf("%.60s is not of the type %s", raw, t)}
}

// holds reports whether a type is that of a container such as raw.
func holds(t *column.Type, raw string) bool {
	return t.Kind == column.List && raw[0] == '[' || t.Kind == column.Struct && raw[0] == '{'
}

// A packer converts containers.
type packer struct {
	open   []member // of the containers that it is in
	packed []byte
}

func (p *packer) value(t *column.Type, raw string) (column.Value, error) {
	p.packed = p.packed[:0]
	err := p.addParts(t, raw)
	return column.Value{Text: string(p.packed)}, err
}

func (p *packer) addParts(t *column.Type, raw string) (err error) {
	outer := len(p.open)
	p.open = parts(p.open, raw)
	members := p.open[outer:]
	if t.Kind == column.Struct {
		members, err = inOrder(members, t)
	}
	for i := 0; i < len(members) && err == nil; i++ {
		err = p.add(&t.Fields[min(i, len(t.Fields)-1)].Type, members[i].value)
	}
	p.open = p.open[:outer]
	return err
}

func (p *packer) add(t *column.Type, raw string) (err error) {
	var v column.Value
	switch {
	case holds(t, raw):
		p.packed = column.BeginNested(p.packed)
		if err = p.addParts(t, raw); t.Kind == column.List {
			p.packed = column.EndList(p.packed)
		}
		return err
	case t.Kind == column.Text && raw[0] == '"':
		v.Text = textOf(raw)
	case t.Kind == column.Int && raw[0] != 'n':
		if v.Int, err = strconv.ParseInt(raw, 10, 64); err == nil {
			break
		}
		fallthrough
	default:
		v, err = valueOf(&plainJSON, *t, raw)
	}
	p.packed = column.Pack(p.packed, *t, v)
	return err
}

// inOrder returns one member for each of a struct's.
func inOrder(members []member, t *column.Type) ([]member, error) {
	same := 0
	for same < min(len(members), len(t.Fields)) && textOf(members[same].key) == t.Fields[same].Name {
		same++
	}
	if same == max(len(members), len(t.Fields)) {
		return members, nil
	}
	ordered := slices.Repeat([]member{{value: "null"}}, len(t.Fields))
	for i, m := range members {
		if i >= len(t.Fields) || textOf(m.key) != t.Fields[i].Name {
			if i = format.Find(format.Names(t.Fields), textOf(m.key)); i < 0 {
				return nil, &cell.Fault{Reason: fmt.Sprintf("the key %.60q is not in the type %s", textOf(m.key), *t)}
			}
		}
		ordered[i] = m
	}
	return ordered, nil
}
