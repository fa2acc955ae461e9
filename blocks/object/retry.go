package object

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"
)

// Patience says how long the requests under a context wait out an outage.
// Without it they fail at once.
type Patience struct {
	// Silent and Busy bound one wait, by the kind of outage.
	Silent, Busy time.Duration
	// Notify, if set, hears of each failure that is waited out, and of nil when no
	// request waits any more. Calls take turns.
	Notify func(error)
}

// Brief is the patience of someone who awaits an answer. It outlasts a restart,
// and soon tells of a wrong address.
var Brief = Patience{Silent: 5 * time.Second, Busy: time.Minute}

type waiter struct {
	Patience
	mu      sync.Mutex
	waiting int
	spent   bool // so that the layers above a request that gave up do not wait again
}

type waiterKey struct{}

// WithPatience returns a context for one piece of work. Once any of its requests
// has waited in vain, none waits again.
func WithPatience(ctx context.Context, p Patience) context.Context {
	return context.WithValue(ctx, waiterKey{}, &waiter{Patience: p})
}

const (
	firstPause, longestPause = 50 * time.Millisecond, 2 * time.Second
	quickTries               = 3
)

// Repeat makes a failed request again, after ever longer pauses, for as long as it is worth it.
func Repeat(ctx context.Context, err error, request func() error, worth func(error) bool) error {
	for pause := firstPause; worth(err); pause = min(2*pause, longestPause) {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pause/2 + rand.N(pause/2)): // apart, lest all callers return together
		}
		err = request()
	}
	return err
}

// Insist repeats a request that a busy moment or a dropped connection has spoilt.
// It soon gives up, and at once on a server that is dead or stalled, so it is for
// one store of several, whose caller has others to turn to.
func Insist(ctx context.Context, request func() error) error {
	tries := 0
	return Repeat(ctx, request(), request, func(err error) bool {
		o, _ := errors.AsType[outage](err)
		tries++
		return (o.busy || o.dropped) && tries < quickTries
	})
}

// Persist repeats a request for as long as it meets an outage and ctx has patience.
// It is for when no other store is left to turn to.
func Persist(ctx context.Context, request func() error) error {
	err := request()
	if err == nil {
		return nil
	}
	w, _ := ctx.Value(waiterKey{}).(*waiter)
	if w == nil || !errors.Is(err, ErrUnavailable) {
		return err
	}
	w.count(+1)
	defer w.count(-1)
	began := time.Now()
	return Repeat(ctx, err, request, func(err error) bool { return w.bears(err, time.Since(began)) })
}

func (w *waiter) count(change int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.waiting += change; w.waiting == 0 && !w.spent && w.Notify != nil {
		w.Notify(nil)
	}
}

// bears reports whether to try again.
func (w *waiter) bears(err error, waited time.Duration) bool {
	o, ok := errors.AsType[outage](err)
	if !ok {
		return false
	}
	limit := w.Silent
	if o.busy {
		limit = w.Busy
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.spent = w.spent || waited >= limit; !w.spent && w.Notify != nil {
		w.Notify(err)
	}
	return !w.spent
}
