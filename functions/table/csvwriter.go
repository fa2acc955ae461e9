package table

import (
	"io"

	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
)

// A csvWriter writes NULL as an empty cell, and empty text as "".
type csvWriter struct {
	w          io.Writer
	format     Format
	rows, cell []byte
}

func newCSVWriter(w io.Writer, fields []column.Field, o WriteOptions) *csvWriter {
	c := &csvWriter{w: w, format: Format{Verbatim: o.Verbatim}}
	if !o.NoHeader && len(fields) > 0 {
		c.rows = c.format.Header(format.Names(fields))
	}
	return c
}

func (c *csvWriter) Write(b *column.Batch) error {
	for row := range b.Len {
		for i, v := range b.Columns {
			if i > 0 {
				c.rows = append(c.rows, ',')
			}
			if v.IsNull(row) {
				continue
			}
			if c.cell = column.AppendText(c.cell[:0], v.Type, v.Value(row)); len(c.cell) == 0 {
				c.rows = append(c.rows, `""`...)
			}
			c.rows = c.format.AppendCell(c.rows, c.cell)
		}
		c.rows = append(c.rows, '\n')
	}
	return c.flush()
}

func (c *csvWriter) Close() error { return c.flush() }

func (c *csvWriter) flush() error {
	_, err := c.w.Write(c.rows)
	c.rows = c.rows[:0]
	return err
}
