package parquet

import (
	"errors"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	spec "github.com/parquet-go/parquet-go/format"
)

// These are the parts of a footer that are used. The library's own types take
// several times the memory, and cannot tell a count of 0 from none.
type (
	fileMeta struct {
		Version   int32                `thrift:"1,required"`
		Schema    []spec.SchemaElement `thrift:"2,required"`
		Rows      int64                `thrift:"3,required"`
		Groups    []groupMeta          `thrift:"4,required"`
		CreatedBy string               `thrift:"6,optional"`
		Orders    []spec.ColumnOrder   `thrift:"7,optional"`
	}
	groupMeta struct {
		Chunks []chunkEntry `thrift:"1,required"`
		Rows   int64        `thrift:"3,required"`
	}
	chunkEntry struct {
		File   string                `thrift:"1,optional"`
		Meta   chunkMeta             `thrift:"3,optional"`
		Cipher thrift.Null[struct{}] `thrift:"8,optional"`
	}
	chunkMeta struct {
		Type         spec.Type                `thrift:"1,required"`
		Codec        spec.CompressionCodec    `thrift:"4,required"`
		Values       int64                    `thrift:"5,required"`
		Unpacked     int64                    `thrift:"6,required"`
		Stored       int64                    `thrift:"7,required"`
		DataAt       int64                    `thrift:"9,required"`
		DictionaryAt int64                    `thrift:"11,optional"`
		Stats        chunkStats               `thrift:"12,optional"`
		Pages        []spec.PageEncodingStats `thrift:"13,optional"`
	}
	chunkStats struct {
		SignedMax []byte             `thrift:"1,optional"`
		SignedMin []byte             `thrift:"2,optional"`
		Nulls     thrift.Null[int64] `thrift:"3,optional"`
		Distinct  int64              `thrift:"4,optional"`
		Max       []byte             `thrift:"5,optional"`
		Min       []byte             `thrift:"6,optional"`
		NaNs      thrift.Null[int64] `thrift:"9,optional"`
	}
)

// start returns where the chunk's first page is. Writers give 0 for a page that is not there.
func (m *chunkMeta) start() int64 {
	if m.DictionaryAt > 0 && (m.DictionaryAt < m.DataAt || m.DataAt == 0) {
		return m.DictionaryAt
	}
	return m.DataAt
}

var compact thrift.CompactProtocol

// decodeThrift fills in v, which borrows from data, and returns the bytes that it took.
func decodeThrift(data []byte, v any) (int, error) {
	r := &guard{BytesReader: compact.NewReaderFromBytes(data), size: len(data)}
	err := thrift.NewDecoder(r).Decode(v)
	return r.BytesRead(), err
}

// A guard keeps the library from allocating or recursing as far as damaged data says.
type guard struct {
	thrift.BytesReader
	size  int
	depth int
	open  [16]int32 // at each depth, the structs that have yet to end
}

var errShape = errors.New("it is not laid out as Parquet's metadata is")

func (g *guard) enter(structs int32) error {
	if g.depth++; g.depth == len(g.open) {
		return errShape
	}
	g.open[g.depth] = structs
	return nil
}

func (g *guard) ReadField() (thrift.Field, error) {
	f, err := g.BytesReader.ReadField()
	switch {
	case err != nil:
	case f.Type == thrift.STRUCT:
		err = g.enter(1)
	case f.Type == thrift.MAP, f.Type == thrift.SET:
		err = errShape
	case f.Type == thrift.STOP && g.depth > 0:
		if g.open[g.depth]--; g.open[g.depth] == 0 {
			g.depth--
		}
	}
	return f, err
}

func (g *guard) ReadList() (thrift.List, error) {
	const leastStruct = 3 // bytes
	l, err := g.BytesReader.ReadList()
	switch left := g.size - g.BytesRead(); {
	case err != nil, l.Size == 0:
	case l.Type == thrift.STRUCT && int(l.Size) <= left/leastStruct:
		err = g.enter(l.Size)
	case l.Type > thrift.BINARY, int(l.Size) > left:
		err = errShape
	}
	return l, err
}

// Discard is how the library passes over a string that is not wanted.
func (g *guard) Discard(n int) (int, error) {
	return g.BytesReader.(interface{ Discard(int) (int, error) }).Discard(n)
}
