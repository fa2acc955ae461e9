// Package catalog makes tables of the files that a query names.
package catalog

import (
	"fmt"
	"slices"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/table"
	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
)

// A Source is a table before its files are looked at.
type Source struct {
	Name    string // as the query has it
	Inputs  []int  // of the step
	Options mr.Options
}

// A Table is files with their columns settled.
type Table struct {
	Source
	Files []File
	Rows  int64

	// Columns ends with Folders columns that come from folders named key=value, or from the file's name.
	Columns []format.Column
	Folders int

	// Notes are for the job's summary, and How for DESCRIBE.
	Notes, How []string

	// Closed says that a column which the samples did not show would not matter.
	Closed bool
}

// A File is a file of a table, and holds something.
type File struct {
	_     struct{} `cbor:",toarray"`
	Path  string
	Kind  format.Kind
	Size  int64
	Whole bool
}

// maxNotes is the most notes, and ways of reading, that a table lists.
const maxNotes = 10

// New makes a table of the descriptions of its files and, if they have been
// surveyed, those of their pieces.
func New(source Source, files, surveys []*format.File, surveyed bool) (*Table, error) {
	if len(files) == 0 {
		return nil, fmt.Errorf("%s is empty, so it has no columns", source.Name)
	}
	columns, err := table.Merge(slices.Concat(files, surveys))
	if err != nil {
		return nil, err
	}
	t := &Table{Source: source, Columns: columns}
	for i := range t.Columns {
		c := &t.Columns[i]
		if c.Provisional = c.Provisional && !surveyed; c.Marked && c.Type.Kind == column.Null && !c.Provisional {
			c.Type = column.Text.Type()
		}
	}
	add := func(list []string, text string) []string {
		if text == "" || len(list) >= maxNotes || slices.Contains(list, text) {
			return list
		}
		return append(list, text)
	}
	for _, f := range strangers(files) {
		t.Notes = add(t.Notes, f.Path+" shares no column with the table's other files; a glob can leave it out")
	}
	for _, f := range files {
		t.Files, t.Rows = append(t.Files, File{Path: f.Path, Kind: f.Kind, Size: f.Size, Whole: f.Whole}), t.Rows+f.Rows
		t.How = add(t.How, f.How)
		for _, note := range f.Notes {
			t.Notes = add(t.Notes, note)
		}
	}
	if err := t.preferFolders(files); err != nil {
		return nil, err
	}
	if t.addFolders(); source.Options.Bool(filename) {
		return t, t.addFilename()
	}
	return t, nil
}

// strangers returns those of several files whose columns no other has.
func strangers(files []*format.File) (found []*format.File) {
	if len(files) < 2 {
		return nil
	}
	owners := map[string]int{}
	for _, f := range files {
		for _, c := range f.Columns {
			owners[format.Fold(c.Name)]++
		}
	}
	for _, f := range files {
		if len(f.Columns) > 0 && !slices.ContainsFunc(f.Columns, func(c format.Column) bool { return owners[format.Fold(c.Name)] > 1 }) {
			found = append(found, f)
		}
	}
	return found
}

// Provisional reports whether any of the table's types may yet be widened.
func (t *Table) Provisional() bool {
	return slices.ContainsFunc(t.Columns, func(c format.Column) bool { return c.Provisional })
}

// Open reports whether the table may have columns that its samples did not show.
func (t *Table) Open() bool {
	return !t.Closed && t.Provisional() && slices.ContainsFunc(t.Files, func(f File) bool { return f.Kind == format.JSON })
}

// Names returns the names of the table's columns.
func (t *Table) Names() []string {
	names := make([]string, len(t.Columns))
	for i, c := range t.Columns {
		names[i] = c.Name
	}
	return names
}

// Twins returns the names that differ from another in nothing that [format.Fold] keeps.
func (t *Table) Twins() (twins []string) {
	first := map[string]string{}
	for _, c := range t.Columns {
		folded := format.Fold(c.Name)
		if other, ok := first[folded]; !ok {
			first[folded] = c.Name
		} else if other != c.Name {
			twins = append(twins, other, c.Name)
		}
	}
	return twins
}
