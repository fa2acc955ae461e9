// Package shuffle stores what attempts emit: one indexed, checksummed object
// for each attempt, which docs/formats.md describes.
package shuffle

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"

	"example.com/drover/blocks"
	"example.com/drover/blocks/object"
	"example.com/drover/functions/mr"
)

const (
	frameBytes   = 64 << 10 // of a partition, under one checksum
	sumBytes     = 8
	magic        = "DRN1"
	trailerBytes = 8 + len(magic) // the index's length, and the magic
)

var errDamaged = errors.New("it is damaged")

// A span is where one partition lies in a run.
type span struct {
	number       int
	offset, size int64
	sums         []byte // one for each frame
}

func frames(size int64) int64 { return (size + frameBytes - 1) / frameBytes }

// find looks partitions up in an index that has been verified. It leaves out the empty ones.
func find(index []byte, partitions mr.Range) (spans []span) {
	var offset int64
	for len(index) > 0 {
		number, a := binary.Uvarint(index)
		if int(number) >= partitions.To {
			break
		}
		size, b := binary.Uvarint(index[a:])
		index = index[a+b:]
		n := frames(int64(size)) * sumBytes
		if int(number) >= partitions.From {
			spans = append(spans, span{int(number), offset, int64(size), bytes.Clone(index[:n])})
		}
		index, offset = index[n:], offset+int64(size)
	}
	return spans
}

// A link is a stream to or from a store, which is cut if the store stalls.
type link struct {
	stores *blocks.Stores
	site   object.Site
	outer  context.Context
	ctx    context.Context // of the stream
	cut    context.CancelFunc
}

func newLink(ctx context.Context, stores *blocks.Stores, site object.Site) *link {
	l := &link{stores: stores, site: site, outer: ctx}
	l.ctx, l.cut = context.WithCancel(ctx)
	return l
}

// do runs one step of the stream.
func (l *link) do(step func() error) error {
	return l.stores.Call(l.outer, l.site, func(watched context.Context) error {
		defer context.AfterFunc(watched, l.cut)()
		return step()
	})
}
