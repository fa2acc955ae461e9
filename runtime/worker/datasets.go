package worker

import (
	"context"
	"slices"
	"sync"

	"example.com/drover/blocks/files"
	"example.com/drover/runtime/blob"
	"example.com/drover/runtime/task"
)

// keptDatasetBytes bounds the encoded size of what a datasetCache holds beside
// its newest entry.
const keptDatasetBytes = 16 << 20

// A datasetCache spares each task of a stage fetching the same lists of runs.
type datasetCache struct {
	mu      sync.Mutex
	entries []dataset // the newest last
	bytes   int64
}

type dataset struct {
	blob task.Blob
	runs []task.Run
}

func (c *datasetCache) get(ctx context.Context, a *files.Access, b task.Blob) (runs []task.Run, err error) {
	if b.IsZero() {
		return nil, nil
	}
	c.mu.Lock()
	if i := slices.IndexFunc(c.entries, func(d dataset) bool { return d.blob.Key == b.Key && d.blob.Offset == b.Offset }); i >= 0 {
		runs = c.entries[i].runs
	}
	c.mu.Unlock()
	if runs != nil {
		return runs, nil
	}
	if err := blob.Decode(ctx, a, b, &runs); err != nil || b.Key == "" {
		return runs, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.bytes > keptDatasetBytes || len(c.entries) >= 64 {
		c.bytes -= c.entries[0].blob.Size
		c.entries = slices.Delete(c.entries, 0, 1)
	}
	c.entries, c.bytes = append(c.entries, dataset{b, runs}), c.bytes+b.Size
	return runs, nil
}
