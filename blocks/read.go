package blocks

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"time"

	"example.com/drover/blocks/object"
)

// ErrUnreadable means that no store gave a good copy of a block.
var ErrUnreadable = errors.New("no good replica")

// Open reads a range of a file; a negative length means to the end. Every byte
// is verified before it is returned, and the reader moves to another replica at
// an error, a stall or a bad checksum. Errors carry the given name. Open itself
// contacts no store, and neighbouring small files share their reads.
func (s *Stores) Open(ctx context.Context, name string, f File, offset, length int64) io.ReadCloser {
	end := f.Size
	if length >= 0 && length < end-offset {
		end = offset + length
	}
	return &fileReader{ctx: ctx, stores: s, name: name, extents: f.Slice(offset, length).Extents, at: offset, end: end}
}

type fileReader struct {
	ctx     context.Context
	stores  *Stores
	name    string
	extents []Extent // not yet begun
	at, end int64
	block   blockReader
	err     error
}

func (r *fileReader) Read(p []byte) (n int, err error) {
	if r.err != nil {
		return 0, r.err
	}
	if r.at >= r.end {
		return 0, io.EOF
	}
	if r.block.done() {
		err = r.nextExtent()
	}
	if err == nil {
		n, err = r.block.Read(p)
		r.at += int64(n)
	}
	if err != nil {
		r.err = fmt.Errorf("%s: at byte %d: %w", r.name, r.at, err)
	}
	return n, r.err
}

func (r *fileReader) nextExtent() error {
	if len(r.extents) == 0 || r.extents[0].At > r.at {
		return errors.New("the reference does not cover this range")
	}
	e := r.extents[0]
	r.extents = r.extents[1:]
	from, to := e.Offset+r.at-e.At, e.Offset+min(e.Length, r.end-e.At)
	r.block = blockReader{ctx: r.ctx, stores: r.stores, block: e.Block, at: from, end: to, frame: r.block.frame}
	if e.Length <= smallFile && e.Packed() {
		// Damage elsewhere in the page must not cost this file, so after an
		// error its own chunks are tried.
		if data, err := r.stores.readPaged(r.ctx, e.Block, from, to); err == nil {
			r.block.ready, r.block.at = data, to
		}
	}
	return nil
}

func (r *fileReader) Close() error {
	r.block.hangUp()
	r.err = fs.ErrClosed
	return nil
}

// A blockReader reads a range of one block, from whichever replicas work.
type blockReader struct {
	ctx     context.Context
	stores  *Stores
	block   *Block
	at, end int64  // what is still to be fetched
	ready   []byte // verified, and not yet returned
	frame   []byte
	sums    *summer
	search  search
	stream  *stream
}

func (r *blockReader) done() bool { return len(r.ready) == 0 && r.at >= r.end }

func (r *blockReader) Read(p []byte) (int, error) {
	if r.done() {
		return 0, io.EOF
	}
	if len(r.ready) == 0 {
		// Whole chunks go straight to the caller, saving a copy.
		if r.at%chunkSize == 0 && len(p) >= frameSize {
			data, err := r.fetch(p)
			return len(data), err
		}
		if size := min(chunkSize, r.block.Size) + sumSize; int64(len(r.frame)) < size {
			r.frame = make([]byte, size)
		}
		var err error
		if r.ready, err = r.fetch(r.frame); err != nil {
			return 0, err
		}
	}
	n := copy(p, r.ready)
	r.ready = r.ready[n:]
	return n, nil
}

// fetch reads the next chunk into buf and returns the wanted part of it.
func (r *blockReader) fetch(buf []byte) (chunk []byte, err error) {
	if r.sums == nil {
		r.sums = newSummer(r.block.ID)
		r.search = search{stores: r.stores, id: r.block.ID, likely: r.stores.Named(r.block.Stores)}
	}
	err = object.Persist(r.ctx, func() error {
		r.search.restart()
		chunk, err = r.seek(buf)
		return err
	})
	return chunk, err
}

