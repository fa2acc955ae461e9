package database

import (
	"bytes"
	"context"
	"encoding/hex"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/table/column"
)

// A copier sends the rows of a COPY: in binary if it can, which halves the server's work, and otherwise as text.
type copier struct {
	slots  []Slot
	pipe   *io.PipeWriter
	ended  chan error
	rows   int64
	binary bool

	lines, cell []byte
}

func (c *postgres) Load(ctx context.Context, t *Table, slots []Slot, types []column.Type) Loader {
	r, w := io.Pipe()
	l := &copier{slots: slots, pipe: w, ended: make(chan error, 1), binary: slices.EqualFunc(slots, types, Slot.takesBinary)}
	rows, format := io.Reader(r), "text"
	if l.binary {
		rows, format = io.MultiReader(strings.NewReader(binaryStart), r, strings.NewReader(binaryEnd)), "binary"
	}
	go func() {
		// The table is as new as the transaction. Frozen rows are read sooner.
		_, err := c.conn.CopyFrom(ctx, rows, "COPY "+t.Quoted+" ("+List(slots)+") FROM STDIN (FREEZE, FORMAT "+format+")")
		err = explainPostgreSQL(err)
		_ = r.CloseWithError(err)
		l.ended <- err
	}()
	return l
}

func (l *copier) Write(b *column.Batch) error {
	add := l.addText
	if l.binary {
		add = l.addBinary
	}
	for row := range b.Len {
		l.rows++
		if slot, err := add(b.Columns, row); err != nil {
			return mr.Fatal(l.slots[slot].blame(l.rows, err))
		}
		if len(l.lines) >= 60<<10 || row == b.Len-1 {
			if _, err := l.pipe.Write(l.lines); err != nil {
				return err
			}
			l.lines = l.lines[:0]
		}
	}
	return nil
}

func (l *copier) addText(columns []*column.Vector, row int) (slot int, err error) {
	for i, v := range columns {
		if v.IsNull(row) {
			l.lines = append(l.lines, `\N`...)
		} else if l.cell, err = l.slots[i].appendPostgreSQL(l.cell[:0], &v.Type, v.Value(row)); err != nil {
			return i, err
		} else if v.Type.Storage() == column.Texts || l.slots[i].class == binary {
			l.lines = appendEscaped(l.lines, l.cell, &copyEscapes)
		} else {
			l.lines = append(l.lines, l.cell...)
		}
		l.lines = append(l.lines, '\t')
	}
	l.lines[len(l.lines)-1] = '\n'
	return 0, nil
}

func (l *copier) Close() error {
	_ = l.pipe.Close() // it never fails
	return <-l.ended
}

func (l *copier) Abort() {
	_ = l.pipe.CloseWithError(context.Canceled)
	_ = l.Close() // the caller has an error of its own
}

// These have what follows a backslash in place of a byte.
var (
	copyEscapes  = [256]byte{'\\': '\\', '\t': 't', '\n': 'n', '\r': 'r'}
	arrayEscapes = [256]byte{'\\': '\\', '"': '"'}
)

func appendEscaped(dst, text []byte, escapes *[256]byte) []byte {
	from := 0
	for i, b := range text {
		if escapes[b] != 0 {
			dst, from = append(append(dst, text[from:i]...), '\\', escapes[b]), i+1
		}
	}
	return append(dst, text[from:]...)
}

// appendPostgreSQL appends, to nothing, a value as the input of the slot's type.
func (s *Slot) appendPostgreSQL(dst []byte, t *column.Type, v column.Value) (_ []byte, err error) {
	if s.array && t.Kind == column.List {
		return s.appendArray(dst, t.Element(), v)
	} else if items, ok := s.jsonItems(v.Text); ok {
		list := column.ListOf(column.Text.Type())
		return s.appendArray(dst, list.Element(), column.Nest(list, items...))
	} else if s.array { // text, which may spell an array
		return column.AppendText(dst, *t, v), nil
	}
	switch dst, err = s.appendValue(dst, t, v); {
	case err != nil:
	case s.class == binary:
		dst = hex.AppendEncode([]byte(`\x`), dst)
	case s.class == textual || s.class == jsonDoc:
	case t.Kind >= column.Date && t.Kind <= column.TimestampTZ && (dst[0] == '-' && dst[1] != 'i' || bytes.HasPrefix(dst, []byte("0000"))):
		end := 1 + bytes.IndexByte(dst[1:], '-') // of the year, of which 0 is 1 BC
		dst = fmt.Appendf(nil, "%04d%s BC", 1-atoi(string(dst[:end])), dst[end:])
	}
	return dst, err
}

// jsonItems reads text that is a flat array of JSON, for a slot of arrays. That is how MySQL holds a list, and CSV one of numbers.
func (s *Slot) jsonItems(text string) (items []column.Value, ok bool) {
	if !s.array || !strings.HasPrefix(text, "[") || !gjson.Valid(text) {
		return nil, false
	}
	for _, item := range gjson.Parse(text).Array() {
		if item.IsArray() && s.class != jsonDoc {
			return nil, false
		} else if item.Type != gjson.String || s.class == jsonDoc {
			item.Str = item.Raw
		}
		items = append(items, column.Value{Text: item.Str, Null: item.Type == gjson.Null})
	}
	return items, true
}

func (s *Slot) appendArray(dst []byte, element column.Type, v column.Value) (_ []byte, err error) {
	single := *s
	single.array = false
	dst = append(dst, '{')
	var item []byte
	for i, part := range column.Parts(nil, column.ListOf(element), v) {
		if i > 0 {
			dst = append(dst, ',')
		}
		switch {
		case part.Null:
			dst = append(dst, "NULL"...)
		case element.Kind == column.List && s.class != jsonDoc:
			dst, err = s.appendArray(dst, element.Element(), part)
		default:
			item, err = single.appendPostgreSQL(item[:0], &element, part)
			dst = append(appendEscaped(append(dst, '"'), item, &arrayEscapes), '"')
		}
		if err != nil {
			return nil, err
		}
	}
	return append(dst, '}'), nil
}
