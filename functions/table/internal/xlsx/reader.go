// Package xlsx reads and writes the sheets of Office Open XML workbooks. It takes
// only archive/zip and encoding/xml: the one library that reads them rightly adds
// two milliseconds to the start of every command.
package xlsx

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
	"example.com/drover/functions/table/internal/cell"
)

// Reader reads one sheet, by the rules of CSV for its header, totals and types,
// except that text stays text. All rows belong to the file's first piece.
var Reader format.Reader = reader{}

type reader struct{}

const unsaved = "the workbook has a formula without its result: open it in a spreadsheet, and save it"

// conventions says how a column's typed cells are spelt here, and how its texts seem to be.
func (t *table) conventions(at int) (typed, text cell.Convention) {
	var texts []string
	for _, r := range t.sample[min(t.First, len(t.sample)):] {
		if at+t.margin < len(r.cells) && strings.HasPrefix(r.cells[at+t.margin], textCell) {
			texts = append(texts, textOf(r.cells[at+t.margin]))
		}
	}
	own := *t.Settings
	own.Decimal, own.DateLayout = '.', ""
	return cell.Of(&own, t.Names[at]).Learn(nil, 0), cell.Of(t.Settings, t.Names[at]).Learn(texts, 0)
}

// A survey finds a column's type.
type survey struct {
	cell.Tally
	typed, text cell.Convention
	hasTyped    bool
	word        string // the first text, with its place
	doubt       string
}

func (s *survey) add(t *table, c string, line int64) {
	text := textOf(c)
	switch {
	case text == "" || slices.Contains(t.Nulls, text):
		return
	case strings.HasPrefix(c, typedCell):
		s.Convention, s.hasTyped = s.typed, true
	case strings.HasPrefix(c, formulaCell):
		s.doubt = t.Position(line) + ": " + unsaved
		return
	default:
		if s.Convention = s.text; s.word == "" && s.Role == cell.Inferred && cell.ClassOf(text) != cell.Missing {
			s.word = fmt.Sprintf("%s has the text %.60q", t.Position(line), text)
		}
	}
	if !s.Done() {
		s.Add(text, cell.Origin{Line: line, Position: t.Position})
	}
}

// Describe reads the whole sheet, so its types are never provisional.
func (reader) Describe(p *mr.Piece, o mr.Options) (*format.File, error) {
	t, err := openTable(p, o)
	if t == nil || err != nil {
		return nil, err
	}
	f := &format.File{Path: p.Path, Kind: format.XLSX, Size: p.Size, Counted: true, Whole: true, How: fmt.Sprintf("sheet %q, no header", t.sheet)}
	if t.Header >= 0 {
		f.How = fmt.Sprintf("sheet %q, header in row %d", t.sheet, t.sample[t.Header].line+1)
	}
	if len(t.others) > 0 {
		t.Notes = append(t.Notes, fmt.Sprintf("read the sheet %q; give --sheet for one of %.40q", t.sheet, t.others))
	}
	for _, note := range t.Notes {
		f.Notes, f.How = append(f.Notes, p.Path+": "+note), f.How+", "+note
	}
	surveys := make([]survey, t.Named)
	for at := range surveys {
		s := &surveys[at]
		s.typed, s.text = t.conventions(at)
		s.Convention = s.typed
	}
	next, empty := t.sample[max(t.First-1, 0)].line+1, 0
	err = t.each(func(r row, fault error) error {
		next, empty = r.line+1, empty+max(r.line-next, 0)
		for at := 0; at < len(surveys) && fault == nil; at++ {
			surveys[at].add(t, r.cells[at], int64(r.line))
		}
		f.Rows, f.Counted = f.Rows+1, f.Counted && fault == nil
		return nil
	})
	if empty > 0 {
		f.Notes = append(f.Notes, fmt.Sprintf("%s: skipped %s with no data, within the table", p.Path, english.Plural(empty, "row", "")))
	}
	for at := range surveys {
		s := &surveys[at]
		c := s.Column(t.Names[at])
		if s.word != "" || t.AsText && s.Role == cell.Inferred {
			if c = (format.Column{Name: c.Name, Type: column.Text.Type()}); s.hasTyped {
				c.Because = s.word
			}
		}
		if s.doubt != "" {
			c.Doubt = s.doubt
		}
		f.Columns, f.Counted = append(f.Columns, c), f.Counted && s.Role == cell.Inferred // or a cell may reject its row
	}
	return f, err
}

func (reader) Survey(*mr.Piece, mr.Options) (*format.File, error) { return nil, nil }

func (reader) Scan(p *mr.Piece, request *format.Request, fn func(format.Rows) error) error {
	if p.Offset > 0 {
		return nil
	}
	t, err := openTable(p, request.Options)
	if t == nil || err != nil {
		return err
	}
	if err := t.Check(request, t.Settings); err != nil {
		return format.Blame(p, err)
	}
	var fields []cell.Field
	var positions []int
	for i, f := range request.Fields {
		at := request.Find(t.Names[:t.Named], i)
		fields, positions = append(fields, t.field(f, at)), append(positions, at)
	}
	for at, name := range t.Names[:t.Named] { // a cell that belies --columns rejects its row in every query
		if declared := t.Declared(name); declared.Kind != column.Null && !slices.Contains(positions, at) {
			fields, positions = append(fields, t.field(column.Field{Name: name, Type: declared}, at)), append(positions, at)
		}
	}
	b := cell.NewBatch(fields, request, t, fn)
	err = t.each(func(r row, fault error) error {
		const longest = 60 // of a cell, in a reject
		var record []byte
		for _, c := range r.cells {
			record = append(append(record, textOf(c[:min(len(c), longest)])...), ',')
		}
		if record = record[:len(record)-1]; fault != nil {
			return t.Reject(int64(r.line), record, fault)
		}
		if b.Size == b.Room() {
			if err := b.MakeRoom(); err != nil {
				return err
			}
		}
		for i, at := range positions {
			if at >= 0 {
				b.Fields[i].Cells[b.Size] = r.cells[at]
			}
		}
		b.Records[b.Size], b.Lines[b.Size] = column.Borrow(record), int64(r.line)
		b.Size++
		return nil
	})
	if err != nil {
		return err
	}
	return b.Flush()
}

// field says how the column at some position, or -1, is read as a type.
func (t *table) field(f column.Field, at int) cell.Field {
	if at < 0 {
		return cell.Field{Field: f}
	}
	typed, text := t.conventions(at)
	return cell.Field{Field: f, Convention: typed, Convert: func(c string) (column.Value, error) {
		switch {
		case slices.Contains(t.Nulls, textOf(c)):
			return column.NullValue, nil
		case strings.HasPrefix(c, formulaCell):
			return column.NullValue, &cell.Fault{Reason: unsaved}
		case strings.HasPrefix(c, typedCell):
			return typed.Value(f.Type, textOf(c))
		}
		return text.Value(f.Type, textOf(c))
	}}
}
