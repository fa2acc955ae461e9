package table

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
)

// Merge returns the columns of the table that some files make up. They are
// matched by name, and one that a file lacks is NULL in its rows. A nil file holds nothing.
func Merge(files []*format.File) ([]format.Column, error) {
	files = slices.DeleteFunc(slices.Clone(files), func(f *format.File) bool { return f == nil })
	lists := make([][]string, len(files))
	for i, f := range files {
		for _, c := range f.Columns {
			lists[i] = append(lists[i], c.Name)
		}
	}
	names, positions := format.Align(lists...)
	if len(names) > format.MaxColumns {
		return nil, format.ErrColumns
	}
	shares, filled := make([][]share, len(names)), 0
	for i, f := range files {
		if hasRows(f) {
			filled++
		}
		for j, at := range positions[i] {
			shares[at] = append(shares[at], share{&f.Columns[j], f})
		}
	}
	columns := make([]format.Column, len(names))
	for i, name := range names {
		columns[i] = mergeTypes(name, shares[i])
		mergeStats(&columns[i], shares[i], filled)
	}
	return columns, nil
}

// A share is what one file has of a table's column.
type share struct {
	*format.Column
	file *format.File
}

func hasRows(f *format.File) bool { return f.Rows > 0 || !f.Counted }

func mergeTypes(name string, shares []share) format.Column {
	c := format.Column{Name: name}
	// A writer gives some type even to a column without values, which should not turn others to text.
	blank := func(s share) bool { return s.file.Kind == format.Parquet && (s.AllNull || !hasRows(s.file)) }
	anyValues := slices.ContainsFunc(shares, func(s share) bool { return !blank(s) })
	var last share // the one that last widened the type
	for _, s := range shares {
		c.Provisional, c.Doubt = c.Provisional || s.Provisional, cmp.Or(c.Doubt, s.Doubt)
		if c.Marked = c.Marked || s.Marked; anyValues && blank(s) {
			continue
		}
		wide, ok := format.Widest(c.Type, s.Type)
		switch {
		case wide.Equal(s.Type) && s.Because != "" && (c.Because == "" || !wide.Equal(c.Type)):
			c.Because = s.Because
		case !ok && c.Because == "":
			c.Because = fmt.Sprintf("it is %s in %s and %s in %s", last.Type, last.file.Path, s.Type, s.file.Path)
		}
		if !wide.Equal(c.Type) {
			c.Type, last = wide, s
		}
	}
	for _, s := range shares {
		if c.Type.Kind != column.Double || !s.Bounded || s.Type.Kind != column.Int && s.Type.Kind != column.Decimal {
			continue
		}
		for _, v := range [...]column.Value{s.Min, s.Max} {
			if !format.FitsDouble(s.Type, v) {
				c.Type = column.Text.Type()
				c.Because = fmt.Sprintf("%s holds %s, which the DOUBLE of other files would round", s.file.Path, column.String(s.Type, v))
			}
		}
	}
	return c
}

// mergeStats takes the number of the table's files that have rows.
func mergeStats(c *format.Column, shares []share, files int) {
	c.Stats = format.Stats{NoNulls: true, AllNull: true}
	var distinct format.Tally
	for _, s := range shares {
		if hasRows(s.file) {
			files--
			stats := format.Stats{AllNull: true}
			if !s.AllNull {
				stats = s.Convert(s.Type, c.Type)
			}
			distinct.Add(c.Type, stats, s.Distinct, s.file.Rows)
			c.Stats, c.Width = c.Union(stats, c.Type), max(c.Width, s.Width)
		}
	}
	c.NoNulls, c.Distinct = c.NoNulls && files == 0, distinct.Estimate(c.Type, c.Stats)
}
