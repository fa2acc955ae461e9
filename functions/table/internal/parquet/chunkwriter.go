package parquet

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math/bits"
	"slices"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	spec "github.com/parquet-go/parquet-go/format"

	"example.com/drover/functions/table/column"
)

// A page ends with the batch that reaches either limit.
const (
	pageEntries = 10 * column.BatchRows
	pageBytes   = 1 << 20
)

// The library's header would say of each page that it has no NULL.
type (
	pageHeader struct {
		Type       spec.PageType                          `thrift:"1,required"`
		Unpacked   int32                                  `thrift:"2,required"`
		Stored     int32                                  `thrift:"3,required"`
		Checksum   int32                                  `thrift:"4,required"`
		Data       thrift.Null[dataHeader]                `thrift:"5,optional"`
		Dictionary thrift.Null[spec.DictionaryPageHeader] `thrift:"7,optional"`
	}
	dataHeader struct {
		Entries     int32         `thrift:"1,required"`
		Values      spec.Encoding `thrift:"2,required"`
		Definitions spec.Encoding `thrift:"3,required"`
		Repetitions spec.Encoding `thrift:"4,required"`
	}
)

// room is the working space that a file's chunks share.
type room struct {
	page, runs, packed []byte
	rows               []int32
	present            column.Vector
}

// A chunkWriter holds a leaf's pages until its row group ends.
type chunkWriter struct {
	encoder
	*room
	path []string

	repetitions, definitions []uint8         // of the open page
	shredded                 *column.Builder // a nested column's values, until they are added

	pages                  [][]byte
	meta                   spec.ColumnMetaData
	codedPages, plainPages int32
}

func newChunkWriter(l *leaf, path []string, r *room) *chunkWriter {
	c := &chunkWriter{encoder: encoder{leaf: l, numbers: map[int64]int32{}, texts: map[string]int32{}}, room: r, path: path}
	c.shredded = column.NewBuilder(l.typ)
	c.reset()
	return c
}

// bytes returns about what the chunk takes in memory.
func (c *chunkWriter) bytes() int {
	const mapEntry = 40
	return int(c.meta.TotalCompressedSize) + len(c.plain) + 4*len(c.codes) + 2*len(c.definitions) + len(c.entries) + mapEntry*len(c.ends)
}

func (c *chunkWriter) addFlat(v *column.Vector) error {
	had := len(c.definitions)
	c.definitions = slices.Grow(c.definitions, v.Len())[:had+v.Len()]
	levels := c.definitions[had:]
	for i := range levels {
		levels[i] = 1
	}
	if !v.HasNulls() {
		return c.add(v)
	}
	c.rows = c.rows[:0]
	for i, null := range v.Nulls {
		if null {
			levels[i] = 0
		} else {
			c.rows = append(c.rows, int32(i))
		}
	}
	c.present.Gather(v, c.rows)
	return c.add(&c.present)
}

// add takes the values of whole rows, whose levels have been appended.
func (c *chunkWriter) add(v *column.Vector) error {
	if err := c.encode(v); err != nil {
		return err
	}
	if len(c.definitions) >= pageEntries || len(c.plain) >= pageBytes || c.coded && c.full() {
		return c.endPage()
	}
	return nil
}

