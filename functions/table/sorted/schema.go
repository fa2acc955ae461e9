package sorted

import (
	"slices"
	"strings"
	"unicode/utf8"

	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
)

// MaxColumns is how many columns a schema lists. A table may have any number.
const MaxColumns = 4096

// A Schema is what SQL needs to know of a table's cells, which are all bytes.
type Schema struct {
	Columns    []Column `cbor:"columns,omitempty"` // in the order of their first writing
	More       bool     `cbor:"more,omitempty"`    // there are columns that it cannot list
	BinaryKeys bool     `cbor:"binary_keys,omitempty"`
}

// A Column describes the cells of one name.
type Column struct {
	Name string `cbor:"name"`
	// Type is that of the loaded values, whose text the cells hold. It is Null if none were loaded.
	Type column.Type `cbor:"type"`
	// Mixed says that some cells may not be of that type. Binary says that some are not text.
	Mixed  bool `cbor:"mixed,omitempty"`
	Binary bool `cbor:"binary,omitempty"`
}

// Names returns those of the columns.
func (s Schema) Names() []string {
	names := make([]string, len(s.Columns))
	for i, c := range s.Columns {
		names[i] = c.Name
	}
	return names
}

// With returns the schema of a table to which other cells have been written.
func (s Schema) With(other Schema) Schema {
	s.Columns, s.More, s.BinaryKeys = slices.Clone(s.Columns), s.More || other.More, s.BinaryKeys || other.BinaryKeys
	at := make(map[string]int, len(s.Columns))
	for i, c := range s.Columns {
		at[c.Name] = i
	}
	for _, c := range other.Columns {
		i, known := at[c.Name]
		switch {
		case known:
			old := s.Columns[i]
			differ := old.Type.Kind != column.Null && c.Type.Kind != column.Null && !old.Type.Equal(c.Type)
			wide, _ := format.Widest(old.Type, c.Type)
			s.Columns[i] = Column{Name: c.Name, Type: wide, Mixed: old.Mixed || c.Mixed || differ, Binary: old.Binary || c.Binary}
		case len(s.Columns) < MaxColumns:
			s.Columns = append(s.Columns, c)
		default:
			s.More = true
		}
	}
	return s
}

// A census builds the schema of the cells that it is shown.
type census struct {
	Schema
	at   map[string]int
	last []int // the columns of the last row, which the next is likely to have too
}

// column returns the column of a row's nth cell, or nil if it cannot be listed.
func (c *census) column(n int, name string) *Column {
	if n < len(c.last) && c.Columns[c.last[n]].Name == name {
		return &c.Columns[c.last[n]]
	}
	i, known := c.at[name]
	if !known {
		if len(c.Columns) == MaxColumns || !utf8.ValidString(name) {
			c.More = true
			return nil
		}
		i, name = len(c.Columns), strings.Clone(name)
		c.Columns, c.at[name] = append(c.Columns, Column{Name: name, Mixed: true}), i
	}
	c.last = append(c.last[:min(n, len(c.last))], i)
	return &c.Columns[i]
}
