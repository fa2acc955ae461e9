package dfs

import (
	"bytes"
	"context"
	"errors"
	"io"
)

// Small files are read ahead, a batch by each of several goroutines, which
// hides the wait for a cold disk or a far store.
const (
	readAhead      = 8
	readAheadFiles = 32
	readAheadBytes = 1 << 20
)

// prefetch returns the same sources, with the small ones already read.
func prefetch(ctx context.Context, sources Sources) Sources {
	type batch struct {
		sources []Source
		bytes   int64
		done    chan struct{}
	}
	load := func(b *batch) {
		defer close(b.done)
		for i, s := range b.sources {
			if s.Open != nil && s.Size >= 0 && s.Size <= readAheadBytes {
				b.sources[i].Open = readSmall(ctx, s)
			}
		}
	}
	return func(yield func(Source, error) bool) {
		var queue []*batch
		drain := func(keep int) bool {
			for ; len(queue) > keep; queue = queue[1:] {
				<-queue[0].done
				for _, s := range queue[0].sources {
					if !yield(s, nil) {
						return false
					}
				}
			}
			return true
		}
		next := &batch{done: make(chan struct{})}
		start := func() {
			go load(next)
			queue, next = append(queue, next), &batch{done: make(chan struct{})}
		}
		for s, err := range sources {
			if err != nil {
				yield(Source{}, err)
				return
			}
			next.sources, next.bytes = append(next.sources, s), next.bytes+s.Size
			if len(next.sources) == readAheadFiles || next.bytes >= readAheadBytes {
				if start(); !drain(readAhead) {
					return
				}
			}
		}
		start()
		drain(0)
	}
}

// readSmall reads a source into memory. One that has grown is left for later.
func readSmall(ctx context.Context, s Source) func(context.Context) (io.ReadCloser, error) {
	r, err := s.Open(ctx)
	data, n := make([]byte, s.Size+1), 0
	if err == nil {
		for err == nil && n < len(data) {
			var more int
			more, err = r.Read(data[n:])
			n += more
		}
		if err == io.EOF {
			err = nil
		}
		err = errors.Join(err, r.Close())
	}
	if n == len(data) {
		return s.Open
	}
	return func(context.Context) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data[:n])), err }
}
