package worker

import (
	"slices"
	"sync"

	"example.com/drover/runtime/task"
)

// keptBlobBytes bounds the stored size of what a blobCache holds beside its newest entry.
const keptBlobBytes = 16 << 20

// A blobCache spares each task of a stage fetching and decoding the same blobs.
type blobCache[T any] struct {
	mu      sync.Mutex
	entries []cached[T] // the newest last
	bytes   int64
}

type cached[T any] struct {
	blob  task.Blob
	value T
}

func (c *blobCache[T]) get(b task.Blob, load func() (T, error)) (value T, err error) {
	if b.IsZero() {
		return value, nil
	}
	c.mu.Lock()
	i := slices.IndexFunc(c.entries, func(e cached[T]) bool { return e.blob.Key == b.Key && e.blob.Offset == b.Offset })
	if i >= 0 {
		value = c.entries[i].value
	}
	c.mu.Unlock()
	if i >= 0 {
		return value, nil
	}
	if value, err = load(); err != nil || b.Key == "" {
		return value, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.bytes > keptBlobBytes || len(c.entries) >= 64 {
		c.bytes -= c.entries[0].blob.Size
		c.entries = slices.Delete(c.entries, 0, 1)
	}
	c.entries, c.bytes = append(c.entries, cached[T]{b, value}), c.bytes+b.Size
	return value, nil
}
