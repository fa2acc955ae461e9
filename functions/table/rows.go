// Package table reads and writes tables of every kind as typed batches, in
// parallel and by column name. docs/tables.md gives the rules.
package table

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
	"example.com/drover/functions/table/internal/cell"
	"example.com/drover/functions/table/internal/delimited"
	"example.com/drover/functions/table/internal/settings"
	"example.com/drover/functions/table/internal/source"
)

// ReadAll calls fn with the text of some columns in each row of a whole file of CSV
// or JSON, and the row's line. The file may lack so many of the last columns, which are then
// empty. It stops at the first malformed row or error from fn, and says "name line 7: " before it.
func ReadAll(r io.Reader, name string, columns []string, optional int, fn func(cells []string, line int64) error) error {
	t, err := source.Stream(r, name)
	if err != nil {
		return err
	}
	s := &settings.Settings{AsText: true, AsKey: columns}
	kind, err := textKind(t, s)
	if err != nil {
		return err
	}
	f, err := textReader(kind).describe(t, s)
	if f == nil {
		return err
	}
	for _, name := range columns[:len(columns)-optional] {
		if names := namesOf(f); !settings.Among(names, name) {
			return t.Refuse(format.NoColumn(name, names))
		}
	}
	return eachRow(t, kind, s, columns, func(cells []string, b *cell.Batch, row int) error {
		if err := fn(cells, b.Lines[row]); err != nil {
			return fmt.Errorf("%s: %w", t.Position(b.Lines[row]), err)
		}
		return nil
	})
}

func namesOf(f *format.File) (names []string) {
	for _, c := range f.Columns {
		names = append(names, c.Name)
	}
	return names
}

// eachRow scans some columns as text. The cells are valid during the call that gets them.
func eachRow(t *source.Text, kind format.Kind, s *settings.Settings, columns []string, fn func(cells []string, b *cell.Batch, row int) error) error {
	request := new(format.Request)
	for _, name := range columns {
		request.Fields = append(request.Fields, column.Field{Name: name, Type: column.Text.Type()})
	}
	cells, vectors := make([]string, len(columns)), make([]*column.Vector, len(columns))
	return textReader(kind).scan(t, s, request, func(rows format.Rows) (err error) {
		for i := 0; i < len(vectors) && err == nil; i++ {
			vectors[i], err = rows.Column(i, column.All(rows.Len()))
		}
		for row := 0; row < rows.Len() && err == nil; row++ {
			for i, v := range vectors {
				cells[i] = v.Value(row).Text
			}
			err = fn(cells, rows.(*cell.Batch), row)
		}
		return err
	})
}

// A List is a table as graph tools write it, and a ListRow is a row of one.
type (
	List    = delimited.List
	ListRow = delimited.ListRow
)

// ReadList calls fn for each row that starts in a piece, which may also be of JSON.
// A row for which fn returns an error from [mr.Bad] is rejected.
func ReadList(p *mr.Piece, l List, fn func(*ListRow) error) error {
	t, err := source.Open(p)
	if err != nil {
		return err
	}
	s := &settings.Settings{Decimal: l.Decimal}
	if kind, _ := textKind(t, s); kind != format.JSON || p.Format != mr.JSONLines && !strings.Contains(t.Sample, `":`) {
		return l.Read(p, t, fn)
	}
	f, err := textReader(format.JSON).describe(t, s)
	if f == nil {
		return err
	}
	names, row := namesOf(f), ListRow{HasHeader: true}
	var columns []string
	for n, choices := range l.Columns {
		i := slices.IndexFunc(choices, func(name string) bool { return settings.Among(names, name) })
		if i < 0 && n < len(l.Columns)-l.Optional {
			return t.Refuse(format.NoColumn(choices[0], names))
		}
		columns, row.Conventions = append(columns, choices[max(i, 0)]), append(row.Conventions, cell.Of(s, "").InJSON())
	}
	return eachRow(t, format.JSON, s, columns, func(cells []string, b *cell.Batch, at int) error {
		row.Cells = cells
		err := fn(&row)
		if mr.IsBad(err) {
			return p.Reject(b.Lines[at], []byte(b.Records[at]), err)
		} else if err != nil {
			return fmt.Errorf("%s: %w", p.Position(b.Lines[at]), err)
		}
		return nil
	})
}

// NewList returns a list of some columns with the options separator, which may be space, and decimal.
func NewList(columns [][]string, o mr.Options) (List, error) {
	options := mr.Options{"decimal": o.List("decimal"), "separator": o.List("separator")}
	space := slices.Contains([]string{" ", "space"}, o.String("separator"))
	if space {
		delete(options, "separator")
	}
	s, err := settings.Parse(options)
	if space {
		s.Separator = delimited.Blanks
	}
	return List{Columns: columns, Separator: s.Separator, Decimal: s.Decimal}, err
}

// A Column cuts one cell out of each row of a table.
type Column = delimited.Column

// FindColumn returns the column of a header that has a name or, for "", a
// position from 1. A separator of 0 is found from the header, which has its line end.
func FindColumn(header []byte, separator byte, name string, position int) (*Column, error) {
	return delimited.FindColumn(header, separator, name, position)
}

// HasTitle reports whether the first of a file's lines would be skipped as a
// title, if the file were read as a table.
func HasTitle(lines []byte) bool { return delimited.HasTitle(lines) }

// IsNumber reports whether a cell is a number with one decimal mark or the other.
func IsNumber(text string) bool { return cell.IsNumber(text) }
