// Package lines reads any text as a table of one column.
package lines

import (
	"strings"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
	"example.com/drover/functions/table/internal/settings"
	"example.com/drover/functions/table/internal/source"
)

// Describe is [format.Reader.Describe]. Even an empty file has the column.
func Describe(t *source.Text, _ *settings.Settings) (*format.File, error) {
	n := strings.Count(t.Sample, "\n")
	return &format.File{
		Path: t.Path, Kind: format.Lines, Size: t.Size, Rows: t.Rows(n, len(t.Sample)), Counted: t.All, How: "lines",
		Columns: []format.Column{{Name: "line", Type: column.Text.Type(), Width: len(t.Sample) / max(n, 1)}},
	}, nil
}

// Survey is [format.Reader.Survey].
func Survey(*source.Text, *settings.Settings) (*format.File, error) { return nil, nil }

// Scan is [format.Reader.Scan].
func Scan(t *source.Text, _ *settings.Settings, _ *format.Request, fn func(format.Rows) error) error {
	r := &rows{all: column.Vector{Type: column.Text.Type(), Held: column.Texts}}
	return t.Chunks(func(c mr.Chunk) error {
		for rest := column.Borrow(c.Data); rest != ""; {
			for r.all.Texts = r.all.Texts[:0]; rest != "" && r.Len() < column.BatchRows; {
				var line string
				line, rest, _ = strings.Cut(rest, "\n")
				r.all.Texts = append(r.all.Texts, line)
			}
			if err := fn(r); err != nil {
				return err
			}
		}
		return nil
	})
}

type rows struct{ all, some column.Vector }

func (r *rows) Len() int { return len(r.all.Texts) }

func (r *rows) Column(_ int, positions []int32) (*column.Vector, error) {
	if len(positions) == r.Len() {
		return &r.all, nil
	}
	r.some.Gather(&r.all, positions)
	return &r.some, nil
}
