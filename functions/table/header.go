package table

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"example.com/drover/functions/internal/quoting"
	"example.com/drover/functions/mr"
	"example.com/drover/functions/table/format"
)

// sampleRows is the most rows of a sample that are looked at.
const sampleRows = 500

var errHeadless = errors.New("these are lines that grep, sort or copy took from plain files, and the first need not be the table's header: " +
	"give that step --header (header: true), which keeps it, or give this one --header-line 1 if each part does begin with it")

// A sampleRow is a row near the start of a file that is not blank.
type sampleRow struct {
	text   []byte // without its line end
	cells  [][]byte
	filled int // cells that are not blank
	line   int // from 0
	lines  int
}

// A reading is how a file's start looks with one separator.
type reading struct {
	quoting.Syntax
	rows    []sampleRow
	header  int  // in rows
	matched bool // the header has the query's columns
}

// findHeader tries each likely separator and returns the best reading, which
// has no rows if the sample has only blank ones.
func findHeader(q Query, head []byte) (reading, error) {
	separators, skipped := []byte(quoting.Usual), 0
	first, rest, _ := bytes.Cut(head, []byte("\n"))
	if s, ok := declaredSeparator(first); ok && !q.exact() {
		separators, head, skipped = []byte{s}, rest, 1
	}
	if q.Separator != 0 {
		separators = []byte{q.Separator}
	}
	for ; skipped < q.HeaderLine-1; skipped++ {
		_, head, _ = bytes.Cut(head, []byte("\n"))
	}
	var best reading
	var bestScore []int
	absent := false // one separator that does not occur stands for them all
	for _, separator := range separators {
		if bytes.IndexByte(head, separator) < 0 {
			if absent {
				continue
			}
			absent = true
		}
		r := reading{Syntax: quoting.Syntax{Separator: separator, Quotes: !q.NoQuotes}}
		if open := r.sample(head, skipped); len(r.rows) == 0 && open {
			return r, fmt.Errorf("a quote in the header is never closed: mend it, or give --no-quotes")
		}
		if len(r.rows) == 0 {
			return r, nil
		}
		r.choose(q)
		if score := r.score(); slices.Compare(score, bestScore) > 0 {
			best, bestScore = r, score
		}
	}
	return best, nil
}

// HasTitle reports whether the first of a file's lines would be skipped as a
// title, if the file were read as a table.
func HasTitle(lines []byte) bool {
	r, _ := findHeader(Query{}, lines[:bytes.LastIndexByte(lines[:min(len(lines), sampleBytes/8)], '\n')+1])
	return len(r.rows) > 0 && r.rows[r.header].line > 0
}

// declaredSeparator reads Excel's "sep=;".
func declaredSeparator(line []byte) (byte, bool) {
	line = bytes.Trim(line, `" `)
	if len(line) < 5 || !bytes.EqualFold(line[:4], []byte("sep=")) || !separates(line[4]) {
		return 0, false
	}
	return line[4], len(bytes.Trim(line[5:], string(line[4:5]))) == 0
}

// sample fills r.rows, and reports whether head ends inside a quoted cell.
func (r *reading) sample(head []byte, line int) bool {
	for len(head) > 0 && len(r.rows) < sampleRows {
		size, lines, ended := r.RowEnd(head, false)
		if !ended {
			return true
		}
		row := sampleRow{text: head[:size-1], line: line, lines: lines}
		row.cells, _ = (&splitter{Syntax: r.Syntax}).split(row.text)
		for _, cell := range row.cells {
			if !IsBlank(cell) {
				row.filled++
			}
		}
		if row.filled > 0 {
			r.rows = append(r.rows, row)
		}
		head, line = head[size:], line+lines
	}
	return false
}

// choose takes the row that looks like the header if it has the query's
// columns, and otherwise the first that does, unless that is among the data.
func (r *reading) choose(q Query) {
	if q.HeaderLine == 0 {
		r.header = r.belowTitles()
	}
	wanted := map[string]bool{}
	for _, name := range q.Columns[:len(q.Columns)-q.Optional] {
		wanted[format.Fold(name)] = true
	}
	if r.matched = r.rows[r.header].has(wanted); r.matched || q.HeaderLine > 0 {
		return
	}
	fullest := 0
	for i, row := range r.rows {
		if row.filled > fullest && row.has(wanted) {
			r.header, r.matched = i, true
			return
		}
		fullest = max(fullest, row.filled)
	}
}

func (row sampleRow) has(wanted map[string]bool) bool {
	found := map[string]bool{}
	for _, cell := range row.cells {
		if name := format.Fold(string(cell)); wanted[name] {
			found[name] = true
		}
	}
	return len(found) == len(wanted)
}

