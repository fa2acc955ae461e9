package dbexport

import (
	"cmp"
	"context"
	"fmt"

	"github.com/fxamacker/cbor/v2"
	"github.com/zeebo/xxh3"

	"example.com/drover/functions/internal/database"
	"example.com/drover/functions/mr"
	"example.com/drover/functions/table/column"
)

// staged is what a load sends to the commit.
type staged struct {
	Table  string
	Rows   int64
	Fields []column.Field
}

// A Sink takes the rows of a load.
type Sink struct {
	to     *target
	loader database.Loader
	staged
	batch column.Batch
}

// Load is the body of a task whose stage Sends. Fill opens the sink, gives it every row, and finishes it.
func Load(t *mr.Task, step string, fill func(open func([]column.Field) (*Sink, error)) error) error {
	s := new(Sink)
	err := fill(func(fields []column.Field) (_ *Sink, err error) {
		if s.to, err = dial(t.Context(), t, step); err != nil {
			return nil, err
		}
		return s, s.open(t.Context(), fields)
	})
	if s.to == nil {
		return err
	}
	if s.loader != nil {
		s.loader.Abort()
	}
	switch s.to.Close(); {
	case err == nil, s.Table == "":
	case mr.IsFatal(err):
		cleanUp(t, step, abandon)
	default: // another attempt may be at work
		cleanUp(t, step, func(ctx context.Context, to *target) error { return to.drop(ctx, s.Table) })
	}
	return err
}

func (s *Sink) open(ctx context.Context, fields []column.Field) error {
	if err := s.to.match(ctx, fields); err != nil {
		return err
	}
	s.Table, s.Fields = fmt.Sprintf("%s_%08x", s.to.prefix, uint32(xxh3.HashString(s.to.task.Attempt))), fields
	staging := s.to.table.Beside(s.to, s.Table)
	// Where making a table is part of a transaction, an attempt that is killed leaves nothing.
	_, err := s.to.Exec(ctx, "BEGIN")
	if err == nil {
		_, err = s.to.Exec(ctx, s.to.Stage(staging, s.to.table, s.to.slots))
	}
	if err != nil {
		return fmt.Errorf("cannot make a staging table for %v: %w", s.to.table, err)
	}
	var types []column.Type
	for _, i := range s.to.taken {
		types = append(types, fields[i].Type)
	}
	s.loader = s.to.Load(ctx, staging, s.to.slots, types)
	return nil
}

// Push takes rows, which it only borrows.
func (s *Sink) Push(b *column.Batch) error {
	s.batch.Len, s.batch.Columns = b.Len, s.batch.Columns[:0]
	for _, i := range s.to.taken {
		s.batch.Columns = append(s.batch.Columns, b.Columns[i])
	}
	s.Rows += int64(b.Len)
	s.to.task.Progress()
	return s.explain(s.loader.Write(&s.batch))
}

// Finish makes the staged rows last, and names them in the task's result.
func (s *Sink) Finish() error {
	err := s.loader.Close()
	if s.loader = nil; err == nil {
		_, err = s.to.Exec(s.to.task.Context(), "COMMIT")
	}
	data, failure := cbor.Marshal(s.staged)
	s.to.task.Send(0, data)
	return cmp.Or(s.explain(err), failure)
}

func (s *Sink) explain(err error) error {
	if mr.IsFatal(err) {
		return fmt.Errorf("nothing was written to %v: %w", s.to.table, err)
	}
	return err
}
