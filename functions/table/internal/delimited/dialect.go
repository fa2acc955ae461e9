package delimited

import (
	"errors"
	"slices"
	"strings"

	"example.com/drover/functions/internal/quoting"
	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/internal/outline"
	"example.com/drover/functions/table/internal/settings"
)

// sampleRows is the most rows of a sample that are looked at.
const sampleRows = 1000

var errOpenHeader = errors.New("a quote in the header is never closed: mend it, or give --no-quotes")

// A dialect is how a file's start looks with one separator and one way of quoting.
type dialect struct {
	splitter
	rows    []outline.Row
	records []string // the text of each
	size    int      // of the text that was read
	faults  int      // rows whose quotes are amiss
	open    bool     // the text ends inside a quoted cell
	doubted bool     // a row that may owe its lines to a stray quote is a fault

	*outline.Outline
	err error // if there is none
}

// findDialect tries each likely separator and returns the best, which has no rows
// if the sample has only blank ones.
func findDialect(s *settings.Settings, sample string, whole, exact bool) *dialect {
	separators, line := []byte(quoting.Usual), 0
	first, rest, _ := strings.Cut(sample, "\n")
	size := len(sample)
	if separator, ok := declaredSeparator(first); ok && !exact {
		separators, sample, line = []byte{separator}, rest, 1
	}
	if s.Separator != 0 {
		separators = []byte{s.Separator}
	}
	for ; line < s.HeaderLine-1; line++ {
		_, sample, _ = strings.Cut(sample, "\n")
	}
	var best *dialect
	var bestScore []int
	absent := false // one separator that does not occur stands for them all
	for _, separator := range separators {
		if strings.IndexByte(sample, separator) < 0 {
			if absent || best != nil && best.settled() {
				continue
			}
			absent = true
		}
		d := findQuoting(s, separator, sample, line, whole)
		if d.size += size - len(sample); len(d.rows) == 0 {
			if d.open {
				d.err = errOpenHeader
			}
			return d
		}
		d.Outline, d.err = outline.Find(d.rows, s)
		if score := d.score(); slices.Compare(score, bestScore) > 0 {
			best, bestScore = d, score
		}
	}
	return best
}

// declaredSeparator reads Excel's "sep=;".
func declaredSeparator(line string) (byte, bool) {
	line = strings.Trim(line, `" `)
	if len(line) < 5 || !strings.EqualFold(line[:4], "sep=") || !settings.Separates(line[4]) {
		return 0, false
	}
	return line[4], strings.Trim(line[5:], line[4:5]) == ""
}

// findQuoting leaves RFC 4180 only if that has faults, and another way has none.
func findQuoting(s *settings.Settings, separator byte, sample string, line int, whole bool) *dialect {
	read := func(quotes bool, escape byte) *dialect {
		d := &dialect{doubted: s.Escape == 0}
		d.Syntax = quoting.Syntax{Separator: separator, Quotes: quotes, Comment: s.Comment}
		if escape != '"' {
			d.Escape = escape
		}
		if d.read(sample, line); d.open && whole {
			d.faults++
		}
		return d
	}
	usual := read(!s.NoQuotes, s.Escape)
	if usual.faults == 0 || s.Escape != 0 {
		return usual
	}
	if strings.Contains(sample, `\"`) {
		if d := read(true, '\\'); d.faults == 0 {
			return d
		}
	}
	if separator == '\t' && (len(usual.rows) == 0 || !usual.rows[0].Quoted) {
		if d := read(false, 0); len(d.rows) > 0 && d.regular(0) == len(d.rows) {
			return d
		}
	}
	return usual
}

// read fills d.rows from lines of which the first has some number.
func (d *dialect) read(text string, line int) {
	var all []string
	for d.size < len(text) && len(d.rows) < sampleRows {
		size, lines, ended := d.RowEnd(column.Lend(text[d.size:]), false)
		if d.open = !ended; d.open {
			return
		}
		record, row := text[d.size:d.size+size-1], outline.Row{Line: line, Lines: lines, Quoted: true}
		if d.size, line = d.size+size, line+lines; d.isComment(record) {
			continue
		}
		cells, err := d.split(record)
		if err != nil || lines > 1 && d.doubted && d.swallows(record, len(cells)) {
			d.faults++
		}
		row.Spaced = d.Separator != '\t' && len(cells) > 1
		for i, raw := range cells {
			row.Quoted = row.Quoted && (raw == "" || d.isQuoted(raw))
			row.Spaced = row.Spaced && (i == 0 || strings.HasPrefix(raw, " "))
			all = append(all, d.text(raw))
		}
		if row.Cells = slices.Clip(all[len(all)-len(cells):]); outline.Extent(row.Cells) > 0 {
			d.rows, d.records = append(d.rows, row), append(d.records, record)
		}
	}
}

func (d *dialect) isComment(row string) bool {
	return d.Comment != 0 && row != "" && row[0] == d.Comment
}

// swallows reports whether each line of a row would be a row by itself, if quotes
// were data. Among commas that happens by chance, unless there are many.
func (d *dialect) swallows(record string, width int) bool {
	if width < 2 || d.Separator != '\t' && (width < 3 || strings.Count(record, "\n") < 2) {
		return false
	}
	for line := range strings.Lines(record) {
		if strings.Count(line, string(d.Separator)) != width-1 {
			return false
		}
	}
	return true
}

// regular returns how many rows, from one on, are as wide as that one.
func (d *dialect) regular(from int) (n int) {
	for _, row := range d.rows[from:] {
		if len(row.Cells) == len(d.rows[from].Cells) {
			n++
		}
	}
	return n
}

// settled reports whether the separator plainly cuts the file.
func (d *dialect) settled() bool { return len(d.rows[0].Cells) > 1 && d.regular(0) == len(d.rows) }

// score ranks dialects; its elements count in order.
func (d *dialect) score() []int {
	top := 0
	if d.err == nil {
		if top = d.First; d.Header >= 0 {
			top = d.Header
		}
	}
	width, regular, sound := len(d.rows[top].Cells), d.regular(top), 1
	// What looks like a title may be the header of one column, whose cells hold this character.
	if first := d.rows[0]; top > 0 && len(first.Cells) == 1 && first.Cells[0][0:min(len(first.Cells[0]), 1)] != "#" && d.rows[1].Line == first.Line+first.Lines &&
		(d.Header < 0 && width == 2 || 3*regular < 2*(len(d.rows)-top)) {
		sound = 0
	}
	// A comma is likelier than the others to be in cells.
	return []int{sound, min(width, 2), regular, min(width-1, 1) * (1 + strings.IndexByte(";\t", d.Separator)), width}
}

// HasTitle reports whether the first of a file's lines would be skipped as a
// title, if the file were read as a table.
func HasTitle(lines []byte) bool {
	const enough = 8 << 10
	sample := column.Borrow(lines[:min(len(lines), enough)])
	d := findDialect(new(settings.Settings), sample[:strings.LastIndexByte(sample, '\n')+1], false, false)
	return len(d.rows) > 0 && d.err == nil && d.preamble() > 0 && (d.Header < 0 || d.rows[d.Header].Line > 0)
}

// preamble returns how many lines come before the data.
func (d *dialect) preamble() int {
	if d.Header >= 0 {
		return d.rows[d.First-1].Line + d.rows[d.First-1].Lines
	}
	return d.rows[d.First].Line
}
