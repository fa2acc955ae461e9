package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"

	spec "github.com/parquet-go/parquet-go/format"

	"example.com/drover/functions/table/column"
)

var errCode = errors.New("a code is not in the dictionary")

// A chunk reads a leaf's entries in one row group, from first to last. An entry
// is a pair of levels, and a value if it is defined all the way down.
type chunk struct {
	*leaf
	pages pages

	at, pageEnd int64 // in entries

	repetitions, definitions runs

	// A page's values are codes into table or, if that is nil, plain.
	table   *column.Vector
	codes   runs
	plain   plain
	decoded []byte // under plain, if the page had another encoding

	dictionary    column.Vector
	texts         *column.Dict // the same, for a type held as Texts
	hasDictionary bool

	all, chosen []int32
}

// open starts on a row group, and reads nothing yet.
func (c *chunk) open(file io.ReaderAt, m *chunkMeta) {
	c.close()
	c.pages = pages{file: file, meta: m, at: m.start(), end: m.start() + m.Stored}
	c.at, c.pageEnd, c.hasDictionary = 0, 0, false
}

func (c *chunk) close() {
	c.pages.close()
	giveBack(&c.decoded)
}

// turnTo opens the page that has an entry, which is past the current page.
func (c *chunk) turnTo(entry int64) error {
	for h := &c.pages.header; ; {
		if err := c.pages.next(); err != nil {
			return err
		}
		var entries int32
		switch h.Type {
		case spec.DictionaryPage:
			if err := c.readDictionary(); err != nil {
				return err
			}
			continue
		case spec.DataPage:
			entries = h.DataPageHeader.V.NumValues
		case spec.DataPageV2:
			entries = h.DataPageHeaderV2.V.NumValues
		case spec.IndexPage:
		default:
			return errors.New("a page is of no known kind")
		}
		if c.at, c.pageEnd = c.pageEnd, c.pageEnd+int64(entries); entries < 0 || c.pageEnd > c.pages.meta.Values {
			return errors.New("its pages have more values than the footer says")
		}
		if entry < c.pageEnd {
			return c.readPage()
		}
		c.pages.skip()
	}
}

func (c *chunk) readDictionary() error {
	n := int(c.pages.header.DictionaryPageHeader.V.NumValues)
	data, err := c.pages.body()
	if err != nil {
		return err
	}
	if n < 0 || c.hasDictionary {
		return errors.New("its dictionary is malformed")
	}
	isText := c.typ.Storage() == column.Texts
	if isText { // a Dict may be kept
		data, c.dictionary.Texts = bytes.Clone(data), nil
	}
	c.plain.data, c.plain.bit = data, 0
	if err := c.plain.take(c.leaf, &c.dictionary, pick{span: n}); err != nil {
		return err
	}
	if c.hasDictionary = true; isText {
		c.texts = &column.Dict{Texts: c.dictionary.Texts}
	}
	return nil
}

// isCoded reports whether a data page holds codes, for which there is an older name too.
func isCoded(e spec.Encoding) bool {
	return e == spec.RLEDictionary || e == spec.PlainDictionary //nolint:staticcheck // files still have it
}

var booleans = column.Vector{Ints: []int64{0, 1}}

