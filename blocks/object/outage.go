package object

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"syscall"
	"time"
)

// ErrUnavailable marks an outage: trouble with storage that may pass by itself.
var ErrUnavailable = errors.New("storage is unavailable")

// ErrCutShort is how MinIO usually answers a write during which its drive fills.
var ErrCutShort = Busy(errors.New("it could not take the whole object, and may be full"))

type outage struct {
	error
	busy bool
}

func (outage) Is(target error) bool { return target == ErrUnavailable }
func (o outage) Unwrap() error      { return o.error }

// Silent marks err as an outage in which a server gives no answer.
func Silent(err error) error { return outage{err, false} }

// Busy marks err as an outage in which a server asks to be called later.
func Busy(err error) error { return outage{err, true} }

// IsBusy reports whether err is an outage in which the server has answered.
func IsBusy(err error) bool {
	o, _ := errors.AsType[outage](err)
	return o.busy
}

// IsFull reports whether err is a lack of space, on a disk or a server.
func IsFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }

type full struct{ error }

func (full) Is(target error) bool { return target == syscall.ENOSPC }

// Opaque hides what err wraps, which a caller might take for a missing file or
// the end of its data. An outage stays one, and so does a lack of space.
func Opaque(err error) error {
	hidden := errors.New(err.Error())
	if o, ok := errors.AsType[outage](err); ok {
		return outage{hidden, o.busy}
	} else if IsFull(err) {
		return full{hidden}
	}
	return hidden
}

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

const firstPause, longestPause = 50 * time.Millisecond, 2 * time.Second

// Persist repeats a request for as long as it meets an outage and ctx has patience.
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
	for began, pause := time.Now(), firstPause; w.bears(err, time.Since(began)); pause = min(2*pause, longestPause) {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pause/2 + rand.N(pause/2)): // apart, lest all callers return together
		}
		err = request()
	}
	return err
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
