package outline

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"example.com/drover/functions/table/format"
	"example.com/drover/functions/table/internal/cell"
	"example.com/drover/functions/table/internal/settings"
)

// votingRows is how many rows below a row are compared with it.
const votingRows = 40

// A verdict is what a row is, by the rows below it.
type verdict uint8

const (
	unknown  verdict = iota // they hold only text
	heading                 // it has a word above numbers or dates
	data                    // its cells fit them
	headings                // they fit, but are such as years, or leave a corner empty
)

// findHeader sets Header or, if there is none, First.
func (o *Outline) findHeader(s *settings.Settings) error {
	rows := o.rows
	width := commonWidth(rows)
	at := belowTitles(rows, width, s)
	if s.NoHeader {
		o.Header, o.First = -1, at
		return nil
	}
	row, v := rows[at], judge(rows, at)
	if given := format.Names(s.Columns); len(given) > 0 && lacking(row.Cells, given) == "" {
		o.Header = at
		return nil
	}
	var above Row // a row that was taken for a title, and that no blank line sets apart
	if at > 0 && rows[at-1].Line+rows[at-1].Lines == row.Line {
		above = rows[at-1]
	}
	o.Header = at
	switch mayHead := len(above.Cells) >= width || filled(above.Cells) > 1; {
	case v != heading && hasRowNames(above, rows[at:]), v == data && mayHead && !isSentence(above, row) && (!isComment(above) || len(above.Cells) == width):
		o.Header = at - 1
	case v == data:
		o.Header, o.First = -1, at
		o.Notes = append(o.Notes, fmt.Sprintf("line %d is read as data, since it fits the rows below; if it is the header, give --header-line %[1]d", row.Line+1))
	case v == unknown && len(s.Columns) == len(row.Cells):
		return fmt.Errorf("line %d has other names than --columns: %s %[1]d", row.Line+1, settle)
	case v == headings, v == unknown && recurs(rows[at:]):
		o.Unsure = fmt.Sprintf("line %d may be the header or data: %s %[1]d", row.Line+1, settle)
	case v == unknown && mayHead && !isComment(above) && !isSentence(above, row):
		o.Unsure = either(above, row)
	case at > 0 && mayHead && len(above.Cells) == width && filled(above.Cells) > 1 && !isComment(above) && !isSentence(above, row) && !padded(above, filled(row.Cells)):
		o.Unsure = either(above, row)
	case v == heading && at+2 < len(rows) && onlyHeadings(rows, at+1):
		o.Unsure = either(row, rows[at+1])
	}
	return nil
}

func either(a, b Row) string {
	return fmt.Sprintf("the header may be line %d or line %d: give --header-line", a.Line+1, b.Line+1)
}

// commonWidth returns the width of the rows that hold most cells.
func commonWidth(rows []Row) (width int) {
	cells := map[int]int{}
	for _, row := range rows {
		n := len(row.Cells)
		if cells[n] += min(n, 3); cmp.Or(cells[n]-cells[width], n-width) > 0 {
			width = n
		}
	}
	return width
}

// belowTitles returns the position of the first row that is no title or comment.
func belowTitles(rows []Row, width int, s *settings.Settings) int {
	var counts []int
	for _, row := range rows {
		if len(row.Cells) == width {
			counts = append(counts, filled(row.Cells))
		}
	}
	slices.Sort(counts)
	full := counts[2*len(counts)/3] // how many cells a row of the table has filled
	for i, row := range rows[:min(len(rows)-1, settings.MaxPreamble)] {
		next, other := rows[i+1], len(row.Cells) != width
		var title bool
		switch {
		case s.NoHeader:
			title = other && (isComment(row) || len(row.Cells) == 1 && !s.ShortRows)
		case !other && filled(row.Cells) > 1 && judge(rows, i) == data:
			title = onlyHeadings(rows, i+1)
		case isComment(row) && (other || isComment(next) && row.Cells[0] != "#" && judge(rows, i) != heading), padded(row, full), other && filled(row.Cells) < full:
			title = true
		case width == 1:
			title = next.Line > row.Line+row.Lines && onlyHeadings(rows, i+1)
		case isSentence(row, next):
			title = onlyHeadings(rows, i+1) || judge(rows, i+1) == unknown && (isComment(row) || other)
		case other, isComment(row), filled(row.Cells) < filled(next.Cells), next.Line > row.Line+row.Lines, judge(rows, i) != heading:
			title = onlyHeadings(rows, i+1)
		}
		if !title {
			return i
		}
	}
	if last := len(rows) - 1; last < settings.MaxPreamble && len(rows[last].Cells) == width && !padded(rows[last], full) {
		return last
	}
	return 0
}

// padded reports whether a row has few cells filled, and only at its start, or just one.
func padded(row Row, full int) bool {
	extent := Extent(row.Cells)
	return 2*extent <= full+1 && extent < full || filled(row.Cells) == 1 && full > 2
}

func isComment(row Row) bool {
	return len(row.Cells) > 0 && (strings.HasPrefix(row.Cells[0], "#") || strings.HasPrefix(row.Cells[0], "//"))
}

// isSentence reports whether a row's separators are only punctuation.
func isSentence(row, next Row) bool { return row.Spaced && !next.Spaced }

func isTyped(c cell.Class) bool { return c != cell.Missing && c != cell.Word }

