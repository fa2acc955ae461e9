package table

import (
	"fmt"

	"example.com/drover/functions/mr"
)

// A Column cuts one cell out of each row of a table.
type Column struct {
	layout *csvLayout
	field  int
}

// FindColumn returns the column of a header that has a name or, for "", a
// position from 1. A separator of 0 is found from the header, which has its line end.
func FindColumn(header []byte, separator byte, name string, position int) (*Column, error) {
	q := Query{Format: Format{Separator: separator, HeaderLine: 1}}
	if name != "" {
		q.Columns = []string{name}
	}
	l, err := openCSV(q, header, true)
	switch {
	case err != nil:
		return nil, err
	case name != "":
		return &Column{l, l.fields[0]}, nil
	case position > len(l.header.cells):
		return nil, fmt.Errorf("there is no column %d: the header has %d", position, len(l.header.cells))
	}
	return &Column{l, position - 1}, nil
}

// Cell takes a row without its line end. The cell is valid until the next call;
// that of a blank line is empty. An error is from [mr.Bad].
func (c *Column) Cell(row []byte) ([]byte, error) {
	cells, err := c.layout.split(row)
	switch {
	case err != nil:
		return nil, mr.Bad("%w", err)
	case len(row) == 0:
		return nil, nil
	case len(cells) <= c.field || extent(cells) > len(c.layout.header.cells):
		return nil, mr.Bad("the row has %s, and the header has %d", count(len(cells), "cell"), len(c.layout.header.cells))
	}
	return c.layout.unguard(cells[c.field]), nil
}
