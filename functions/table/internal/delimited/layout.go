// Package delimited reads and writes CSV, with any separator.
package delimited

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/internal/cell"
	"example.com/drover/functions/table/internal/outline"
	"example.com/drover/functions/table/internal/settings"
	"example.com/drover/functions/table/internal/source"
)

var errHeadless = errors.New("these are lines that grep, sort or copy took from plain files, and the first need not be the table's header: " +
	"give that step --header (header: true), which keeps it, or give this one --header-line 1 if each part does begin with it")

// A layout says how to read a file. It depends only on the file's start and on the options.
type layout struct {
	*dialect
	*settings.Settings
	quotes splitter // the dialect's; some of its names are those of settings

	exact            bool   // the file is a header and rows, and has nothing else
	excerpt          bool   // it may have lost its header
	preamble         int    // lines before the data
	header           string // "" if there is none, or its copies are data
	doubleSpaced     bool   // a blank line follows every row
	keepsQuotedEmpty bool   // "" is text, and not NULL
}

// believe returns the settings for a file whose maker has declared its format.
// That overrules the options, which may be meant for other files.
func believe(given *settings.Settings, declared mr.Format) *settings.Settings {
	s := *given
	if declared.HasHeader() {
		s.HeaderLine, s.NoHeader = 1, false
	}
	if declared.Separator() != 0 {
		s.Separator, s.NoQuotes, s.Escape, s.Comment, s.SkipFooter, s.ShortRows = declared.Separator(), false, '"', 0, 0, false
	}
	return &s
}

// open returns nil for a file that has only blank rows.
func open(t *source.Text, given *settings.Settings) (*layout, error) {
	l := &layout{Settings: believe(given, t.Format), exact: t.Format.Separator() != 0}
	if l.excerpt = t.Format == mr.Excerpt && l.HeaderLine == 0 && !l.NoHeader; l.excerpt {
		l.HeaderLine = 1
	}
	sample := t.Sample
	if t.All {
		sample = sample[:footerStart(sample, l.SkipFooter)]
	}
	l.dialect = findDialect(l.Settings, sample, t.All, l.exact)
	switch {
	case l.err != nil:
		return nil, t.Refuse(l.err)
	case len(l.rows) == 0 && t.All && l.HeaderLine <= 1:
		return nil, nil
	case len(l.rows) == 0 && l.HeaderLine > 0:
		return nil, t.Refuse(fmt.Errorf("no header at line %d", l.HeaderLine))
	case len(l.rows) == 0 || l.dialect.preamble() > settings.MaxPreamble:
		return nil, t.Refuse(fmt.Errorf("no header in the first %d lines", settings.MaxPreamble))
	}
	if l.size == len(sample) {
		l.size = len(t.Sample)
	}
	l.preamble, l.quotes = l.dialect.preamble(), l.splitter
	top := l.First
	if l.Header >= 0 {
		top = l.Header
		if _, err := l.quotes.split(l.records[top]); err != nil {
			return nil, t.Refuse(fmt.Errorf("the header at line %d: %w", l.rows[top].Line+1, err))
		}
		if l.tidies() && len(l.Names) > 1 {
			l.header = l.records[top]
		}
		for i, name := range l.Names {
			l.Names[i] = l.unguard(name)
		}
	}
	l.doubleSpaced = isDoubleSpaced(l.rows[top:], sample, t.All)
	for i := l.First + 1; i < len(l.rows) && l.tidies() && !l.doubleSpaced; i++ { // further on, only checkGap looks
		if outline.SetApart(l.rows[i-1], l.rows[i]) && l.HeadsAnother(l.rows[i].Cells) {
			return nil, mr.Fatal(fmt.Errorf("%s: %w", t.SamplePosition(int64(l.rows[i].Line)), outline.ErrAnother))
		}
	}
	padded := func(text string) bool { return strings.Trim(text, " ") != text }
	l.quotes.trim = l.tidies() && (slices.ContainsFunc(l.rows[top].Cells[:l.named(top)], padded) && !l.rows[top].Quoted)
	// A writer that quotes all text has no other way to leave a cell empty.
	l.keepsQuotedEmpty = l.exact || !l.rows[top].Quoted && len(l.Names) > 1
	return l, nil
}

func (l *layout) named(row int) int { return min(l.Named, len(l.rows[row].Cells)) }

