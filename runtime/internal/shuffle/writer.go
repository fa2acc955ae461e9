package shuffle

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/klauspost/compress/s2"
	"github.com/zeebo/xxh3"

	"example.com/drover/blocks"
	"example.com/drover/blocks/files"
	"example.com/drover/blocks/object"
	"example.com/drover/runtime/blob"
	"example.com/drover/runtime/task"
)

// ErrStore marks a failure of the store that was taking a run. A new writer
// chooses another store, if there is one.
var ErrStore = errors.New("cannot store the task's output")

const (
	// flushBytes is how much goes to the store at a time.
	flushBytes = 256 << 10
	// A frame is stored packed if it has minPacked bytes and loses a quarter. After one
	// that does not, packRest are not tried.
	minPacked = 2 << 10
	packRest  = 15
)

var (
	writeBuffers = sync.Pool{New: func() any { return new(make([]byte, 0, flushBytes+frameBytes+headerBytes)) }}
	packBuffers  = sync.Pool{New: func() any { return new(make([]byte, s2.MaxEncodedLen(frameBytes))) }}
)

// A Writer makes one run, on the nearest store that is alive.
type Writer struct {
	// Avoid names stores to choose only for want of others. Pack compresses the frames
	// that gain by it; [Find] cannot read such a run. Private data never goes inline.
	// Set them before the first Write.
	Avoid         []string
	Pack, Private bool

	ctx    context.Context
	access *files.Access
	prefix string
	inline int

	pooled *[]byte
	buf    []byte // what has not been sent: whole frames, and then the open one
	open   int    // the bytes of that one, without its header
	rest   int    // frames that are not to be packed
	link   *link  // nil until something is sent
	object object.Writer
	run    task.Run // whose Size counts what has been sent

	partition     int
	sizes, stored []int64 // by partition
	sums          []byte  // of this one's frames, unpacked
	digest        xxh3.Hasher
}

// NewWriter returns a writer of a run under prefix. Its [task.Run] carries at most inline
// bytes: all of it, or else its sizes. The caller must call Abort in the end.
func NewWriter(ctx context.Context, a *files.Access, prefix string, inline int) *Writer {
	w := &Writer{ctx: ctx, access: a, prefix: prefix, inline: inline}
	w.digest.Reset()
	return w
}

// Write appends to a partition. Partitions must come in ascending order.
func (w *Writer) Write(partition int, p []byte) error {
	if partition < w.partition {
		return fmt.Errorf("partition %d is written after %d", partition, w.partition)
	}
	if partition > w.partition {
		w.endPartition()
		w.partition = partition
	}
	for len(p) > 0 {
		if w.open == 0 {
			if err := w.beginFrame(); err != nil {
				return err
			}
		}
		n := min(len(p), frameBytes-w.open)
		if w.buf, p, w.open = append(w.buf, p[:n]...), p[n:], w.open+n; w.open == frameBytes {
			w.endFrame()
		}
	}
	return nil
}

// Size returns the bytes of the run so far.
func (w *Writer) Size() int64 { return w.run.Size + int64(len(w.buf)) }

func (w *Writer) beginFrame() error {
	if w.pooled == nil {
		w.pooled = writeBuffers.Get().(*[]byte)
		w.buf = *w.pooled
	}
	if len(w.buf) > max(flushBytes, w.inline) {
		if err := w.flush(); err != nil {
			return err
		}
	}
	w.buf = append(w.buf, make([]byte, headerBytes)...)
	return nil
}

func (w *Writer) endFrame() {
	start := len(w.buf) - w.open - headerBytes
	header, data := w.buf[start:][:headerBytes], w.buf[start+headerBytes:]
	sum, length := xxh3.Hash(data), uint32(len(data))
	w.sums = binary.LittleEndian.AppendUint64(w.sums, sum)
	if data = w.pack(data); len(data) < w.open {
		sum, length = xxh3.Hash(data), uint32(len(data))|packedBit
	}
	binary.LittleEndian.PutUint32(header[8:], uint32(w.partition))
	binary.LittleEndian.PutUint32(header[12:], length)
	binary.LittleEndian.PutUint64(header, frameSum(header, w.run.Size+int64(start), sum))
	if empty := make([]int64, w.partition+1-len(w.sizes)); len(empty) > 0 {
		w.sizes, w.stored = append(w.sizes, empty...), append(w.stored, empty...)
	}
	w.sizes[w.partition] += int64(w.open)
	w.stored[w.partition] += int64(headerBytes + len(data))
	w.buf, w.open = w.buf[:start+headerBytes+len(data)], 0
}

