package mr

import (
	"bytes"
	"encoding/csv"

	"example.com/drover/functions/internal/quoting"
)

// A Format says what the parts of a result hold. The step that makes the result
// declares it, and whatever reads the result is told.
type Format string

// The formats of results. In those with a header, each part that holds anything
// begins with the same row of column names, and cells are quoted as in RFC 4180.
const (
	Plain     Format = "" // lines
	CSV       Format = "csv"
	TSV       Format = "tsv"
	Delimited Format = "delimited" // as CSV, with a separator that the header shows
	JSONLines Format = "jsonl"
	Parquet   Format = "parquet"
	Workbook  Format = "xlsx"
	Sorted    Format = "sorted" // a run of a keyed table, which only built-in functions write

	// Excerpt is lines that were picked from files, or put in another order. If
	// those were tables, a part need not begin with their header. See [Headless].
	Excerpt Format = "excerpt"
)

// TableScheme begins the location of a keyed table. As an input, its rows are [JSONLines].
const TableScheme = "table://"

// Headless names a counter of a plan's last stage. Adding to it makes a [Plain]
// result an [Excerpt].
const Headless = Internal + "headless_parts"

// Known reports whether f is one of the formats above.
func (f Format) Known() bool {
	return f.HasHeader() || f.Binary() || f == Plain || f == JSONLines || f == Excerpt
}

// Binary reports whether parts are not lines. They are compressed within, and cannot be strung together.
func (f Format) Binary() bool { return f == Parquet || f == Workbook || f == Sorted }

// HasHeader reports whether parts begin with a header.
func (f Format) HasHeader() bool { return f == CSV || f == TSV || f == Delimited }

// Separator returns the character between cells, or 0 if the format does not say.
func (f Format) Separator() byte {
	switch f {
	case CSV:
		return ','
	case TSV:
		return '\t'
	}
	return 0
}

func (f Format) syntax() quoting.Syntax {
	return quoting.Syntax{Separator: f.Separator(), Quotes: f.HasHeader()}
}

// RowEnd returns the length of the first row of some whole lines, with its line
// end. A row is a line, unless a quoted cell of a table goes on in the next. If
// the lines end first, it returns their length and false.
func (f Format) RowEnd(lines []byte) (size int, ended bool) {
	size, _, ended = f.syntax().RowEnd(lines, false)
	return size, ended
}

// AppendRow appends a row of CSV or TSV, with its line end.
func (f Format) AppendRow(dst []byte, cells ...string) []byte {
	if len(cells) == 1 && cells[0] == "" { // or it would be a blank line
		return append(dst, "\"\"\n"...)
	}
	buffer := bytes.NewBuffer(dst)
	w := csv.NewWriter(buffer)
	if f == TSV {
		w.Comma = '\t'
	}
	_ = w.WriteAll([][]string{cells}) // a buffer takes everything
	return buffer.Bytes()
}
