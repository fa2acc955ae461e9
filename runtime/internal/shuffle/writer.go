package shuffle

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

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

// A Writer makes one run, on the nearest store that is alive.
type Writer struct {
	// Avoid names stores to choose only for want of others. Set it before the first Write.
	Avoid []string

	ctx    context.Context
	access *files.Access
	prefix string
	inline int

	held []byte        // the run, while it may yet go inline
	out  *bufio.Writer // otherwise
	sink sink
	run  task.Run

	index     []byte
	sizes     []int64
	partition int
	size      int64  // of the partition so far
	sums      []byte // of its finished frames
	hash      xxh3.Hasher
}

// NewWriter returns a writer of a run that goes inline if it has at most inline
// bytes, or else under prefix. The caller must call Abort in the end.
func NewWriter(ctx context.Context, a *files.Access, prefix string, inline int) *Writer {
	w := &Writer{ctx: ctx, access: a, prefix: prefix, inline: inline}
	w.hash.Reset()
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
	for rest := p; len(rest) > 0; {
		n := min(len(rest), frameBytes-int(w.size%frameBytes))
		_, _ = w.hash.Write(rest[:n])
		if rest, w.size = rest[n:], w.size+int64(n); w.size%frameBytes == 0 {
			w.endFrame()
		}
	}
	return w.put(p)
}

func (w *Writer) endFrame() {
	w.sums = binary.LittleEndian.AppendUint64(w.sums, w.hash.Sum64())
	w.hash.Reset()
}

func (w *Writer) endPartition() {
	if w.size == 0 {
		return
	}
	if w.size%frameBytes != 0 {
		w.endFrame()
	}
	w.index = binary.AppendUvarint(w.index, uint64(w.partition))
	w.index = binary.AppendUvarint(w.index, uint64(w.size))
	w.index = append(w.index, w.sums...)
	w.sizes = append(append(w.sizes, make([]int64, w.partition-len(w.sizes))...), w.size)
	w.size, w.sums = 0, w.sums[:0]
}

func (w *Writer) put(p []byte) error {
	w.run.Size += int64(len(p))
	if w.out == nil {
		if len(w.held)+len(p) <= w.inline {
			w.held = append(w.held, p...)
			return nil
		}
		if err := object.Persist(w.ctx, w.create); err != nil {
			return w.blame(err)
		}
		_, _ = w.out.Write(w.held) // an error stays for the next write
	}
	_, err := w.out.Write(p)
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
		w.sink.object, err = l.site.Create(l.ctx, w.run.Key)
		return err
	})
	if err != nil {
		l.cut()
		return err
	}
	// Writes larger than this buffer pass through it uncopied.
	w.sink.link, w.out = l, bufio.NewWriterSize(&w.sink, frameBytes)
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
	if w.endPartition(); len(w.index) == 0 {
		return task.Run{}, nil
	}
	// The index holds the checksum of every frame, so its hash covers the content.
	w.run.Digest = xxh3.Hash(w.index)
	length := binary.LittleEndian.AppendUint64(nil, uint64(len(w.index)))
	if err := w.put(slices.Concat(w.index, length, []byte(magic))); err != nil {
		return task.Run{}, err
	}
	if w.out == nil {
		w.run.Data = w.held
		return w.run, nil
	}
	err := w.out.Flush()
	if err == nil {
		err = w.sink.do(w.sink.object.Commit)
	}
	return w.run, w.blame(err)
}

// Sizes returns, after Commit, the length of each partition up to the last that is not empty.
func (w *Writer) Sizes() []int64 { return w.sizes }

// Abort discards the run, unless it has been committed.
func (w *Writer) Abort() {
	if w.out != nil {
		w.sink.cut()
		w.sink.object.Abort()
	}
}

type sink struct {
	*link
	object object.Writer
}

func (s *sink) Write(p []byte) (n int, err error) {
	err = s.do(func() error {
		n, err = s.object.Write(p)
		return err
	})
	return n, err
}
