package delimited

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"example.com/drover/functions/internal/quoting"
	"example.com/drover/functions/mr"
	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
	"example.com/drover/functions/table/internal/cell"
	"example.com/drover/functions/table/internal/outline"
	"example.com/drover/functions/table/internal/settings"
	"example.com/drover/functions/table/internal/source"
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
	// Separator and Decimal are as the options have them.
	Separator, Decimal byte
}

// A ListRow is valid during the call that gets it.
type ListRow struct {
	Cells       []string // one for each column
	Words       bool     // no cell holds a blank or a line end
	HasHeader   bool
	Conventions []cell.Convention
}

// Read calls fn for each row of a piece. One for which fn returns an error from [mr.Bad] is rejected.
func (l List) Read(p *mr.Piece, t *source.Text, fn func(*ListRow) error) error {
	r := &listReader{List: l}
	if err := r.open(t.Sample, p); err != nil || r.width == 0 {
		return t.Refuse(err)
	}
	row := ListRow{Cells: make([]string, len(l.Columns)), HasHeader: r.header != ""}
	for _, field := range r.fields {
		var cells []string
		for _, sampled := range r.sample {
			if field >= 0 && field < len(sampled) {
				cells = append(cells, sampled[field])
			}
		}
		convention := cell.Of(&settings.Settings{Decimal: l.Decimal, AsNumber: []string{""}}, "")
		row.Conventions = append(row.Conventions, convention.Learn(cells, r.Syntax.Separator))
	}
	return p.Lines(func(data []byte) error {
		line := column.Borrow(data)
		if !r.exact && (isComment(line) || line == r.header) {
			return nil
		}
		cells, err := r.cells(line)
		switch {
		case err != nil:
			return mr.Bad("%w", err)
		case len(cells) == 0:
			return nil
		case len(cells) != r.width && (r.header == "" || len(cells) > r.width):
			return mr.Bad("a row here has %s, but this line has %d", english.Plural(r.width, "cell", ""), len(cells))
		}
		for i, field := range r.fields {
			if row.Cells[i] = ""; field >= 0 && field < len(cells) {
				row.Cells[i] = cells[field]
			}
		}
		row.Words = r.words
		return fn(&row)
	})
}

// isComment spares names such as %C3%85land.
func isComment(line string) bool {
	for i, c := range []byte(line) {
		if c != ' ' && c != '\t' {
			return c == '#' || c == '%' && (i+1 == len(line) || strings.IndexByte(" \t%", line[i+1]) >= 0)
		}
	}
	return false
}

// A listReader knows how to read one file.
type listReader struct {
	List
	splitter
	exact  bool // the format is declared
	header string
	sample [][]string
	fields []int // the position of each column, or -1
	width  int   // of each row; under a header, of the widest
	words  bool  // the last line was cut into words
}

func (r *listReader) use(separator byte) {
	r.splitter = splitter{Syntax: quoting.Syntax{Separator: separator, Quotes: true}, trim: !r.exact}
	r.words = false
}