// belowTitles returns the first row that is not a title. A title has fewer
// cells filled than the table's rows, and is either of another width or padded
// to theirs.
func (r *reading) belowTitles() int {
	rowsOfWidth, width, full := map[int]int{}, 0, 0
	for _, row := range r.rows {
		n := len(row.cells)
		if rowsOfWidth[n]++; cmp.Or(rowsOfWidth[n]-rowsOfWidth[width], n-width) > 0 {
			width = n
		}
	}
	for _, row := range r.rows {
		if len(row.cells) == width {
			full = max(full, row.filled)
		}
	}
	for i, row := range r.rows {
		padded := 2*extent(row.cells) <= full+1 && extent(row.cells) < full
		title := padded || len(row.cells) != width && (row.filled < full || row.text[0] == '#')
		switch {
		case title:
		case i > 0 && r.rows[i-1].filled > 1 && slices.ContainsFunc(row.cells, IsNumber):
			return i - 1 // this is data, under a header that is too short for it
		default:
			return i
		}
	}
	return 0
}

// score ranks readings; its elements count in order.
func (r *reading) score() []int {
	width, regular := len(r.rows[r.header].cells), 0
	for _, row := range r.rows[r.header:] {
		if len(row.cells) == width {
			regular++
		}
	}
	matched := 0
	if r.matched {
		matched = 1
	}
	return []int{matched, min(width, 2), regular, width}
}

// A csvLayout says how to read a file of delimited text.
type csvLayout struct {
	splitter
	verbatim bool
	exact    bool // no row is furniture
	preamble int  // lines up to the end of the header
	header   sampleRow
	names    []string // without unnamed, empty columns at the end
	fields   []int    // the position among names of each column of the query, or -1
	sample   []sampleRow
}

// openCSV returns nil for a file that is whole in head and has only blank rows.
func openCSV(q Query, head []byte, whole bool) (*csvLayout, error) {
	r, err := findHeader(q, head)
	if err != nil || len(r.rows) == 0 && whole && q.HeaderLine == 0 {
		return nil, err
	}
	if len(r.rows) == 0 && q.HeaderLine > 0 {
		return nil, fmt.Errorf("no header at line %d", q.HeaderLine)
	}
	if len(r.rows) == 0 || r.rows[r.header].line+r.rows[r.header].lines > maxPreamble {
		return nil, fmt.Errorf("no header in the first %d lines", maxPreamble)
	}
	if q.declared == mr.Excerpt && q.HeaderLine == 0 && (len(q.Columns) == q.Optional || !r.matched || r.header > 0) {
		return nil, errHeadless
	}
	header := r.rows[r.header]
	l := &csvLayout{verbatim: q.Verbatim, exact: q.exact(), preamble: header.line + header.lines, header: header, sample: r.rows[r.header+1:]}
	l.Syntax = r.Syntax
	if _, err := l.split(header.text); err != nil {
		return nil, fmt.Errorf("the header at line %d: %w", header.line+1, err)
	}
	width := extent(header.cells)
	for _, row := range l.sample {
		width = max(width, min(extent(row.cells), len(header.cells)))
	}
	for i, cell := range header.cells[:width] {
		l.trim = l.trim || !q.Verbatim && !l.exact && len(bytes.Trim(cell, " ")) < len(cell)
		l.names = append(l.names, cmp.Or(strings.TrimSpace(string(l.unguard(cell))), "column_"+strconv.Itoa(i+1)))
	}
	return l, l.match(q)
}

// match finds the query's columns in the header.
func (l *csvLayout) match(q Query) error {
	written := l.names
	l.names = format.Distinct(written)
	t := twins{}
	t.add(l.names)
	q.addTwins(t)
	positions := t.index(l.names)
	for i, name := range q.Columns {
		field := -1
		if p := positions[t.identity(name)]; p != nil {
			field = p[0]
		}
		if i < len(q.required()) {
			if field < 0 {
				return unknownColumn(name, l.names)
			}
			if slices.Contains(written[field+1:], l.names[field]) {
				return fmt.Errorf("two columns are named %q: rename one", name)
			}
		}
		l.fields = append(l.fields, field)
	}
	return nil
}

func (l *csvLayout) sampleColumn(column int, fn func([]byte)) {
	for _, row := range l.sample {
		if field := l.fields[column]; field >= 0 && l.fits(row.cells) {
			fn(bytes.Trim(row.cells[field], " "))
		}
	}
}

// fits reports whether a row has a cell for each name, and nothing after them.
func (l *csvLayout) fits(cells [][]byte) bool {
	return len(cells) >= len(l.names) && len(cells) <= len(l.header.cells)+1 && extent(cells) <= len(l.names)
}
