// Package settings reads the options that say how a table's files are read.
package settings

import (
	"fmt"
	"slices"
	"strings"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/table/format"
)

// MaxPreamble is the most lines that a header and what is above it may take.
// A scan's state counts them, and has 8 bits.
const MaxPreamble = 250

// Settings settle what is otherwise found from the start of each file.
type Settings struct {
	Kind format.Kind

	Separator, Comment byte
	Escape             byte // what comes before a quote inside a quoted cell
	NoQuotes           bool // a double quote is data

	HeaderLine int // from 1
	NoHeader   bool
	Columns    []Column
	ShortRows  bool
	SkipFooter int // lines that are not blank

	Decimal    byte   // '.' or ','
	DateLayout string // as package time has it
	Nulls      []string

	// Verbatim keeps padding, apostrophes, repeated headers and a last row of totals.
	Verbatim bool

	// These are the options of the same names in package format do.
	AsKey, AsNumber, AsOrdered []string
	AsText, AsCopied           bool
}

// Options declares what [Parse] reads.
func Options() []mr.Option {
	return []mr.Option{
		{Name: "format", Type: mr.String, Choices: []string{string(format.CSV), string(format.JSON)}, Help: "the kind of table (default: found from each file)"},
		{Name: "separator", Type: mr.String, Help: "the character between cells, or tab (default: found from each file)"},
		{Name: "header-line", Type: mr.Int, Help: "the line that holds the column names (default: found from each file)"},
		{Name: "no-header", Type: mr.Bool, Help: "the first row is data"},
		{Name: "columns", Type: mr.Repeated, Help: "NAME[:TYPE],...: the names of all columns, or the types of some"},
		{Name: "comment", Type: mr.String, Help: "skip lines that begin with this character"},
		{Name: "skip-footer", Type: mr.Int, Help: "skip this many lines at the end of each file, not counting blank ones"},
		{Name: "short-rows", Type: mr.Bool, Help: "let a row leave off empty cells at its end"},
		{Name: "no-quotes", Type: mr.Bool, Help: "read double quotes as data"},
		{Name: "escape", Type: mr.String, Help: "the character before a quote inside a quoted cell (default: found from each file)"},
		{Name: "decimal", Type: mr.String, Choices: []string{"point", "comma"}, Help: "the decimal mark (default: found from each column)"},
		{Name: "date-format", Type: mr.String, Help: "how dates are written, such as %d/%m/%Y (default: found from each column)"},
		{Name: "null", Type: mr.Repeated, Help: "text that stands for an empty cell, such as -999"},
		{Name: "sheet", Type: mr.String, Help: "the sheet of a workbook to read"},
		{Name: "allow-missing", Type: mr.Bool, Help: "read a column that a file lacks as empty"},
		{Name: "verbatim", Type: mr.Bool, Help: "take all rows and cells as they are, and write formulas unguarded"},
	}
}

// Parse reads and checks a table's options. Its error is from [mr.Fatal].
func Parse(o mr.Options) (*Settings, error) {
	s := &Settings{
		Kind: format.Kind(o.String("format")), NoQuotes: o.Bool("no-quotes"), Verbatim: o.Bool("verbatim"),
		HeaderLine: o.Int("header-line"), NoHeader: o.Bool("no-header"), ShortRows: o.Bool("short-rows"), SkipFooter: o.Int("skip-footer"),
		Decimal: map[string]byte{"point": '.', "comma": ','}[o.String("decimal")], Nulls: o.List("null"),
		AsKey: o.List(format.AsKey), AsNumber: o.List(format.AsNumber), AsOrdered: o.List(format.AsOrdered), AsText: o.Bool(format.AsText), AsCopied: o.Bool(format.AsCopied),
	}
	return s, mr.Fatal(s.parse(o))
}

func (s *Settings) parse(o mr.Options) (err error) {
	switch {
	case o.Has("header-line") && (s.HeaderLine < 1 || s.HeaderLine > MaxPreamble):
		return fmt.Errorf("--header-line must be from 1 to %d", MaxPreamble)
	case s.NoHeader && s.HeaderLine > 0:
		return fmt.Errorf("--no-header cannot go with --header-line")
	case s.SkipFooter < 0 || o.Has("skip-footer") && strings.Trim(o.String("skip-footer"), "0123456789") != "":
		return fmt.Errorf("--skip-footer must be a number of lines")
	case o.Has("decimal") && s.Decimal == 0:
		return fmt.Errorf("--decimal must be point or comma")
	}
	if s.Separator, err = character(o, "separator"); err != nil {
		return err
	}
	if s.Comment, err = character(o, "comment"); err != nil {
		return err
	}
	if o.String("escape") == `"` {
		s.Escape = '"'
	} else if s.Escape, err = character(o, "escape"); err != nil {
		return err
	}
	if s.Separator != 0 && (s.Separator == s.Comment || s.Separator == s.Escape) {
		return fmt.Errorf("--separator must differ from --comment and --escape")
	}
	if s.DateLayout, err = dateLayout(o.String("date-format")); err != nil {
		return err
	}
	s.Columns, err = parseColumns(strings.Join(o.List("columns"), ","))
	return err
}

func character(o mr.Options, option string) (byte, error) {
	switch s := o.String(option); {
	case !o.Has(option):
		return 0, nil
	case strings.EqualFold(s, "tab") || s == `\t`:
		return '\t', nil
	case len(s) == 1 && Separates(s[0]):
		return s[0], nil
	default:
		return 0, fmt.Errorf("--%s %q: give tab or one ASCII character other than a space, a quote or a line end", option, s)
	}
}

// Separates reports whether a character can be a separator.
func Separates(c byte) bool { return c != 0 && c < 0x80 && !strings.ContainsRune(" \"\r\n", rune(c)) }

// Among reports whether a column's name is in one of the lists of [Settings].
func Among(list []string, name string) bool {
	return slices.ContainsFunc(list, func(other string) bool { return format.Fold(other) == format.Fold(name) })
}

var directives = map[byte]string{
	'Y': "2006", 'y': "06", 'm': "1", 'd': "2", 'e': "2", 'j': "002", 'b': "Jan", 'B': "January", 'a': "Mon", 'A': "Monday",
	'H': "15", 'I': "3", 'M': "04", 'S': "05", 'f': "999999999", 'p': "PM", 'z': "Z0700", 'F': "2006-1-2", 'T': "15:04:05", '%': "%",
}

// dateLayout turns a format of strptime into a layout.
func dateLayout(pattern string) (string, error) {
	var layout strings.Builder
	for rest := pattern; rest != ""; {
		literal, after, found := strings.Cut(rest, "%")
		if layout.WriteString(literal); !found {
			break
		}
		if after = strings.TrimPrefix(after, "-"); after == "" || directives[after[0]] == "" {
			return "", fmt.Errorf("--date-format %q: after %% comes one of Y y m d j b B a A H I M S f p z", pattern)
		}
		layout.WriteString(directives[after[0]])
		rest = after[1:]
	}
	if pattern != "" && !strings.Contains(layout.String(), "06") {
		return "", fmt.Errorf("--date-format %q has no year: write it as %%d/%%m/%%Y or %%m/%%d/%%y %%H:%%M", pattern)
	}
	return layout.String(), nil
}
