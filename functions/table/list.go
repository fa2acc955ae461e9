package table

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"example.com/drover/functions/internal/quoting"
	"example.com/drover/functions/mr"
	"example.com/drover/functions/table/format"
)

// Blanks, as the separator of a list, is tabs in a line that has one between two
// words, and otherwise runs of spaces.
const Blanks = ' '

// A List is a table as graph tools write it. It may lack a header, and have
// comments and blanks between its cells. A row is one line, so it needs no scan.
type List struct {
	// Columns has the names that each column may have. A first row is the header
	// if it has two of them, or one where a number belongs. Without a header, the cells
	// are the columns in order.
	Columns [][]string
	// Optional is how many of them, at the end, a file may lack. They are numbers.
	Optional int
	// Named says that the user gave the names, so that there must be a header.
	Named bool
	// Separator and Decimal are those of [Format].
	Separator, Decimal byte
}

// Read calls fn for each row of a piece, as [Query.Read] does.
func (l List) Read(p *mr.Piece, fn func(*Row) error) error {
	head, _, err := sampleOf(p)
	if err != nil {
		return err
	}
	if p.Format == mr.JSONLines || !p.Format.HasHeader() && startsWithObject(bytes.TrimLeft(head, " \t\r\n")) && bytes.Contains(head, []byte(`":`)) {
		return l.jsonQuery(head).Read(p, fn)
	}
	r := &listReader{List: l}
	if err := r.open(head, p); err != nil {
		return mr.Fatal(fmt.Errorf("%s: %w", p.Path, err))
	}
	if r.width == 0 {
		return nil
	}
	row := Row{Cells: make([][]byte, len(l.Columns)), conventions: make([]convention, len(l.Columns))}
	row.file = &file{Query: Query{Format: Format{Decimal: l.Decimal}}, csv: &r.csvLayout}
	for _, names := range l.Columns {
		row.file.Columns = append(row.file.Columns, names[0])
	}
	return p.Lines(func(line []byte) error {
		if !r.exact && (isComment(line) || len(line) == len(r.header.text) && bytes.Equal(line, r.header.text)) {
			return nil
		}
		cells, err := r.cells(line)
		switch {
		case err != nil:
			return mr.Bad("%w", err)
		case len(cells) == 0:
			return nil
		case len(cells) != r.width && (r.header.text == nil || len(cells) > r.width):
			return mr.Bad("a row here has %s, but this line has %d", count(r.width, "cell"), len(cells))
		}
		for i, field := range r.fields {
			if row.Cells[i] = nil; field >= 0 && field < len(cells) {
				row.Cells[i] = cells[field]
			}
		}
		row.Words = r.words
		return fn(&row)
	})
}

// jsonQuery asks for the names that the first objects have.
func (l List) jsonQuery(head []byte) Query {
	q := Query{Optional: l.Optional, Format: Format{Kind: JSONLines}}
	for _, names := range l.Columns {
		i := slices.IndexFunc(names, func(name string) bool {
			_, err := openJSON(Query{Columns: []string{name}}, head)
			return err == nil
		})
		q.Columns = append(q.Columns, names[max(i, 0)])
	}
	return q
}

// isComment spares names such as %C3%85land.
func isComment(line []byte) bool {
	for i, c := range line {
		if c != ' ' && c != '\t' {
			return c == '#' || c == '%' && (i+1 == len(line) || strings.IndexByte(" \t%", line[i+1]) >= 0)
		}
	}
	return false
}

// A listReader knows how to read one file.
type listReader struct {
	List
	csvLayout
	width int  // of each row; under a header, of the widest
	words bool // the last line was cut into words
}

func (r *listReader) use(separator byte) {
	r.splitter = splitter{Syntax: quoting.Syntax{Separator: separator, Quotes: true}, trim: !r.exact}
	r.words = false
}

// cells leaves out empty cells at the end of a line.
func (r *listReader) cells(line []byte) (cells [][]byte, err error) {
	if r.Syntax.Separator != Blanks {
		cells, err = r.split(line)
		for i := 0; r.exact && i < len(cells); i++ {
			cells[i] = r.unguard(cells[i])
		}
		return cells[:extent(cells)], err
	}
	// Most lines are words with one and the same blank between them.
	cells = r.splitter.cells[:0]
	for start, blank := 0, byte(0); ; {
		end := start
		for end < len(line) && line[end] > ' ' {
			end++
		}
		if end == start || line[start] == '"' {
			break
		}
		if cells = append(cells, line[start:end]); end == len(line) {
			r.splitter.cells, r.words = cells, true
			return cells, nil
		}
		if blank = cmp.Or(blank, line[end]); blank != line[end] || blank != '\t' && (blank != ' ' || isMark(line[end-1])) {
			break
		}
		start = end + 1
	}
	r.words = false
	return r.unevenCells(bytes.Trim(line, " \t\f"))
}

func isMark(c byte) bool { return c == ',' || c == ';' }

var errMark = errors.New("a comma or semicolon follows a cell, in a file whose cells have only blanks between them")

func (r *listReader) unevenCells(line []byte) (cells [][]byte, err error) {
	defer func() { r.Syntax.Separator = Blanks }()
	if bytes.IndexByte(line, '\t') >= 0 {
		r.Syntax.Separator = '\t'
		cells, err = r.split(line)
		return slices.DeleteFunc(cells, IsBlank), err
	}
	cells, r.scratch = r.splitter.cells[:0], r.scratch[:0]
	for ; len(line) > 0; line = trimLeft(line) {
		var cell []byte
		if line[0] != '"' {
			if cell, line, _ = r.cut(line); len(line) > 0 && isMark(cell[len(cell)-1]) {
				return nil, errMark
			}
		} else if end := 1 + r.Closing(line[1:]); end == 0 {
			return nil, errOpenQuote
		} else if cell, line = r.unquote(line[1:end]), line[end+1:]; len(line) > 0 && line[0] != ' ' {
			return nil, errors.New("text follows a quoted cell")
		}
		cells = append(cells, cell)
	}
	return cells, nil
}

