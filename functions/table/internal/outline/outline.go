// Package outline tells a table's header and data from the titles, notes and
// totals around them. It sees rows of cells, from text or from a sheet.
package outline

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"

	"example.com/drover/functions/table/format"
	"example.com/drover/functions/table/internal/cell"
	"example.com/drover/functions/table/internal/settings"
)

// A Row is one of a file's first rows, and is not blank.
type Row struct {
	Cells       []string
	Line, Lines int  // where it starts, from 0, and how many it takes
	Spaced      bool // a space follows each separator, as in a sentence
	Quoted      bool // every cell that is not empty is
}

// An Outline says where a table is among a file's rows.
type Outline struct {
	// Header is the position of the header among the rows, or -1. First is that of the first row of data.
	Header, First int

	// Names has one for each cell of a row. The first Named are columns, and the
	// others have no heading, and nothing in the rows that were seen.
	Names   []string
	Named   int
	Written []string // the names before repeated ones were told apart

	// Unsure, if set, says why the header may be none. A query that names one of its columns settles that.
	Unsure string
	Notes  []string

	rows    []Row
	classes []cell.Class // of the columns, once they are needed
}

const settle = "give --no-header if it is data, or else --header-line"

// Find takes at least one row.
func Find(rows []Row, s *settings.Settings) (*Outline, error) {
	o := &Outline{rows: rows}
	if s.HeaderLine > 0 {
		if o.Header = slices.IndexFunc(rows, func(r Row) bool { return r.Line >= s.HeaderLine-1 }); o.Header < 0 {
			return nil, fmt.Errorf("no header at line %d", s.HeaderLine)
		}
	} else if err := o.findHeader(s); err != nil {
		return nil, err
	}
	top := o.First
	if o.Header >= 0 {
		top, o.First = o.Header, o.Header+1
	}
	if top > 0 && s.HeaderLine == 0 {
		o.Notes = append(o.Notes, fmt.Sprintf("skipped %s above the table, such as %.40q", english.Plural(top, "line", ""), rows[0].Cells[slices.IndexFunc(rows[0].Cells, func(text string) bool { return !IsBlank(text) })]))
	}
	if o.Header >= 0 && o.First < len(rows) && s.HeaderLine == 0 && !s.Verbatim {
		if text := strings.Join(rows[o.First].Cells, " "); strings.Trim(text, "-:+= ") == "" && strings.Contains(text, "---") {
			o.First, o.Notes = o.First+1, append(o.Notes, "skipped the dashes below the header")
		}
	}
	if err := o.name(s); err != nil {
		return nil, err
	}
	return o, nil
}

func (r Row) cell(i int) string {
	if i < len(r.Cells) {
		return r.Cells[i]
	}
	return ""
}

// name settles the columns.
func (o *Outline) name(s *settings.Settings) error {
	body := o.rows[o.First:]
	var names []string
	if o.Header < 0 {
		width := commonWidth(body)
		for i := 0; s.ShortRows && i < len(body); i++ {
			width = max(width, len(body[i].Cells))
		}
		names = make([]string, width)
	} else {
		header := o.rows[o.Header]
		if names = slices.Clone(header.Cells); hasRowNames(header, body) {
			names = slices.Insert(names, 0, "")
			o.Notes = append(o.Notes, "the header has no name for the first column, which is called column_1")
		}
		names[0] = strings.TrimPrefix(names[0], "# ")
	}
	o.Named = Extent(names)
	for _, row := range body {
		o.Named = max(o.Named, min(Extent(row.Cells), len(names)))
	}
	for i, name := range names {
		names[i] = cmp.Or(strings.TrimSpace(name), "column_"+strconv.Itoa(i+1))
	}
	given := format.Names(s.Columns)
	switch missing := lacking(names, given); {
	case missing == "":
	case len(given) >= o.Named && len(given) <= len(names) || o.Header < 0 && s.ShortRows && len(given) > len(names):
		names, o.Named, o.Unsure = append(given, names[min(len(given), len(names)):]...), len(given), ""
	default:
		return fmt.Errorf("no column %q, and --columns has %s for %s: name them all, or only some that the header has", missing, english.Plural(len(given), "name", ""), english.Plural(o.Named, "column", ""))
	}
	o.Written, o.Names, o.Named = names, format.Distinct(names), max(o.Named, 1)
	return nil
}

// lacking returns the first of some names that is not among others, or "".
func lacking(names, wanted []string) string {
	for _, name := range wanted {
		if !settings.Among(names, name) {
			return name
		}
	}
	return ""
}

// Check refuses a request that leaves the header in doubt, or that names two columns at once.
func (o *Outline) Check(r *format.Request, s *settings.Settings) error {
	settled := o.Unsure == ""
	for i, f := range r.Fields {
		at := r.Find(o.Names, i)
		if settled = settled || at >= 0; at >= 0 && slices.Contains(o.Written[at+1:], o.Names[at]) &&
			settings.Among(slices.Concat(s.AsKey, s.AsNumber, s.AsOrdered), f.Name) {
			return fmt.Errorf("two columns are named %q: rename one", f.Name)
		}
	}
	if !settled {
		return errors.New(o.Unsure)
	}
	return nil
}

// IsBlank reports whether a cell has nothing but spaces and tabs.
func IsBlank(text string) bool {
	for i := range len(text) {
		if text[i] != ' ' && text[i] != '\t' {
			return false
		}
	}
	return true
}

// Extent returns how many cells there are up to the last that is not blank.
func Extent(cells []string) int {
	n := len(cells)
	for n > 0 && IsBlank(cells[n-1]) {
		n--
	}
	return n
}

func filled(cells []string) (n int) {
	for _, text := range cells {
		if !IsBlank(text) {
			n++
		}
	}
	return n
}
