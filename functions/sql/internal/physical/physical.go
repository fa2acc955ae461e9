// Package physical holds what the stages of a query's job tell one another: the
// plan, and the fragment of it that each stage runs.
package physical

import (
	"math"
	"sync"

	"github.com/fxamacker/cbor/v2"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/sql/internal/catalog"
	"example.com/drover/functions/sql/internal/group"
	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
)

// A Plan is an optimised query, with its tables.
type Plan struct {
	Query  *logical.Query
	Tables []*catalog.Table
	Show   Show

	// Survey, in place of a query, lists tables that must be read in full before it can be bound.
	Survey []int
}

// Show says what a query's result is.
type Show uint8

// A result is the query's rows, or its stages as they are expected or as they ran.
const (
	Rows Show = iota
	Expected
	Measured
)

// A Fragment is what each task of a stage does: it takes rows from Leaf or From,
// passes them through Steps, and hands them to Exit.
type Fragment struct {
	Leaf   *logical.Node `cbor:",omitempty"` // a Scan, Values or Series
	Scan   *Scan         `cbor:",omitempty"`
	From   *Edge         `cbor:",omitempty"`
	Sieves []Sieve       `cbor:",omitempty"`
	Steps  []Step        `cbor:",omitempty"`
	Exit   Exit
}

// Columns returns the columns that the fragment has after so many steps.
func (f *Fragment) Columns(steps int) []logical.Column {
	switch {
	case steps > 0 && f.Steps[steps-1].Gives != nil:
		return f.Steps[steps-1].Gives
	case steps > 0:
		return f.Steps[steps-1].Columns
	case f.From != nil:
		return f.From.Columns
	}
	return f.Leaf.Columns
}

// A Scan says how a leaf reads files of one kind.
type Scan struct {
	Table   string // its name, for EXPLAIN
	Kind    format.Kind
	Options mr.Options

	// Fields are the leaf's Columns and then its Hidden. Those in Folders come from a file's path.
	Fields  []column.Field
	Folders []int

	Provisional bool
	Known       []string
	Twins       []string // the table's names that only their spelling tells apart

	// Most, if not 0, ends the scan after about so many rows of its files.
	Most int
}

// An Edge is the rows that some stages have sent.
type Edge struct {
	Stages  []string
	Columns []logical.Column
}

// A Sieve drops early the rows that a later join would drop: those whose Column
// has none of the values of an edge's column Key.
type Sieve struct {
	Column logical.ID
	Edge   *Edge
	Key    logical.ID
}

// A Step is an operator, whose inputs are only lists of columns. A Sort keeps Count rows, or all for -1.
type Step struct {
	*logical.Node `cbor:"node"`

	// Phase is a Group's. The partial one has the columns Gives.
	Phase group.Phase `cbor:",omitempty"`
	Gives []logical.Column

	// Right is a join's right side. A worker's tasks share one table of it if Shared.
	Right  *Edge `cbor:",omitempty"`
	Shared bool  `cbor:",omitempty"`

	// Round has the steps by which a Recurse makes a row of the one before.
	Round *Fragment `cbor:",omitempty"`
}

// An Exit sends a fragment's rows to partitions, or writes them as the result.
type Exit struct {
	Keys []logical.ID `cbor:",omitempty"` // to hash

	// With Order and Every, only the sort key of one row in so many is sent. With
	// Order and Samples, which hold such keys, each partition gets a range of the order.
	Order   []logical.SortKey `cbor:",omitempty"`
	Every   int64             `cbor:",omitempty"`
	Samples *Edge             `cbor:",omitempty"`

	Names []string `cbor:",omitempty"` // of the result's columns
}

// The counters by which tasks tell the planner what they found.
const (
	RowsSent  = mr.Internal + "rows"
	BytesSent = mr.Internal + "bytes"   // that the rows take in memory
	Misfit    = mr.Internal + "misfit:" // and a table's number
)

// Encode returns any of this package's types as bytes.
// Equal values give equal bytes, on which the cache and a task that runs again depend.
func Encode(v any) []byte {
	data, err := encoder().Marshal(v)
	if err != nil {
		panic(err) // they are plain data
	}
	return data
}

var encoder = sync.OnceValue(func() cbor.EncMode {
	mode, _ := cbor.EncOptions{Sort: cbor.SortBytewiseLexical}.EncMode() // these options are valid
	return mode
})

var decoder = sync.OnceValues(cbor.DecOptions{
	MaxNestedLevels: math.MaxUint16, MaxArrayElements: math.MaxInt32, UTF8: cbor.UTF8DecodeInvalid,
}.DecMode)

// Decode reads what [Encode] wrote.
func Decode[T any](data []byte) (*T, error) {
	mode, err := decoder()
	if err != nil {
		return nil, err
	}
	v := new(T)
	return v, mode.Unmarshal(data, v)
}
