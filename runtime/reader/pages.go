package reader

import (
	"bytes"
	"context"
	"io"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"example.com/drover/blocks"
	"example.com/drover/runtime/input"
	"example.com/drover/runtime/internal/text"
)

const (
	// pageBytes is the chunk of a block, which is always fetched whole.
	pageBytes = 64 << 10
	// A range of up to pagedBytes is read by pages, since those at its ends are much of it.
	pagedBytes = 3 * pageBytes
	keptPages  = 96
)

// Pages keeps what the tasks that read one file would each fetch: its start, and the
// chunks that neighbouring small pieces share. The zero value is empty. It is safe for concurrent use.
type Pages struct {
	mu   sync.Mutex
	kept []*page // the latest last
}

type pageKey struct {
	name, identity string
	offset, length int64
}

type page struct {
	pageKey
	done chan struct{}
	data []byte // nil if it could not be fetched
}

type opener = func(offset, length int64) (io.ReadCloser, error)

// through returns an Open for the file of a piece that uses the pages.
func (c *Pages) through(ctx context.Context, p input.Piece, open opener) opener {
	name, identity := p.File.At.String(), p.File.Identity()
	if identity == "" || p.Offset == 0 && !p.Followed() {
		return open
	}
	aligned := p.File.Blocks != nil && !slices.ContainsFunc(p.File.Blocks.Extents, func(e blocks.Extent) bool { return (e.At-e.Offset)%pageBytes != 0 })
	return func(offset, length int64) (io.ReadCloser, error) {
		var keys []pageKey
		switch {
		case length == 0 || length > pagedBytes || !aligned && offset > 0:
			return open(offset, length)
		case !aligned:
			keys = []pageKey{{name, identity, 0, length}}
		default:
			for at := offset - offset%pageBytes; at < offset+length; at += pageBytes {
				keys = append(keys, pageKey{name, identity, at, min(pageBytes, p.File.Size-at)})
			}
		}
		parts := make([]io.Reader, len(keys))
		var fetching errgroup.Group
		for i, key := range keys {
			fetching.Go(func() error {
				data, err := c.get(ctx, key, open)
				if err == nil {
					parts[i] = bytes.NewReader(data[max(offset-key.offset, 0):min(offset+length-key.offset, key.length)])
				}
				return err
			})
		}
		if err := fetching.Wait(); err != nil {
			return nil, err
		}
		return io.NopCloser(io.MultiReader(parts...)), nil
	}
}

func (c *Pages) get(ctx context.Context, key pageKey, open opener) ([]byte, error) {
	p, mine := c.find(key)
	if !mine {
		select {
		case <-p.done:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
		if p.data != nil { // or else the failure may have been that of another task
			return p.data, nil
		}
	}
	data := make([]byte, key.length)
	err := text.ReadAt(open, data, key.offset)
	if mine {
		c.settle(p, data, err)
	}
	return data, err
}

// find returns a page, and whether the caller is to fetch it.
func (c *Pages) find(key pageKey) (p *page, mine bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := slices.IndexFunc(c.kept, func(p *page) bool { return p.pageKey == key })
	if mine = i < 0; !mine {
		p = c.kept[i]
		c.kept = slices.Delete(c.kept, i, i+1)
	} else if p = (&page{pageKey: key, done: make(chan struct{})}); len(c.kept) == keptPages {
		c.kept = slices.Delete(c.kept, 0, 1)
	}
	c.kept = append(c.kept, p)
	return p, mine
}

func (c *Pages) settle(p *page, data []byte, err error) {
	defer close(p.done)
	if err == nil {
		p.data = data
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.kept = slices.DeleteFunc(c.kept, func(other *page) bool { return other == p })
}
