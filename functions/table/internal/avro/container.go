package avro

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/twmb/avro/ocf"

	"example.com/drover/functions/table/format"
)

// Magic begins a file.
const Magic = "Obj\x01"

const (
	markerBytes = 16
	maxHeader   = 16 << 20
	maxBlock    = format.MaxRowBytes
	readBytes   = 1 << 20
)

var errCut = errors.New("the Avro file is cut short or damaged")

// A container is a header and then blocks, each of which ends with the same marker.
type container struct {
	file    *io.SectionReader
	names   []string
	columns []shape
	codec   string
	marker  []byte
	first   int64 // where the header's marker is
}

func open(file *io.SectionReader) (*container, error) {
	for size := int64(16 << 10); ; size *= 32 {
		head := make([]byte, min(size, file.Size()))
		if _, err := file.ReadAt(head, 0); err != nil {
			return nil, err
		}
		in, meta := newInput(head), map[string]string{}
		if in.fixed(int64(len(Magic))) != Magic {
			return nil, errors.New("it does not begin as an Avro file does")
		}
		in.each(func() {
			key := in.text()
			meta[key] = in.text()
		})
		c := &container{file: file, codec: cmp.Or(meta["avro.codec"], "null"), first: int64(len(head) - len(in.data))}
		if c.marker = []byte(in.fixed(markerBytes)); in.err == nil {
			c.names, c.columns, in.err = parseSchema(meta["avro.schema"])
			return c, in.err
		}
		if size >= min(file.Size(), maxHeader) {
			return nil, fmt.Errorf("%w in its header", errCut)
		}
	}
}

// unpacker returns what decompresses blocks, and what ends its life.
func (c *container) unpacker() (unpack func([]byte) ([]byte, error), done func() error, err error) {
	codec := ocf.SnappyCodec()
	switch c.codec {
	case "null":
		return func(b []byte) ([]byte, error) { return b, nil }, codec.Close, nil
	case "bzip2":
		return func(b []byte) ([]byte, error) {
			return io.ReadAll(io.LimitReader(bzip2.NewReader(bytes.NewReader(b)), maxBlock))
		}, codec.Close, nil
	case "snappy":
	case "deflate":
		codec = ocf.DeflateCodec(1)
	case "zstandard":
		if codec, err = ocf.ZstdCodec(nil, nil); err != nil {
			return nil, nil, err
		}
	default:
		return nil, nil, fmt.Errorf("the Avro codec %.20q is not supported", c.codec)
	}
	return func(b []byte) ([]byte, error) { return codec.(ocf.BoundedDecompressor).DecompressBounded(b, maxBlock) }, codec.Close, nil
}

// A block is rows as they are stored.
type block struct {
	at, end, rows int64
	data          []byte
}

// blocks calls fn for those that follow a marker that starts in a range of the file.
func (c *container) blocks(from, to int64, buffer int, fn func(block) error) error {
	at := max(from, c.first)
	r := bufio.NewReaderSize(io.NewSectionReader(c.file, at, c.file.Size()-at), int(min(int64(buffer), max(to-at, 0)+4096)))
	peek := func(n int) ([]byte, error) {
		data, err := r.Peek(n)
		if errors.Is(err, io.EOF) {
			err = nil
		}
		return data, err
	}
	pass := func(n int) {
		n, _ = r.Discard(n) // they have been peeked at
		at += int64(n)
	}
	for found := -1; found < 0 && at < to; {
		data, err := peek(r.Size())
		if found = bytes.Index(data, c.marker); err != nil || found < 0 && len(data) < r.Size() {
			return err
		}
		if pass(max(found, 0)); found < 0 {
			pass(len(data) - markerBytes + 1)
		}
	}
	if at >= to {
		return nil
	}
	pass(markerBytes)
	var data bytes.Buffer
	for at-markerBytes < to && at < c.file.Size() {
		head, err := peek(2 * binary.MaxVarintLen64)
		if err != nil {
			return err
		}
		in := newInput(head)
		b, size := block{at: at, rows: in.long()}, in.long()
		pass(len(head) - len(in.data))
		if in.err != nil || b.rows < 0 || size < 0 || size > min(maxBlock, c.file.Size()-at-markerBytes) {
			return fmt.Errorf("%w at byte %d", errCut, b.at)
		}
		data.Reset()
		if _, err := io.CopyN(&data, r, size+markerBytes); err != nil {
			return err
		}
		if at += size + markerBytes; !bytes.HasSuffix(data.Bytes(), c.marker) {
			return fmt.Errorf("%w at byte %d", errCut, b.at)
		}
		b.end, b.data = at, data.Bytes()[:size]
		if err := fn(b); err != nil {
			return err
		}
	}
	return nil
}
