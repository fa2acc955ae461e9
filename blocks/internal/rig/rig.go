// Package rig gives tests stores and a KV in memory, into which they inject faults.
package rig

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"example.com/drover/blocks"
	"example.com/drover/blocks/object"
)

// ErrDown is the error of a store that has been killed.
var ErrDown = errors.New("connection refused")

// A Hook runs before a call, such as "put", and fails it by returning an error.
type Hook func(ctx context.Context, call, key string) error

type hooked struct{ hook atomic.Pointer[Hook] }

// Inject sets the hook, or with nil removes it.
func (h *hooked) Inject(hook Hook) { h.hook.Store(&hook) }

// Kill makes every call fail.
func (h *hooked) Kill() { h.Inject(func(context.Context, string, string) error { return ErrDown }) }

// Freeze makes every call hang.
func (h *hooked) Freeze() {
	h.Inject(func(ctx context.Context, _, _ string) error { <-ctx.Done(); return ctx.Err() })
}

func (h *hooked) before(ctx context.Context, call, key string) error {
	if hook := h.hook.Load(); hook != nil && *hook != nil && ctx.Err() == nil {
		return (*hook)(ctx, call, key)
	}
	return ctx.Err()
}

// A Store is an object.Store. Its hook also sees each "read" of a body.
type Store struct {
	hooked
	Gets, Puts atomic.Int64

	mu      sync.Mutex
	objects map[string]stored
}

type stored struct {
	data []byte
	at   time.Time
}

// Sites returns stores s0, s1, ... on hosts h0, h1, ..., one for each letter of racks.
func Sites(racks string) (sites []object.Site) {
	for i, rack := range racks {
		sites = append(sites, object.Site{Name: fmt.Sprint("s", i), Host: fmt.Sprint("h", i), Rack: string(rack), Store: &Store{objects: map[string]stored{}}})
	}
	return sites
}

// Of returns the Store of a site.
func Of(site object.Site) *Store { return site.Store.(*Store) }

// Keys lists keys, past the hook.
func (s *Store) Keys(prefix string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return keys(s.objects, prefix)
}

func keys[V any](m map[string]V, prefix string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(m)), func(key string) bool { return !strings.HasPrefix(key, prefix) })
}

// Bytes returns a copy of an object, past the hook.
func (s *Store) Bytes(key string) []byte { return bytes.Clone(s.object(key).data) }

func (s *Store) object(key string) stored {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.objects[key]
}

// Set replaces an object, or with nil removes it, past the hook.
func (s *Store) Set(key string, data []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.objects[key] = (stored{bytes.Clone(data), time.Now()}); data == nil {
		delete(s.objects, key)
	}
}

// Flip changes one byte of an object.
func (s *Store) Flip(key string, at int) {
	data := s.Bytes(key)
	data[at] ^= 1
	s.Set(key, data)
}

// Put implements object.Store.
func (s *Store) Put(ctx context.Context, key string, data []byte) error {
	if err := s.before(ctx, "put", key); err != nil {
		return err
	}
	s.Puts.Add(1)
	s.Set(key, data)
	return nil
}

// Create is not used for blocks.
func (s *Store) Create(context.Context, string) (object.Writer, error) {
	return nil, errors.ErrUnsupported
}

// Get implements object.Store.
func (s *Store) Get(ctx context.Context, key string, r object.Range) (io.ReadCloser, error) {
	if err := s.before(ctx, "get", key); err != nil {
		return nil, err
	}
	s.Gets.Add(1)
	data := s.object(key).data
	if data == nil {
		return nil, object.ErrNotFound
	}
	if data = data[min(r.Offset, int64(len(data))):]; r.Length > 0 {
		data = data[:min(r.Length, int64(len(data)))]
	}
	return io.NopCloser(body{bytes.NewReader(data), func() error { return s.before(ctx, "read", key) }}), nil
}

type body struct {
	io.Reader
	before func() error
}

func (b body) Read(p []byte) (int, error) {
	if err := b.before(); err != nil {
		return 0, err
	}
	return b.Reader.Read(p)
}

// List implements object.Store.
func (s *Store) List(ctx context.Context, prefix string) iter.Seq2[object.Info, error] {
	return func(yield func(object.Info, error) bool) {
		if err := s.before(ctx, "list", prefix); err != nil {
			yield(object.Info{}, err)
			return
		}
		for _, key := range s.Keys(prefix) {
			if o := s.object(key); o.data != nil && !yield(object.Info{Key: key, Size: int64(len(o.data)), Modified: o.at}, nil) {
				return
			}
		}
	}
}

// Delete implements object.Store.
func (s *Store) Delete(ctx context.Context, keys ...string) error {
	for _, key := range keys {
		if err := s.before(ctx, "delete", key); err != nil {
			return err
		}
		s.Set(key, nil)
	}
	return nil
}

// A KV is a blocks.KV. The zero KV is empty.
type KV struct {
	hooked
	mu     sync.Mutex
	values map[string]value
}

type value struct {
	data     []byte
	revision uint64
}

// Backup returns a function that restores the KV to what it is now.
func (k *KV) Backup() (restore func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	saved := maps.Clone(k.values)
	return func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		k.values = maps.Clone(saved)
	}
}

// Get implements blocks.KV.
func (k *KV) Get(ctx context.Context, key string) ([]byte, uint64, error) {
	if err := k.before(ctx, "get", key); err != nil {
		return nil, 0, err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.values[key].data, k.values[key].revision, nil
}

// Swap implements blocks.KV.
func (k *KV) Swap(ctx context.Context, key string, data []byte, revision uint64) (uint64, error) {
	if err := k.before(ctx, "swap", key); err != nil {
		return 0, err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.values[key].revision != revision {
		return 0, blocks.ErrConflict
	}
	if k.values == nil {
		k.values = map[string]value{}
	}
	if k.values[key] = (value{data, rand.Uint64() | 1}); data == nil {
		delete(k.values, key)
	}
	return k.values[key].revision, nil
}

// Delete implements blocks.KV.
func (k *KV) Delete(ctx context.Context, key string, revision uint64) error {
	_, err := k.Swap(ctx, key, nil, revision)
	return err
}

// Keys implements blocks.KV.
func (k *KV) Keys(ctx context.Context, prefix string) ([]string, error) {
	if err := k.before(ctx, "keys", prefix); err != nil {
		return nil, err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	return keys(k.values, prefix), nil
}

// Noise returns bytes that depend only on the seed.
func Noise(seed uint64, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8), byte(seed >> 16)}).Read(data)
	return data
}

// Must panics on an error, which fails the test.
func Must[T any](v T, err error) T {
	Check(err)
	return v
}

// Check is Must for a call with no other result.
func Check(err error) {
	if err != nil {
		panic(err)
	}
}
