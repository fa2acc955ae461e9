package table

import (
	"errors"
	"slices"
	"strings"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/table/format"
	"example.com/drover/functions/table/internal/delimited"
	"example.com/drover/functions/table/internal/jsonl"
	"example.com/drover/functions/table/internal/lines"
	"example.com/drover/functions/table/internal/settings"
	"example.com/drover/functions/table/internal/source"
)

// Options returns a function's own options followed by those that say how tables are read.
func Options(own ...mr.Option) []mr.Option { return slices.Concat(own, settings.Options()) }

// CheckOptions returns the fault in those, if there is one.
func CheckOptions(o mr.Options) error {
	_, err := settings.Parse(o)
	return err
}

// A text is the [format.Reader] of a kind that is read by lines.
type text struct {
	describe, survey func(*source.Text, *settings.Settings) (*format.File, error)
	scan             func(*source.Text, *settings.Settings, *format.Request, func(format.Rows) error) error
}

func textReader(kind format.Kind) text {
	switch kind {
	case format.JSON:
		return text{jsonl.Describe, jsonl.Survey, jsonl.Scan}
	case format.Lines:
		return text{lines.Describe, lines.Survey, lines.Scan}
	}
	return text{delimited.Describe, delimited.Survey, delimited.Scan}
}

func openText(p *mr.Piece, o mr.Options) (*source.Text, *settings.Settings, error) {
	s, err := settings.Parse(o)
	if err != nil {
		return nil, nil, err
	}
	t, err := source.Open(p)
	return t, s, err
}

func (r text) Describe(p *mr.Piece, o mr.Options) (*format.File, error) {
	t, s, err := openText(p, o)
	if err != nil {
		return nil, err
	}
	return r.describe(t, s)
}

func (r text) Survey(p *mr.Piece, o mr.Options) (*format.File, error) {
	t, s, err := openText(p, o)
	if err != nil {
		return nil, err
	}
	return r.survey(t, s)
}

func (r text) Scan(p *mr.Piece, request *format.Request, fn func(format.Rows) error) error {
	t, s, err := openText(p, request.Options)
	if err != nil {
		return err
	}
	return r.scan(t, s, request, fn)
}

// textKind believes a declared format before the options, which may be meant for other files.
func textKind(t *source.Text, s *settings.Settings) (format.Kind, error) {
	switch {
	case s.Kind == format.Lines:
		return format.Lines, nil
	case t.Format.HasHeader():
		return format.CSV, nil
	case t.Format == mr.JSONLines, s.Kind == format.JSON, s.Kind == "" && jsonl.Begins(t.Sample):
		return format.JSON, nil
	case s.Kind == "" && slices.ContainsFunc([]string{"PK\x03\x04", "\xd0\xcf\x11\xe0", "PAR1\x15"}, func(magic string) bool { return strings.HasPrefix(t.Sample, magic) }):
		return "", t.Refuse(errors.New("this is a workbook, an archive or a Parquet file that cannot be read here: save it as CSV"))
	}
	return format.CSV, nil
}

// describeText is [Describe] for a file that is of no binary kind.
func describeText(p *mr.Piece, o mr.Options) (*format.File, error) {
	t, s, err := openText(p, o)
	if err != nil {
		return nil, err
	}
	kind, err := textKind(t, s)
	if err != nil {
		return nil, err
	}
	return textReader(kind).describe(t, s)
}

// Starts is the body of the scan stage that precedes a stage that reads CSV. It
// proves where the first row of the next piece starts.
func Starts(p *mr.Piece, o mr.Options) error {
	t, s, err := openText(p, o)
	if err != nil {
		return err
	}
	return delimited.Starts(p, t, s)
}