// tidies reports whether padding, copies of the header and totals are looked for.
func (l *layout) tidies() bool { return !l.Verbatim && !l.exact }

// fault says why a row of some cells does not fit the columns, or returns nil.
func (l *layout) fault(cells []string) error {
	width := len(l.Names)
	if n := len(cells); (n >= l.Named || l.ShortRows) && (n <= width || n == width+1 && outline.IsBlank(l.quotes.text(cells[width]))) {
		return nil
	}
	hint := ""
	if strings.HasPrefix(cells[0], "#") {
		hint = "; if it is a comment, give --comment '#'"
	} else if len(cells) < l.Named {
		hint = "; if it leaves off empty cells give --short-rows, and for lines below the table, --skip-footer"
	}
	others := "the header has"
	if l.Header < 0 {
		others = "the others have"
	}
	return fmt.Errorf("the row has %s, and %s %d%s", english.Plural(len(cells), "cell", ""), others, l.Named, hint)
}

// repeatsHeader reports whether a row is the header of a file that was appended.
func (l *layout) repeatsHeader(row string) bool {
	return l.header != "" && strings.TrimPrefix(row, byteOrderMark) == l.header
}

// shufflesHeader reports whether a row is the header of an appended file whose columns are in another order.
func (l *layout) shufflesHeader(row string) bool {
	if len(row) != len(l.header) || row == "" {
		return false
	}
	sorted := func(text string) []string { return slices.Sorted(strings.SplitSeq(text, string(l.quotes.Separator))) }
	first, _, _ := l.quotes.cut(row)
	return strings.Contains(l.header, first) && slices.Equal(sorted(row), sorted(l.header))
}

const byteOrderMark = "\uFEFF"

// body returns the rows of the sample that are data.
func (l *layout) body(whole bool) (rows []outline.Row) {
	end := len(l.rows)
	for i := end - 1; whole && l.tidies() && i >= max(l.First, len(l.rows)-outline.EndingRows); i-- {
		if ending := l.Ending(l.rows[i].Cells); ending == outline.Ordinary {
			break
		} else if ending >= outline.Note {
			end = i
		}
	}
	plain := *l
	plain.quotes.Quotes = false // these cells have lost theirs
	for i := l.First; i < end; i++ {
		if plain.fault(l.rows[i].Cells) == nil && !l.repeatsHeader(l.records[i]) && !l.shufflesHeader(l.records[i]) {
			rows = append(rows, l.rows[i])
		}
	}
	return rows
}

// cells returns the texts of one column in some rows.
func (l *layout) cells(rows []outline.Row, at int) []string {
	cells := make([]string, len(rows))
	for i, row := range rows {
		if at < len(row.Cells) && !slices.Contains(l.Nulls, strings.Trim(row.Cells[at], " ")) {
			cells[i] = row.Cells[at]
		}
	}
	return cells
}

// text returns what a raw cell holds, and whether that is NULL.
func (l *layout) text(raw string) (text string, null bool) {
	if text = l.unguard(l.quotes.text(raw)); text == "" {
		return "", !l.keepsQuotedEmpty || raw != `""` || l.AsText
	}
	return text, len(l.Nulls) > 0 && slices.Contains(l.Nulls, text)
}

// field returns how a column at some position is read as a type.
func (l *layout) field(f column.Field, at int, body func() []outline.Row) cell.Field {
	convention := cell.Of(l.Settings, l.Names[at])
	copied := l.AsCopied && !l.Verbatim && !settings.Among(l.AsKey, f.Name)
	if f.Type.Kind != column.Text || copied {
		convention = convention.Learn(l.cells(body(), at), l.quotes.Separator)
	} else {
		convention.Role = cell.Inferred
	}
	copied = copied && f.Type.Kind == column.Text && !convention.HasPoint()
	return cell.Field{
		Field: f, Convention: convention, Slack: true, Copied: l.AsCopied && !settings.Among(l.AsKey, f.Name),
		Bare: len(l.Nulls) == 0 && !copied && (!l.quotes.trim || f.Type.Kind != column.Text),
		Convert: func(raw string) (column.Value, error) {
			switch text, null := l.text(raw); {
			case null:
				return column.NullValue, nil
			case copied:
				return convention.Portable(text)
			case f.Type.Kind == column.Text:
				return column.Value{Text: text}, nil
			default:
				return convention.Value(f.Type, text)
			}
		},
	}
}
