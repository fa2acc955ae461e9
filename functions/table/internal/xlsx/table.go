package xlsx

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/table/format"
	"example.com/drover/functions/table/internal/outline"
	"example.com/drover/functions/table/internal/settings"
)

// The first rows of a sheet, up to either limit, say where its table is.
const sampleRows, sampleCells = 1000, 1 << 20

// A table is the data of one sheet.
type table struct {
	*outline.Outline
	*settings.Settings
	piece  *mr.Piece
	sheet  string
	others []string // sheets that might have been meant

	rows   *rows
	sample []row
	margin int // empty columns to the left
}

// openTable returns nil for a workbook that holds nothing.
func openTable(p *mr.Piece, o mr.Options) (*table, error) {
	s, err := settings.Parse(o)
	if err != nil {
		return nil, err
	}
	t := &table{Settings: s, piece: p}
	if err := t.choose(o.String("sheet")); err != nil || t.sample == nil {
		return nil, format.Blame(p, err)
	}
	// A title may be further left than the table.
	if err = t.find(0); err == nil && t.First > 1 {
		err = t.find(t.First - min(t.Header+1, 1))
	}
	return t, format.Blame(p, err)
}

// find outlines a table whose columns are those in use from some row of the sample on.
func (t *table) find(top int) (err error) {
	rows, width := make([]outline.Row, len(t.sample)), 0
	t.margin = format.MaxColumns
	for i, r := range t.sample {
		if rows[i] = (outline.Row{Cells: r.texts(), Line: r.line, Lines: 1}); i >= top {
			t.margin, width = min(t.margin, firstFilled(rows[i].Cells)), max(width, outline.Extent(rows[i].Cells))
		}
	}
	for i, r := range rows {
		rows[i].Cells = append(r.Cells[min(t.margin, firstFilled(r.Cells)):], make([]string, width)...)[:width-t.margin]
	}
	if t.rows.ended {
		rows = rows[:max(len(rows)-t.SkipFooter, 1)]
	}
	t.Outline, err = outline.Find(rows, t.Settings)
	return err
}

func firstFilled(texts []string) int {
	return slices.IndexFunc(texts, func(text string) bool { return !outline.IsBlank(text) })
}

// choose samples the sheet of some name. Without one it takes the first that has
// several rows and columns, as a cover does not, or else the first with any cell.
func (t *table) choose(name string) error {
	b, err := openBook(format.Stored(t.piece))
	if err != nil {
		return err
	}
	sheets, err := b.candidates(name)
	for i, s := range sheets {
		r := &rows{book: b}
		if r.part, err = b.open(s.part); err != nil {
			return err
		}
		sample, err := t.firstRows(r)
		if err != nil {
			return err
		}
		wide := slices.DeleteFunc(slices.Clone(sample), func(r row) bool { return firstFilled(r.texts())+1 == outline.Extent(r.texts()) })
		if t.sample == nil || len(wide) > 1 {
			t.sheet, t.others, t.rows, t.sample = s.Name, slices.Delete(names(sheets), i, i+1), r, sample
		}
		if len(wide) > 1 || !r.ended {
			break
		}
	}
	return err
}

func (t *table) firstRows(from *rows) (sample []row, err error) {
	for width, ok := 0, true; ok && len(sample) < sampleRows && width*len(sample) < sampleCells; {
		var r row
		if r, ok, err = from.read(); ok && !t.isComment(r) {
			sample, width = append(sample, r), max(width, len(r.cells))
		}
	}
	return sample, err
}

func (t *table) isComment(r row) bool {
	return t.Comment != 0 && strings.HasPrefix(textOf(r.cells[0]), string(rune(t.Comment)))
}

// isTitle reports whether a row has nothing past the table's first column.
func (t *table) isTitle(r row) bool {
	return !slices.ContainsFunc(r.cells[min(t.margin+1, len(r.cells)):], func(c string) bool { return !outline.IsBlank(textOf(c)) })
}

// Position names a row, which counts from 0.
func (t *table) Position(line int64) string {
	return fmt.Sprintf("%s sheet %q row %d", t.piece.Path, t.sheet, line+1)
}

// Reject lists a row as bad.
func (t *table) Reject(line int64, record []byte, reason error) error {
	return t.piece.Reject(line, record, fmt.Errorf("sheet %q: %w", t.sheet, reason))
}

// each calls fn for the rows below the header, with a cell for each column, and why the row is bad, if it is.
func (t *table) each(fn func(r row, fault error) error) error {
	var header []string
	if t.Header >= 0 && !t.Verbatim && t.Named > 1 {
		header = t.sample[t.Header].cells
	}
	// The last rows are held back, since they may be totals or notes.
	held := slices.Clone(t.sample[min(t.First, len(t.sample)):])
	var above row
	give := func(fault error) error {
		r := held[0]
		if held = held[1:]; slices.Equal(r.cells, header) {
			above = r
			return nil
		}
		if above.cells != nil && !t.Verbatim && (r.line > above.line+1 || t.isTitle(above)) &&
			t.HeadsAnother(r.texts()[min(t.margin, len(r.cells)):]) {
			return mr.Fatal(fmt.Errorf("%s: %w", t.Position(int64(r.line)), outline.ErrAnother))
		}
		above = r
		for at, cell := range r.cells {
			if fault == nil && (at < t.margin || at >= t.margin+t.Named) && !outline.IsBlank(textOf(cell)) {
				fault = fmt.Errorf("the cell in column %s is outside the table", letters(at))
			}
		}
		end := t.margin + t.Named
		return fn(row{r.line, append(r.cells, make([]string, max(end-len(r.cells), 0))...)[t.margin:end]}, fault)
	}
	for ok := true; ok; {
		r, more, err := t.rows.read()
		if ok = more; err != nil {
			return format.Blame(t.piece, err)
		}
		if ok && !t.isComment(r) {
			held = append(held, r)
		}
		for len(held)-outline.EndingRows > t.SkipFooter {
			if err := give(nil); err != nil {
				return err
			}
		}
	}
	held = held[:max(len(held)-t.SkipFooter, 0)]
	faults := make([]error, len(held))
	for i := len(held) - 1; i >= 0 && !t.Verbatim; i-- {
		texts := held[i].texts()
		ending := t.Ending(texts[min(t.margin, len(texts)):])
		if ending == outline.Ordinary {
			break
		}
		if ending >= outline.Note {
			faults[i] = errors.New(ending.Refusal(strconv.Itoa(t.SkipFooter + len(held) - i)))
		}
	}
	for _, fault := range faults {
		if err := give(fault); err != nil {
			return err
		}
	}
	return nil
}
