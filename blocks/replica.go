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
	return s.PutQuorum(ctx, s.RecordStores(draining), id.Key(), encode(id, data))
}

var manifestBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// ReadManifest returns what WriteManifest stored. The caller must not change it.
func (s *Stores) ReadManifest(ctx context.Context, id ID) ([]byte, error) {
	return s.pages.get(id, 0, func() ([]byte, error) {
		stored := manifestBuffers.Get().(*bytes.Buffer)
		defer manifestBuffers.Put(stored)
		if err := s.ReadReplica(ctx, id, s.RecordStores(nil), stored); err != nil {
			return nil, err
		}
		data := make([]byte, 0, stored.Len())
		err := verify(id, stored.Bytes(), func(chunk []byte) { data = append(data, chunk...) })
		return data, err
	})
}

// ReadReplica fills buf with a whole, verified replica, as it is stored. It
// tries the likely stores first.
func (s *Stores) ReadReplica(ctx context.Context, id ID, likely []object.Site, buf *bytes.Buffer) error {
	return object.Persist(ctx, func() error { return s.readReplica(ctx, id, likely, buf) })
}

func (s *Stores) readReplica(ctx context.Context, id ID, likely []object.Site, buf *bytes.Buffer) error {
	search := search{stores: s, id: id, likely: likely}
	for {
		if err := search.next(ctx); err != nil {
			return err
		}
		stream, err := search.open(ctx, object.Range{})
		if err == nil {
			err = load(stream, id, buf)
		}
		if err == nil {
			return nil
		}
		search.failed(ctx, err)
	}
}

// CheckReplica reads one replica into buf. It fails with ErrCorrupt or
// object.ErrNotFound if the store answers and has no good copy.
func (s *Stores) CheckReplica(ctx context.Context, site object.Site, id ID, buf *bytes.Buffer) error {
	return s.Call(ctx, site, func(ctx context.Context) error {
		stream, err := openStream(ctx, site, id.Key(), object.Range{}, 4*s.config.Stall)
		if err != nil {
			return err
		}
		return load(stream, id, buf)
	})
}

func load(s *stream, id ID, buf *bytes.Buffer) error {
	defer s.close()
	buf.Reset()
	if _, err := buf.ReadFrom(io.LimitReader(s, StoredSize(MaxBlockSize)+1)); err != nil {
		return err
	}
	return verify(id, buf.Bytes(), func([]byte) {})
}

// Salvage fills buf with a replica pieced together from the good chunks of
// damaged ones.
func (s *Stores) Salvage(ctx context.Context, b *Block, buf *bytes.Buffer) error {
	data := make([]byte, b.Size, StoredSize(b.Size))
	if _, err := io.ReadFull(&blockReader{ctx: ctx, stores: s, block: b, end: b.Size}, data); err != nil {
		return err
	}
	*buf = *bytes.NewBuffer(encode(b.ID, data))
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
