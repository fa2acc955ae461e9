package jsonl

import (
	"fmt"
	"io"

	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
)

type writer struct {
	to    io.Writer
	names []string
	keys  [][]byte // what comes before each value
	rows  []byte
}

// NewWriter returns a writer of one object for each row.
func NewWriter(to io.Writer, fields []column.Field) (format.Writer, error) {
	w := &writer{to: to, names: format.Distinct(format.Names(fields))}
	for i, name := range w.names {
		key, err := column.AppendJSONText([]byte(",")[:min(i, 1)], name)
		if err != nil {
			return nil, fmt.Errorf("the name %q: %w", name, err)
		}
		w.keys = append(w.keys, append(key, ':'))
	}
	return w, nil
}

func (w *writer) Write(b *column.Batch) (err error) {
	rows := w.rows[:0]
	for row := range b.Len {
		rows = append(rows, '{')
		for i, v := range b.Columns {
			if rows, err = column.AppendJSON(append(rows, w.keys[i]...), v.Type, v.Value(row)); err != nil {
				return fmt.Errorf("the column %s: %w", w.names[i], err)
			}
		}
		rows = append(rows, "}\n"...)
	}
	w.rows = rows
	_, err = w.to.Write(rows)
	return err
}

func (w *writer) Close() error { return nil }