// open settles the separator, the header and the width from the start of a file.
func (r *listReader) open(head []byte, p *mr.Piece) error {
	if bytes.HasPrefix(head, []byte("%%MatrixMarket")) {
		return errors.New("this is a Matrix Market file: remove that line, and the first after the comments, which holds its size")
	}
	r.exact = p.Format.Separator() != 0
	given := r.List
	separator := cmp.Or(p.Format.Separator(), given.Separator)
	var lines [][]byte
	for line := range bytes.Lines(head) {
		line = line[:len(line)-1]
		if s, ok := declaredSeparator(line); ok && lines == nil && !r.exact {
			return fmt.Errorf("remove the line %q, and give --separator %q", line, s)
		}
		if !IsBlank(line) && (r.exact || !isComment(line)) && len(lines) < sampleRows {
			lines = append(lines, line)
		}
	}
	if len(lines) == 0 && len(head) < sampleBytes {
		return nil
	}
	if separator == 0 {
		var err error
		if separator, err = r.findSeparator(lines, p); err != nil {
			return err
		}
	}
	r.try(separator, lines, p.Format.HasHeader())
	if r.Named && r.header.text == nil || slices.Contains(r.fields[:len(r.Columns)-r.Optional], -1) {
		return fmt.Errorf("its first row is not a header that has the columns %s", r.wanted())
	}
	return nil
}

func (r *listReader) wanted() string {
	var names []string
	for _, column := range r.Columns[:len(r.Columns)-r.Optional] {
		names = append(names, fmt.Sprintf("%q", column[0]))
	}
	return strings.Join(names, ", ")
}

// findSeparator takes the one by which most lines are rows.
func (r *listReader) findSeparator(lines [][]byte, p *mr.Piece) (best byte, err error) {
	best, most := Blanks, r.try(Blanks, lines, p.Format.HasHeader())
	tabs := slices.ContainsFunc(lines, func(line []byte) bool { return bytes.IndexByte(line, '\t') >= 0 })
	if tabs && r.header.text != nil && r.try('\t', lines, p.Format.HasHeader()) >= most { // cells may be empty
		best = '\t'
	}
	for _, separator := range []byte(",;|") {
		if !slices.ContainsFunc(lines, func(line []byte) bool { return bytes.IndexByte(line, separator) >= 0 }) {
			continue
		}
		fits := r.try(separator, lines, p.Format.HasHeader())
		tie := fits == most && fits == len(lines) && !tabs
		switch {
		case fits > most, tie && best == Blanks && strings.Contains(strings.ToLower(path.Base(p.Path)), ".csv"):
			best, most = separator, fits
		case tie:
			return 0, fmt.Errorf("its cells may be separated by %q or by %q: give --separator", best, separator)
		}
	}
	return best, nil
}

// try lays the file out by a separator, and returns how many lines are then rows.
func (r *listReader) try(separator byte, lines [][]byte, declared bool) (fits int) {
	r.use(separator)
	r.header, r.sample = sampleRow{}, nil
	least := len(r.Columns) - r.Optional
	for _, line := range lines {
		cells, err := r.cells(line)
		if err != nil || len(cells) < least { // reading rejects it
			continue
		}
		row := sampleRow{text: line}
		for _, cell := range cells {
			row.cells = append(row.cells, bytes.Clone(cell))
		}
		if r.header.text == nil && r.sample == nil && r.takeHeader(row, declared) {
			fits++
		} else {
			r.sample = append(r.sample, row)
		}
	}
	rows := make([]int, len(r.Columns)+1) // by width
	for _, row := range r.sample {
		switch n := len(row.cells); {
		case r.header.text != nil && n <= r.width:
			fits++
		case r.header.text == nil && n <= len(r.Columns) && !slices.ContainsFunc(row.cells[least:], func(cell []byte) bool { return !IsNumber(cell) }):
			rows[n]++
		}
	}
	if r.header.text != nil {
		return fits
	}
	fits = slices.Max(rows)
	r.width, r.fields = least+slices.Index(rows[least:], fits), nil
	for i := range r.Columns {
		if r.fields = append(r.fields, i); i >= r.width {
			r.fields[i] = -1
		}
	}
	r.names, r.header.cells = make([]string, r.width), make([][]byte, r.width)
	return fits
}

// takeHeader takes a row that is declared to be the header, or whose names show it
// to be: two of the columns', or one where a number belongs.
func (r *listReader) takeHeader(row sampleRow, declared bool) bool {
	least := len(r.Columns) - r.Optional
	found, inOrder := 0, !r.Named
	r.fields = nil
	for column, names := range r.Columns {
		field := -1
		for i := 0; i < len(names) && field < 0; i++ {
			field = slices.IndexFunc(row.cells, func(cell []byte) bool { return format.Fold(string(cell)) == format.Fold(names[i]) })
		}
		if r.fields = append(r.fields, field); field >= 0 {
			found++
			declared = declared || field >= least && column >= least
			inOrder = inOrder && (field == column || field >= least && column >= least)
		}
	}
	if !declared && found < 2 {
		return false
	}
	for i := 0; i < least && inOrder; i++ {
		r.fields[i] = i
	}
	r.header, r.width, r.names = row, len(row.cells), make([]string, len(row.cells))
	return true
}

// HasHeader reports whether the row's file names its columns.
func (r *Row) HasHeader() bool { return r.file.json != nil || r.file.csv.header.text != nil }
