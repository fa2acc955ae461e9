package parquet

import (
	"encoding/binary"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	spec "github.com/parquet-go/parquet-go/format"

	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
)

// A row group ends at either limit. Its bytes are what the writer holds in memory.
const (
	groupRows  = 60 * column.BatchRows
	groupBytes = 16 << 20
)

type writer struct {
	w       io.Writer
	written int64
	meta    spec.FileMetaData
	schema
	chunks []*chunkWriter // for each leaf
	rows   int64          // of the row group
	part   column.Batch
	room   room
}

// NewWriter returns a writer of one file, with Snappy, dictionaries, statistics and checksums.
func NewWriter(w io.Writer, fields []column.Field) (format.Writer, error) {
	out := &writer{w: w, meta: spec.FileMetaData{Version: 1, CreatedBy: "drover version 1", RowGroups: []spec.RowGroup{}}}
	var l layout
	if err := l.group(spec.SchemaElement{Name: "schema"}, nil, fields); err != nil {
		return nil, err
	}
	// The levels are those that a reader finds.
	if err := out.build(l.elements); err != nil {
		return nil, err
	}
	out.meta.Schema = l.elements
	for i, leaf := range out.leaves {
		out.chunks = append(out.chunks, newChunkWriter(leaf, l.paths[i], &out.room))
		out.meta.ColumnOrders = append(out.meta.ColumnOrders, spec.ColumnOrder{Value: &spec.TypeDefinedOrder{}})
	}
	return out, nil
}

func (w *writer) Write(b *column.Batch) error {
	for from := 0; from < b.Len; from += w.part.Len {
		w.part.Slice(b, from, min(b.Len, from+column.BatchRows, from+int(groupRows-w.rows)))
		for w.part.Len > 1 && textBytes(&w.part) > groupBytes/4 {
			w.part.Slice(b, from, from+w.part.Len/2)
		}
		for i, v := range w.part.Columns {
			if err := w.add(w.columns[i], v); err != nil {
				return fmt.Errorf("column %q cannot be written as Parquet: %w", w.names[i], err)
			}
		}
		held := 0
		for _, c := range w.chunks {
			held += c.bytes()
		}
		if w.rows += int64(w.part.Len); w.rows == groupRows || held >= groupBytes {
			if err := w.endGroup(); err != nil {
				return err
			}
		}
	}
	return nil
}

func textBytes(b *column.Batch) (n int) {
	for _, v := range b.Columns {
		if v.Held == column.Texts || v.Held == column.Codes {
			for i := range b.Len {
				n += len(v.Text(i))
			}
		}
	}
	return n
}

func (w *writer) add(n *node, v *column.Vector) error {
	if n.parts == nil {
		return w.chunks[n.from].addFlat(v)
	}
	for i := range v.Len() {
		if err := w.shred(n, v.Value(i), 0, 0); err != nil {
			return err
		}
	}
	for _, c := range w.chunks[n.from:n.to] {
		if err := c.add(&c.shredded.Vector); err != nil {
			return err
		}
		c.shredded.Clear()
	}
	return nil
}

// shred gives a value's parts to their leaves. It takes the definition level of what holds the value.
func (w *writer) shred(n *node, v column.Value, repetition, outer int32) error {
	if v.Null && n.defined == outer {
		return errNullKey
	}
	if v.Null || n.parts == nil || v.Text == "" {
		if !v.Null {
			outer = n.defined
		}
		for _, c := range w.chunks[n.from:n.to] {
			c.repetitions, c.definitions = append(c.repetitions, uint8(repetition)), append(c.definitions, uint8(outer))
			if outer == c.defined {
				c.shredded.Add(v)
			}
		}
		return nil
	}
	for i, rest := 0, v.Text; rest != ""; i++ {
		part, defined := n.parts[min(i, len(n.parts)-1)], n.defined
		if n.typ.Kind != column.Struct {
			if defined++; i > 0 {
				repetition = n.repeats
			}
		}
		v, rest = column.Unpack(rest, part.typ)
		if err := w.shred(part, v, repetition, defined); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) put(parts ...[]byte) error {
	if w.written == 0 {
		parts = append([][]byte{[]byte(Magic)}, parts...)
	}
	for _, part := range parts {
		if _, err := w.w.Write(part); err != nil {
			return err
		}
		w.written += int64(len(part))
	}
	return nil
}

func (w *writer) endGroup() error {
	if err := w.put(); err != nil || w.rows == 0 {
		return err
	}
	g := spec.RowGroup{NumRows: w.rows, FileOffset: w.written, Ordinal: int16(len(w.meta.RowGroups))}
	for _, c := range w.chunks {
		meta, pages, err := c.end(w.written)
		if err != nil {
			return err
		}
		if err := w.put(pages...); err != nil {
			return err
		}
		g.Columns = append(g.Columns, spec.ColumnChunk{MetaData: meta})
		g.TotalByteSize += meta.TotalUncompressedSize
		g.TotalCompressedSize += meta.TotalCompressedSize
	}
	w.meta.RowGroups, w.meta.NumRows, w.rows = append(w.meta.RowGroups, g), w.meta.NumRows+w.rows, 0
	return nil
}

func (w *writer) Close() error {
	if err := w.endGroup(); err != nil {
		return err
	}
	footer, err := thrift.Marshal(&compact, &w.meta)
	if err != nil {
		return err
	}
	return w.put(append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), Magic...))
}
