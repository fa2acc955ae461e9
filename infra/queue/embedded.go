package queue

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// storageLimit is in effect none. Stating it spares the server asking the system.
const storageLimit = 1 << 46

// Embed starts a NATS server in this process, with no port, and connects to it.
// No other server may use dir. With sync, every write reaches the disk before it is acknowledged.
func Embed(dir string, sync bool, o Options) (*Conn, error) {
	s, err := server.NewServer(&server.Options{
		DontListen: true, NoSigs: true, JetStream: true, StoreDir: dir, SyncAlways: sync,
		JetStreamMaxMemory: storageLimit, JetStreamMaxStore: storageLimit,
	})
	if err != nil {
		return nil, err
	}
	var log fatalLog
	s.SetLogger(&log, false, false)
	s.Start() // returns when ready, since there is nothing to listen on
	stop := func() {
		s.Shutdown()
		s.WaitForShutdown()
	}
	if fatal := log.fatal.Load(); fatal != nil {
		stop()
		return nil, fmt.Errorf("cannot start JetStream in %s: %s", dir, *fatal)
	}
	c := newConn(o)
	if err := c.connect("", nats.InProcessServer(s)); err != nil {
		stop()
		return nil, fmt.Errorf("cannot start JetStream in %s: %w", dir, err)
	}
	c.embedded = true
	c.close = func() {
		// The server sleeps for 50 ms at shutdown if a pull is still waiting.
		for _, name := range []string{taskStream, reportStream} {
			_ = c.js.DeleteStream(context.Background(), name) // both are in memory
		}
		c.nats.Close()
		stop()
	}
	return c, nil
}

// fatalLog keeps the reason why a server gave up, and drops the rest.
type fatalLog struct{ fatal atomic.Pointer[string] }

func (l *fatalLog) Fatalf(format string, v ...any) { l.fatal.Store(new(fmt.Sprintf(format, v...))) }
func (*fatalLog) Errorf(string, ...any)            {}
func (*fatalLog) Warnf(string, ...any)             {}
func (*fatalLog) Noticef(string, ...any)           {}
func (*fatalLog) Debugf(string, ...any)            {}
func (*fatalLog) Tracef(string, ...any)            {}
