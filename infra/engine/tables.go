package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"example.com/drover/blocks/keyed"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/client"
	"example.com/drover/coordinator/server"
	"example.com/drover/coordinator/tables"
	"example.com/drover/infra/internal/queue"
)

// A data folder's keyed tables have one log, in the JetStream of its serve. A command
// without a server therefore asks a serve that is running, or flushes for one that has died.
const (
	serveFolder = "serve"
	// tablesLock is held alone by whoever has that JetStream open, and shared by commands that write tables themselves.
	tablesLock = "tables.lock"
	// unflushedMark is in serveFolder while the log may hold what the tables' files do not.
	unflushedMark = "unflushed"
)

// tableServer returns the tables whose log a connection has.
func (n *Node) tableServer(conn *queue.Conn) *keyed.Server {
	open := conn.TableLog
	if n.local {
		open = func(ctx context.Context, echo func(uint64, []byte)) (keyed.Log, error) {
			if err := markDurably(n.Settings.Path(serveFolder, unflushedMark)); err != nil {
				return nil, err
			}
			return conn.TableLog(ctx, echo)
		}
	}
	return keyed.NewServer(n.Access.Namespace, keyed.Config{Log: open, Memory: int64(n.Settings.TableMemory), Heartbeat: n.Settings.Heartbeat, Logger: n.Log})
}

// serveTables returns the tables of a coordinator, which its jobs then use too, and what stops them once its API has stopped.
func (n *Node) serveTables(conn *queue.Conn) (_ *keyed.Server, stop func()) {
	s := n.tableServer(conn)
	n.Access.Tables = s
	return s, func() {
		ctx, cancel := context.WithTimeout(context.Background(), n.Settings.DrainTimeout+10*time.Second)
		defer cancel()
		if err := n.closeTables(ctx, s); err != nil {
			n.Log.Warn("stopping", "error", err)
		}
	}
}

// offerTables lets the commands that share a data folder with its serve reach the tables, until ctx ends.
func (n *Node) offerTables(ctx context.Context, jobs api.Service, s *keyed.Server) error {
	if !n.local {
		return nil
	}
	if err := listen(ctx, n.Settings.Path(serveFolder), server.Config{Service: jobs, Routes: tables.New(s.Tables).Routes}); err != nil {
		n.Log.Warn("commands need DROVER_URL to reach the keyed tables", "error", err)
	}
	return nil
}

func markDurably(name string) error {
	if err := os.WriteFile(name, nil, 0o600); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(name))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// closeTables stops a server. In a data folder, it first flushes its writes.
func (n *Node) closeTables(ctx context.Context, s *keyed.Server) error {
	defer s.Close()
	if !n.local {
		return nil
	} else if s.Drain(); !n.unflushed() {
		return nil
	}
	if err := s.FlushAll(ctx); err != nil {
		return fmt.Errorf("cannot flush the keyed tables, whose log keeps their writes: %w", err)
	}
	s.Close()
	return os.Remove(n.Settings.Path(serveFolder, unflushedMark))
}

func (n *Node) unflushed() bool {
	_, err := os.Stat(n.Settings.Path(serveFolder, unflushedMark))
	return !errors.Is(err, fs.ErrNotExist)
}

// Tables returns the keyed tables of the data folder. No serve starts on it until release
// is called, which must come after any write, and may come before any read.
func (n *Node) Tables(ctx context.Context) (_ api.Tables, release func(), err error) {
	const patience = 2 * time.Minute
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("a server has the tables of %s, and does not answer; set DROVER_URL", n.Settings.DataDir))
	defer cancel()
	for lock := flock.New(n.Settings.Path(tablesLock)); ; {
		shared, err := lock.TryRLock()
		switch {
		case err != nil:
			return nil, nil, err
		case shared && !n.unflushed():
			return tables.New(keyed.Direct(n.Access.Namespace)), func() { _ = lock.Unlock() }, nil
		case shared:
			if err := errors.Join(lock.Unlock(), n.recoverTables(ctx)); err != nil {
				return nil, nil, err
			}
		default:
			if c := n.reachServe(ctx); c != nil {
				return c, c.Close, nil
			}
		}
		select { // a serve is starting or stopping, or another command is flushing
		case <-ctx.Done():
			return nil, nil, context.Cause(ctx)
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func (n *Node) reachServe(ctx context.Context) *client.Client {
	socket, err := os.Readlink(n.Settings.Path(serveFolder, socketLink))
	if err != nil {
		return nil
	}
	c, err := client.New(client.Config{URL: "unix://" + socket})
	if err != nil || c.Call(ctx, client.Request{Path: "/healthz"}, nil) != nil {
		return nil
	}
	return c
}

// recoverTables flushes the log that a serve has left, unless another process has it open.
func (n *Node) recoverTables(ctx context.Context) error {
	lock := flock.New(n.Settings.Path(tablesLock))
	if alone, err := lock.TryLock(); !alone {
		return err
	}
	defer func() { _ = lock.Unlock() }() // at worst it is held until the process ends
	conn, err := queue.Embed(n.Settings.Path(serveFolder), true, queueOptions(n.Settings, n.Log))
	if err != nil {
		return err
	}
	defer conn.Close()
	return n.closeTables(ctx, n.tableServer(conn))
}

// folderTables are a data folder's tables, for the jobs that run without a server.
type folderTables struct {
	*keyed.Catalog
	node *Node
}

func (t folderTables) Flush(ctx context.Context, name string) error {
	all, release, err := t.node.Tables(ctx)
	if err != nil {
		return err
	}
	defer release()
	if err = all.FlushTable(ctx, name); api.KindOf(err) == api.NotFound {
		return fmt.Errorf("%w: %w", err, fs.ErrNotExist)
	}
	return err
}

// DueCompaction returns the job that a server would start for a table of the data folder, unless a serve has its log.
func (n *Node) DueCompaction(ctx context.Context, name string) (_ api.Spec, due bool) {
	info, err := keyed.NewCatalog(n.Access.Namespace).Describe(ctx, name)
	return tables.DueCompaction(name), err == nil && !n.unflushed() && keyed.Due(info.Manifest, time.Now()) > 0
}
