package files

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strings"
	"sync"

	"example.com/drover/blocks/object"
)

const (
	// shortListing is the most keys of a listing that is remembered: less than a page.
	shortListing = 999
	// memoKeys bounds a memo.
	memoKeys = 64 << 10
)

// A Memo remembers what buckets have said of their names, so that the steps of one
// submission, which look at the same few, pay each round trip once. It never
// forgets, and so must be short-lived. Its methods may be called at once.
type Memo struct {
	mu       sync.Mutex
	keys     int
	stats    map[memoKey]statAnswer
	listings map[memoKey][]object.Info // whole ones
}

type memoKey struct {
	bucket, key string
	shallow     bool
}

type statAnswer struct {
	info object.Info
	err  error
}

type memoContext struct{}

// WithMemo returns a context in which views of buckets go by a memo.
func WithMemo(ctx context.Context, m *Memo) context.Context {
	return context.WithValue(ctx, memoContext{}, m)
}

// MemoOf returns a context's memo, or else a new one.
func MemoOf(ctx context.Context) *Memo {
	if m, ok := ctx.Value(memoContext{}).(*Memo); ok {
		return m
	}
	return new(Memo)
}

// remembered returns a bucket as the context's memo has it, if there is one.
func remembered(ctx context.Context, name string, b object.Bucket) object.Bucket {
	if m, ok := ctx.Value(memoContext{}).(*Memo); ok {
		return memoBucket{b, name, m}
	}
	return b
}

type memoBucket struct {
	object.Bucket
	name string
	*Memo
}

func (b memoBucket) Stat(ctx context.Context, key string) (object.Info, error) {
	if listed, ok := b.under(key, true); ok && len(listed) > 0 && listed[0].Key == key {
		return listed[0], nil
	}
	b.mu.Lock()
	known, ok := b.stats[memoKey{b.name, key, false}]
	b.mu.Unlock()
	if ok {
		return known.info, known.err
	}
	info, err := b.Bucket.Stat(ctx, key)
	if err == nil || errors.Is(err, object.ErrNotFound) {
		b.note(1, func() { b.stats[memoKey{b.name, key, false}] = statAnswer{info, err} })
	}
	return info, err
}

func (b memoBucket) List(ctx context.Context, prefix string) iter.Seq2[object.Info, error] {
	return b.list(prefix, false, b.Bucket.List(ctx, prefix))
}

func (b memoBucket) ListShallow(ctx context.Context, prefix string) iter.Seq2[object.Info, error] {
	return b.list(prefix, true, b.Bucket.ListShallow(ctx, prefix))
}

// list reads a short listing to its end before it yields any, since its caller may not.
func (b memoBucket) list(prefix string, shallow bool, ask iter.Seq2[object.Info, error]) iter.Seq2[object.Info, error] {
	return func(yield func(object.Info, error) bool) {
		held, known := b.under(prefix, shallow)
		flush := func() (more bool) {
			return !slices.ContainsFunc(held, func(info object.Info) bool { return !yield(info, nil) })
		}
		if known {
			flush()
			return
		}
		long := false
		for info, err := range ask {
			switch {
			case !long && err == nil && len(held) < shortListing:
				held = append(held, info)
			case !long && !flush(), !yield(info, err), err != nil:
				return
			default:
				long = true
			}
		}
		if !long {
			b.note(1+len(held), func() { b.listings[memoKey{b.name, prefix, shallow}] = held })
			flush()
		}
	}
}

// under answers a listing from one of the same prefix, or of its folder. A listing with no folders is both shallow and deep.
func (b memoBucket) under(prefix string, shallow bool) (found []object.Info, ok bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	folder := prefix[:strings.LastIndexByte(prefix, '/')+1]
	for _, key := range []memoKey{{b.name, prefix, shallow}, {b.name, folder, shallow}, {b.name, folder, !shallow}} {
		all, ok := b.listings[key]
		found = nil
		for _, info := range all {
			if rest, within := strings.CutPrefix(info.Key, prefix); within {
				found, ok = append(found, info), ok && (key.shallow == shallow || !strings.Contains(rest, "/"))
			}
		}
		if ok {
			return found, true
		}
	}
	return nil, false
}

func (m *Memo) note(keys int, store func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.stats == nil {
		m.stats, m.listings = map[memoKey]statAnswer{}, map[memoKey][]object.Info{}
	}
	if m.keys += keys; m.keys <= memoKeys {
		store()
	}
}
