package queue

import (
	"context"
	"fmt"
	"net"
	"sync/atomic"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// storageLimit is in effect none. Stating it spares the server asking the system.
const storageLimit = 1 << 46

// An ownServer is a NATS server in this process, which may be replaced by another.
type ownServer struct {
	options server.Options
	current atomic.Pointer[server.Server]
}

func (o *ownServer) InProcessConn() (net.Conn, error) {
	if s := o.current.Load(); s != nil {
		return s.InProcessConn()
	}
	return nil, nats.ErrNoServers
}

func (o *ownServer) start() error {
	s, err := server.NewServer(o.options.Clone())
	if err != nil {
		return err
	}
	var log fatalLog
	s.SetLogger(&log, false, false)
	s.Start() // returns when ready, since there is nothing to listen on
	o.current.Store(s)
	if fatal := log.fatal.Load(); fatal != nil {
		o.stop()
		return fmt.Errorf("cannot start JetStream in %s: %s", o.options.StoreDir, *fatal)
	}
	return nil
}

func (o *ownServer) stop() {
	if s := o.current.Swap(nil); s != nil {
		s.Shutdown()
		s.WaitForShutdown()
	}
}

// Embed starts a NATS server in this process, with no port, and connects to it.
// No other server may use dir. With sync, every write reaches the disk before it is acknowledged.
func Embed(dir string, sync bool, o Options) (*Conn, error) {
	c := newConn(o)
	c.own = &ownServer{options: server.Options{
		DontListen: true, NoSigs: true, JetStream: true, StoreDir: dir, SyncAlways: sync,
		JetStreamMaxMemory: storageLimit, JetStreamMaxStore: storageLimit,
	}}
	if err := c.own.start(); err != nil {
		return nil, err
	}
	if err := c.connect("", nats.InProcessServer(c.own), nats.MaxReconnects(-1), nats.ReconnectWait(o.Heartbeat/10)); err != nil {
		c.own.stop()
		return nil, fmt.Errorf("cannot start JetStream in %s: %w", dir, err)
	}
	c.close = func() {
		// The server sleeps for 50 ms at shutdown if a pull is still waiting.
		for _, name := range []string{taskStream, reportStream} {
			if c.nats.IsConnected() {
				_ = c.js.DeleteStream(context.Background(), name) // both are in memory
			}
		}
		c.nats.Close()
		c.own.stop()
	}
	return c, nil
}

// Restart replaces an embedded server. Its lanes and reports are lost.
func (c *Conn) Restart() error {
	c.own.stop()
	if err := c.own.start(); err != nil {
		return err
	}
	return c.nats.FlushTimeout(callTimeout) // returns once it has connected again
}

// NoteFull takes the reason why an embedded server cannot be restarted yet, or nil.
func (c *Conn) NoteFull(err error) {
	cause := ""
	if err != nil {
		cause = ownDiskFull
	}
	c.setTrouble("keep the journal", cause, err)
}

// fatalLog keeps the reason why a server gave up, and drops the rest.
type fatalLog struct{ fatal atomic.Pointer[string] }

func (l *fatalLog) Fatalf(format string, v ...any) { l.fatal.Store(new(fmt.Sprintf(format, v...))) }
func (*fatalLog) Errorf(string, ...any)            {}
func (*fatalLog) Warnf(string, ...any)             {}
func (*fatalLog) Noticef(string, ...any)           {}
func (*fatalLog) Debugf(string, ...any)            {}
func (*fatalLog) Tracef(string, ...any)            {}
