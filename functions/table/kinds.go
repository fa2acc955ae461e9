package table

import (
	"fmt"
	"io"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
	"example.com/drover/functions/table/internal/delimited"
	"example.com/drover/functions/table/internal/jsonl"
)

// Describe finds the kind of a piece's file, and says what it holds. The piece
// is a whole file, of a stage that reads with Binary. It returns nil for a file
// that holds nothing.
func Describe(p *mr.Piece, o mr.Options) (*format.File, error) {
	kind, err := binaryKind(p, o)
	if err != nil {
		return nil, err
	}
	if kind == "" {
		return describeText(p, o)
	}
	return Reader(kind).Describe(p, o)
}

// Reader returns the reader of a kind that [Describe] has given.
func Reader(kind format.Kind) format.Reader {
	if kind.Binary() {
		return binaryReader(kind)
	}
	return textReader(kind)
}

// WriteOptions say how text is written.
type WriteOptions struct {
	NoHeader bool // the rows go on from those of another writer
	Alone    bool // it is a file by itself, whose format is not declared to its readers
	Verbatim bool // a cell that a spreadsheet would run is not guarded

	// Guarded, if set, is told of so many more cells that were.
	Guarded func(int64)
}

// WriteOptionsOf follows a task's --verbatim, and has the summary count the cells that were guarded.
func WriteOptionsOf(t *mr.Task) WriteOptions {
	const note = mr.Note + "cells that a spreadsheet would run were written behind an apostrophe, which --verbatim leaves off"
	return WriteOptions{Verbatim: t.Options.Bool("verbatim"), Guarded: func(n int64) { t.Count(note, n) }}
}

// NewWriter returns a writer of one file. Closing it does not close w.
func NewWriter(kind format.Kind, w io.Writer, fields []column.Field, o WriteOptions) (format.Writer, error) {
	switch {
	case kind.Binary():
		return newBinaryWriter(kind, w, fields)
	case kind == format.JSON:
		return jsonl.NewWriter(w, fields)
	case kind == format.CSV, kind == format.TSV:
		writer := &delimited.Writer{To: w, Separator: mr.Format(kind).Separator(), Alone: o.Alone, Verbatim: o.Verbatim, Guarded: o.Guarded}
		if !o.NoHeader {
			writer.Header(format.Names(fields))
		}
		return writer, nil
	}
	return nil, fmt.Errorf("tables cannot be written as %s", kind)
}
