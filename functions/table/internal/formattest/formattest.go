// Package formattest runs the readers of binary tables for their tests.
package formattest

import (
	"errors"
	"os"
	"strings"
	"testing"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/mrtest"
	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
)

// A Read says how a file is read. Only Reader and Data are needed.
type Read struct {
	Reader     format.Reader
	Data, Path string
	SplitSize  int

	// Request asks for all the file's columns, unless it has Fields.
	format.Request

	// Keep, if set, chooses the rows of a batch, after the first column has been read whole.
	Keep func(first string) bool
}

// A Table is what was read. Its rows are the texts of their cells, with | between.
type Table struct {
	*format.File
	Lines []string
}

// String returns a header and the rows.
func (t Table) String() string {
	var names []string
	for _, c := range t.Columns {
		names = append(names, c.Name)
	}
	return strings.Join(append([]string{strings.Join(names, "|")}, t.Lines...), "\n") + "\n"
}

// Types returns those of the columns.
func (t Table) Types() string {
	var types []string
	for _, c := range t.Columns {
		types = append(types, c.Type.String())
	}
	return strings.Join(types, ", ")
}

// Run describes the file, and scans each of its pieces.
func (r Read) Run() (table Table, err error) {
	files := []mrtest.File{{Name: r.Path + "the.table", Data: r.Data}}
	err = pieces(files, 0, func(_ *mr.Task, p *mr.Piece) (err error) {
		table.File, err = r.describe(p)
		return err
	})
	if err != nil || table.File == nil {
		return table, err
	}
	err = pieces(files, r.SplitSize, func(task *mr.Task, p *mr.Piece) error {
		if r.Task = task; p.Offset == 0 { // a task may be run twice
			table.Lines = nil
		}
		return r.Reader.Scan(p, &r.Request, func(rows format.Rows) error {
			lines, err := r.lines(rows)
			table.Lines = append(table.Lines, lines...)
			return err
		})
	})
	return table, err
}

// describe also fills in the request.
func (r *Read) describe(p *mr.Piece) (*format.File, error) {
	f, err := r.Reader.Describe(p, r.Options)
	if f != nil && r.Fields == nil {
		for _, c := range f.Columns {
			r.Fields = append(r.Fields, column.Field{Name: c.Name, Type: c.Type})
		}
	}
	return f, err
}

// Must is Run for a file that is sound.
func (r Read) Must(t testing.TB) Table {
	t.Helper()
	table, err := r.Run()
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func pieces(files []mrtest.File, splitSize int, fn func(*mr.Task, *mr.Piece) error) error {
	stage := mr.Stage{Name: "read", Read: &mr.Read{Binary: true}, Run: func(t *mr.Task) error {
		return t.Pieces(func(p *mr.Piece) error { return fn(t, p) })
	}}
	function := &mr.Function{Name: "read", Plan: func(mr.Setup) (*mr.Plan, error) { return &mr.Plan{Stages: []mr.Stage{stage}}, nil }}
	_, err := mrtest.Run(function, mrtest.Job{Inputs: files, SplitSize: splitSize, OneSplit: true})
	return err
}

func (r Read) lines(rows format.Rows) ([]string, error) {
	kept := column.All(rows.Len())
	if r.Keep != nil {
		v, err := rows.Column(0, kept)
		if kept = nil; err != nil {
			return nil, err
		}
		for i := range v.Len() {
			if r.Keep(column.String(v.Type, v.Value(i))) {
				kept = append(kept, int32(i))
			}
		}
	}
	lines := make([]string, len(kept))
	for field := 0; field < len(r.Fields) && len(kept) > 0; field++ {
		v, err := rows.Column(field, kept)
		if err != nil {
			return nil, err
		}
		for i := range lines {
			lines[i] += "|"[:min(field, 1)] + column.String(v.Type, v.Value(i))
		}
	}
	return lines, nil
}

// Survives fails a test unless each file, which may be damaged, is read or is
// refused by name and for good. It returns how many were refused.
func Survives(t testing.TB, reader format.Reader, files ...string) int {
	t.Helper()
	const mostBatches = 100 // a sound file of a few bytes may have any number of rows
	refused := map[string]bool{}
	err := pieces(mrtest.Text(files...), 0, func(_ *mr.Task, p *mr.Piece) error {
		r, batches := Read{Reader: reader}, 0
		f, err := r.describe(p)
		if f != nil && err == nil {
			err = reader.Scan(p, &r.Request, func(rows format.Rows) error {
				if batches++; batches > mostBatches {
					return format.Blame(p, errors.New("it is long"))
				}
				_, err := r.lines(rows)
				return err
			})
		}
		if mr.IsFatal(err) && strings.Contains(err.Error(), p.Path) {
			refused[p.Path], err = true, nil
		}
		return err
	})
	if err != nil && (!mr.IsFatal(err) || !strings.Contains(err.Error(), ".txt line ")) { // a reject ends the task
		t.Fatal(err)
	}
	return len(refused)
}

// File returns what a file of the test's data holds.
func File(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// Write gives rows to a writer, in batches of some size, and closes it.
func Write(w format.Writer, fields []column.Field, rows [][]column.Value, batch int) error {
	types := make([]column.Type, len(fields))
	for i, f := range fields {
		types[i] = f.Type
	}
	store := column.NewStore(types)
	for i, row := range rows {
		if store.Add(row...); store.Len == batch || i == len(rows)-1 {
			if err := w.Write(&store.Batch); err != nil {
				return err
			}
			store.Clear()
		}
	}
	return w.Close()
}
