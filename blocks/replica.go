package blocks

import (
	"bytes"
	"context"
	"io"
	"sync"

	"example.com/drover/blocks/object"
)

// WriteManifest stores a block of the namespace's own data on the record
// stores. It may overwrite data.
func (s *Stores) WriteManifest(ctx context.Context, id ID, data []byte, draining []string) error {
	plain := bytes.Clone(data)
	err := s.PutQuorum(ctx, s.RecordStores(draining), id.Key(), encode(id, data))
	if err == nil { // the next commit reads it
		_, _ = s.pages.get(id, 0, func() ([]byte, error) { return plain, nil })
	}
	return err
}

var manifestBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// ReadManifest returns what WriteManifest stored. The caller must not change it.
func (s *Stores) ReadManifest(ctx context.Context, id ID) ([]byte, error) {
	return s.pages.get(id, 0, func() ([]byte, error) {
		stored := manifestBuffers.Get().(*bytes.Buffer)
		defer manifestBuffers.Put(stored)
		if err := object.Persist(ctx, func() error { return s.readReplica(ctx, id, s.RecordStores(nil), stored) }); err != nil {
			return nil, err
		}
		return decode(stored.Bytes()), nil
	})
}

// readReplica fills buf with a whole, verified replica, as it is stored. It
// tries the likely stores first.
func (s *Stores) readReplica(ctx context.Context, id ID, likely []object.Site, buf *bytes.Buffer) error {
	search := search{stores: s, id: id, likely: likely}
	for {
		if err := search.next(ctx); err != nil {
			return err
		}
		stream, err := search.open(ctx, object.Range{})
		if err == nil {
			buf.Reset()
			err = load(stream, id, buf)
		}
		if err == nil {
			return nil
		}
		search.failed(ctx, err)
	}
}

// checkReplica reads one replica, and keeps none of it. It fails with ErrCorrupt or
// object.ErrNotFound if the store answers and has no good copy.
func (s *Stores) checkReplica(ctx context.Context, site object.Site, id ID) error {
	return s.Call(ctx, site, func(ctx context.Context) error {
		stream, err := openStream(ctx, site, id.Key(), object.Range{}, 4*s.config.Stall)
		if err != nil {
			return err
		}
		return load(stream, id, io.Discard)
	})
}

// load verifies a replica as it passes it on.
func load(s *stream, id ID, to io.Writer) error {
	defer s.close()
	return verify(id, io.TeeReader(io.LimitReader(s, StoredSize(MaxBlockSize)+1), to))
}

// salvage fills buf with a replica pieced together from the good chunks of
// damaged ones.
func (s *Stores) salvage(ctx context.Context, b *Block, buf *bytes.Buffer) error {
	buf.Reset()
	buf.Grow(int(StoredSize(b.Size)))
	data := buf.AvailableBuffer()[:b.Size]
	if _, err := io.ReadFull(&blockReader{ctx: ctx, stores: s, block: b, end: b.Size}, data); err != nil {
		return err
	}
	_, _ = buf.Write(encode(b.ID, data))
	return nil
}

// Has reports whether a store holds a replica of a block, going by its last byte.
func (s *Stores) Has(ctx context.Context, site object.Site, b Block) bool {
	stream, err := openStream(ctx, site, b.ID.Key(), object.Range{Offset: StoredSize(b.Size) - 1, Length: 1}, s.config.Stall)
	if err != nil {
		return false
	}
	defer stream.close()
	_, err = io.ReadFull(stream, make([]byte, 1))
	return err == nil
}
