package executor

import (
	"context"
	"fmt"
	"sync"
	"time"

	"example.com/drover/functions/mr"
)

// Broadcasts holds what the attempts of one stage share through [mr.Broadcast].
// The zero value is empty. It is safe for concurrent use.
type Broadcasts struct {
	mu      sync.Mutex
	entries map[string]*broadcast
	waits   map[*engine]*broadcast
}

type broadcast struct {
	loader  *engine       // nil once the value is there
	ended   chan struct{} // closed when the load has ended, in any way
	attempt string        // that loaded it
	value   any
	bytes   int64
}

// waitTick is how often an attempt that waits for another's load shows progress.
// The loader answers for the time that it takes.
const waitTick = 50 * time.Millisecond

// Bytes returns the size of the values.
func (b *Broadcasts) Bytes() int64 { return b.sum(func(*broadcast) bool { return true }) }

// LoadedBy returns the size of the values that an attempt has loaded, and so has
// made room for in its own budget.
func (b *Broadcasts) LoadedBy(attempt string) int64 {
	return b.sum(func(v *broadcast) bool { return v.attempt == attempt })
}

// Empty reports whether there is no value, not even one of no size.
func (b *Broadcasts) Empty() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.entries) == 0
}

// Clear drops the values.
func (b *Broadcasts) Clear() {
	b.mu.Lock()
	defer b.mu.Unlock()
	clear(b.entries)
}

func (b *Broadcasts) sum(counts func(*broadcast) bool) (bytes int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, v := range b.entries {
		if counts(v) {
			bytes += v.bytes
		}
	}
	return bytes
}

func (e *engine) Broadcast(key string, load func() (any, int64, error)) (any, error) {
	b := e.host.Broadcasts()
	for e.ctx.Err() == nil {
		v, loader, blocked := b.claim(e, key)
		switch {
		case loader == nil:
			return v.value, nil
		case blocked && loader == e:
			return nil, mr.Fatal(fmt.Errorf("broadcast %q is needed by its own load", key))
		case blocked: // a copy of its own ends the deadlock
			value, _, err := e.load(load)
			return value, err
		case loader == e:
			return b.fill(e, key, v, load)
		}
		b.await(e, v, loader)
	}
	return nil, context.Cause(e.ctx)
}

// claim returns a key's entry and who is loading it: e, if nobody was. Blocked
// says that the load under way cannot end until e goes on.
func (b *Broadcasts) claim(e *engine, key string) (v *broadcast, loader *engine, blocked bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.entries == nil {
		b.entries, b.waits = map[string]*broadcast{}, map[*engine]*broadcast{}
	}
	// A loader that has been stopped may never return.
	if v = b.entries[key]; v == nil || v.loader != nil && v.loader.ctx.Err() != nil {
		v = &broadcast{loader: e, ended: make(chan struct{})}
		b.entries[key] = v
		return v, e, false
	}
	for next := v; next != nil && next.loader != nil; next = b.waits[next.loader] {
		if next.loader == e {
			return v, v.loader, true
		}
	}
	if v.loader != nil {
		b.waits[e] = v
	}
	return v, v.loader, false
}

func (b *Broadcasts) await(e *engine, v *broadcast, loader *engine) {
	defer func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.waits, e)
	}()
	tick := time.NewTicker(waitTick)
	defer tick.Stop()
	for {
		select {
		case <-tick.C:
			e.progress()
			continue
		case <-v.ended:
		case <-loader.ctx.Done():
		case <-e.ctx.Done():
		}
		return
	}
}

// fill loads an entry, or removes it if load fails or panics.
func (b *Broadcasts) fill(e *engine, key string, v *broadcast, load func() (any, int64, error)) (value any, err error) {
	var bytes int64
	loaded := false
	defer func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		if loaded {
			v.attempt, v.value, v.bytes = e.Info.Attempt, value, bytes
		} else if b.entries[key] == v {
			delete(b.entries, key)
		}
		v.loader = nil
		close(v.ended)
	}()
	value, bytes, err = e.load(load)
	loaded = err == nil
	return value, err
}

// load makes a value, and room for it in the attempt's budget.
func (e *engine) load(load func() (any, int64, error)) (any, int64, error) {
	before := e.reserved
	value, bytes, err := load()
	if err == nil { // a value built from a read that was cut short is not to be trusted
		err = context.Cause(e.ctx)
	}
	if err != nil {
		return nil, 0, err
	}
	bytes = max(bytes, 0)
	e.reserved, e.shared = min(e.reserved, before), e.shared+bytes
	e.squeeze()
	return value, bytes, nil
}
