package blocks

import (
	"context"
	"io"
	"slices"
	"sync"
)

// Packed files are read a page at a time, so that neighbours share a GET.
const (
	pageSize    = 1 << 20
	smallFile   = pageSize / 4
	cachedPages = 16
	// CacheBytes is about what a process keeps of them.
	CacheBytes = cachedPages * pageSize
)

type page struct {
	id    ID
	index int64
	once  sync.Once
	data  []byte
	err   error
}

// A pageCache holds the pages used last. Blocks never change, so none goes stale.
type pageCache struct {
	mu    sync.Mutex
	pages []*page // the latest first
}

func (c *pageCache) get(id ID, index int64, load func() ([]byte, error)) ([]byte, error) {
	c.mu.Lock()
	p := &page{id: id, index: index}
	if i := slices.IndexFunc(c.pages, func(p *page) bool { return p.id == id && p.index == index }); i >= 0 {
		p = c.pages[i]
		c.pages = slices.Delete(c.pages, i, i+1)
	}
	c.pages = slices.Insert(c.pages[:min(len(c.pages), cachedPages-1)], 0, p)
	c.mu.Unlock()

	mine := false
	p.once.Do(func() { mine = true; p.data, p.err = load() })
	if p.err == nil {
		return p.data, nil
	}
	if !mine {
		return load() // the failure may have been that of another caller's context
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pages = slices.DeleteFunc(c.pages, func(q *page) bool { return q == p })
	return nil, p.err
}

// readPaged returns a short range of a block. The caller must not change it.
func (s *Stores) readPaged(ctx context.Context, b *Block, from, to int64) ([]byte, error) {
	var out []byte
	for start := from / pageSize * pageSize; start < to; start += pageSize {
		end := min(start+pageSize, b.Size)
		data, err := s.pages.get(b.ID, start/pageSize, func() ([]byte, error) {
			data := make([]byte, end-start)
			_, err := io.ReadFull(&blockReader{ctx: ctx, stores: s, block: b, at: start, end: end}, data)
			return data, err
		})
		if err != nil {
			return nil, err
		}
		data = data[max(from, start)-start : min(to, end)-start]
		if out == nil {
			out = slices.Clip(data)
		} else {
			out = append(out, data...)
		}
	}
	return out, nil
}
