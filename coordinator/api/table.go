package api

import (
	"context"
	"iter"
	"maps"
	"slices"
	"time"

	"example.com/drover/functions/table/cells"
)

// Tables are keyed tables. A read sees every write that was acknowledged before it began.
type Tables interface {
	CreateTable(ctx context.Context, name string, o TableOptions) (Table, error)
	// Table and Tables describe tables as they were last flushed.
	Table(ctx context.Context, name string) (Table, error)
	Tables(ctx context.Context) ([]Table, error)
	// DropTable moves a table to the trash, and RestoreTable brings it back as another name or, with "", its own.
	DropTable(ctx context.Context, name string) error
	RestoreTable(ctx context.Context, name, as string) error
	// FlushTable returns once every acknowledged write is in the table's files.
	FlushTable(ctx context.Context, name string) error

	// WriteRows makes changes in order, each atomically.
	WriteRows(ctx context.Context, table string, changes ...Row) error
	// ScanRows yields the rows that have any of the wanted cells, in the order of their keys.
	ScanRows(ctx context.Context, table string, s Scan) iter.Seq2[Row, error]
}

// TableOptions are fixed when a keyed table is made.
type TableOptions struct {
	Versions int    `json:"versions,omitempty" doc:"How many versions a cell keeps; 1 by default."`
	TTL      string `json:"ttl,omitempty" doc:"How long after its time a version is kept, such as 720h; for ever by default."`
}

// A Table describes a keyed table.
type Table struct {
	Name string `json:"name"`
	TableOptions
	Created time.Time `json:"created"`
	Bytes   int64     `json:"bytes" doc:"Of its files, without replicas."`
	Rows    int64     `json:"rows" doc:"In its files. Until it is compacted, a row counts once for each run that changes or deletes it."`
	Runs    int       `json:"runs" doc:"The layers of files that a read looks through."`
}

// A Row is a key and its cells, by column and then newest first. As a change, its Cells
// take effect in order. Keys, columns and values are any bytes.
type Row = cells.Row

// A Cell is a Column, a Value and a Time in microseconds since 1970. In a change, the
// time 0 is the present, and Deleted removes the version at Time or else all of them.
type Cell = cells.Cell

// Put returns the change that gives some columns of a row new values.
func Put(key string, columns map[string]string) Row {
	change := Row{Key: key, Cells: make([]Cell, 0, len(columns))}
	for _, name := range slices.Sorted(maps.Keys(columns)) {
		change.Cells = append(change.Cells, Cell{Column: name, Value: columns[name]})
	}
	return change
}

// Delete returns the change that deletes some columns or families, written "FAMILY:", or with none the row.
func Delete(key string, columns ...string) Row {
	if len(columns) == 0 {
		columns = []string{""}
	}
	change := Row{Key: key}
	for _, name := range columns {
		change.Cells = append(change.Cells, Cell{Column: name, Deleted: true})
	}
	return change
}

// A Scan selects cells. The zero one selects the newest of every column of every row.
type Scan struct {
	// From is the first key, and To the one after the last.
	From, To, Prefix string
	// Keys, if there are any, are the only rows wanted.
	Keys []string
	// Columns may include families, written "FAMILY:".
	Columns  []string
	Versions int
	Limit    int
}

// RowsType is the media type of rows in their binary form, which is blocks of them.
const RowsType = "application/vnd.drover.rows"

// RowsProtocol is what a table's channel is upgraded to. A call is its kind and a block: of
// changes, or of keys to get. Its answer is a block and an outcome. After CallFailed the
// block's one key is a problem document.
const (
	RowsProtocol         = "drover-rows-1"
	GetCall, WriteCall   = 'g', 'w'
	CallDone, CallFailed = 0, 1
	MaxCall              = 1 << 20 // bytes of a block
)

// MaxBatch is the most bytes of a request that writes rows.
const MaxBatch = 16 << 20

// Compaction returns the job that merges a keyed table's runs into one.
func Compaction(table string) Spec {
	at := "table://" + table
	return Spec{Step: Step{Name: "compact " + table, Function: "compact", Input: []string{at}, Output: at}}
}
