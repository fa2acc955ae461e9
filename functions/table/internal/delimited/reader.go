package delimited

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
	"example.com/drover/functions/table/internal/cell"
	"example.com/drover/functions/table/internal/outline"
	"example.com/drover/functions/table/internal/settings"
	"example.com/drover/functions/table/internal/source"
)

// Describe is [format.Reader.Describe].
func Describe(t *source.Text, s *settings.Settings) (*format.File, error) {
	l, err := open(t, s)
	if l == nil {
		return nil, err
	}
	for _, name := range slices.Concat(s.AsKey, s.AsNumber, s.AsOrdered) {
		if l.excerpt && !settings.Among(l.Names, name) {
			return nil, t.Refuse(errHeadless)
		}
	}
	body := l.body(t.All)
	f := &format.File{Path: t.Path, Kind: format.CSV, Size: t.Size, Rows: t.Rows(len(body), l.size), How: l.how()}
	seen := t.All && l.size == len(t.Sample)
	for _, note := range l.choices() {
		f.Notes = append(f.Notes, t.Path+": "+note)
	}
	for i, tally := range l.tallies(t, body)[:l.Named] {
		c := tally.Column(l.Names[i])
		c.Provisional = !seen && (!tally.Done() || l.Named < len(l.Names))
		cell.Estimate(&c, l.cells(body, i), f.Rows)
		if choice := tally.Choice(c.Type); choice != "" && l.Decimal == 0 {
			f.Notes = append(f.Notes, fmt.Sprintf("%s: %s %s", t.Path, c.Name, choice))
		}
		f.Columns = append(f.Columns, c)
	}
	return f, nil
}

// tallies returns one for each cell of a row, which has seen the sample.
func (l *layout) tallies(t *source.Text, body []outline.Row) []*cell.Tally {
	tallies := make([]*cell.Tally, len(l.Names))
	position := t.SamplePosition
	for i, name := range l.Names {
		convention := cell.Of(l.Settings, name)
		if l.AsText && convention.Role == cell.Inferred && i < l.Named {
			tallies[i] = &cell.Tally{Convention: cell.Convention{Role: cell.Declared, Declared: column.Text.Type()}}
			continue
		}
		cells := l.cells(body, i)
		tallies[i] = &cell.Tally{Convention: convention.Learn(cells, l.quotes.Separator)}
		for row, text := range cells {
			if row > 100 && tallies[i].Done() {
				break
			}
			tallies[i].Add(text, cell.Origin{Line: int64(body[row].Line), Position: position})
		}
		tallies[i].EndSample()
	}
	return tallies
}

// choices lists what was decided or skipped, and might not be expected.
func (l *layout) choices() []string {
	notes := slices.Clone(l.Notes)
	if l.quotes.Escape != 0 && l.doubted {
		notes = append(notes, "a backslash comes before quotes inside cells")
	}
	if !l.quotes.Quotes && !l.NoQuotes {
		notes = append(notes, "quotes are read as data, since they do not enclose cells")
	}
	return notes
}

func (l *layout) how() string {
	header := "no header"
	if l.Header >= 0 {
		header = fmt.Sprint("header at line ", l.rows[l.Header].Line+1)
	}
	parts := []string{fmt.Sprintf("CSV separated by %q", l.quotes.Separator), header}
	if l.Header >= 0 {
		parts = append(parts, l.choices()...)
	}
	return strings.Join(parts, ", ")
}

// Survey is [format.Reader.Survey].
func Survey(t *source.Text, s *settings.Settings) (*format.File, error) {
	l, err := open(t, s)
	if l == nil {
		return nil, err
	}
	tallies, named := l.tallies(t, l.body(t.All)), l.Named
	r := &rowReader{layout: l, source: t, forgiving: true}
	var fields []cell.Field
	for i, tally := range tallies {
		if !tally.Done() {
			r.picks, fields = append(r.picks, pick{len(fields), i}), append(fields, cell.Field{})
		}
	}
	position := t.Position
	r.batch = cell.NewBatch(fields, &format.Request{Provisional: true}, t, func(format.Rows) error {
		for _, p := range r.picks {
			tally := tallies[p.at]
			for row, raw := range r.batch.Fields[p.field].Cells[:r.batch.Size] {
				if text, null := l.text(raw); !null && !tally.Done() {
					tally.Add(text, cell.Origin{Line: r.batch.Lines[row], Position: position})
					if p.at >= named && !outline.IsBlank(text) {
						named = p.at + 1
					}
				}
			}
		}
		return nil
	})
	if err := r.read(); err != nil {
		return nil, err
	}
	f := &format.File{Path: t.Path, Kind: format.CSV, Size: t.Size, Counted: true} // of no rows, which adds nothing to the estimates
	for i, tally := range tallies[:named] {
		f.Columns = append(f.Columns, tally.Column(l.Names[i]))
	}
	return f, nil
}

// Scan is [format.Reader.Scan]. Its rows are a [*cell.Batch].
func Scan(t *source.Text, s *settings.Settings, request *format.Request, fn func(format.Rows) error) error {
	l, err := open(t, s)
	if l == nil {
		return err
	}
	if err := l.Check(request, s); err != nil {
		return t.Refuse(err)
	}
	r := &rowReader{layout: l, source: t, task: request.Task, provisional: request.Provisional}
	body := sync.OnceValue(func() []outline.Row { return l.body(t.All) })
	fields := make([]cell.Field, len(request.Fields))
	for i, f := range request.Fields {
		if at := request.Find(l.Names, i); at >= 0 {
			fields[i], r.picks = l.field(f, at, body), append(r.picks, pick{i, at})
		} else {
			fields[i].Field = f
		}
	}
	if l.excerpt && (len(fields) == 0 || len(r.picks) < len(fields)) {
		return t.Refuse(errHeadless)
	}
	for at, name := range l.Names { // a cell that belies --columns rejects its row in every query
		if declared := s.Declared(name); declared.Kind != column.Null && declared.Kind != column.Text &&
			!slices.ContainsFunc(r.picks, func(p pick) bool { return p.at == at && fields[p.field].Type.Equal(declared) }) {
			r.picks = append(r.picks, pick{len(fields), at})
			fields = append(fields, l.field(column.Field{Name: name, Type: declared}, at, body))
		}
	}
	r.batch = cell.NewBatch(fields, request, t, fn)
	return r.read()
}
