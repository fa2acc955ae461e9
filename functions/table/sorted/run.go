package sorted

import (
	"context"
	"slices"
	"sort"
	"strings"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable"

	"example.com/drover/functions/table/cells"
	"example.com/drover/functions/table/column"
)

// A Source fills p with the bytes of a file at an offset. It may be called at once.
type Source func(ctx context.Context, p []byte, offset int64) error

// A Cache holds the blocks, filters and indexes that were read last, and bounds reading ahead.
type Cache struct {
	options  sstable.ReaderOptions
	segments atomic.Uint64
	streams  chan struct{} // a place for each cursor that reads far ahead
}

// NewCache returns a cache that takes about so many bytes at most.
func NewCache(bytes int64) *Cache {
	streams := max(bytes/8/streamBytes, 1)
	c := &Cache{streams: make(chan struct{}, streams)}
	c.options.CacheOpts.CacheHandle = pebble.NewCache(bytes - bytes/8).NewHandle()
	return c
}

// A stored run is a [Layer] in files.
type stored struct {
	time     int64
	cache    *Cache // or nil
	segments []*segment
}

// A segment is opened when it is first read.
type segment struct {
	Segment
	file   *file
	offset int64 // in it
	reader atomic.Pointer[sstable.Reader]
}

type file struct {
	read Source
	end  int64 // of its segments
}

// Open returns a run as a layer, at no cost. The cache may be nil.
func (r Run) Open(open func(File) Source, cache *Cache) Layer {
	run := &stored{time: r.Time, cache: cache}
	for _, f := range r.Files {
		in := &file{read: open(f)}
		for _, s := range f.Segments {
			run.segments = append(run.segments, &segment{Segment: s, file: in, offset: in.end})
			in.end += s.Size
		}
	}
	return run
}

func (r *stored) Time() int64 { return r.time }

// from returns the segments that may hold a key or later ones.
func (r *stored) from(key string) []*segment {
	return r.segments[sort.Search(len(r.segments), func(i int) bool { return r.segments[i].Last >= key }):]
}

// holder returns the segment that may hold a key, or nil.
func (r *stored) holder(key string) *segment {
	if rest := r.from(key); len(rest) > 0 && rest[0].First <= key {
		return rest[0]
	}
	return nil
}

// number gives a segment its name in the cache, whose type Pebble keeps to itself.
func number[T ~uint64](name *T, n uint64) { *name = T(n) }

func (r *stored) iterator(w *window, s *segment, o sstable.IterOptions) (sstable.Iterator, error) {
	reader := s.reader.Load()
	if reader == nil {
		var options sstable.ReaderOptions
		if r.cache != nil {
			options = r.cache.options
			number(&options.CacheOpts.FileNum, r.cache.segments.Add(1))
		}
		options.Filters = map[string]sstable.FilterPolicy{filter.Name(): filter}
		var err error
		if reader, err = sstable.NewReader(w, readable{s}, options); err != nil {
			return nil, err
		}
		if !s.reader.CompareAndSwap(nil, reader) {
			reader = s.reader.Load()
		}
	}
	return reader.NewPointIter(w, o)
}

func (r *stored) Get(ctx context.Context, key string) (row string, err error) {
	s := r.holder(key)
	if s == nil {
		return "", nil
	}
	it, err := r.iterator(&window{Context: ctx}, s, sstable.IterOptions{FilterBlockSizeLimit: sstable.AlwaysUseFilterBlock})
	if err != nil {
		return "", err
	}
	if kv := it.SeekPrefixGE(column.Lend(key), column.Lend(key), 0); kv != nil && string(kv.K.UserKey) == key {
		row = string(kv.InPlaceValue())
	}
	return row, it.Close()
}

func (r *stored) Cursor(ctx context.Context, keys cells.Range) Cursor {
	segments := r.from(keys.From)
	if keys.To != "" {
		n, _ := slices.BinarySearchFunc(segments, keys.To, func(s *segment, key string) int { return strings.Compare(s.First, key) })
		segments = segments[:n]
	}
	return &runCursor{run: r, keys: keys, segments: segments, window: newWindow(ctx, r.cache, segments)}
}

type runCursor struct {
	run      *stored
	keys     cells.Range
	segments []*segment // those not yet begun
	window   *window
	it       sstable.Iterator
	pool     *sstable.BufferPool // once it is past its first segment, so that a long scan spares the cache
	err      error
}

func (c *runCursor) Next() (key, row string, ok bool) {
	if c.it != nil {
		if kv := c.it.Next(); kv != nil {
			return column.Borrow(kv.K.UserKey), column.Borrow(kv.InPlaceValue()), true
		}
	}
	for c.endSegment(); c.err == nil && len(c.segments) > 0; c.endSegment() {
		s := c.segments[0]
		if c.segments = c.segments[1:]; c.run.cache == nil {
			c.usePool()
		}
		o := sstable.IterOptions{FilterBlockSizeLimit: sstable.NeverUseFilterBlock}
		if o.Env.Block.BufferPool = c.pool; c.keys.Past(s.Last) {
			o.Upper = []byte(c.keys.To)
		}
		c.window.begin(c.segments)
		if c.it, c.err = c.run.iterator(c.window, s, o); c.err != nil {
			c.it = nil
		} else if kv := c.it.SeekGE([]byte(c.keys.From), 0); kv != nil {
			return column.Borrow(kv.K.UserKey), column.Borrow(kv.InPlaceValue()), true
		}
	}
	return "", "", false
}

func (c *runCursor) usePool() {
	if c.pool == nil {
		c.pool = new(sstable.BufferPool)
		c.pool.Init(4)
	}
}

func (c *runCursor) endSegment() {
	if c.it != nil {
		c.err, c.it = c.it.Close(), nil
		c.usePool()
	}
}

func (c *runCursor) Close() error {
	c.endSegment()
	c.window.close()
	return c.err
}
