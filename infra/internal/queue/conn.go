// Package queue is Drover on NATS: the task lanes, the workers' reports, the job
// journal and the coordinators' lease.
//
// Lanes are in JetStream's memory, since the journal knows every task. Reports are on its disk; a worker's
// reports share a message, and so a sync, when they come faster than the disk. The stream echoes each
// stored message to the coordinator, which reads what it has missed at a gap and at each heartbeat. No
// consumer is involved, since an ordered one can stay for ever on a server that hangs.
package queue

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"example.com/drover/runtime/task"
)

// Streams and subjects. A task's subject ends in its posting, so that it can be withdrawn.
const (
	taskStream    = "DROVER_TASKS"
	reportStream  = "DROVER_REPORTS"
	journalStream = "DROVER_JOURNAL"

	taskSubjects   = "drover.tasks."
	reportSubject  = "drover.reports"
	echoSubject    = "drover.stored.reports"
	journalSubject = "drover.journal."
	beatSubject    = "drover.workers.beat"
	startSubject   = "drover.workers.start"
	orderSubjects  = "drover.orders."
	everyWorker    = "all"
)

// callTimeout bounds one request to JetStream.
const callTimeout = 4 * time.Second

// Options say how to use a NATS server.
type Options struct {
	Heartbeat time.Duration
	// Build names the program's source. Each build has lanes of its own.
	Build string
	// Replicas is the number of copies of each stream. With 0 it is three in a
	// NATS cluster, and otherwise one.
	Replicas int
	// Credentials is a .creds file, CA holds certificates to trust, and Cert and
	// Key are this client's. All are optional.
	Credentials, CA, Cert, Key string
	Log                        *slog.Logger
}

// A Conn is a connection to NATS.
type Conn struct {
	Options
	nats     *nats.Conn
	js       jetstream.JetStream
	hosts    string     // for the log
	own      *ownServer // nil unless it is embedded
	troubles troubles
	probing  atomic.Bool
	closed   chan struct{}
	close    func()
}

func newConn(o Options) *Conn {
	return &Conn{Options: o, troubles: troubles{of: map[string]trouble{}}, closed: make(chan struct{})}
}

// Dial returns a connection to NATS servers, given as URLs separated by commas.
// It fails only for wrong settings: it connects when it can, and again for ever.
func Dial(urls string, o Options) (c *Conn, err error) {
	c = newConn(o)
	if c.hosts, err = hostsOf(urls); err != nil {
		return nil, err
	}
	connected := func(*nats.Conn) { c.setTrouble(connecting, "", nil) }
	options := []nats.Option{
		nats.RetryOnFailedConnect(true), nats.IgnoreAuthErrorAbort(),
		nats.MaxReconnects(-1), nats.ReconnectWait(o.Heartbeat / 4), nats.Timeout(2 * time.Second),
		// A server that hangs must be left before its clients are taken for dead.
		nats.PingInterval(o.Heartbeat), nats.MaxPingsOutstanding(2),
		nats.DisconnectErrHandler(c.noteConnection), nats.ReconnectErrHandler(c.noteConnection),
		nats.ConnectHandler(connected), nats.ReconnectHandler(connected),
		nats.ClosedHandler(func(*nats.Conn) { close(c.closed) }),
	}
	if o.Credentials != "" {
		options = append(options, nats.UserCredentials(o.Credentials))
	}
	if o.CA != "" {
		options = append(options, nats.RootCAs(o.CA))
	}
	if o.Cert != "" || o.Key != "" {
		options = append(options, nats.ClientCert(o.Cert, o.Key))
	}
	if err := c.connect(urls, options...); err != nil {
		return nil, fmt.Errorf("cannot connect to NATS at %s: %w", c.hosts, err)
	}
	return c, nil
}

// hostsOf returns the servers' addresses without the secrets that URLs may hold.
func hostsOf(urls string) (string, error) {
	var hosts []string
	for text := range strings.SplitSeq(urls, ",") {
		if text = strings.TrimSpace(text); !strings.Contains(text, "://") {
			text = "nats://" + text
		}
		u, err := url.Parse(text)
		if err != nil || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
			return "", errors.New("DROVER_NATS_URL is not a list of URLs such as nats://USER:PASSWORD@HOST:4222; escape special characters with %")
		}
		hosts = append(hosts, u.Host)
	}
	return strings.Join(hosts, ", "), nil
}

func (c *Conn) connect(urls string, options ...nats.Option) (err error) {
	c.nats, err = nats.Connect(urls, append(options, nats.Name("drover"), nats.ErrorHandler(func(nc *nats.Conn, _ *nats.Subscription, err error) {
		if nc.IsConnected() { // or else it is the connection's trouble, at every try
			c.Log.Warn("NATS", "error", err)
		}
	}))...)
	if err != nil {
		return err
	}
	c.close = c.nats.Close
	if c.js, err = jetstream.New(c.nats, jetstream.WithDefaultTimeout(callTimeout)); err != nil {
		c.nats.Close()
	}
	return err
}

// Wait returns nil when ctx ends, or an error if the client library gives the
// connection up, as it does after a protocol error. The process must then end.
func (c *Conn) Wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return nil
	case <-c.closed:
		return fmt.Errorf("NATS has closed the connection for good: %w", c.nats.LastError())
	}
}

// JetStream returns the connection's JetStream, for a KV.
func (c *Conn) JetStream() jetstream.JetStream { return c.js }

// Close sends what is buffered and disconnects.
func (c *Conn) Close() {
	c.flush()
	c.close()
}

// flush waits a little for what was sent to leave. What is lost here may be lost anyway.
func (c *Conn) flush() {
	if c.nats.IsConnected() {
		_ = c.nats.FlushTimeout(c.Heartbeat)
	}
}

// token makes any name safe as one token of a subject.
func token(name string) string { return "x" + hex.EncodeToString([]byte(name)) }

// laneToken names a lane in subjects and consumers. It holds the build, so that
// a worker of other source, whether or not it knows that it is refused, can take no task.
func (c *Conn) laneToken(lane string) string { return token(c.Build + "/" + lane) }

// send publishes a message without guarantee. It keeps none for a connection
// to come, by when it would be stale.
func (c *Conn) send(subject string, v any) {
	if c.nats.IsConnected() {
		_ = c.nats.Publish(subject, task.Encode(v))
	}
}

// listen passes the messages of a subject to fn, one at a time, until ctx ends.
func (c *Conn) listen(ctx context.Context, subject string, fn nats.MsgHandler) error {
	sub, err := c.nats.Subscribe(subject, fn)
	if err == nil {
		context.AfterFunc(ctx, func() { _ = sub.Unsubscribe() }) // fails only on a closed connection
	}
	return err
}

// subscribe is listen for decoded messages.
func subscribe[T any](ctx context.Context, c *Conn, subject string, fn func(*T)) error {
	return c.listen(ctx, subject, func(m *nats.Msg) {
		if v := decode[T](c, m.Data); v != nil {
			fn(v)
		}
	})
}

func decode[T any](c *Conn, data []byte) *T {
	v := new(T)
	if err := task.Decode(data, v); err != nil {
		c.Log.Warn("dropped a message that cannot be read", "type", fmt.Sprintf("%T", v), "error", err)
		return nil
	}
	return v
}

// pause waits before another try, and reports whether ctx is still live.
func (c *Conn) pause(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(c.Heartbeat / 4):
		return true
	}
}