func (c *chunkWriter) endPage() (err error) {
	if len(c.definitions) == 0 {
		return nil
	}
	if c.coded && c.codedPages == 0 && len(c.codes) > 0 && 4*len(c.ends) > 3*len(c.codes) {
		c.dropDictionary()
	}
	c.page = c.page[:0]
	if err := errors.Join(c.appendLevels(c.repetitions, c.repeats), c.appendLevels(c.definitions, c.defined)); err != nil {
		return err
	}
	header := dataHeader{int32(len(c.definitions)), spec.Plain, spec.RLE, spec.RLE}
	switch {
	case len(c.codes) > 0:
		if c.runs, err = new(rle.DictionaryEncoding).EncodeInt32(c.runs, c.codes); err != nil {
			return err
		}
		c.page, header.Values = append(c.page, c.runs...), spec.RLEDictionary
		c.codedPages++
	case c.physical == spec.Boolean:
		for eight := range slices.Chunk(c.plain, 8) {
			var packed byte
			for i, bit := range eight {
				packed |= bit << i
			}
			c.page = append(c.page, packed)
		}
	default:
		c.page = append(c.page, c.plain...)
	}
	if header.Values == spec.Plain {
		c.plainPages++
	}
	for _, level := range c.definitions {
		if int32(level) < c.defined {
			c.meta.Statistics.NullCount++
		}
	}
	c.meta.NumValues += int64(header.Entries)
	c.repetitions, c.definitions, c.plain, c.codes = c.repetitions[:0], c.definitions[:0], c.plain[:0], c.codes[:0]
	// Some readers take no codes after a plain page.
	c.coded = c.coded && !c.full() && c.plainPages == 0
	return c.addPage(pageHeader{Type: spec.DataPage, Data: thrift.New(header)}, c.page)
}

func (c *chunkWriter) appendLevels(levels []uint8, most int32) (err error) {
	if most > 0 {
		c.runs, err = (&rle.Encoding{BitWidth: bits.Len32(uint32(most))}).EncodeLevels(c.runs, levels)
		c.page = append(binary.LittleEndian.AppendUint32(c.page, uint32(len(c.runs))), c.runs...)
	}
	return err
}

func (c *chunkWriter) addPage(h pageHeader, data []byte) error {
	if len(data) > maxPage {
		return errors.New("a row takes more than 1 GiB")
	}
	c.packed = s2.EncodeSnappy(c.packed[:cap(c.packed)], data)
	h.Unpacked, h.Stored, h.Checksum = int32(len(data)), int32(len(c.packed)), int32(crc32.ChecksumIEEE(c.packed))
	header, err := thrift.Marshal(&compact, &h)
	c.pages = append(c.pages, slices.Concat(header, c.packed))
	c.meta.TotalUncompressedSize += int64(len(header) + len(data))
	c.meta.TotalCompressedSize += int64(len(header) + len(c.packed))
	return err
}

// end returns a chunk that is to be written at an offset, and starts the next.
func (c *chunkWriter) end(offset int64) (meta spec.ColumnMetaData, pages [][]byte, err error) {
	if err := c.endPage(); err != nil {
		return meta, nil, err
	}
	m := &c.meta
	m.Type, m.PathInSchema, m.Codec, m.DataPageOffset = c.physical, c.path, spec.Snappy, offset
	m.Encoding = []spec.Encoding{spec.Plain, spec.RLE}
	if c.codedPages > 0 {
		header := spec.DictionaryPageHeader{NumValues: int32(len(c.ends)), Encoding: spec.Plain}
		err = c.addPage(pageHeader{Type: spec.DictionaryPage, Dictionary: thrift.New(header)}, c.entries)
		last := len(c.pages) - 1
		c.pages = slices.Concat(c.pages[last:], c.pages[:last])
		m.DictionaryPageOffset, m.DataPageOffset = offset, offset+int64(len(c.pages[0]))
		m.Encoding = append(m.Encoding, spec.RLEDictionary)
		m.EncodingStats = []spec.PageEncodingStats{
			{PageType: spec.DictionaryPage, Encoding: spec.Plain, Count: 1},
			{PageType: spec.DataPage, Encoding: spec.RLEDictionary, Count: c.codedPages},
		}
	}
	if c.plainPages > 0 {
		m.EncodingStats = append(m.EncodingStats, spec.PageEncodingStats{PageType: spec.DataPage, Encoding: spec.Plain, Count: c.plainPages})
	} else {
		m.Statistics.DistinctCount = int64(len(c.ends))
	}
	m.Statistics.MinValue, m.Statistics.MaxValue = c.bounds()
	meta, pages = c.meta, c.pages
	c.meta, c.pages, c.codedPages, c.plainPages = spec.ColumnMetaData{}, nil, 0, 0
	c.reset()
	return meta, pages, err
}