func (c *chunk) readPage() error {
	data, err := c.pages.body()
	if err != nil {
		return err
	}
	v1, v2 := &c.pages.header.DataPageHeader.V, &c.pages.header.DataPageHeaderV2.V
	encoding := v1.Encoding
	c.repetitions, c.definitions = runs{width: bits.Len32(uint32(c.repeats))}, runs{width: bits.Len32(uint32(c.defined))}
	if c.pages.header.Type == spec.DataPageV2 {
		c.repetitions.data, data = data[:v2.RepetitionLevelsByteLength], data[v2.RepetitionLevelsByteLength:]
		c.definitions.data, data = data[:v2.DefinitionLevelsByteLength], data[v2.DefinitionLevelsByteLength:]
		encoding = v2.Encoding
	} else if data, err = c.repetitions.cut(data, v1.RepetitionLevelEncoding); err != nil {
		return err
	} else if data, err = c.definitions.cut(data, v1.DefinitionLevelEncoding); err != nil {
		return err
	}
	c.table, c.codes = nil, runs{}
	switch {
	case len(data) == 0, encoding == spec.Plain:
	case isCoded(encoding):
		if !c.hasDictionary || data[0] > 32 {
			return errCode
		}
		c.table, c.codes = &c.dictionary, runs{data: data[1:], width: int(data[0])}
	case encoding == spec.RLE && c.physical == spec.Boolean:
		c.table, c.codes.width = &booleans, 1
		_, err = c.codes.cut(data, encoding)
	default:
		giveBack(&c.decoded)
		c.decoded, err = toPlain(c.leaf, encoding, data, int(c.pageEnd-c.at))
		data = c.decoded
	}
	c.plain.data, c.plain.bit = data, 0
	return err
}

// cut takes runs that have their length before them off some data, unless they have no width.
func (r *runs) cut(data []byte, encoding spec.Encoding) (rest []byte, err error) {
	switch {
	case r.width == 0:
		return data, nil
	case encoding != spec.RLE:
		return nil, fmt.Errorf("levels in the encoding %s are not supported", encoding)
	case len(data) < 4 || int(binary.LittleEndian.Uint32(data)) > len(data)-4:
		return nil, errShort
	}
	end := 4 + int(binary.LittleEndian.Uint32(data))
	r.data = data[4:end]
	return data[end:], nil
}

func (c *chunk) skipValues(n int) error {
	if c.table != nil {
		return c.codes.skip(n)
	}
	_, err := c.plain.pass(c.leaf, n)
	return err
}

// values makes v hold some of the page's next values, of which there is at least one.
func (c *chunk) values(v *column.Vector, k pick) error {
	if c.table == nil {
		return c.plain.take(c.leaf, v, k)
	}
	codes := &c.chosen
	if c.table.Held == column.Texts {
		v.Reset(c.typ, column.Codes, k.len())
		codes, v.Dict = &v.Codes, c.texts
	} else {
		v.Reset(c.typ, c.table.Held, k.len())
	}
	all := codes
	if k.at != nil {
		all = &c.all
	}
	*all = column.Resize(*all, k.span)
	if err := c.codes.read(*all); err != nil {
		return err
	}
	switch v.Held {
	case column.Ints:
		return lookUp(v.Ints, c.table.Ints, *all, k)
	case column.Floats:
		return lookUp(v.Floats, c.table.Floats, *all, k)
	case column.Wides:
		return lookUp(v.Wides, c.table.Wides, *all, k)
	}
	if k.at != nil {
		choose(v.Codes, *all, k)
	}
	if size := len(c.texts.Texts); size < 1<<c.codes.width && !below(v.Codes, size) {
		return errCode
	}
	return nil
}

func lookUp[T any](dst, table []T, codes []int32, k pick) error {
	if k.at == nil {
		dst = dst[:len(codes)]
		for i, code := range codes {
			if uint(code) >= uint(len(table)) {
				return errCode
			}
			dst[i] = table[code]
		}
		return nil
	}
	dst = dst[:len(k.at)]
	for i, at := range k.at {
		code := codes[at-k.first]
		if uint(code) >= uint(len(table)) {
			return errCode
		}
		dst[i] = table[code]
	}
	return nil
}

// below reports whether all codes are from 0 up to a limit.
func below(codes []int32, limit int) bool {
	last, signs := int32(limit-1), int32(0)
	for ; len(codes) >= 4; codes = codes[4:] {
		a, b, c, d := codes[0], codes[1], codes[2], codes[3]
		signs |= a | b | c | d | (last - a) | (last - b) | (last - c) | (last - d)
	}
	for _, code := range codes {
		signs |= code | (last - code)
	}
	return signs >= 0
}
