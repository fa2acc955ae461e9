// Package database is what import and export know of PostgreSQL and MySQL. Names
// reach a server only quoted, and values only as parameters or as the data of a copy.
package database

import (
	"context"
	"slices"
	"strings"

	"example.com/drover/functions/table/column"
)

// A Conn is one session, in UTC, for one goroutine. An error that would only come again is [mr.Fatal].
type Conn interface {
	// Name returns the database's.
	Name() string
	Quote(name string) string
	// Exec runs a statement, and returns how many rows it has touched.
	Exec(ctx context.Context, statement string, args ...string) (int64, error)
	// Ask returns the rows of a query as text. NULL is empty.
	Ask(ctx context.Context, query string, args ...string) ([][]string, error)
	// Close also ends a statement that was interrupted.
	Close()

	// tables lists those that a name may mean without its schema, or with it.
	tables(ctx context.Context, schema, name string) ([]Table, error)
	// home returns the schema of a new table: that which is named, if it exists, or else the usual one.
	home(ctx context.Context, schema string) (string, error)

	Source
	Target
}

// A Source is the side of a connection that reads.
type Source interface {
	// Begin starts a snapshot that only reads, of a table or, for nil, of anything. It dials up to
	// so many connections in all, and returns those that see the snapshot, and why they are fewer.
	Begin(ctx context.Context, t *Table, connections int, dial func() (Conn, error)) (readers []Conn, fewer string, err error)
	// Describe returns the columns of a query without running it.
	Describe(ctx context.Context, query string) ([]Column, error)
	// Key returns the columns of a table's primary key.
	Key(ctx context.Context, t *Table) ([]string, error)
	// Extents returns conditions that divide a table by where its rows are stored, or none if it cannot.
	Extents(ctx context.Context, t *Table, n int) ([]string, error)
	// Param returns the nth parameter of a query, from 1, to be compared with a column.
	Param(n int, c Column) string
	// IsNull returns the condition that holds just where comparing a column gives NULL.
	IsNull(quoted string) string
	// Read passes a query's rows to fn, which only borrows them. It returns how many zero dates became NULL.
	Read(ctx context.Context, query string, args []string, columns []Column, fn func(*column.Batch) error) (zeros int64, err error)
}

// A Target is the side of a connection that writes.
type Target interface {
	// Slots returns a table's columns. It refuses a table that could not take rows all at once.
	Slots(ctx context.Context, t *Table) ([]Slot, error)
	// newSlot returns the column that a new table gets for a field.
	newSlot(f column.Field, key bool) Slot
	// Cascades returns a table that would be changed if all rows of t were deleted, or "".
	Cascades(ctx context.Context, t *Table) (string, error)
	// Create returns the statement that makes a table of some definitions, unless it exists.
	Create(t *Table, definitions string) string
	// Stage returns the statement that makes a table for rows on their way to some slots of a target.
	Stage(staging, target *Table, slots []Slot) string
	// Load returns a loader of columns of some types into the slots of a staging table.
	Load(ctx context.Context, t *Table, slots []Slot, types []column.Type) Loader
	// Lock starts a transaction that excludes all others with that name.
	Lock(ctx context.Context, name string) error
	// Index returns the statement that lets staged rows be joined by some keys.
	Index(staging *Table, keys []Slot) string
	// Merge returns the statements that bring staged rows into the target. If there are
	// keys, they update the rows that it has. The last inserts the rest.
	Merge(staging, target *Table, slots, keys []Slot) []string
}

// A Loader takes rows, which it only borrows.
type Loader interface {
	Write(*column.Batch) error
	// Close sends the last of them. It or Abort must be called.
	Close() error
	Abort()
}

// A Column is one of a query's.
type Column struct {
	column.Field

	// survey, if set, has aggregates of the column, for which {} stands, that settle its type. For a
	// Decimal they are the most digits before the point and after it. For any other there is one,
	// which is 1 if some value needs text.
	survey []string

	oid    uint32 // PostgreSQL's type, or that of an array's elements
	source string // MySQL's
	scale  int    // of a DECIMAL there
}

// Settle looks at the values of those columns of a query whose declared types leave their own in doubt.
func Settle(ctx context.Context, c Conn, columns []Column, query string, args []string) error {
	var aggregates []string
	for _, col := range columns {
		for _, aggregate := range col.survey {
			aggregates = append(aggregates, strings.ReplaceAll(aggregate, "{}", c.Quote(col.Name)))
		}
	}
	if len(aggregates) == 0 {
		return nil
	}
	rows, err := c.Ask(ctx, "SELECT "+strings.Join(aggregates, ", ")+" FROM "+Subquery(query), args...)
	if err != nil {
		return err
	}
	found := make([]int, len(aggregates))
	for i, text := range rows[0] {
		found[i] = atoi(text)
	}
	for i := range columns {
		col := &columns[i]
		switch {
		case col.survey == nil:
		case col.Type.Kind == column.Decimal && found[0]+found[1] <= column.MaxDigits:
			col.Type = column.DecimalOf(column.MaxDigits, found[1])
		case col.Type.Kind == column.Decimal, found[0] > 0:
			col.Type = column.Text.Type()
		}
		found = found[len(col.survey):]
	}
	return nil
}

// Subquery returns a query as it can follow FROM, even if it ends in a comment.
func Subquery(query string) string { return "(\n" + query + "\n) q" }

// List returns the quoted names of some slots, with commas between them.
func List(slots []Slot) string { return join(slots, "{}", ", ") }

// join repeats a pattern for each slot, whose quoted name takes the place of {}.
func join(slots []Slot, pattern, separator string) string {
	items := make([]string, len(slots))
	for i, s := range slots {
		items[i] = strings.ReplaceAll(pattern, "{}", s.Quoted)
	}
	return strings.Join(items, separator)
}

// Definitions returns some slots of a new table as CREATE TABLE lists them.
func Definitions(slots []Slot) string {
	items := make([]string, len(slots))
	for i, s := range slots {
		items[i] = s.Quoted + " " + s.declared
	}
	return strings.Join(items, ", ")
}

// updated returns the slots that an upsert sets.
func updated(slots, keys []Slot) []Slot {
	return slices.DeleteFunc(slices.Clone(slots), func(s Slot) bool { return s.fixed || slices.Contains(keys, s) })
}

// idleSeconds is how long a server waits for a client that holds the lock of an export.
const idleSeconds = 30

// firsts returns the first cell of each row.
func firsts(rows [][]string, err error) ([]string, error) {
	cells := make([]string, len(rows))
	for i, row := range rows {
		cells[i] = row[0]
	}
	return cells, err
}

// first returns the first cell of a result, or "".
func first(rows [][]string, err error) (string, error) {
	if len(rows) == 0 {
		return "", err
	}
	return rows[0][0], err
}

// execAll runs statements until one fails.
func execAll(ctx context.Context, c Conn, statements ...string) error {
	for _, s := range statements {
		if _, err := c.Exec(ctx, s); err != nil {
			return err
		}
	}
	return nil
}
