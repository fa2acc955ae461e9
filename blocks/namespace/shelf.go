package namespace

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/google/uuid"

	"example.com/drover/blocks"
	"example.com/drover/blocks/tree"
)

// A shelf holds small named values of one kind, such as tokens. It hangs from the
// head beside the root, so it is committed, repaired and rebuilt as files are, but
// no path leads to it. Its index and each value are a manifest block.

// A Shelf is a shelf at one moment.
type Shelf struct {
	// ID changes whenever anything on the shelf does. It is zero for one never used.
	ID blocks.ID `cbor:"-"`

	Version int `cbor:"version"`
	// Values has the block of each value, by name. It must not be changed.
	Values map[string]blocks.ID `cbor:"values"`
}

// Shelf returns a shelf as it is now. If that is still known, it reads only the head.
func (n *Namespace) Shelf(ctx context.Context, kind string, known Shelf) (Shelf, error) {
	h, err := n.readable(ctx)
	if err != nil || h.Shelves[kind] == known.ID {
		return known, err
	}
	return n.shelf(ctx, h, kind)
}

func (n *Namespace) shelf(ctx context.Context, h head, kind string) (Shelf, error) {
	s := Shelf{ID: h.Shelves[kind], Version: formatVersion, Values: map[string]blocks.ID{}}
	if s.ID == (blocks.ID{}) {
		return s, nil
	}
	data, err := n.stores.ReadManifest(ctx, s.ID)
	if err == nil {
		err = decode(data, &s)
	}
	if err != nil {
		return Shelf{}, fmt.Errorf("reading the %s: %w", kind, err)
	}
	return s, nil
}

// Shelve replaces a value by what change makes of it, where nil is none. It calls change
// again whenever another commit gets in first. The operations, which must bring
// no new blocks, are part of the same commit.
func (n *Namespace) Shelve(ctx context.Context, kind, name string, change func(old []byte) ([]byte, error), ops ...Op) error {
	return n.update(ctx, "", uuid.NewString(), func(h *head, e *tree.Editor) error {
		s, err := n.shelf(ctx, *h, kind)
		var old []byte
		if id, ok := s.Values[name]; ok {
			old, err = n.stores.ReadManifest(ctx, id)
		}
		if err != nil {
			return err
		}
		value, err := change(old)
		if err == nil {
			err = n.transact(ctx, h, e, ops)
		}
		if err != nil || string(value) == string(old) {
			return err
		}
		written := make(chan error, 1)
		if id := blocks.NewManifestID(""); len(value) > 0 {
			s.Values[name] = id
			go func() { written <- n.stores.WriteManifest(ctx, id, value, h.Draining) }()
		} else {
			delete(s.Values, name)
			close(written)
		}
		shelves := map[string]blocks.ID{}
		maps.Copy(shelves, h.Shelves)
		shelves[kind], h.Shelves = blocks.NewManifestID(""), shelves
		return errors.Join(n.stores.WriteManifest(ctx, shelves[kind], blocks.Marshal(s), h.Draining), <-written)
	})
}

// markShelves reports the blocks of a head's shelves, as [tree.Marker.Mark] does a folder's.
func (n *Namespace) markShelves(ctx context.Context, m *tree.Marker, h head) error {
	for kind, id := range h.Shelves {
		m.Manifest(id)
		s, err := n.shelf(ctx, h, kind)
		if err != nil && (m.Broken == nil || ctx.Err() != nil) {
			return err
		} else if err != nil {
			m.Broken(kind, err)
		}
		for _, id := range s.Values {
			m.Manifest(id)
		}
	}
	return nil
}
