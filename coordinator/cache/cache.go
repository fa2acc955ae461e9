// Package cache keeps the results of pure tasks under their fingerprints. An
// entry may be lost at any time, and so may its object: the task then runs again.
// A part of a step's output is not kept twice: its entry says where it was written.
package cache

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/drover/blocks"
	"example.com/drover/coordinator/internal/job"
	"example.com/drover/runtime/task"
)

// MaxEntries is how many tasks of one stage may be cached.
const MaxEntries = 100_000

const (
	version     = 1
	entryPrefix = "cache.entry."
	// tallyKey holds the bytes kept since the last trim, which spares most jobs a trim.
	tallyKey = "cache.tally"
	// minCost limits the number of entries, and pays for the index.
	minCost = 64 << 10
	// useGrain is how stale an entry's time of use may be, which spares most hits a write.
	useGrain = 10 * time.Minute
	parallel = 256
)

// A Cache is an index, in a KV, of runs on the stores.
type Cache struct {
	KV     blocks.KV
	Stores *blocks.Stores
	Limit  int64 // bytes
	// Build names the source of the coordinator, and so of every worker whose results it accepts.
	Build func() string
}

type entry struct {
	Version int        `json:"version"`
	Result  job.Result `json:"result"`
	Used    job.Time   `json:"used"`

	key      string
	revision uint64
}

func (e *entry) cost() int64 { return max(e.Result.Output.Size, minCost) }

// load returns an entry, with Version 0 if there is none that can be used.
func (c *Cache) load(ctx context.Context, key string) (e entry, err error) {
	data, revision, err := c.KV.Get(ctx, key)
	if revision != 0 && (task.Decode(data, &e) != nil || e.Version != version) {
		e = entry{}
	}
	e.key, e.revision = key, revision
	return e, err
}

func (c *Cache) store(ctx context.Context, e entry) error {
	e.Version, e.Used = version, job.At(time.Now())
	_, err := c.KV.Swap(ctx, e.key, task.Encode(e), e.revision)
	return err
}

// Find returns the result under each fingerprint, or nil. An empty fingerprint has none.
func (c *Cache) Find(ctx context.Context, fingerprints []string) []*job.Result {
	results := make([]*job.Result, len(fingerprints))
	var g errgroup.Group
	g.SetLimit(parallel)
	for i, fingerprint := range fingerprints {
		if fingerprint == "" {
			continue
		}
		g.Go(func() error {
			e, err := c.load(ctx, c.key(fingerprint))
			if store := e.Result.Output.Store; err != nil || e.Version == 0 || store != "" && !c.Stores.Alive(store) {
				return nil
			}
			results[i] = &e.Result
			if time.Since(e.Used.Time()) > useGrain {
				_ = c.store(ctx, e) // at worst the entry is dropped early
			}
			return nil
		})
	}
	_ = g.Wait()
	return results
}

// Keep stores results by fingerprint.
func (c *Cache) Keep(ctx context.Context, results map[string]job.Result) error {
	var added int64
	var g errgroup.Group
	g.SetLimit(parallel)
	for fingerprint, result := range results {
		added += (&entry{Result: result}).cost()
		g.Go(func() error {
			e, err := c.load(ctx, c.key(fingerprint))
			// The object of an entry that is replaced may be in use; the collector takes it later.
			if e.Result = result; err == nil {
				err = c.store(ctx, e)
			}
			if errors.Is(err, blocks.ErrConflict) {
				return nil
			}
			return err
		})
	}
	if err := g.Wait(); err != nil {
		return err
	}
	return c.changeTally(ctx, func(n int64) int64 { return n + added })
}

func (c *Cache) tally(ctx context.Context) (n int64, revision uint64, err error) {
	data, revision, err := c.KV.Get(ctx, tallyKey)
	if revision != 0 {
		err = task.Decode(data, &n)
	}
	return n, revision, err
}

func (c *Cache) changeTally(ctx context.Context, change func(int64) int64) error {
	for {
		n, revision, err := c.tally(ctx)
		if err == nil {
			_, err = c.KV.Swap(ctx, tallyKey, task.Encode(change(n)), revision)
		}
		if !errors.Is(err, blocks.ErrConflict) {
			return err
		}
	}
}

func (c *Cache) entries(ctx context.Context) (all []entry, err error) {
	keys, err := c.KV.Keys(ctx, entryPrefix)
	if err != nil {
		return nil, err
	}
	for _, key := range keys {
		e, err := c.load(ctx, key)
		if err != nil {
			return nil, err
		}
		if e.revision != 0 {
			all = append(all, e)
		}
	}
	return all, nil
}

// Objects returns the keys of the objects that the entries name.
func (c *Cache) Objects(ctx context.Context) (map[string]bool, error) {
	all, err := c.entries(ctx)
	keys := map[string]bool{}
	for _, e := range all {
		keys[e.Result.Output.Key] = true
	}
	return keys, err
}

// Trim drops the least recently used entries, if the cache is over its limit.
// It spares those that a job running since a time may be reading; zero spares none.
func (c *Cache) Trim(ctx context.Context, running time.Time) error {
	before, _, err := c.tally(ctx)
	if err != nil || before <= c.Limit {
		return err
	}
	all, err := c.entries(ctx)
	if err != nil {
		return err
	}
	var size int64
	for _, e := range all {
		size += e.cost()
	}
	slices.SortFunc(all, func(a, b entry) int { return cmp.Compare(a.Used, b.Used) })
	for _, e := range all {
		if size <= c.Limit-c.Limit/5 || !running.IsZero() && e.Used.Time().After(running.Add(-useGrain)) {
			break
		}
		if c.KV.Delete(ctx, e.key, e.revision) != nil {
			continue
		}
		size -= e.cost()
		if site, ok := c.Stores.Site(e.Result.Output.Store); ok {
			_ = site.Delete(ctx, e.Result.Output.Key) // or else the collector does
		}
	}
	return c.changeTally(ctx, func(n int64) int64 { return size + max(n-before, 0) })
}
