package blocks

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"sync"

	"github.com/zeebo/xxh3"

	"example.com/drover/blocks/object"
)

// WriteOptions shape a Writer. Only Lease is required.
type WriteOptions struct {
	// Lease keeps the blocks until they are committed. A job's is its id.
	Lease     string
	BlockSize int64
	Replicas  int
	// Parallel is how many blocks may be on their way while the next fills.
	// The writer's memory is at most Parallel+1 blocks and an eighth.
	Parallel int
	// Journal, if set, lets a later writer under the same lease skip blocks.
	Journal Journal
}

// A Journal remembers finished blocks by their content. Its methods are called at once.
type Journal interface {
	Find(ctx context.Context, content Sum) (Block, bool)
	Add(content Sum, b Block) error
}

// A Writer turns files, one after another, into replicated blocks that nothing
// refers to yet. Small files share blocks. It is for one goroutine.
//
// Write a file's bytes, then call End; after the last file, call Flush.
type Writer struct {
	ctx     context.Context
	cancel  context.CancelCauseFunc
	stores  *Stores
	options WriteOptions
	spare   chan []byte // the buffers of blocks that have been sent
	buffers int         // how many more may be made
	sending sync.WaitGroup

	block *Block // being filled
	data  []byte // its bytes so far
	start int    // where the current file's bytes begin in data
	file  File   // the current file's bytes in earlier blocks
	hash  xxh3.Hasher
}

// NewWriter returns a writer, which the caller must close. Its blocks keep within [object.Buffers].
func (s *Stores) NewWriter(ctx context.Context, o WriteOptions) *Writer {
	o.BlockSize = min(cmp.Or(o.BlockSize, s.config.BlockSize), MaxBlockSize, max(object.Buffers(ctx)/int64(o.Parallel+1), pageSize))
	o.Replicas = cmp.Or(o.Replicas, s.config.Replicas)
	w := &Writer{stores: s, options: o, block: new(Block), spare: make(chan []byte, o.Parallel+1), buffers: o.Parallel}
	w.ctx, w.cancel = context.WithCancelCause(ctx)
	w.hash.Reset()
	return w
}

// Write adds to the current file.
func (w *Writer) Write(p []byte) (n int, err error) {
	for n < len(p) {
		room, err := w.room()
		if err != nil {
			return n, err
		}
		n += w.took(copy(room, p[n:]))
	}
	return n, nil
}

// ReadFrom adds all of r to the current file, without copying.
func (w *Writer) ReadFrom(r io.Reader) (total int64, err error) {
	for err == nil {
		var room []byte
		if room, err = w.room(); err == nil {
			var n int
			n, err = r.Read(room[:min(len(room), 256<<10)]) // hashed while still in the CPU's cache
			total += int64(w.took(n))
		}
	}
	if err == io.EOF {
		err = nil
	}
	return total, err
}

func (w *Writer) took(n int) int {
	w.data = w.data[:len(w.data)+n]
	_, _ = w.hash.Write(w.data[len(w.data)-n:])
	return n
}

// packLimit is the size up to which a file shares a block. Larger ones have
// their own, which are reclaimed as soon as the file is.
func (w *Writer) packLimit() int { return int(w.options.BlockSize / 8) }

// room returns space for the next bytes.
func (w *Writer) room() ([]byte, error) {
	limit := int(w.options.BlockSize)
	if w.start > 0 {
		if limit = min(limit, w.start+w.packLimit()+1); len(w.data) >= limit {
			begun := bytes.Clone(w.data[w.start:])
			w.data = w.data[:w.start]
			w.send()
			w.data, limit = append(w.data, begun...), int(w.options.BlockSize)
		}
	} else if len(w.data) == limit {
		w.addExtent()
		w.send()
	}
	if w.ctx.Err() != nil {
		return nil, context.Cause(w.ctx)
	}
	// Buffers grow in a few steps, and leave space for the checksums.
	usable := func() int { return cap(w.data) - int(StoredSize(int64(cap(w.data)))-int64(cap(w.data))) }
	if usable() <= len(w.data) {
		size := min(w.options.BlockSize, max(256<<10, 16*int64(len(w.data)), w.file.Size))
		if size > w.options.BlockSize/2 {
			size = w.options.BlockSize
		}
		w.data = append(make([]byte, 0, StoredSize(StoredSize(size))+sumSize), w.data...)
	}
	return w.data[len(w.data):min(limit, usable())], nil
}

func (w *Writer) addExtent() {
	if n := int64(len(w.data) - w.start); n > 0 {
		w.file.Extents = append(w.file.Extents, Extent{At: w.file.Size, Offset: int64(w.start), Length: n, Block: w.block})
		w.file.Size += n
		w.start = len(w.data)
	}
}

// End finishes the current file. Its blocks are filled in later: the reference
// may be copied at once, but used or encoded only after Flush has succeeded.
func (w *Writer) End() File {
	w.addExtent()
	f := w.file
	f.Sum, f.Replicas = w.hash.Sum128().Bytes(), w.options.Replicas
	if f.Size > int64(w.packLimit()) {
		w.send()
	}
	w.Drop()
	return f
}

// Drop forgets what has been written of the current file.
func (w *Writer) Drop() {
	w.data, w.file = w.data[:w.start], File{}
	w.hash.Reset()
}

// Flush, between files, makes those ended so far durable.
func (w *Writer) Flush() error {
	w.send()
	w.sending.Wait()
	return context.Cause(w.ctx)
}

// Close abandons whatever has not been flushed.
func (w *Writer) Close() {
	w.cancel(nil)
	w.sending.Wait()
}

// send starts the current block on its way, and waits for a free buffer.
func (w *Writer) send() {
	if len(w.data) == 0 {
		return
	}
	block, data := w.block, w.data
	w.sending.Go(func() {
		if err := w.store(block, data); err != nil {
			w.cancel(err)
		}
		w.spare <- data[:0]
	})
	w.block, w.data, w.start = new(Block), nil, 0
	if w.buffers > 0 && len(w.spare) == 0 {
		w.buffers--
	} else {
		w.data = <-w.spare
	}
}

func (w *Writer) store(b *Block, data []byte) (err error) {
	journal := w.options.Journal
	var content Sum
	if journal != nil {
		content = xxh3.Hash128(data).Bytes()
		if sent, ok := journal.Find(w.ctx, content); ok {
			*b = sent
			return nil
		}
	}
	err = w.stores.store(w.ctx, b, data, w.options.Lease, w.options.Replicas)
	if err == nil && journal != nil {
		err = journal.Add(content, *b)
	}
	return err
}

// store makes a new block of data, which it overwrites, and describes it in b.
func (s *Stores) store(ctx context.Context, b *Block, data []byte, lease string, replicas int) (err error) {
	b.ID, b.Size = newID(dataKind, lease), int64(len(data))
	b.Stores, err = s.Replicate(ctx, b.ID.Key(), encode(b.ID, data), replicas)
	return err
}
