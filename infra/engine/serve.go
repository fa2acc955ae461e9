package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"example.com/drover/blocks/namespace"
	"example.com/drover/coordinator"
	"example.com/drover/coordinator/files"
	"example.com/drover/coordinator/server"
	"example.com/drover/coordinator/tables"
	"example.com/drover/coordinator/tokens"
	"example.com/drover/infra/internal/queue"
	"example.com/drover/infra/settings"
)

// Serve runs a coordinator and its API until ctx ends, with a worker beside it
// if work is set. Without a NATS URL it starts JetStream in the data folder.
// Ready is called once the API answers.
func Serve(ctx context.Context, s *settings.Settings, work bool, ready func(net.Addr)) error {
	n, conn, stop, err := openServer(ctx, s, s.Logger())
	if err != nil {
		return err
	}
	defer stop()
	listener, err := server.Listen(s.Listen, s.TLSCert, s.TLSKey)
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }() // the server may have closed it

	ns, cfg := n.Access.Namespace, n.coordinatorConfig(conn)
	keyring := tokens.New(ns)
	rows, closeRows := n.serveTables(conn)
	defer closeRows()
	functions := n.functionRunner(keyring)
	cfg.Deployed, cfg.Ended, cfg.Tokens = functions.Find, functions.Ended, keyring
	var c *coordinator.Coordinator
	cfg.Lead = func(ctx context.Context) {
		var sweeping sync.WaitGroup
		defer sweeping.Wait()
		sweeping.Go(func() { tables.Maintain(ctx, rows, c, s.Heartbeat, n.Log) })
		sweeping.Go(func() { n.freeStrays(ctx, c, functions.Catalog) })
		sweeping.Go(func() { functions.Run(ctx) })
		n.leading.Store(true)
		defer n.leading.Store(false)
		ns.Maintain(ctx, namespace.Upkeep{RepairAfter: s.RepairAfter, ScrubInterval: s.ScrubInterval, Log: n.Log})
	}
	if s.NATSURL != "" {
		cfg.Lease = queue.NewLease(n.kv, s.Heartbeat)
		if err := n.shareCommits(ctx, conn, functions); err != nil {
			return err
		}
	} else {
		cfg.Mend = func(ctx context.Context) error { return n.restartJetStream(ctx, conn) }
	}
	if cfg.Memory = s.JobMemory(0); work {
		cfg.Slots, cfg.Memory = s.Slots, s.JobMemory(s.Memory)
	}
	c = coordinator.New(cfg)
	functions.Start, functions.Job, functions.Jobs = c.Launch, c.Job, c.JobsOf
	n.keepScratch(c)
	ns.Crew = c.Dispatch

	// The coordinator outlasts the worker, to take the results of its drain.
	g, ctx := errgroup.WithContext(ctx)
	leading, resign := context.WithCancel(context.WithoutCancel(ctx))
	defer resign()
	g.Go(func() error { return c.Run(leading) })
	if cfg.Lease == nil {
		select {
		case <-c.Leading():
		case <-time.After(10 * s.Heartbeat): // the API says why not
		case <-ctx.Done():
		}
	}
	g.Go(func() error {
		defer resign()
		if !work {
			return conn.Wait(ctx)
		}
		defer settle(c)
		return n.Work(ctx, conn, s.DrainTimeout, 0)
	})
	g.Go(func() error {
		return server.Serve(leading, listener, server.Config{
			Service: c, Functions: Functions, Deployer: functions.Catalog, Token: s.Token, ReadToken: s.ReadToken, Tokens: keyring, Secrets: n.Secrets, Routes: func(routes huma.API) {
				files.Routes(ns)(routes)
				tables.New(rows.Tables).Routes(routes)
			},
			Log: n.Log,
		})
	})
	g.Go(func() error { return n.offerTables(leading, c, rows) })
	if ctx.Err() == nil {
		ready(listener.Addr())
	}
	return g.Wait()
}

// settle gives a coordinator whose worker has stopped a moment to journal the last reports.
func settle(c *coordinator.Coordinator) {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	_ = c.Settle(ctx) // or else their tasks run again
}

func openServer(ctx context.Context, s *settings.Settings, log *slog.Logger) (n *Node, conn *queue.Conn, stop func(), err error) {
	if s.NATSURL != "" {
		n, conn, err = Join(s, log)
		return n, conn, conn.Close, err
	}
	if n, err = Local(s, log); err != nil {
		return nil, nil, nil, err
	}
	lock := flock.New(s.Path("serve.lock"))
	if locked, err := lock.TryLock(); err != nil {
		return nil, nil, nil, err
	} else if !locked {
		return nil, nil, nil, fmt.Errorf("another drover serve is using %s", s.DataDir)
	}
	var once sync.Once
	warn := func(err error) { once.Do(func() { log.Warn("the server starts once there is room", "error", err) }) }
	logLock := flock.New(s.Path(tablesLock))
	if err = n.awaitJournalRoom(ctx, warn); err == nil {
		_, err = logLock.TryLockContext(ctx, 10*time.Millisecond)
	}
	if err == nil {
		conn, err = queue.Embed(s.Path(serveFolder), true, queueOptions(s, log))
	}
	if err != nil {
		return nil, nil, nil, errors.Join(err, logLock.Unlock(), lock.Unlock())
	}
	return n, conn, func() {
		conn.Close()
		_, _ = logLock.Unlock(), lock.Unlock() // the process is ending
	}, nil
}

// SavedToken returns the token that serve has saved in the data folder, or "".
func SavedToken(s *settings.Settings) (string, error) {
	token, err := os.ReadFile(s.Path("token"))
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return strings.TrimSpace(string(token)), err
}

// MakeToken returns the saved token, which it makes if there is none.
func MakeToken(s *settings.Settings) (string, error) {
	token, err := SavedToken(s)
	if token != "" || err != nil {
		return token, err
	}
	token = rand.Text()
	return token, errors.Join(os.MkdirAll(s.DataDir, 0o700), os.WriteFile(s.Path("token"), []byte(token+"\n"), 0o600))
}
