package sorted

import (
	"context"
	"fmt"
	"sync"

	"github.com/cockroachdb/pebble/v2/objstorage"
)

const (
	// A cursor's reads begin at nearBytes and grow. If it gets a place among the
	// cache's streams they grow to farBytes, and so many are under way.
	nearBytes, farBytes = 32 << 10, 1 << 20
	farReads            = 3
	streamBytes         = (farReads + 1) * farBytes
)

// A window is what one get or cursor has read of a run, and is reading. Readers of
// segments are shared, so it reaches them as the context of each call.
type window struct {
	context.Context
	cancel context.CancelFunc // nil for a get, which reads only what it must
	cache  *Cache

	tail, nextTail *fetch   // the filter and index of the segment in hand, and of the next
	data           []*fetch // in the order of the file
	size           int64    // of the last of them
	last           *segment // that the cursor may read
	streams        bool
}

// A fetch is a read that may be under way.
type fetch struct {
	file   *file
	offset int64
	data   []byte
	done   sync.WaitGroup
	err    error
}

var farBuffers = sync.Pool{New: func() any { return new([farBytes]byte) }}

func newWindow(ctx context.Context, cache *Cache, segments []*segment) *window {
	w := &window{cache: cache}
	if w.Context, w.cancel = context.WithCancel(ctx); len(segments) > 0 {
		w.last = segments[len(segments)-1]
	}
	return w
}

type windowKey struct{}

func (w *window) Value(key any) any {
	if key == (windowKey{}) {
		return w
	}
	return w.Context.Value(key)
}

func (w *window) start(in *file, offset, size int64) *fetch {
	f := &fetch{file: in, offset: offset}
	if size == farBytes {
		f.data = farBuffers.Get().(*[farBytes]byte)[:]
	} else {
		f.data = make([]byte, size)
	}
	f.done.Go(func() { f.err = in.read(w.Context, f.data, offset) })
	return f
}

func (f *fetch) holds(in *file, offset int64) bool {
	return f != nil && f.file == in && offset >= f.offset && offset < f.offset+int64(len(f.data))
}

// copy fills as much of p as the fetch holds.
func (f *fetch) copy(p []byte, offset int64) (int, error) {
	f.done.Wait()
	return copy(p, f.data[offset-f.offset:]), f.err
}

func (f *fetch) free() {
	if f.done.Wait(); len(f.data) == farBytes {
		farBuffers.Put((*[farBytes]byte)(f.data))
	}
}

func (w *window) startTail(s *segment) *fetch { return w.start(s.file, s.offset+s.Data, s.Size-s.Data) }

// begin is told that a cursor begins a segment, and of those that follow it.
func (w *window) begin(following []*segment) {
	if w.tail, w.nextTail = w.nextTail, nil; w.streams && len(following) > 0 {
		w.nextTail = w.startTail(following[0])
	}
}

// read fills p from an offset in a segment.
func (w *window) read(s *segment, p []byte, offset int64) error {
	if offset < 0 || offset+int64(len(p)) > s.Size {
		return fmt.Errorf("a segment of %d bytes has no %d bytes at %d", s.Size, len(p), offset)
	}
	inTail := offset >= s.Data
	if offset += s.offset; inTail {
		if !w.tail.holds(s.file, offset) {
			w.tail = w.startTail(s)
		}
		_, err := w.tail.copy(p, offset)
		return err
	}
	if w.cancel == nil {
		return s.file.read(w.Context, p, offset)
	}
	for len(p) > 0 {
		n, err := w.reach(s.file, offset).copy(p, offset)
		if err != nil {
			return err
		}
		p, offset = p[n:], offset+int64(n)
	}
	return nil
}

// reach returns the fetch that holds an offset, and keeps those after it under way.
func (w *window) reach(in *file, offset int64) *fetch {
	for len(w.data) > 0 && !w.data[0].holds(in, offset) {
		w.data[0].free()
		w.data = w.data[1:]
	}
	end := in.end
	if w.last.file == in {
		end = max(w.last.offset+w.last.Data, offset+1)
	}
	for len(w.data) == 0 || w.streams && len(w.data) <= farReads {
		if n := len(w.data); n > 0 {
			offset = w.data[n-1].offset + int64(len(w.data[n-1].data))
		}
		if offset >= end {
			break
		}
		if w.size = min(max(4*w.size, nearBytes), farBytes); w.size > 4*nearBytes && !w.stream() {
			w.size = 4 * nearBytes
		}
		w.data = append(w.data, w.start(in, offset, min(w.size, end-offset)))
	}
	return w.data[0]
}

// stream reports whether the cursor may read far ahead.
func (w *window) stream() bool {
	if w.streams = w.streams || w.cache == nil; !w.streams {
		select {
		case w.cache.streams <- struct{}{}:
			w.streams = true
		default:
		}
	}
	return w.streams
}

// close returns when no read is under way.
func (w *window) close() {
	w.cancel()
	for _, f := range append(w.data, w.tail, w.nextTail) {
		if f != nil {
			f.free()
		}
	}
	if w.streams && w.cache != nil {
		<-w.cache.streams
	}
}

// readable is a segment as Pebble reads it.
type readable struct{ segment *segment }

func (r readable) ReadAt(ctx context.Context, p []byte, offset int64) error {
	return ctx.Value(windowKey{}).(*window).read(r.segment, p, offset)
}

func (r readable) NewReadHandle(objstorage.ReadBeforeSize) objstorage.ReadHandle { return r }
func (r readable) Size() int64                                                   { return r.segment.Size }
func (readable) Close() error                                                    { return nil }
func (readable) SetupForCompaction()                                             {}
func (readable) RecordCacheHit(context.Context, int64, int64)                    {}
