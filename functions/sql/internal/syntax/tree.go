package syntax

import "example.com/drover/functions/sql/internal/logical"

// A Name is an identifier as it was spelt, without its quotes.
type Name struct {
	Text   string
	Quoted bool
	At     int
}

// A Query gives rows. It has one of Block, Rows and Set.
type Query struct {
	At   int
	With []*Common

	Block *Block
	Rows  [][]*Expr // VALUES
	Set   *Set

	Order         []Order
	Limit, Offset *Expr
}

// A Common is a query that WITH names.
type Common struct {
	Name      Name
	Columns   []Name
	Query     *Query
	Recursive bool // it reads itself
}

// A Set is a set operation. Only a union has more than two inputs.
type Set struct {
	At          int
	Op          string // UNION, INTERSECT or EXCEPT
	All, ByName bool
	Inputs      []*Query
}

// A Block is a SELECT and its clauses.
type Block struct {
	Distinct   bool
	DistinctOn []*Expr
	Items      []Item
	From       *Table
	Where      *Expr
	GroupAll   bool
	Group      *Grouping
	Having     *Expr
	Windows    []*Window
	Qualify    *Expr
}

// An Item is an expression, perhaps with a name.
type Item struct {
	Expr  *Expr
	Alias Name
}

// An Order is a key to sort by. ORDER BY ALL has a [Star].
type Order struct {
	Expr                   *Expr
	Descending, NullsFirst bool
}

// A Grouping is GROUP BY or a part of it. It has a Key or Parts.
type Grouping struct {
	At    int
	Kind  GroupingKind
	Key   *Expr
	Parts []*Grouping
}

// A GroupingKind says how the parts of a [Grouping] make sets of keys.
type GroupingKind uint8

// The kinds of groupings.
const (
	Together GroupingKind = iota
	Rollup
	Cube
	Sets
)

// A Table is a part of FROM. It has one of Source, Common, Query, Function and Join.
type Table struct {
	At int

	Source   *Source
	Common   *Common
	Query    *Query
	Function *Expr
	Join     *Join

	Ordinality bool // of a Function

	Alias   Name // as given, or else the table's own name, if it has one
	Columns []Name
}

// A Join pairs two tables. With no condition it is a cross join.
type Join struct {
	Kind        logical.JoinKind
	Mirrored    bool // RIGHT JOIN, whose Kind is Left
	Natural     bool
	Left, Right *Table
	On          *Expr
	Using       []Name
}

// A Form is a kind of expression.
type Form uint8

// The forms, with the fields of [Expr] that they use.
const (
	Column   Form = iota // Path
	Star                 // Path and Changes
	Field                // member Path[0] of Args[0]
	Number               // Name
	String               // Name
	Boolean              // Name
	Null                 //
	Param                // Name
	Operator             // Name of Args; a symbol, or a name that package logical or scalar gives
	Function             // Name, in lower case, of Args, with Call
	Case                 // Args: the operand or nil, then each WHEN and THEN, then ELSE
	Cast                 // Args[0] to Type; Name is logical.Cast or logical.TryCast
	Between              // Args
	Interval             // Args[0] of the unit Name
	Row                  // Args
	Subquery             // Query
	Exists               // Query
	Any                  // Args[0] Name ANY, of Query or of the list Args[1]
)

// An Expr is an expression.
type Expr struct {
	Form Form
	At   int
	Text string // as it was written; empty if the parser made it up

	Name    string
	Path    []Name
	Args    []*Expr
	Type    *Type
	Query   *Query
	Call    *Call
	Changes *Changes
}

// Changes are what follows a star.
type Changes struct {
	Exclude [][]Name
	Replace []Item
	Rename  []Item // of columns
}

// A Call is what an aggregate or window function may have besides its arguments.
type Call struct {
	Distinct    bool
	Order       []Order
	Within      bool // Order is that of WITHIN GROUP
	Filter      *Expr
	IgnoreNulls bool
	Over        *Window
}

// A Window follows OVER, or is defined by WINDOW.
type Window struct {
	Name      Name // that WINDOW gives it
	Base      Name // of the window that it extends
	Partition []*Expr
	Order     []Order
	Frame     *Frame
}

// A Frame is a window's frame.
type Frame struct {
	Unit       logical.Unit
	Start, End Bound
	Exclude    logical.Exclusion
}

// A Bound is one end of a frame.
type Bound struct {
	Edge   logical.Edge
	Offset *Expr
}

// A Type is a type as it was written. A list is named "list".
type Type struct {
	At      int
	Name    string // in lower case
	Sizes   []int
	Parts   []*Type // of a list, map or struct
	Members []Name  // of a struct
}