// seek tries every store for the next chunk: one that was bad at another chunk
// may be the only good one at this.
func (r *blockReader) seek(buf []byte) ([]byte, error) {
	index := r.at / chunkSize
	start := index * chunkSize
	frame := buf[:min(chunkSize, r.block.Size-start)+sumSize]
	for {
		var err error
		if r.stream == nil {
			if err := r.search.next(r.ctx); err != nil {
				return nil, err
			}
			stop := min(frameOffset(chunks(r.end)), StoredSize(r.block.Size))
			r.stream, err = r.search.open(r.ctx, object.Range{Offset: frameOffset(index), Length: stop - frameOffset(index)})
		}
		var chunk []byte
		if err == nil {
			_, err = io.ReadFull(r.stream, frame)
		}
		if err == nil {
			chunk, err = r.sums.open(frame, index, index == chunks(r.block.Size)-1)
		}
		if err != nil {
			r.hangUp()
			r.search.failed(r.ctx, err)
			continue
		}
		chunk = chunk[r.at-start : min(int64(len(chunk)), r.end-start)]
		if r.at += int64(len(chunk)); r.at >= r.end {
			r.hangUp()
		}
		return chunk, nil
	}
}

func (r *blockReader) hangUp() {
	if r.stream != nil {
		r.stream.close()
		r.stream = nil
	}
}

// A search goes through the stores for a block: the likely ones, then all the
// others, since replicas move; then once more, with more patience.
type search struct {
	stores  *Stores
	id      ID
	likely  []object.Site
	queue   []object.Site
	lists   int // how many queues have been begun
	site    object.Site
	failure error
	outage  error // of a likely store, which is worth waiting for
}

func (s *search) next(ctx context.Context) error {
	for len(s.queue) == 0 && s.lists < 4 {
		if s.lists++; s.lists%2 == 1 {
			s.queue = s.stores.Nearest(s.likely)
		} else {
			s.queue = slices.DeleteFunc(s.stores.Nearest(s.stores.sites), func(site object.Site) bool { return Holds(s.likely, site.Name) })
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if len(s.queue) == 0 && s.outage != nil {
		return fmt.Errorf("%w of block %s (%w)", ErrUnreadable, s.id, object.Opaque(s.outage))
	} else if len(s.queue) == 0 {
		// The cause is not wrapped: a lost block is not a missing file.
		return fmt.Errorf("%w of block %s (%v)", ErrUnreadable, s.id, s.failure)
	}
	s.site, s.queue = s.queue[0], s.queue[1:]
	return nil
}

func (s *search) restart() { s.queue, s.lists, s.failure, s.outage = nil, 0, nil, nil }

func (s *search) failed(ctx context.Context, err error) {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = fmt.Errorf("cut short: %w", ErrCorrupt)
	}
	if ctx.Err() == nil {
		s.stores.Observe(s.site.Name, err)
		s.stores.informer.note(ctx, Suspect{s.site.Name, s.id.Key()}, Holds(s.likely, s.site.Name), err)
	}
	if s.failure == nil || !errors.Is(err, object.ErrNotFound) {
		s.failure = fmt.Errorf("store %s: %w", s.site.Name, err)
	}
	if errors.Is(err, object.ErrUnavailable) && Holds(s.likely, s.site.Name) {
		s.outage = s.failure
	}
}

func (s *search) open(ctx context.Context, r object.Range) (*stream, error) {
	patience := s.stores.config.Stall
	if s.lists > 2 {
		patience *= 4
	}
	return openStream(ctx, s.site, s.id.Key(), r, patience)
}

// A stream is a GET that fails when the store keeps it waiting.
type stream struct {
	ctx      context.Context
	cancel   context.CancelCauseFunc
	body     io.ReadCloser
	timer    *time.Timer
	patience time.Duration
}

func openStream(ctx context.Context, site object.Site, key string, r object.Range, patience time.Duration) (*stream, error) {
	s := &stream{patience: patience}
	s.ctx, s.cancel = context.WithCancelCause(ctx)
	s.timer = time.AfterFunc(patience, func() { s.cancel(errStalled) })
	var err error
	s.body, err = site.Get(s.ctx, key, r)
	if err = s.settle(err); err != nil {
		s.cancel(nil)
		return nil, err
	}
	return s, nil
}

func (s *stream) Read(p []byte) (int, error) {
	s.timer.Reset(s.patience)
	n, err := s.body.Read(p)
	return n, s.settle(err)
}

func (s *stream) settle(err error) error {
	s.timer.Stop()
	if err != nil && s.ctx.Err() != nil {
		return context.Cause(s.ctx)
	}
	return err
}

func (s *stream) close() {
	_ = s.body.Close()
	s.cancel(nil)
}
