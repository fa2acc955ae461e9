package ingest

import (
	"bytes"

	"github.com/klauspost/compress/gzip"
)

const (
	// The level is low, since the source waits while a chunk is compressed.
	gzipLevel = 2
	// chunkSize is how much the compressor is given at once.
	chunkSize = 128 << 10
)

// A batch is the records of a file to come. It stays in memory, compressed, until
// it is committed, so that a commit can be tried again from the start.
type batch struct {
	text    bytes.Buffer // what has yet to be compressed
	packed  bytes.Buffer
	zip     *gzip.Writer
	before  int64 // the size of the text in packed
	records int64
}

func (b *batch) size() int64 { return b.before + int64(b.text.Len()) }

// added follows each record that is written to text.
func (b *batch) added() {
	if b.records++; b.text.Len() >= chunkSize {
		b.pack()
	}
}

func (b *batch) pack() {
	if b.zip == nil {
		b.zip, _ = gzip.NewWriterLevel(&b.packed, gzipLevel) // the level is valid
	}
	n, _ := b.text.WriteTo(b.zip) // and memory takes every write
	b.before += n
}

// seal returns the file. Only reset may follow.
func (b *batch) seal() []byte {
	b.pack()
	_ = b.zip.Close()
	return b.packed.Bytes()
}

func (b *batch) reset() {
	b.text.Reset()
	b.packed.Reset()
	if b.before, b.records = 0, 0; b.zip != nil {
		b.zip.Reset(&b.packed)
	}
}