// classesOf returns the class of most cells of each column, in the first of some rows.
func classesOf(rows []Row, width int) []cell.Class {
	classes := make([]cell.Class, width)
	for i := range classes {
		var votes [cell.Word + 1]int
		for _, row := range rows[:min(len(rows), votingRows)] {
			votes[classOf(row.cell(i))]++
		}
		votes[cell.Missing] = 0
		classes[i] = cell.Class(slices.Index(votes[:], slices.Max(votes[:])))
	}
	return classes
}

// classOf takes an amount, such as $5 or 12%, for a number, and knows more marks of missing values than types do.
func classOf(text string) cell.Class {
	class := cell.ClassOf(text)
	if strings.Trim(text, " ?.-") == "" || text == "None" {
		return cell.Missing
	}
	if class == cell.Word && cell.IsNumber(strings.Trim(text, " %$€£¥\u00A0")) {
		return cell.Number
	}
	return class
}

// compare returns the columns in which a row has a word above numbers or dates, and in which it fits them.
func compare(rows []Row, at int) (unlike, like []int, classes []cell.Class) {
	row, below := rows[at], rows[at+1:]
	if len(below) == 0 {
		below = rows[at:]
	}
	classes = classesOf(below, len(row.Cells))
	for i, class := range classes {
		switch own := classOf(row.Cells[i]); {
		case !isTyped(class) || own == cell.Missing:
		case own == class:
			like = append(like, i)
		default:
			unlike = append(unlike, i)
		}
	}
	return unlike, like, classes
}

func judge(rows []Row, at int) verdict {
	row, below := rows[at], rows[at+1:min(len(rows), at+1+votingRows)]
	unlike, like, _ := compare(rows, at)
	for _, i := range unlike {
		if !slices.ContainsFunc(below, func(r Row) bool { return r.cell(i) == row.Cells[i] && !isCopy(r, row) }) {
			if len(like) > len(unlike) && !isSeries(row, like, below) {
				return headings
			}
			return heading
		}
	}
	switch corner := IsBlank(row.Cells[0]) && len(below) > 0 && !slices.ContainsFunc(below, func(r Row) bool { return IsBlank(r.Cells[0]) }); {
	case len(like) == 0 && len(unlike) > 0:
		return heading
	case len(like) == 0:
		return unknown
	case corner || isSeries(row, like, below):
		return headings
	}
	return data
}

// onlyHeadings reports whether a row has a word of its own above every column of numbers or dates.
func onlyHeadings(rows []Row, at int) bool {
	if at+1 >= len(rows) || slices.Equal(rows[at].Cells, rows[at-1].Cells) {
		return false
	}
	unlike, like, _ := compare(rows, at)
	return len(unlike) > 0 && len(like) == 0 && !recurs(rows[at:]) &&
		!slices.ContainsFunc(rows[at].Cells, func(text string) bool { return isTyped(classOf(text)) })
}

// recurs reports whether a cell of the first row comes again in its column, other than in a copy of the row.
func recurs(rows []Row) bool {
	for i, text := range rows[0].Cells {
		for _, row := range rows[1:min(len(rows), 1+votingRows)] {
			if row.cell(i) == text && !IsBlank(text) && !isCopy(row, rows[0]) {
				return true
			}
		}
	}
	return false
}

// isCopy allows for the byte order mark of a file that was appended.
func isCopy(row, of Row) bool {
	return strings.TrimPrefix(row.Cells[0], "\uFEFF") == of.Cells[0] && slices.Equal(row.Cells[1:], of.Cells[1:])
}

// isSeries reports whether some cells of a row are years, or numbers in order, and those below are not.
func isSeries(row Row, columns []int, below []Row) bool {
	series := func(row Row) (years, ordered bool) {
		years, ordered = true, len(columns) > 2
		previous := 0.0
		for n, i := range columns {
			x, err := strconv.ParseFloat(strings.TrimSpace(row.cell(i)), 64)
			years = years && err == nil && x >= 1800 && x <= 2200 && x == float64(int(x))
			ordered = ordered && err == nil && (n == 0 || x > previous)
			previous = x
		}
		return years, ordered
	}
	years, ordered := series(row)
	var belowYears, belowOrdered int
	for _, r := range below {
		y, o := series(r)
		if y {
			belowYears++
		}
		if o {
			belowOrdered++
		}
	}
	counts := len(columns) == len(row.Cells) && len(columns) > 1 // 0, 1, 2, as pandas names columns
	for i, text := range row.Cells {
		counts = counts && text == strconv.Itoa(i)
	}
	return counts && (len(columns) > 2 || !recurs(append([]Row{row}, below...))) ||
		years && (2*belowYears <= len(below) || len(columns) > 1 && !recurs(append([]Row{row}, below...))) || ordered && len(below) > 0 && 2*belowOrdered <= len(below)
}

// hasRowNames reports whether the header lacks a cell for a first column of names, as R writes it.
func hasRowNames(header Row, body []Row) bool {
	seen, counted := map[string]bool{}, true
	for i, row := range body {
		if len(row.Cells) != len(header.Cells)+1 || seen[row.Cells[0]] {
			return false
		}
		seen[row.Cells[0]], counted = true, counted && row.Cells[0] == strconv.Itoa(i+1) &&
			!slices.ContainsFunc(row.Cells, func(text string) bool { return strings.HasPrefix(text, " ") }) // a sentence has lost its quotes
	}
	return len(header.Cells) > 0 && (header.Quoted && len(header.Cells) > 1 || counted && (header.Quoted || len(header.Cells) > 1) && len(body) > 1) &&
		slices.ContainsFunc(body, func(r Row) bool { return Extent(r.Cells) == len(r.Cells) })
}
