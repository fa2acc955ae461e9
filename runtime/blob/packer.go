package blob

import (
	"bytes"
	"context"

	"github.com/zeebo/xxh3"

	"example.com/drover/blocks/files"
	"example.com/drover/runtime/task"
)

const (
	packBytes = 4 << 20
	// maxInline leaves room in a message for what goes with a blob.
	maxInline = 128 << 10
)

// A Packer stores many blobs in few objects. It is for one goroutine.
type Packer struct {
	access *files.Access
	prefix string
	inline int // bytes that may still go inline
	blobs  []task.Blob
	pack   []byte
	stored int // blobs before this one are complete
}

// NewPacker returns a packer that keeps up to inline bytes, in all, inline.
func NewPacker(a *files.Access, prefix string, inline int) *Packer {
	return &Packer{access: a, prefix: prefix, inline: inline}
}

// Add copies data into the next blob.
func (p *Packer) Add(ctx context.Context, data []byte) error {
	if len(data) <= min(p.inline, maxInline) {
		p.inline -= len(data)
		p.blobs = append(p.blobs, task.Blob{Data: bytes.Clone(data)})
		return nil
	}
	p.blobs = append(p.blobs, task.Blob{Offset: int64(len(p.pack)), Size: int64(len(data)), Sum: xxh3.Hash(data)})
	if p.pack = append(p.pack, data...); len(p.pack) < packBytes {
		return nil
	}
	return p.flush(ctx)
}

func (p *Packer) flush(ctx context.Context) error {
	pack, err := Put(ctx, p.access, p.prefix, p.pack, 0)
	if err != nil {
		return err
	}
	for ; p.stored < len(p.blobs); p.stored++ {
		if b := &p.blobs[p.stored]; b.Size > 0 {
			b.Stores, b.Key = pack.Stores, pack.Key
		}
	}
	p.pack = p.pack[:0]
	return nil
}

// Finish stores what is left, and returns the blobs in the order of Add.
func (p *Packer) Finish(ctx context.Context) ([]task.Blob, error) {
	if err := p.flush(ctx); err != nil {
		return nil, err
	}
	return p.blobs, nil
}
