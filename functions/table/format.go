package table

import (
	"fmt"
	"strings"

	"example.com/drover/functions/mr"
)

// The kinds of tables.
const (
	CSV       = "csv" // with any separator
	JSONLines = "jsonl"
)

// A Format settles what is otherwise found from the start of each file.
type Format struct {
	Kind       string
	Separator  byte
	Decimal    byte // '.' or ','
	HeaderLine int  // from 1
	NoQuotes   bool // a double quote is data
	Nulls      []string

	// AllowMissing lets a file lack any column.
	AllowMissing bool
	// Verbatim keeps padding, apostrophes, repeated headers and a last row of totals.
	Verbatim bool

	declared mr.Format // by the step that made the file
}

// knowing returns the format of a file whose maker has declared one. That
// overrules the options, which may be meant for other files.
func (f Format) knowing(declared mr.Format) Format {
	switch f.declared = declared; {
	case f.exact():
		f.Kind, f.Separator, f.HeaderLine, f.NoQuotes = CSV, declared.Separator(), 1, false
	case declared == mr.Delimited:
		f.HeaderLine = 1
	case declared == mr.JSONLines:
		f.Kind = JSONLines
	}
	return f
}

// exact reports whether the file is a header and rows, and has nothing else.
func (f *Format) exact() bool { return f.declared.Separator() != 0 }

// ParseFormat reads the options of [Options].
func ParseFormat(o mr.Options) (Format, error) {
	f := Format{
		Kind: o.String("format"), HeaderLine: o.Int("header-line"), NoQuotes: o.Bool("no-quotes"), Nulls: o.List("null"),
		AllowMissing: o.Bool("allow-missing"), Verbatim: o.Bool("verbatim"),
		Decimal: map[string]byte{"point": '.', "comma": ','}[o.String("decimal")],
	}
	if o.Has("header-line") && (f.HeaderLine < 1 || f.HeaderLine > maxPreamble) {
		return f, fmt.Errorf("--header-line must be from 1 to %d", maxPreamble)
	}
	switch s := o.String("separator"); {
	case strings.EqualFold(s, "tab") || s == `\t`:
		f.Separator = '\t'
	case len(s) == 1 && separates(s[0]):
		f.Separator = s[0]
	case o.Has("separator"):
		return f, fmt.Errorf("--separator %q: give tab or one ASCII character other than a space, a quote or a line end", s)
	}
	return f, nil
}

func separates(c byte) bool { return c != 0 && c < 0x80 && !strings.ContainsRune(" \"\r\n", rune(c)) }
