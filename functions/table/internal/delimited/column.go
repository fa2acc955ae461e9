package delimited

import (
	"fmt"

	"github.com/dustin/go-humanize/english"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
	"example.com/drover/functions/table/internal/outline"
	"example.com/drover/functions/table/internal/settings"
	"example.com/drover/functions/table/internal/source"
)

// A Column cuts one cell out of each row of a table.
type Column struct {
	layout *layout
	at     int
}

// FindColumn returns the column of a header that has a name or, for "", a
// position from 1. A separator of 0 is found from the header, which has its line end.
func FindColumn(header []byte, separator byte, name string, position int) (*Column, error) {
	l, err := open(&source.Text{Source: mr.Source{Path: "the header"}, Sample: string(header), All: true}, &settings.Settings{Separator: separator, HeaderLine: 1})
	switch {
	case err != nil:
		return nil, err
	case l == nil:
		return nil, fmt.Errorf("the header is blank")
	case name == "" && position > len(l.Names):
		return nil, fmt.Errorf("there is no column %d: the header has %d", position, len(l.Names))
	case name == "":
		return &Column{l, position - 1}, nil
	}
	at := format.Find(l.Names, name)
	if at < 0 {
		return nil, format.NoColumn(name, l.Names)
	}
	return &Column{l, at}, l.Check(&format.Request{Fields: []column.Field{{Name: name}}}, &settings.Settings{AsKey: []string{name}})
}

// Cell takes a row without its line end. The cell is valid while the row is;
// that of a blank line is empty. An error is from [mr.Bad].
func (c *Column) Cell(row []byte) ([]byte, error) {
	l := c.layout
	cells, err := l.quotes.texts(column.Borrow(row))
	switch {
	case err != nil:
		return nil, mr.Bad("%w", err)
	case len(row) == 0:
		return nil, nil
	case len(cells) <= c.at || outline.Extent(cells) > len(l.Names):
		return nil, mr.Bad("the row has %s, and the header has %d", english.Plural(len(cells), "cell", ""), len(l.Names))
	}
	return column.Lend(l.unguard(cells[c.at])), nil
}
