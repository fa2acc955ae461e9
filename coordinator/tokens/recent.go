package tokens

import (
	"context"
	"sync"
	"time"
)

// trustFor is how long a process goes by a record that it has read. A revocation
// waits as long before it answers, so no request after it finds the token good anywhere.
const trustFor = 500 * time.Millisecond

// A recent is a token's record as it was last read.
type recent struct {
	mu     sync.Mutex
	record *record
	asked  time.Time // before it was read
}

// find returns a token's record, or nil. One that is not good is always read
// anew, so that a token works everywhere as soon as it has been made.
func (k *Keyring) find(ctx context.Context, name string, good func(*record) bool) (*record, error) {
	if known, ok := k.recent.Load(name); ok {
		if r, err := k.refresh(ctx, known.(*recent)); err != nil || r != nil && good(r) {
			return r, err
		}
	}
	asked := time.Now()
	r, err := k.shelf.Get(ctx, name)
	if r != nil {
		k.recent.Store(name, &recent{record: r, asked: asked})
	}
	return r, err
}

// refresh lets one request read for all that wait.
func (k *Keyring) refresh(ctx context.Context, known *recent) (*record, error) {
	arrived := time.Now()
	known.mu.Lock()
	defer known.mu.Unlock()
	if arrived.Sub(known.asked) < trustFor {
		return known.record, nil
	}
	asked := time.Now()
	r, err := k.shelf.Get(ctx, known.record.Name)
	if r != nil {
		known.record, known.asked = r, asked
	}
	return r, err
}
