// Package flow says how operators pass rows on, and what they get from their task.
package flow

import (
	"context"
	"errors"

	"example.com/drover/functions/table/column"
)

// A Sink takes batches of 1 to [column.BatchRows] rows, which it only borrows.
// An operator is a sink that pushes to the next. It runs on one goroutine.
type Sink interface {
	Push(*column.Batch) error
	// Finish pushes on what the sink has held back, frees what it has reserved,
	// and finishes the next sink. It is called once, unless something has failed.
	Finish() error
}

// ErrEnough is what Push returns, then and ever after, once the sink wants no
// more rows. It is no failure: Finish must follow, and never returns it.
var ErrEnough = errors.New("no more rows are wanted")

// A Source pushes all its rows to fn, anew at each call.
type Source func(fn func(*column.Batch) error) error

// A Task is what an operator needs of the task that runs it.
type Task interface {
	// Context ends when the task is cancelled. Long work that pushes nothing checks it.
	Context() context.Context
	// Reserve asks for memory. If it is refused, the operator must spill, but it
	// may hold a few batches whatever the answer.
	Reserve(bytes int64) bool
	Release(bytes int64)
	// TempDir returns a folder that is removed after the task.
	TempDir() (string, error)
}
