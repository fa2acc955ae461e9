// Package shelf keeps what a server knows by name: tokens, functions and secrets.
//
// Values are part of the namespace, so they have its durability and come back with
// it in a rebuild. But they have no path: no token, listing, trash or job reaches them.
package shelf

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"example.com/drover/blocks"
	"example.com/drover/blocks/namespace"
	"example.com/drover/coordinator/api"
)

const (
	// MaxValues is the most values on one shelf.
	MaxValues = 100_000
	// MaxBytes is the size limit of one value.
	MaxBytes = 16 << 20

	parallelReads = 32
)

// A Shelf holds values of one type, as CBOR, which goes by json tags where there are no others.
// Every read is of the present, whichever process wrote last, and costs one read of the
// KV while nothing has changed. Readers share values, and must not change them.
// Its methods may be called at once.
type Shelf[T any] struct {
	ns      *namespace.Namespace
	kind    string
	version int

	mu     sync.Mutex
	index  namespace.Shelf
	values map[blocks.ID]*T // some of those in the index
}

type stored[T any] struct {
	Version int `cbor:"version"`
	Value   T   `cbor:"value"`
}

// New returns a handle on the shelf of a kind, such as "tokens". Values are written
// with a format version, and one with a later version is an error.
func New[T any](ns *namespace.Namespace, kind string, version int) *Shelf[T] {
	return &Shelf[T]{ns: ns, kind: kind, version: version, values: map[blocks.ID]*T{}}
}

// Get returns a value, or nil if there is none.
func (s *Shelf[T]) Get(ctx context.Context, name string) (value *T, err error) {
	err = s.read(ctx, func(index namespace.Shelf) (err error) {
		if id, ok := index.Values[name]; ok {
			value, err = s.load(ctx, name, id)
		}
		return err
	})
	return value, err
}

// All returns every value, in order of name. One that has not changed is the same pointer as before.
func (s *Shelf[T]) All(ctx context.Context) (values []*T, err error) {
	err = s.read(ctx, func(index namespace.Shelf) error {
		values = make([]*T, len(index.Values))
		var loading errgroup.Group
		loading.SetLimit(parallelReads)
		for i, name := range slices.Sorted(maps.Keys(index.Values)) {
			if values[i] = s.cached(index.Values[name]); values[i] == nil {
				loading.Go(func() (err error) {
					values[i], err = s.load(ctx, name, index.Values[name])
					return err
				})
			}
		}
		return loading.Wait()
	})
	return values, err
}

// Stamp returns what changes whenever anything on the shelf does.
func (s *Shelf[T]) Stamp(ctx context.Context) (blocks.ID, error) {
	index, err := s.present(ctx)
	return index.ID, err
}

// Update replaces a value by what change makes of it, where nil is none. Change owns
// what it is given, and is called again if another commit gets in first; its error is
// Update's. The operations on dfs:// take effect with the value, or neither does.
func (s *Shelf[T]) Update(ctx context.Context, name string, change func(old *T) (*T, error), ops ...namespace.Op) error {
	index, err := s.present(ctx)
	if err != nil {
		return err
	}
	return refusal(s.ns.Shelve(ctx, s.kind, name, func(data []byte) (_ []byte, err error) {
		var value *T
		if data != nil {
			value, err = s.decode(name, data)
		}
		if err == nil {
			value, err = change(value)
		}
		if err != nil || value == nil {
			return nil, err
		}
		if data == nil && len(index.Values) >= MaxValues {
			return nil, api.Errorf(api.Invalid, "", "there are already %d %s, which is the limit", MaxValues, s.kind)
		}
		if data = blocks.Marshal(stored[*T]{s.version, value}); len(data) > MaxBytes {
			return nil, api.Errorf(api.Invalid, "", "%s is larger than %s", name, api.Size(MaxBytes))
		}
		return data, nil
	}, ops...))
}

// read tries a second time if the shelf that it began on has been replaced and collected.
func (s *Shelf[T]) read(ctx context.Context, look func(namespace.Shelf) error) error {
	for last := false; ; last = true {
		index, err := s.present(ctx)
		if err == nil {
			err = look(index)
		}
		if last || !errors.Is(err, blocks.ErrUnreadable) {
			return err
		}
	}
}

func (s *Shelf[T]) present(ctx context.Context) (namespace.Shelf, error) {
	s.mu.Lock()
	known := s.index
	s.mu.Unlock()
	index, err := s.ns.Shelf(ctx, s.kind, known)
	if err != nil || index.ID == known.ID {
		return index, refusal(err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	kept := map[blocks.ID]*T{}
	for _, id := range index.Values {
		if value := s.values[id]; value != nil {
			kept[id] = value
		}
	}
	s.index, s.values = index, kept
	return index, nil
}

func (s *Shelf[T]) cached(id blocks.ID) *T {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.values[id]
}

func (s *Shelf[T]) load(ctx context.Context, name string, id blocks.ID) (*T, error) {
	if value := s.cached(id); value != nil {
		return value, nil
	}
	data, err := s.ns.Stores().ReadManifest(ctx, id)
	if err != nil {
		return nil, fmt.Errorf("reading %s among the %s: %w", name, s.kind, err)
	}
	value, err := s.decode(name, data)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.values[id] == nil {
		s.values[id] = value
	}
	return s.values[id], nil
}

func (s *Shelf[T]) decode(name string, data []byte) (*T, error) {
	var stamp struct {
		Version int `cbor:"version"`
	}
	if blocks.Unmarshal(data, &stamp) == nil && stamp.Version > s.version {
		return nil, fmt.Errorf("%s among the %s was written by a later release: format version %d", name, s.kind, stamp.Version)
	}
	var record stored[T]
	if err := blocks.Unmarshal(data, &record); err != nil {
		return nil, fmt.Errorf("reading %s among the %s: %w", name, s.kind, err)
	}
	return &record.Value, nil
}

// refusal makes an outage of the KV one that clients wait for.
func refusal(err error) error {
	if errors.Is(err, blocks.ErrKVOutage) {
		return api.Errorf(api.Unavailable, "", "%v", err)
	}
	return err
}
