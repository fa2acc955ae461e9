// Package sort orders lines as GNU sort does with LC_ALL=C.
package sort

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"

	"example.com/drover/functions/internal/relay"
	"example.com/drover/functions/mr"
	"example.com/drover/functions/table"
)

// Function writes parts that are in order when joined in name order.
var Function = &mr.Function{
	Name: "sort", Summary: "Sort the lines", Plan: plan,
	Options: []mr.Option{
		{Name: "key", Type: mr.String, Help: "sort by this field, counted from 1, or this column of a table, instead of the whole line"},
		{Name: "separator", Type: mr.String, Help: `the character between fields (\t for a tab); without it, each field starts with its blanks`},
		{Name: "numeric", Type: mr.Bool, Help: "compare decimal numbers"},
		{Name: "reverse", Type: mr.Bool, Help: "put the greatest first"},
		{Name: "unique", Type: mr.Bool, Help: "keep only the first line of each key"},
		relay.Option,
	},
}

// oneTaskBytes is an input so small that sampling it costs more than it saves.
const oneTaskBytes = 4 << 20

func plan(s mr.Setup) (*mr.Plan, error) {
	in, err := relay.New(s)
	if err != nil {
		return nil, err
	}
	o, err := newOrder(s, in.Format)
	if err != nil {
		return nil, err
	}
	stages := []mr.Stage{{Name: "map", Read: in.Read(), Side: in.Side(), Run: o.emit}}
	reduce := mr.Stage{Name: "reduce", From: []string{"map"}, Run: o.write}
	if s.Reducers == 1 || s.Reducers == 0 && small(s.InputBytes) {
		reduce.Tasks = 1
	} else {
		stages = mr.ByRange(stages[0])
	}
	return in.Plan(true, append(stages, reduce)...), nil
}

func small(inputs []int64) bool {
	var total int64
	for _, size := range inputs {
		if size < 0 {
			return false
		}
		total += size
	}
	return total <= oneTaskBytes
}

// An order turns lines into records and back. Lines with equal keys are ordered
// by all their bytes, so the line ends the record's key. Under --unique the
// first in the input wins instead, so the line is the value.
type order struct {
	format                   mr.Format
	column                   string // the name of the key, in place of field
	field                    int
	separator                []byte
	numeric, reverse, unique bool
}

func newOrder(s mr.Setup, format mr.Format) (*order, error) {
	options := s.Options
	o := &order{
		format: format, field: options.Int("key"), separator: []byte(options.String("separator")),
		numeric: options.Bool("numeric"), reverse: options.Bool("reverse"), unique: options.Bool("unique"),
	}
	if string(o.separator) == `\t` {
		o.separator = []byte("\t")
	}
	if _, err := strconv.Atoi(options.String("key")); err != nil {
		o.column = options.String("key")
	}
	switch declared := format.Separator(); {
	case o.column != "" && s.Formats != nil && !format.HasHeader():
		return nil, fmt.Errorf("--key %q is not a field's number; to name a column, give --header", o.column)
	case options.Has("key") && o.column == "" && o.field < 1:
		return nil, fmt.Errorf("--key is %d, but fields are counted from 1", o.field)
	case options.Has("separator") && declared != 0 && string(o.separator) != string(declared):
		return nil, fmt.Errorf("--separator is %q, but the input is a table with %q between its cells; leave it out", o.separator, declared)
	case len(o.separator) > 1 && format.HasHeader():
		return nil, fmt.Errorf("--separator must be one ASCII character for a table, not %q", o.separator)
	case options.Has("separator") && len(bytes.Runes(o.separator)) != 1:
		return nil, fmt.Errorf("--separator must be one character, not %q", o.separator)
	}
	return o, nil
}

func (o *order) keyed() bool { return o.field > 0 || o.column != "" || o.numeric }

func (o *order) emit(t *mr.Task) error {
	if !o.keyed() && !o.reverse {
		return emitLines(t)
	}
	var column *table.Column
	if o.keyed() && o.format.HasHeader() {
		var err error
		if column, err = o.findColumn(t); column == nil {
			return err
		}
	}
	var key, value, scratch []byte
	return t.Lines(func(line []byte) error {
		field, err := o.key(line, column, &scratch)
		switch key = key[:0]; {
		case err != nil:
			return err
		case o.numeric:
			key = mr.AppendDecimal(key, field)
		case o.keyed():
			key = mr.AppendString(key, field)
		}
		if o.keyed() && o.unique {
			value = line
		} else {
			value = binary.AppendUvarint(value[:0], uint64(len(key))) // where the line starts
			key = mr.AppendString(slices.Grow(key, len(line)+2), line)
		}
		if o.reverse {
			mr.Reverse(key)
		}
		t.Emit(key, value)
		return nil
	})
}

func (o *order) write(t *mr.Task) error {
	if o.format == mr.Plain {
		t.Count(mr.Headless, 1)
	}
	var encoded, room []byte
	writeLine := func(key, value []byte) {
		switch {
		case o.keyed() && o.unique:
			key = value
		case o.keyed() || o.reverse:
			start, _ := binary.Uvarint(value)
			// Only --unique looks at a key again.
			if encoded = key[start:]; o.unique {
				room = append(room[:0], encoded...)
				encoded = room
			}
			if o.reverse {
				mr.Reverse(encoded)
			}
			key, _ = mr.CutString(encoded)
		case value != nil && !o.unique:
			for range mr.DecodeInt(value) - 1 { // see emitLines
				t.Emit(key, nil)
			}
		}
		t.Emit(key, nil)
	}
	if o.unique {
		return t.Groups(func(g *mr.Group) error {
			for key, value := range g.Records() {
				writeLine(key, value)
				break
			}
			return nil
		})
	}
	records := t.Records()
	for key, value, ok := records.Next(); ok; key, value, ok = records.Next() {
		writeLine(key, value)
	}
	return records.Err()
}
