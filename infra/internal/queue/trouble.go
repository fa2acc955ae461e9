package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"example.com/drover/blocks"
)

// Causes of trouble. Anyone may read them at /readyz, so they hold no address or path.
const (
	unreachable = "NATS cannot be reached"
	refused     = "NATS refuses the credentials; check DROVER_NATS_URL and DROVER_NATS_CREDS"
	insecure    = "TLS with NATS fails; check DROVER_NATS_URL, DROVER_NATS_CA, DROVER_NATS_CERT and DROVER_NATS_KEY"
	noJetStream = "NATS has no JetStream; enable it, or, if a full disk has turned it off, make room and restart the server"
	diskFull    = "NATS's disk is full; make room and restart the server"
	ownDiskFull = "no space left on device, in the server's data folder; it goes on once there is room"
	unwritable  = "NATS cannot write to its disk, which may be full"
	overLimit   = "NATS's storage is full; raise max_file_store, or the account's limit"
	noMemory    = "NATS has no memory storage left; raise max_memory_store"
	tooFew      = "too few NATS servers are up, or have room, for the replicas; start more, or lower DROVER_NATS_REPLICAS"
	tooSmall    = "NATS's max_payload is too small; it must be at least its default of 1 MiB"
	silent      = "JetStream does not answer; most of its servers must be up, with room on their disks"
)

// byCode names the errors of JetStream's API.
var byCode = map[jetstream.ErrorCode]string{
	10002: overLimit, 10023: overLimit, 10047: overLimit, 10028: noMemory,
	10005: tooFew, 10074: tooFew,
	10039: noJetStream, 10076: noJetStream,
	10008: silent, 10118: silent,
}

// causeOf names an error of a call to JetStream, or returns "" if it is not NATS's.
func causeOf(err error) string {
	api, _ := errors.AsType[*jetstream.APIError](err)
	switch {
	case api != nil && (strings.Contains(api.Description, "no space left") || strings.Contains(api.Description, "quota exceeded")):
		return diskFull
	case api != nil && strings.Contains(api.Description, "error creating store"):
		return unwritable
	case api != nil && byCode[api.ErrorCode] != "":
		return byCode[api.ErrorCode]
	case conflicts(err):
		return ""
	case api != nil:
		return fmt.Sprintf("JetStream refuses with error %d; see the log", api.ErrorCode)
	case errors.Is(err, nats.ErrNoResponders):
		return noJetStream
	case errors.Is(err, nats.ErrMaxPayload):
		return tooSmall
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, nats.ErrTimeout), errors.Is(err, jetstream.ErrNoStreamResponse):
		return silent
	}
	return ""
}

// conflicts reports whether a write was refused since it expected the wrong sequence.
func conflicts(err error) bool {
	e, ok := errors.AsType[*jetstream.APIError](err)
	// The second code is that of a replicated stream.
	return ok && (e.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequence || e.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequenceConstant)
}

// An Outage is an error whose cause lies with NATS. It is a blocks.ErrKVOutage.
type Outage struct {
	cause string
	err   error
}

func (o *Outage) Error() string   { return fmt.Sprintf("%s (%v)", o.cause, o.err) }
func (o *Outage) Unwrap() []error { return []error{blocks.ErrKVOutage, o.err} }

// Lasting reports whether the outage needs an operator, and not just time.
func (o *Outage) Lasting() bool {
	return slices.Contains([]string{refused, insecure, noJetStream, diskFull, unwritable, overLimit, tooFew, tooSmall}, o.cause)
}

// troubles has what is wrong now, by the activity that found it.
type troubles struct {
	mu sync.Mutex
	of map[string]trouble
}

type trouble struct {
	cause string
	at    time.Time
}

const (
	connecting = "connect"
	// troubleLife is how long trouble is believed if its activity is not tried again.
	troubleLife = 3 * callTimeout
)

// Note takes the outcome of an activity, such as "write the journal", for
// Trouble and the log. It returns the error, as an *Outage if it is NATS's.
func (c *Conn) Note(activity string, err error) error {
	cause := causeOf(err)
	switch {
	case c.own != nil || err != nil && cause == "" && (c.nats.IsConnected() || errors.Is(err, context.Canceled)):
		return err
	case err != nil && !c.nats.IsConnected():
		return &Outage{c.Trouble(), err} // the connection's trouble has been logged
	}
	c.setTrouble(activity, cause, err)
	switch cause {
	case "":
		return nil
	case silent: // another activity may know why
		cause = cmp.Or(c.Trouble(), silent)
	}
	return &Outage{cause, err}
}

// setTrouble logs only changes.
func (c *Conn) setTrouble(activity, cause string, err error) {
	c.troubles.mu.Lock()
	defer c.troubles.mu.Unlock()
	switch cause {
	case c.troubles.of[activity].cause:
	case "":
		c.Log.Info("NATS works again", "to", activity)
	default:
		c.Log.Warn("waiting for NATS", "to", activity, "cause", cause, "error", err, "servers", c.hosts)
	}
	c.troubles.of[activity] = trouble{cause, time.Now()}
}

// noteConnection takes the reason why the connection was lost, or cannot be made.
func (c *Conn) noteConnection(_ *nats.Conn, err error) {
	if err == nil {
		return // it is being closed
	}
	cause := unreachable
	switch text := strings.ToLower(err.Error()); {
	case strings.Contains(text, "authorization"), strings.Contains(text, "authentication"):
		cause = refused
	case strings.Contains(text, "tls"), strings.Contains(text, "secure connection"):
		cause = insecure
	}
	c.troubles.mu.Lock()
	was := c.troubles.of[connecting]
	c.troubles.mu.Unlock()
	// One server that is down must not hide why the others refuse.
	if cause != unreachable || was.cause == "" || time.Since(was.at) > callTimeout {
		c.setTrouble(connecting, cause, err)
	}
}

// Trouble says what keeps this process from using NATS, or "".
func (c *Conn) Trouble() (cause string) {
	connected := c.nats.IsConnected()
	c.troubles.mu.Lock()
	defer c.troubles.mu.Unlock()
	if !connected {
		return cmp.Or(c.troubles.of[connecting].cause, unreachable)
	}
	for _, activity := range slices.Sorted(maps.Keys(c.troubles.of)) {
		t := c.troubles.of[activity]
		// Silence is the vaguest of causes.
		if activity != connecting && t.cause != "" && time.Since(t.at) < troubleLife && (cause == "" || cause == silent) {
			cause = t.cause
		}
	}
	return cause
}
