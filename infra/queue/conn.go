// Package queue is Drover on NATS: the task lanes, the workers' reports, the job
// journal and the coordinators' lease.
package queue

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"example.com/drover/runtime/task"
)

// Streams and subjects. A task's subject ends in its ticket, so that it can be withdrawn.
const (
	taskStream    = "DROVER_TASKS"
	reportStream  = "DROVER_REPORTS"
	journalStream = "DROVER_JOURNAL"

	taskSubjects   = "drover.tasks."
	reportSubject  = "drover.reports"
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
	nats *nats.Conn
	js   jetstream.JetStream
	// reports are kept in memory if they cannot outlive the process anyway.
	reports jetstream.StorageType
	close   func()
}

// Dial connects to NATS servers, given as URLs separated by commas. Once
// connected, it reconnects for ever.
func Dial(urls string, o Options) (*Conn, error) {
	options := []nats.Option{
		nats.MaxReconnects(-1), nats.ReconnectWait(o.Heartbeat / 4), nats.Timeout(2 * time.Second),
		// A server that hangs must be left before its clients are taken for dead.
		nats.PingInterval(o.Heartbeat), nats.MaxPingsOutstanding(2),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			if err != nil {
				o.Log.Warn("lost the connection to NATS", "error", err)
			}
		}),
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
	hosts, err := hostsOf(urls)
	if err != nil {
		return nil, err
	}
	c, err := connect(urls, o, options...)
	if err != nil {
		return nil, fmt.Errorf("cannot connect to NATS at %s: %w", hosts, err)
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

func connect(urls string, o Options, options ...nats.Option) (*Conn, error) {
	nc, err := nats.Connect(urls, append(options, nats.Name("drover"),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { o.Log.Warn("NATS", "error", err) }))...)
	if err != nil {
		return nil, err
	}
	js, err := jetstream.New(nc, jetstream.WithDefaultTimeout(callTimeout))
	if err != nil {
		nc.Close()
		return nil, err
	}
	if o.Replicas == 0 {
		o.Replicas = 1
		if nc.ConnectedClusterName() != "" {
			o.Replicas = 3
		}
	}
	return &Conn{Options: o, nats: nc, js: js, reports: jetstream.FileStorage, close: nc.Close}, nil
}

// JetStream returns the connection's JetStream, for a KV.
func (c *Conn) JetStream() jetstream.JetStream { return c.js }

// Close sends what is buffered and disconnects.
func (c *Conn) Close() {
	_ = c.nats.FlushTimeout(c.Heartbeat) // what is lost here may be lost anyway
	c.close()
}

// stream returns one of the streams, which it makes if need be.
func (c *Conn) stream(ctx context.Context, name string) (jetstream.Stream, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	stream, err := c.js.Stream(ctx, name)
	if !errors.Is(err, jetstream.ErrStreamNotFound) {
		return stream, err
	}
	config := jetstream.StreamConfig{Name: name, Replicas: c.Replicas, Storage: jetstream.FileStorage}
	switch name {
	case taskStream:
		// The journal knows every task, and the coordinator publishes again what
		// the lanes lose. On disk each task would cost three syncs more.
		config.Storage = jetstream.MemoryStorage
		config.Subjects, config.Retention, config.MaxConsumers = []string{taskSubjects + "*.*"}, jetstream.WorkQueuePolicy, maxLanes
	case reportStream:
		config.Subjects, config.Storage = []string{reportSubject}, c.reports
	case journalStream:
		config.Subjects = []string{journalSubject + "*"}
	}
	return c.js.CreateStream(ctx, config)
}

// maxLanes lifts JetStream's default of 1,000 consumers.
const maxLanes = 100_000

// token makes any name safe as one token of a subject.
func token(name string) string { return "x" + hex.EncodeToString([]byte(name)) }

// laneToken names a lane in subjects and consumers. It holds the build, so that
// a worker of other source, whether or not it knows that it is refused, can take no task.
func (c *Conn) laneToken(lane string) string { return token(c.Build + "/" + lane) }

// send publishes a message without guarantee.
func (c *Conn) send(subject string, v any) { _ = c.nats.Publish(subject, task.Encode(v)) }

// subscribe decodes the messages of a subject for fn, until ctx ends.
func subscribe[T any](ctx context.Context, c *Conn, subject string, fn func(*T)) error {
	sub, err := c.nats.Subscribe(subject, func(m *nats.Msg) {
		if v := decode[T](c, m.Data); v != nil {
			fn(v)
		}
	})
	if err == nil {
		context.AfterFunc(ctx, func() { _ = sub.Unsubscribe() }) // fails only on a closed connection
	}
	return err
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
