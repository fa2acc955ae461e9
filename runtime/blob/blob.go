// Package blob keeps the small and middling values that messages refer to.
package blob

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"example.com/drover/blocks"
	"example.com/drover/blocks/files"
	"example.com/drover/blocks/object"
	"example.com/drover/runtime/task"
)

// CachePrefix begins the keys of runs that outlive their job.
const CachePrefix = "cache/"

// JobPrefix begins every key of a job.
func JobPrefix(job string) string { return "jobs/" + job + "/" }

// JobOf returns the job that a key belongs to, if any does.
func JobOf(key string) (job string, ok bool) {
	rest, ok := strings.CutPrefix(key, "jobs/")
	job, _, _ = strings.Cut(rest, "/")
	return job, ok
}

// WorkPrefix begins the keys that a job no longer needs once it has succeeded.
func WorkPrefix(job string) string { return JobPrefix(job) + "work/" }

// KeepPrefix begins the keys of a job's logs and rejects.
func KeepPrefix(job string) string { return JobPrefix(job) + "keep/" }

// NewKey returns a key that has never been used.
func NewKey(prefix string) string { return prefix + strings.ToLower(rand.Text()) }

const replicas = 3

// Put returns data as a blob: inline if it has at most inline bytes, or else in
// a new object under prefix. An inline blob shares data's memory.
func Put(ctx context.Context, a *files.Access, prefix string, data []byte, inline int) (task.Blob, error) {
	if len(data) == 0 {
		return task.Blob{}, nil
	}
	if len(data) <= inline {
		return task.Blob{Data: data}, nil
	}
	b := task.Blob{Key: NewKey(prefix), Size: int64(len(data)), Sum: xxh3.Hash(data)}
	var err error
	b.Stores, err = a.Stores.Replicate(ctx, b.Key, data, replicas)
	return b, err
}

// Get returns a blob's bytes, which the caller must not change.
func Get(ctx context.Context, a *files.Access, b task.Blob) ([]byte, error) {
	if b.Size == 0 {
		return b.Data, nil
	}
	data := make([]byte, b.Size)
	if err := object.Persist(ctx, func() error { return fill(ctx, a, b, data) }); err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", b.Key, files.NoEOF(err))
	}
	return data, nil
}

// fill reads the first good copy. If there is none, and a store is away, that is the cause.
func fill(ctx context.Context, a *files.Access, b task.Blob, data []byte) error {
	failure := fmt.Errorf("its stores (%s) are not among this cluster's", strings.Join(b.Stores, ", "))
	for _, site := range a.Stores.Nearest(a.Stores.Named(b.Stores)) {
		err := ReadAt(ctx, a, site, b.Key, data, b.Offset)
		if err == nil && xxh3.Hash(data) == b.Sum {
			return nil
		} else if err == nil {
			err = fmt.Errorf("store %s: %w", site.Name, blocks.ErrCorrupt)
		}
		if !errors.Is(failure, object.ErrUnavailable) {
			failure = err
		}
	}
	return failure
}

// ReadAt fills p from an object on one store, unchecked.
func ReadAt(ctx context.Context, a *files.Access, site object.Site, key string, p []byte, offset int64) error {
	return a.Stores.Call(ctx, site, func(ctx context.Context) error {
		body, err := site.Get(ctx, key, object.Range{Offset: offset, Length: int64(len(p))})
		if err != nil {
			return err
		}
		defer func() { _ = body.Close() }()
		_, err = io.ReadFull(body, p)
		return err
	})
}

// Decode reads a blob that holds the result of task.Encode.
func Decode(ctx context.Context, a *files.Access, b task.Blob, v any) error {
	data, err := Get(ctx, a, b)
	if err != nil {
		return err
	}
	return files.NoEOF(task.Decode(data, v))
}

// DeletePrefix removes the objects under a prefix from every store that
// answers, and returns their bytes. The error names the stores that do not.
func DeletePrefix(ctx context.Context, a *files.Access, prefix string) (int64, error) {
	var total atomic.Int64
	errs := a.Stores.Each(ctx, a.Stores.All(), func(ctx context.Context, site object.Site) error {
		bytes, err := Sweep(ctx, site, prefix, func(object.Info) bool { return false })
		total.Add(bytes)
		return err
	})
	return total.Load(), errors.Join(errs...)
}

// Size returns the bytes under a prefix, on the stores that answer.
func Size(ctx context.Context, a *files.Access, prefix string) int64 {
	var total atomic.Int64
	a.Stores.Each(ctx, a.Stores.All(), func(ctx context.Context, site object.Site) error {
		_, err := Sweep(ctx, site, prefix, func(info object.Info) bool { total.Add(info.Size); return true })
		return err
	})
	return total.Load()
}

// Sweep removes the objects under a prefix of one store, but for those to keep,
// and returns the bytes that it has freed.
func Sweep(ctx context.Context, site object.Site, prefix string, keep func(object.Info) bool) (freed int64, err error) {
	var keys []string
	var bytes int64
	flush := func() error {
		if len(keys) == 0 {
			return nil
		}
		err := site.Delete(ctx, keys...)
		if keys = keys[:0]; err == nil {
			freed = bytes
		}
		return err
	}
	for info, err := range site.List(ctx, prefix) {
		if err == nil && !keep(info) {
			if keys, bytes = append(keys, info.Key), bytes+info.Size; len(keys) == 1000 {
				err = flush()
			}
		}
		if err != nil {
			return freed, err
		}
	}
	err = flush()
	return freed, err
}