// pack compresses a frame's data in place, if that pays.
func (w *Writer) pack(data []byte) []byte {
	if !w.Pack || len(data) < minPacked {
		return data
	}
	if w.rest > 0 {
		w.rest--
		return data
	}
	room := packBuffers.Get().(*[]byte)
	defer packBuffers.Put(room)
	if packed := s2.EncodeSnappy(*room, data); len(packed) <= len(data)/4*3 {
		return data[:copy(data, packed)]
	}
	w.rest = packRest
	return data
}

// endPartition adds a partition to the digest, which so covers the content however that is stored.
func (w *Writer) endPartition() {
	if w.open > 0 {
		w.endFrame()
	}
	if len(w.sums) > 0 {
		_, _ = w.digest.Write(binary.AppendUvarint(binary.AppendUvarint(nil, uint64(w.partition)), uint64(w.sizes[w.partition])))
		_, _ = w.digest.Write(w.sums)
		w.sums = w.sums[:0]
	}
}

func (w *Writer) flush() (err error) {
	if w.link == nil {
		err = object.Persist(w.ctx, w.create)
	}
	if err == nil {
		err = w.link.do(func() error {
			_, err := w.object.Write(w.buf)
			return err
		})
	}
	w.run.Size, w.buf = w.Size(), w.buf[:0]
	return w.blame(err)
}

// Store names the store that the run has been sent to, if any.
func (w *Writer) Store() string { return w.run.Store }

// create begins the run on the first store that will take it.
func (w *Writer) create() error {
	var failures []error
	sites := w.access.Stores.Nearest(w.access.Stores.All())
	for _, avoided := range []bool{false, true} {
		for _, site := range sites {
			if slices.Contains(w.Avoid, site.Name) != avoided {
				continue
			}
			err := w.createOn(site)
			if err == nil {
				return nil
			}
			failures = append(failures, err)
		}
	}
	return blocks.Blame(failures, 1)
}

func (w *Writer) createOn(site object.Site) error {
	w.run.Store, w.run.Key = site.Name, blob.NewKey(w.prefix)
	l := newLink(w.ctx, w.access.Stores, site)
	err := l.do(func() (err error) {
		w.object, err = l.site.Create(l.ctx, w.run.Key)
		return err
	})
	if err != nil {
		l.cut()
		return err
	}
	w.link = l
	return nil
}

func (w *Writer) blame(err error) error {
	if err == nil || w.ctx.Err() != nil {
		return err
	}
	return fmt.Errorf("%w: %w", ErrStore, files.NoEOF(err))
}

// Commit finishes the run.
func (w *Writer) Commit() (task.Run, error) {
	if w.endPartition(); len(w.sizes) == 0 {
		return task.Run{}, nil
	}
	w.run.Version, w.run.Digest = version, w.digest.Sum64()
	if w.link == nil && len(w.buf) <= w.inline && !w.Private {
		w.run.Data, w.run.Size, w.buf = bytes.Clone(w.buf), w.Size(), nil
		return w.run, nil
	}
	if w.run.Sizes = task.PackSizes(w.stored); len(w.run.Sizes) > w.inline {
		w.run.Sizes, w.run.Table = nil, len(w.stored)
		var offset int64
		for partition, size := range append(w.stored, 0) {
			w.buf, offset = appendEntry(w.buf, partition, offset, w.run.Digest), offset+size
		}
	}
	err := w.flush()
	if err == nil {
		err = w.blame(w.link.do(w.object.Commit))
	}
	return w.run, err
}

// Sizes returns, after Commit, the length of each partition up to the last that is not empty.
func (w *Writer) Sizes() []int64 { return w.sizes }

// Abort frees the writer, and discards the run unless that has been committed.
func (w *Writer) Abort() {
	if w.link != nil {
		w.link.cut()
		w.object.Abort()
	}
	if w.pooled != nil {
		writeBuffers.Put(w.pooled)
		w.pooled, w.buf = nil, nil
	}
}
