// Package flowtest has a task and a sink for tests of operators.
package flowtest

import (
	"context"
	"testing"

	"example.com/drover/functions/table/column"
)

// A Task grants memory up to a budget.
type Task struct {
	testing.TB
	Budget, Reserved int64
	Spilled          bool
}

// Context ends with the test.
func (t *Task) Context() context.Context { return t.TB.Context() }

// Reserve grants what fits the budget.
func (t *Task) Reserve(bytes int64) bool {
	if t.Reserved+bytes > t.Budget {
		return false
	}
	t.Reserved += bytes
	return true
}

// Release fails the test if more comes back than was granted.
func (t *Task) Release(bytes int64) {
	if t.Reserved -= bytes; t.Reserved < 0 {
		t.Errorf("%d bytes more were released than reserved", -t.Reserved)
	}
}

// TempDir returns a folder that is removed after the test.
func (t *Task) TempDir() (string, error) {
	t.Spilled = true
	return t.TB.TempDir(), nil
}

// Rows is a sink that keeps each row as the texts of its values.
type Rows struct {
	Rows     [][]string
	Finished bool
}

// Push keeps a batch's rows, and panics if its shape is wrong.
func (r *Rows) Push(b *column.Batch) error {
	if b.Len < 1 || b.Len > column.BatchRows || r.Finished {
		panic("a batch is empty, too long or too late")
	}
	for i := range b.Len {
		row := make([]string, len(b.Columns))
		for c, v := range b.Columns {
			if v.Len() != b.Len {
				panic("a column is not as long as its batch")
			}
			row[c] = column.String(v.Type, v.Value(i))
		}
		r.Rows = append(r.Rows, row)
	}
	return nil
}

// Finish notes that it was called.
func (r *Rows) Finish() error {
	r.Finished = true
	return nil
}
