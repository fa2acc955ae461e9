package worker

import (
	"context"
	"sync"
	"time"

	"example.com/drover/blocks/object"
)

// outageBeats is how long an attempt waits for storage and keeps its work. Then
// the coordinator takes over the wait, since another worker may fare better.
const outageBeats = 30

// An outage is what an attempt is waiting for, if anything.
type outage struct {
	mu    sync.Mutex
	cause string
	since time.Time
}

// bearOutages returns a context for the attempt's requests to storage.
func (w *worker) bearOutages(ctx context.Context, a *attempt) context.Context {
	limit := outageBeats * w.Heartbeat
	if timeout := a.task.Stage.Timeout; timeout > 0 {
		limit = min(limit, timeout)
	}
	return object.WithPatience(ctx, object.Patience{Silent: limit, Busy: limit, Notify: func(err error) {
		a.progress()
		if a.outage.note(err) {
			a.log.write([]byte("waiting for storage: " + err.Error() + "\n"))
		}
	}})
}

// note takes a failure that is being waited out, or nil at the wait's end. It
// reports whether a wait begins.
func (o *outage) note(err error) (begins bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if err == nil {
		o.cause = ""
		return false
	}
	if begins = o.cause == ""; begins {
		o.since = time.Now()
	}
	o.cause = oneLine(err.Error())
	return begins
}

// state returns the cause of the present wait and its length, or "" and 0.
func (o *outage) state() (cause string, waited time.Duration) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.cause == "" {
		return "", 0
	}
	return o.cause, time.Since(o.since)
}