// cells leaves out empty cells at the end of a line.
func (r *listReader) cells(line string) (cells []string, err error) {
	if r.Syntax.Separator != Blanks {
		cells, err = r.texts(line)
		for i := 0; r.exact && i < len(cells); i++ {
			if isGuarded(cells[i]) {
				cells[i] = cells[i][1:]
			}
		}
		return cells[:outline.Extent(cells)], err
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
	return r.unevenCells(strings.Trim(line, " \t\f"))
}

func isMark(c byte) bool { return c == ',' || c == ';' }

var errMark = errors.New("a comma or semicolon follows a cell, in a file whose cells have only blanks between them")

func (r *listReader) unevenCells(line string) (cells []string, err error) {
	defer func() { r.Syntax.Separator = Blanks }()
	if strings.IndexByte(line, '\t') >= 0 {
		r.Syntax.Separator = '\t'
		cells, err = r.texts(line)
		return slices.DeleteFunc(cells, outline.IsBlank), err
	}
	cells = r.splitter.cells[:0]
	for ; len(line) > 0; line = trimLeft(line) {
		var cell string
		if line[0] != '"' {
			if cell, line, _ = r.cut(line); len(line) > 0 && isMark(cell[len(cell)-1]) {
				return nil, errMark
			}
		} else if end := 1 + r.Closing(column.Lend(line[1:])); end == 0 {
			return nil, errOpenQuote
		} else if cell, line = r.text(line[:end+1]), line[end+1:]; len(line) > 0 && line[0] != ' ' {
			return nil, errors.New("text follows a quoted cell")
		}
		cells = append(cells, cell)
	}
	return cells, nil
}

// open settles the separator, the header and the width from the start of a file.
func (r *listReader) open(head string, p *mr.Piece) error {
	if strings.HasPrefix(head, "%%MatrixMarket") {
		return errors.New("this is a Matrix Market file: remove that line, and the first after the comments, which holds its size")
	}
	r.exact = p.Format.Separator() != 0
	given := r.List
	separator := cmp.Or(p.Format.Separator(), given.Separator)
	var lines []string
	for line := range strings.Lines(head) {
		line = line[:len(line)-1]
		if s, ok := declaredSeparator(line); ok && lines == nil && !r.exact {
			return fmt.Errorf("remove the line %q, and give --separator %q", line, s)
		}
		if !outline.IsBlank(line) && (r.exact || !isComment(line)) && len(lines) < sampleRows {
			lines = append(lines, line)
		}
	}
	if len(lines) == 0 && len(head) < source.SampleBytes {
		return nil
	}
	if separator == 0 {
		var err error
		if separator, err = r.findSeparator(lines, p); err != nil {
			return err
		}
	}
	r.try(separator, lines, p.Format.HasHeader())
	if r.Named && r.header == "" || slices.Contains(r.fields[:len(r.Columns)-r.Optional], -1) {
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
func (r *listReader) findSeparator(lines []string, p *mr.Piece) (best byte, err error) {
	best, most := Blanks, r.try(Blanks, lines, p.Format.HasHeader())
	tabs := slices.ContainsFunc(lines, func(line string) bool { return strings.IndexByte(line, '\t') >= 0 })
	if tabs && r.header != "" && r.try('\t', lines, p.Format.HasHeader()) >= most { // cells may be empty
		best = '\t'
	}
	for _, separator := range []byte(",;|") {
		if !slices.ContainsFunc(lines, func(line string) bool { return strings.IndexByte(line, separator) >= 0 }) {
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
func (r *listReader) try(separator byte, lines []string, declared bool) (fits int) {
	r.use(separator)
	r.header, r.sample = "", nil
	least := len(r.Columns) - r.Optional
	for _, line := range lines {
		cells, err := r.cells(line)
		if err != nil || len(cells) < least { // reading rejects it
			continue
		}
		row := slices.Clone(cells)
		if r.header == "" && r.sample == nil && r.takeHeader(row, declared) {
			r.header = line
			fits++
		} else {
			r.sample = append(r.sample, row)
		}
	}
	rows := make([]int, len(r.Columns)+1) // by width
	for _, row := range r.sample {
		switch n := len(row); {
		case r.header != "" && n <= r.width:
			fits++
		case r.header == "" && n <= len(r.Columns) && !slices.ContainsFunc(row[least:], func(text string) bool { return !cell.IsNumber(text) }):
			rows[n]++
		}
	}
	if r.header != "" {
		return fits
	}
	fits = slices.Max(rows)
	r.width, r.fields = least+slices.Index(rows[least:], fits), nil
	for i := range r.Columns {
		if r.fields = append(r.fields, i); i >= r.width {
			r.fields[i] = -1
		}
	}
	return fits
}

// takeHeader takes a row that is declared to be the header, or whose names show it
// to be: two of the columns', or one where a number belongs.
func (r *listReader) takeHeader(row []string, declared bool) bool {
	least := len(r.Columns) - r.Optional
	found, inOrder := 0, !r.Named
	r.fields = nil
	for column, names := range r.Columns {
		field := -1
		for i := 0; i < len(names) && field < 0; i++ {
			field = slices.IndexFunc(row, func(text string) bool { return format.Fold(text) == format.Fold(names[i]) })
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
	r.width = len(row)
	return true
}
