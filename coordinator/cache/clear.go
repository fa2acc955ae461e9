package cache

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"example.com/drover/blocks"
	"example.com/drover/blocks/object"
	"example.com/drover/coordinator/api"
	"example.com/drover/runtime/blob"
)

// clockGrain allows for stores that round the times of objects down.
const clockGrain = 2 * time.Second

// Size describes the cache.
func (c *Cache) Size(ctx context.Context) (api.Cache, error) {
	size, _, err := c.sweep(ctx, func(object.Info) bool { return true })
	if err == nil {
		var all []entry
		all, err = c.entries(ctx)
		size.Entries = len(all)
	}
	return size, err
}

// Clear empties the cache, objects first, which needs no room. It spares what has
// been written since a time, unless that is zero: a job that has run since then
// computes again what it had found here, but only once, however often it is cleared.
func (c *Cache) Clear(ctx context.Context, running time.Time) (api.Cache, error) {
	left, spared, failure := c.sweep(ctx, func(info object.Info) bool {
		return !running.IsZero() && info.Modified.After(running.Add(-clockGrain))
	})
	all, err := c.entries(ctx)
	if err != nil {
		return left, err
	}
	var cost int64
	for _, e := range all {
		if !spared[e.Result.Output.Key] {
			if err = c.KV.Delete(ctx, e.key, e.revision); err == nil {
				continue
			} else if !errors.Is(err, blocks.ErrConflict) {
				return left, err
			}
		}
		left.Entries, cost = left.Entries+1, cost+e.cost()
	}
	_ = c.changeTally(ctx, func(int64) int64 { return cost }) // one that is too high costs a trim
	return left, failure
}

// sweep measures the objects that it is to keep, returns their keys, and deletes the rest.
func (c *Cache) sweep(ctx context.Context, keep func(object.Info) bool) (size api.Cache, kept map[string]bool, err error) {
	size.Limit, kept = c.Limit, map[string]bool{}
	var mu sync.Mutex
	errs := c.Stores.Each(ctx, c.Stores.All(), func(ctx context.Context, site object.Site) error {
		freed, err := blob.Sweep(ctx, site, blob.CachePrefix, func(info object.Info) bool {
			mu.Lock()
			defer mu.Unlock()
			if keep(info) {
				size.Bytes, kept[info.Key] = size.Bytes+info.Size, true
			}
			return kept[info.Key]
		})
		mu.Lock()
		defer mu.Unlock()
		size.Freed += freed
		return err
	})
	return size, kept, cmp.Or(errs...)
}
