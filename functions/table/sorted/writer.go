package sorted

import (
	"errors"
	"io"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/sstable"

	"example.com/drover/functions/table/cells"
)

// segmentBytes is the most rows of a segment, before compression. A segment's filter and
// index are read whole, and a job's tasks take whole segments.
var segmentBytes = 4 << 20

const (
	blockBytes = 8 << 10
	filter     = bloom.FilterPolicy(12) // bits for each key
)

// ErrRepeated means that a writer was given the same key twice in a row.
var ErrRepeated = errors.New("the key is repeated")

// A Writer writes one file.
type Writer struct {
	out    output
	file   File
	census census

	table   *sstable.Writer // of the segment in hand
	segment Segment
	bytes   int // given to it
	last    []byte
	row     []byte
}

// NewWriter returns a writer. Some columns, with their types, may be declared.
func NewWriter(out io.Writer, declared ...Column) *Writer {
	w := &Writer{out: output{Writer: out}, census: census{at: map[string]int{}}}
	for i, c := range declared {
		if known := w.census.column(i, c.Name); known != nil {
			*known = c
		}
	}
	return w
}

// Add writes a folded change. Keys must rise.
func (w *Writer) Add(key string, row []cells.Cell) error {
	if key == string(w.last) {
		return ErrRepeated
	}
	if w.table == nil {
		w.table = sstable.NewWriter(&w.out, sstable.WriterOptions{
			TableFormat: sstable.TableFormatPebblev2, BlockSize: blockBytes, IndexBlockSize: math.MaxInt32,
			FilterPolicy: filter, Compression: w.compression(),
		})
		w.segment, w.bytes = Segment{First: strings.Clone(key)}, 0
	}
	w.census.BinaryKeys = w.census.BinaryKeys || !utf8.ValidString(key)
	for i := range row {
		if c := &row[i]; !c.Deleted {
			if known := w.census.column(i, c.Column); known != nil && !known.Binary && !utf8.ValidString(c.Value) {
				known.Binary = true
			}
		}
	}
	w.last, w.row = append(w.last[:0], key...), cells.Append(w.row[:0], row)
	if err := w.table.Set(w.last, w.row); err != nil {
		return err
	}
	w.segment.Rows++
	if w.bytes += len(key) + len(w.row); w.bytes >= segmentBytes {
		return w.endSegment()
	}
	return nil
}

// compression is that of the next segment. After one that has not shrunk, only every eighth is tried.
func (w *Writer) compression() *sstable.CompressionProfile {
	if n := len(w.file.Segments); n%8 != 0 && w.segment.Data > int64(w.bytes)*7/8 {
		return sstable.NoCompression
	}
	return sstable.SnappyCompression
}

func (w *Writer) endSegment() error {
	table := w.table
	if w.table = nil; table == nil {
		return nil
	}
	if err := table.Close(); err != nil {
		return err
	}
	meta, err := table.Metadata()
	if err != nil {
		return err
	}
	w.segment.Last, w.segment.Size, w.segment.Data = string(w.last), int64(meta.Size), int64(meta.Properties.DataSize)
	w.file.Segments, w.file.Size = append(w.file.Segments, w.segment), w.file.Size+w.segment.Size
	return nil
}

// Close ends the file, and describes it. It must be called even after an error.
func (w *Writer) Close() (*Part, error) {
	err := w.endSegment()
	return &Part{Files: []File{w.file}, Schema: w.census.Schema}, err
}

// End is Close for a job's part, whose description follows its segments.
func (w *Writer) End(merged []string) error {
	part, err := w.Close()
	if part.Merged = merged; err == nil {
		_, err = w.out.Writer.Write(Encode(part))
	}
	return err
}

// An output is a file as Pebble writes it.
type output struct{ io.Writer }

func (o *output) Write(p []byte) error {
	_, err := o.Writer.Write(p)
	return err
}

func (*output) Finish() error { return nil }
func (*output) Abort()        {}
