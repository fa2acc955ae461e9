// Package avro reads Avro's object container files. twmb/avro gives the schema and
// the codecs. Values go straight into columns, which also keeps a map's order.
package avro

import (
	"errors"
	"fmt"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
)

// Reader reads Avro. A block belongs to the piece in which the marker before it starts.
var Reader format.Reader = reader{}

type reader struct{}

func (reader) Describe(p *mr.Piece, _ mr.Options) (*format.File, error) {
	c, err := open(format.Stored(p))
	if err != nil || len(c.columns) == 0 {
		return nil, format.Blame(p, err)
	}
	f := &format.File{Path: p.Path, Kind: format.Avro, Size: p.Size, Counted: true, How: "Avro, codec " + c.codec}
	for i, s := range c.columns {
		f.Columns = append(f.Columns, format.Column{Name: c.names[i], Type: s.Type})
	}
	err = c.blocks(c.first, c.first+1, readBytes, func(b block) error {
		const most = 1 << 48
		f.Rows, f.Counted = int64(min(float64(b.rows)*(float64(p.Size-b.at)/float64(b.end-b.at)), most)), b.end == p.Size
		return nil
	})
	return f, format.Blame(p, err)
}

func (reader) Survey(*mr.Piece, mr.Options) (*format.File, error) { return nil, nil }

func (reader) Scan(p *mr.Piece, r *format.Request, fn func(format.Rows) error) error {
	c, err := open(format.Stored(p))
	if err != nil {
		return format.Blame(p, err)
	}
	unpack, done, err := c.unpacker()
	if err != nil {
		return format.Blame(p, err)
	}
	defer func() { _ = done() }()
	b := newBatch(p, c, r)
	var refusal error // fn's, which is not the file's fault
	flush := func() error {
		if b.size > 0 {
			refusal = fn(b)
		}
		b.clear()
		return refusal
	}
	err = c.blocks(p.Offset, p.Offset+p.Length, readBytes, func(stored block) error {
		data, err := unpack(stored.data)
		in := newInput(data)
		in.err = err
		in.repeat(stored.rows, func() {
			if b.add(in); in.err == nil && (b.size == column.BatchRows || b.bytes >= batchBytes) {
				in.err = flush()
			}
		})
		if len(in.data) > 0 {
			in.fail(errors.New("it has bytes left over"))
		}
		if in.err != nil {
			return fmt.Errorf("the Avro block at byte %d cannot be read: %w", stored.at, in.err)
		}
		return nil
	})
	switch {
	case refusal != nil:
		return refusal
	case err != nil:
		return format.Blame(p, err)
	}
	return flush()
}

const batchBytes = 4 << 20

// A batch is the [format.Rows] of a scan.
type batch struct {
	piece       *mr.Piece
	shapes      []shape
	builders    []*column.Builder // for each of the file's columns, or nil if it is not wanted
	fields      []field
	size, bytes int
}

type field struct {
	column.Type
	source         *column.Builder // nil if the file lacks it
	subset, result column.Vector
}

func newBatch(p *mr.Piece, c *container, r *format.Request) *batch {
	b := &batch{piece: p, shapes: c.columns, builders: make([]*column.Builder, len(c.columns)), fields: make([]field, len(r.Fields))}
	for i, f := range r.Fields {
		b.fields[i].Type = f.Type
		if at := r.Find(c.names, i); at >= 0 {
			if b.builders[at] == nil {
				b.builders[at] = column.NewBuilder(c.columns[at].Type)
			}
			b.fields[i].source = b.builders[at]
		}
	}
	return b
}

func (b *batch) add(in *input) {
	for i := range b.shapes {
		if v := b.shapes[i].read(in); b.builders[i] != nil {
			b.builders[i].Add(v)
			b.bytes += len(v.Text)
		}
	}
	b.size++
}

func (b *batch) clear() {
	for _, builder := range b.builders {
		if builder != nil {
			builder.Clear()
		}
	}
	b.size, b.bytes = 0, 0
}

func (b *batch) Len() int { return b.size }

func (b *batch) Column(i int, rows []int32) (*column.Vector, error) {
	f := &b.fields[i]
	if f.source == nil {
		return format.Nulls(&f.result, f.Type, len(rows)), nil
	}
	if f.subset.Gather(&f.source.Vector, rows); f.Equal(f.subset.Type) {
		return &f.subset, nil
	}
	return &f.result, format.Blame(b.piece, format.Convert(&f.result, &f.subset, f.Type))
}
