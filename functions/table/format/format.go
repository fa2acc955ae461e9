// Package format holds what the readers and writers of tables have in common.
package format

import (
	"errors"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/table/column"
)

// A Kind is a way of storing a table.
type Kind string

// The kinds of files.
const (
	CSV     Kind = "csv" // with any separator
	TSV     Kind = "tsv" // for writing
	JSON    Kind = "jsonl"
	Lines   Kind = "lines" // one column of text, named line
	Parquet Kind = "parquet"
	Avro    Kind = "avro"
	XLSX    Kind = "xlsx"
	Keyed   Kind = "keyed" // a keyed table, whose reader is SQL's
)

// Binary reports whether files of the kind are read at random, and not by lines.
func (k Kind) Binary() bool { return k == Parquet || k == Avro || k == XLSX || k == Keyed }

// A Reader reads the files of one kind. Its options have the names of the
// command line's, and are the same at each call for one table.
type Reader interface {
	// Describe looks at the start or the footer of a piece's file. What it says
	// depends on nothing else. It returns nil for a file that holds nothing.
	Describe(p *mr.Piece, o mr.Options) (*File, error)

	// Survey is Describe with types that fit every row that starts in the piece.
	// A reader whose types are never provisional returns nil.
	Survey(p *mr.Piece, o mr.Options) (*File, error)

	// Scan calls fn for the rows that belong to the piece, in order. Each row of
	// a file belongs to one of its pieces, however it is cut.
	Scan(p *mr.Piece, r *Request, fn func(Rows) error) error
}

// A File is what is known of a file before its rows are read.
type File struct {
	Path    string
	Kind    Kind
	Size    int64
	Rows    int64
	Counted bool // Rows is exact, and no estimate
	Columns []Column

	// Whole says that the file cannot be cut: it is read as one piece.
	Whole bool

	// How says how the file is read, such as its separator and its header's
	// line, for DESCRIBE. Notes are choices and skipped lines, for the job's summary.
	How   string
	Notes []string
}

// A Column is a column of a file or of a table.
type Column struct {
	Name string
	Type column.Type

	// Provisional says that the type was inferred from some of the cells.
	Provisional bool
	// Because names the cell, with its file and line, that forced the type to be
	// wider than that of the cells around it.
	Because string
	// Doubt says why the column cannot be read without an option, and names the
	// option. Only a query that uses the column is refused.
	Doubt string
	// Marked says that a column of the type Null has cells such as NA. They are
	// text if no file of the table has anything else.
	Marked bool

	Stats
	Distinct int64 // an estimate, or 0
	Width    int   // an estimate of a value's bytes, or 0
}

// Stats bound the values of a column in some rows.
type Stats struct {
	// If Bounded, no value that is not NULL is below Min or above Max.
	Bounded  bool
	Min, Max column.Value

	NoNulls, AllNull bool // false where that is unknown
}

// A Request says what a scan is to read.
type Request struct {
	Options mr.Options

	// Fields are found by [Request.Find], and read as their type, which [Holds] the
	// file's own. One that the file lacks is NULL.
	Fields []column.Field

	// Names are those of all the table's columns. They matter only where two differ
	// in nothing but letter case, and a file has just one of them.
	Names []string

	// Known, if set, names all the columns of the table, which were taken from a
	// sample. A row that has another is a misfit.
	Known []string

	// Provisional says that a cell that does not fit its field is a misfit. Otherwise it is rejected.
	Provisional bool

	// Wanted, if set, says whether rows with these stats, one for each field,
	// may matter. A reader may skip those that do not.
	Wanted func([]Stats) bool

	// Task gives memory, counters, and what tasks share. It is nil in tests of a reader.
	Task *mr.Task
}

// Rows is from 1 to [column.BatchRows] rows, valid during the call that gets
// them. A column costs little until it is asked for, and then in proportion to
// the rows asked for.
type Rows interface {
	Len() int

	// Column returns field i of the request at some rising positions, which are
	// among those of any earlier call for these rows. The vector has one value
	// for each position, and is valid until the next call for that field.
	Column(i int, rows []int32) (*column.Vector, error)
}

// ErrMisfit is the cause of a scan's error for a cell that does not fit a
// provisional type. The table is then surveyed, and the query planned again.
var ErrMisfit = errors.New("a cell does not fit its column's type")

// A Writer writes one file.
type Writer interface {
	Write(*column.Batch) error
	// Close ends the file, which is valid even with no rows.
	Close() error
}

// The limits of a table.
const (
	MaxColumns  = 16384
	MaxRowBytes = 256 << 20
)

// ErrColumns is the error for a table of more than [MaxColumns].
var ErrColumns = errors.New("a table cannot have more than 16384 columns")

// These options are not the user's. With them a function that knows what it will do
// with some columns has their cells read accordingly, by a reader that infers types.
const (
	AsText    = "as-cells"   // if true, the columns that the others do not name are text, and empty text is NULL
	AsKey     = "as-key"     // the column's name must not be repeated
	AsNumber  = "as-number"  // a cell that is no number is rejected
	AsOrdered = "as-ordered" // a cell of another kind than most is rejected
	AsCopied  = "as-copied"  // if true, text but for keys goes to a file in which 1.234 has a decimal point
)
