// Package table reads CSV, TSV and JSON Lines as people save them, in parallel
// and by column name, and writes CSV. docs/tables.md gives the rules.
package table

import (
	"bytes"
	"encoding/json"
	"fmt"

	"example.com/drover/functions/mr"
)

// The limits of a table.
const (
	MaxColumns  = 16384
	MaxRowBytes = 256 << 20

	// maxPreamble is the most lines that a header and what is above it may take.
	// A scan's state counts them, and has 8 bits.
	maxPreamble = 250
	// sampleBytes is how much of a file's start decides how it is read.
	sampleBytes = 64 << 10
)

// A Query says what to read from each file.
type Query struct {
	// Columns are matched whatever their letter case, unless only that tells two apart.
	Columns []string
	// Optional is how many of them, at the end, a file may lack. They read as empty.
	Optional int
	Format
}

// A Row is valid during the call that gets it. Its cells are not to be changed.
type Row struct {
	Cells [][]byte // one for each column of the query
	Line  int64    // where it starts in its piece, from 0; for ReadAll, in its file, from 1
	Words bool     // it is a row of a [List], and no cell holds a blank or a line end

	file        *file
	conventions []convention
	room        room
}

// pieceLines is what reading needs of an [mr.Piece].
type pieceLines interface {
	Chunks(func(mr.Chunk) error) error
	Beyond() (mr.Chunk, error)
	Head(n int) ([]byte, error)
	Reject(line int64, record []byte, reason error) error
	Position(line int64) string
}

// Read calls fn for each row that starts in the piece, in a stage that follows
// [Query.Scan]. A malformed row is rejected, as is one for which fn returns an
// error made by [mr.Bad]. Any other error ends the task, and gains the position.
func (q Query) Read(p *mr.Piece, fn func(*Row) error) error {
	q.Format = q.knowing(p.Format)
	return q.read(p.Raw(), p.Path, p.State, fn)
}

func (q Query) read(src pieceLines, path string, state uint8, fn func(*Row) error) error {
	f, err := q.open(src, path)
	if err != nil || f == nil {
		return err
	}
	out := &sink{src: src, fn: withNulls(q.Nulls, fn)}
	out.row = Row{Cells: make([][]byte, len(q.Columns)), file: f, conventions: make([]convention, len(q.Columns))}
	if f.json != nil {
		return f.json.read(out)
	}
	return f.csv.read(out, int(state))
}

// A file is what the start of a file says about all of it. It has csv or json.
type file struct {
	Query
	csv  *csvLayout
	json *jsonLayout
}

// sampleOf returns the start of a file, and whether that is all of it.
func sampleOf(src pieceLines) (head []byte, whole bool, err error) {
	if head, err = src.Head(sampleBytes); err != nil {
		return nil, false, err
	}
	// Every piece must see the same sample, however much more Head gives.
	if whole = len(head) < sampleBytes; !whole {
		head = head[:sampleBytes+bytes.IndexByte(head[sampleBytes-1:], '\n')]
	}
	return bytes.Clone(head), whole, nil
}

// open returns nil for a file with nothing in it.
func (q Query) open(src pieceLines, path string) (*file, error) {
	head, whole, err := sampleOf(src)
	if err != nil {
		return nil, err
	}
	text := bytes.TrimLeft(head, " \t\r\n")
	f := &file{Query: q}
	switch {
	case len(text) == 0 && whole:
		return nil, nil
	case q.Kind == JSONLines || q.Kind == "" && startsWithObject(text):
		f.json, err = openJSON(q, head)
	case q.Kind == "" && foreign(text) != "":
		err = fmt.Errorf("this is %s; save it as CSV, or as JSON Lines with one object on each line", foreign(text))
	default:
		f.csv, err = openCSV(q, head, whole)
		if err == nil && f.csv == nil {
			return nil, nil
		}
	}
	if err != nil {
		return nil, mr.Fatal(fmt.Errorf("%s: %w", path, err))
	}
	return f, nil
}

// startsWithObject looks past comments and Markdown fences, which reading rejects.
func startsWithObject(text []byte) bool {
	for line := range bytes.Lines(text) {
		if line = bytes.TrimSpace(line); len(line) > 0 && line[0] != '#' && line[0] != '/' && line[0] != '`' {
			return line[0] == '{' && (text[0] == '{' || json.Valid(line))
		}
	}
	return false
}

// foreign names the formats that get mistaken for tables.
func foreign(text []byte) string {
	rest, array := bytes.CutPrefix(text, []byte("["))
	switch {
	case array && bytes.IndexAny(bytes.TrimSpace(rest), "{[]") == 0:
		return "a JSON array"
	case bytes.HasPrefix(text, []byte("PK\x03\x04")), bytes.HasPrefix(text, []byte("\xd0\xcf\x11\xe0")):
		return "a workbook or an archive"
	case bytes.HasPrefix(text, []byte("PAR1\x15")):
		return "a Parquet file"
	}
	return ""
}

// Sample returns the cells of a column, apart from empty ones, in the first
// rows of the file. It is the same in every piece.
func (r *Row) Sample(column int) [][]byte {
	var cells [][]byte
	keep := func(cell []byte) {
		if len(cell) > 0 && !isNull(cell, r.file.Nulls) {
			cells = append(cells, cell)
		}
	}
	if r.file.json != nil {
		r.file.json.sampleColumn(column, keep)
	} else {
		r.file.csv.sampleColumn(column, keep)
	}
	return cells
}

// A sink takes the rows of one piece.
type sink struct {
	src pieceLines
	fn  func(*Row) error
	row Row
}

// deliver hands on s.row, which was read from record.
func (s *sink) deliver(line int64, record []byte) error {
	s.row.Line = line
	if err := s.fn(&s.row); err != nil {
		return s.blame(record, err)
	}
	return nil
}

func (s *sink) blame(record []byte, err error) error {
	if mr.IsBad(err) {
		return s.src.Reject(s.row.Line, record, err)
	}
	return fmt.Errorf("%s: %w", s.src.Position(s.row.Line), err)
}

// withNulls empties the cells that stand for nothing before fn sees them.
func withNulls(nulls []string, fn func(*Row) error) func(*Row) error {
	if len(nulls) == 0 {
		return fn
	}
	return func(r *Row) error {
		for i, cell := range r.Cells {
			if isNull(cell, nulls) {
				r.Cells[i] = nil
			}
		}
		return fn(r)
	}
}

func isNull(cell []byte, nulls []string) bool {
	for _, null := range nulls {
		if string(cell) == null {
			return true
		}
	}
	return false
}

// Names calls fn with the piece's column names, which are valid during the
// call: those of the header, in the first piece of a file, or those of each row
// of JSON Lines. It needs no scan.
func (q Query) Names(p *mr.Piece, fn func(names [][]byte) error) error {
	q.Format = q.knowing(p.Format)
	f, err := q.open(p, p.Path)
	switch {
	case err != nil || f == nil:
		return err
	case f.json != nil:
		return eachKeys(p, fn)
	case p.Offset > 0:
		return nil
	}
	names := make([][]byte, len(f.csv.names))
	for i, name := range f.csv.names {
		names[i] = []byte(name)
	}
	return fn(names)
}
