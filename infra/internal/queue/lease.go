package queue

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"example.com/drover/blocks"
)

const (
	leaseKey = "coordinator.lease"
	// leaseBeats is how long a lease may go unrenewed before another takes it.
	leaseBeats = 5
	vacant     = "-"
)

// A Lease is the lead among coordinators. Its holder rewrites a key at each
// heartbeat, and the others time the key's silence by their own clocks. It
// keeps leaders from overlapping; the journal's fence makes an overlap harmless.
type Lease struct {
	kv        blocks.KV
	heartbeat time.Duration
	id        string

	revision uint64    // the last seen
	since    time.Time // when it was first seen
}

// NewLease returns this process's handle on the lease in a KV.
func NewLease(kv blocks.KV, heartbeat time.Duration) *Lease {
	return &Lease{kv: kv, heartbeat: heartbeat, id: uuid.NewString()}
}

// Take implements coordinator.Lease.
func (l *Lease) Take(ctx context.Context) (context.Context, func(), error) {
	holder, revision, err := l.kv.Get(ctx, leaseKey)
	if err != nil {
		return nil, nil, err
	}
	if revision != l.revision {
		l.revision, l.since = revision, time.Now()
	}
	if revision != 0 && string(holder) != vacant && string(holder) != l.id && time.Since(l.since) < leaseBeats*l.heartbeat {
		return nil, nil, nil
	}
	if revision, err = l.kv.Swap(ctx, leaseKey, []byte(l.id), revision); errors.Is(err, blocks.ErrConflict) {
		return nil, nil, nil
	} else if err != nil {
		return nil, nil, err
	}

	held, lose := context.WithCancelCause(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for {
			select {
			case <-held.Done():
				return
			case <-time.After(l.heartbeat):
			}
			if revision, err = l.write(ctx, l.id, revision, leaseBeats-2); err != nil {
				lose(fmt.Errorf("lost the lease: %w", err))
			}
		}
	}()
	return held, func() {
		lose(nil)
		<-done
		if err == nil {
			_, _ = l.write(ctx, vacant, revision, 1) // spares the standby its wait
		}
	}, nil
}

// write outlives ctx, so that a coordinator that is stopping knows the revision to vacate.
func (l *Lease) write(ctx context.Context, holder string, revision uint64, beats time.Duration) (uint64, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), beats*l.heartbeat)
	defer cancel()
	return l.kv.Swap(ctx, leaseKey, []byte(holder), revision)
}
