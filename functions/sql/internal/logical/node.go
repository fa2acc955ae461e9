package logical

import (
	"example.com/drover/functions/table/column"
)

// A Query is a whole statement.
type Query struct {
	Root  *Node
	Names []string // of Root's columns, as the result shows them

	// Common holds what [Reuse] reads. Each refers only to those before it, and
	// to no column outside itself.
	Common []*Node

	LastID ID
}

// NewColumn returns a column that nothing has used.
func (q *Query) NewColumn(name string, t column.Type) Column {
	q.LastID++
	return Column{q.LastID, t, name}
}

// An Op is a kind of operator.
type Op uint8

// The operators, with the fields of [Node] that they use and the columns that they give.
const (
	// Scan reads Table. Column i is the table's column Fields[i]. It keeps the
	// rows for which all Conditions hold, which may also use the columns Hidden.
	Scan Op = iota
	// Values has a row for each of Rows, which are expressions of no column of an input.
	Values
	// Filter keeps the rows for which all Conditions hold. It gives any of its input's columns.
	Filter
	// Project gives column i as Exprs[i]. A reference may keep its ID.
	Project
	// Join pairs its two inputs, as Kind says, where all Conditions hold. It
	// gives any of their columns, and Mark. Before the optimiser has run, the
	// right input may refer to the left's columns.
	Join
	// Group gives its input's columns Keys, with their IDs, and then the result of
	// each of Calls. Without keys it gives one row even for no input.
	//
	// With Sets it groups once for each set, which lists indexes into Keys. The
	// keys then have new IDs and are NULL where the set lacks them, and a column
	// with the set's index follows them. An empty set gives a row even for no input.
	Group
	// Window gives its input's columns and then the result of each of Calls, over
	// the rows with the same Keys, in Order.
	Window
	// Sort gives its input's rows in Order; rows that tie stay as they came. Only
	// Project, Filter and Limit keep that order.
	Sort
	// Limit skips Offset rows and gives at most Count, or all for -1.
	Limit
	// Union gives the rows of all its inputs, under new IDs. Their columns
	// match by position, and have its types.
	Union
	// Unnest gives its input's columns and then an element of each of the lists
	// Exprs, in step, with a row for each element of the longest.
	Unnest
	// Series counts from Exprs[0] up to and without Exprs[1], by Exprs[2], which are integer literals.
	Series
	// Reuse reads Query.Common[Table]. Column i is its column Fields[i].
	Reuse
	// Recurse gives the rows of its first input, and then those of the second,
	// again and again until there are none. Within the second, Previous with the
	// same Table reads the rows that were added last. With Distinct, only rows
	// that are new are added. Columns are as for Union.
	Recurse
	// Previous gives column i as column Fields[i] of a [Recurse]. With Distinct,
	// which the optimiser uses, it reads all the rows so far.
	Previous
)

// A JoinKind says what a join does with a left row and its matches.
type JoinKind uint8

// The kinds of join. A right join is a left one with its inputs exchanged.
const (
	Inner  JoinKind = iota
	Left            // also the left rows without a match
	Full            // also both sides' rows without a match
	Semi            // each left row that has a match, once
	Anti            // each left row that has none
	Single          // as Left, and a second match is an error
	// Mark gives each left row once, with the column Mark, which says whether it has a match.
	Mark
)

// A Node is an operator and its inputs. No node is the input of two others.
type Node struct {
	Op      Op       `cbor:"1,keyasint,omitempty"`
	Inputs  []*Node  `cbor:"2,keyasint,omitempty"`
	Columns []Column `cbor:"3,keyasint,omitempty"`

	Table  int      `cbor:"4,keyasint,omitempty"`
	Fields []int    `cbor:"5,keyasint,omitempty"`
	Hidden []Column `cbor:"6,keyasint,omitempty"` // they follow Columns in Fields

	Rows       [][]*Expr `cbor:"7,keyasint,omitempty"`
	Conditions []*Expr   `cbor:"8,keyasint,omitempty"`
	Exprs      []*Expr   `cbor:"9,keyasint,omitempty"`

	Kind JoinKind `cbor:"10,keyasint,omitempty"`
	// Pairs are the conditions of a join that compare a left column with a right
	// one. The optimiser takes them out of Conditions.
	Pairs []Pair `cbor:"11,keyasint,omitempty"`
	Mark  ID     `cbor:"12,keyasint,omitempty"`

	Keys  []ID        `cbor:"14,keyasint,omitempty"`
	Sets  [][]int     `cbor:"15,keyasint,omitempty"`
	Calls []Aggregate `cbor:"16,keyasint,omitempty"`
	Order []SortKey   `cbor:"17,keyasint,omitempty"`

	Offset   int64 `cbor:"18,keyasint,omitempty"`
	Count    int64 `cbor:"19,keyasint,omitempty"`
	Distinct bool  `cbor:"20,keyasint,omitempty"`

	// Estimate is the optimiser's guess at the number of rows.
	Estimate float64 `cbor:"21,keyasint,omitempty"`
	At       int     `cbor:"22,keyasint,omitempty"` // as in [Expr]
}

// A Pair is two columns that must be equal. They have one type, apart from a decimal's precision.
type Pair struct {
	Left, Right ID
	NullsMatch  bool

	// Domain estimates how many values both have before any filter.
	Domain float64
}

// A SortKey is a column to sort by.
type SortKey struct {
	Column     ID
	Descending bool
	NullsFirst bool
}

// Compare orders two values of the key's column, which has a type.
func (k SortKey) Compare(t column.Type, a, b column.Value) int {
	if nulls := a.Null || b.Null; nulls && k.NullsFirst || !nulls && k.Descending {
		a, b = b, a
	}
	return column.Compare(t, a, b)
}

// An Aggregate is a call of an aggregate or window function. It refers to
// columns of its operator's input.
type Aggregate struct {
	Name      string      `cbor:"1,keyasint"` // count with no Args counts rows
	Type      column.Type `cbor:"2,keyasint"`
	Args      []ID        `cbor:"3,keyasint,omitempty"`
	Constants []*Expr     `cbor:"4,keyasint,omitempty"` // literals, such as a quantile or a separator
	Distinct  bool        `cbor:"5,keyasint,omitempty"`
	Filter    ID          `cbor:"6,keyasint,omitempty"` // if not 0, only rows where it is true count
	Order     []SortKey   `cbor:"7,keyasint,omitempty"`

	// These are for a window.
	Frame       Frame `cbor:"8,keyasint,omitzero"`
	IgnoreNulls bool  `cbor:"9,keyasint,omitempty"`

	At int `cbor:"10,keyasint,omitempty"` // as in [Expr]
}

// A Frame says which rows of its partition a row's window function sees.
type Frame struct {
	Unit       Unit
	Start, End Bound
	Exclude    Exclusion
}

// A Unit is what a frame's bounds count.
type Unit uint8

// The units of frames.
const (
	ByRange Unit = iota
	ByRows
	ByGroups
)

// An Edge is a kind of bound.
type Edge uint8

// The kinds of bounds.
const (
	Unbounded Edge = iota
	Current
	Preceding
	Following
)

// A Bound is one end of a frame. If it precedes or follows, Column holds the
// number of rows or groups or, by range, the sort key's value at the bound, in the key's type.
type Bound struct {
	Edge   Edge
	Column ID
}

// An Exclusion takes rows out of a frame.
type Exclusion uint8

// The exclusions.
const (
	ExcludeNothing Exclusion = iota
	ExcludeCurrent
	ExcludeGroup
	ExcludeTies
)
