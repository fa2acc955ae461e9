package keyed

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"example.com/drover/blocks/namespace"
	"example.com/drover/functions/table/cells"
	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/sorted"
)

// Config is what a server works with.
type Config struct {
	Log Opener
	// Memory is about the most that the tables may take, in bytes, with the room that Go's collector needs.
	Memory    int64
	Heartbeat time.Duration
	Logger    *slog.Logger
}

// A Server is the tables of one of the processes that share a log. It opens that when a table is first used.
type Server struct {
	*Tables
	config     Config
	cache      *sorted.Cache
	flushBytes int64         // of changes in memory, at which they are flushed
	full       chan struct{} // there are so many

	ctx      context.Context
	stop     context.CancelFunc
	running  sync.WaitGroup
	current  atomic.Pointer[follower]
	starting singleflight.Group

	writing sync.RWMutex // shared by writes
	drained bool         // it takes no more
}

// stallFactor is how many times flushBytes the changes in memory may take before writers wait.
const stallFactor = 3

var errStopping = refuse(ErrBusy, "the server is stopping")

// NewServer returns a server, which the caller must close.
func NewServer(ns *namespace.Namespace, config Config) *Server {
	s := &Server{config: config, flushBytes: min(config.Memory/32, 64<<20), full: make(chan struct{}, 1)}
	// Half is the collector's, and flushes and requests take about two flushes' worth.
	s.Tables, s.cache = &Tables{NewCatalog(ns), s}, sorted.NewCache(config.Memory/2-(stallFactor+2)*s.flushBytes)
	s.ctx, s.stop = context.WithCancel(context.Background())
	return s
}

// Close stops following the log. It flushes nothing.
func (s *Server) Close() {
	s.stop()
	_, _, _ = s.starting.Do("", func() (any, error) { return nil, ErrBusy }) // waits for one that is starting
	s.running.Wait()
}

func (s *Server) follower(ctx context.Context) (*follower, error) {
	if f := s.current.Load(); f != nil && f.ctx.Err() == nil {
		return f, nil
	}
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case started := <-s.starting.DoChan("", s.start):
		f, _ := started.Val.(*follower)
		return f, started.Err
	}
}

func (s *Server) start() (any, error) {
	if f := s.current.Load(); f != nil && f.ctx.Err() == nil {
		return f, nil
	} else if s.ctx.Err() != nil {
		return nil, errStopping
	}
	f, err := s.follow()
	if err == nil {
		s.current.Store(f)
	}
	return f, err
}

// with calls fn, and again with a new follower if the log has moved on.
func (s *Server) with(ctx context.Context, fn func(*follower) error) (err error) {
	for range 4 {
		var f *follower
		if f, err = s.follower(ctx); err == nil {
			err = fn(f)
		}
		if !errors.Is(err, ErrGone) {
			return err
		}
	}
	return refuse(ErrBusy, "%v", err)
}

func (s *Server) view(ctx context.Context, name string) (v *view, err error) {
	err = s.with(ctx, func(f *follower) error {
		if err := f.catchUp(ctx); err != nil {
			return err
		}
		t, err := f.table(ctx, name)
		if err == nil {
			v = t.view.Load()
		}
		return err
	})
	return v, err
}

func (s *Server) write(ctx context.Context, name string, rows []cells.Row) error {
	s.writing.RLock()
	defer s.writing.RUnlock()
	if s.drained {
		return errStopping
	}
	for written := false; ; written = true {
		var body []byte
		for len(rows) > 0 {
			size := len(body)
			if body = cells.AppendRow(body, rows[0]); size > 0 && len(body) > cells.MaxChange {
				body = body[:size]
				break
			}
			rows = rows[1:]
		}
		err := s.with(ctx, func(f *follower) error { return f.write(ctx, name, column.Borrow(body)) })
		if written && errors.Is(err, ErrBusy) {
			return refuse(ErrUnsure, "only some rows of the batch have been written: %v", err)
		} else if err != nil || len(rows) == 0 {
			return err
		}
	}
}

func (f *follower) write(ctx context.Context, name, body string) error {
	for {
		t, err := f.table(ctx, name)
		if err != nil || body == "" {
			return err
		}
		if err := f.admit(ctx, name, t, len(body)); err != nil {
			return err
		}
		err = f.append(ctx, entry{rowsEntry, name, t.view.Load().ID, time.Now().UnixMicro(), body})
		if errors.Is(err, errBehind) {
			return f.server.confirm(ctx, name, t.view.Load().ID)
		}
		// If the table was dropped before the entry, the write belongs to the one that may have its name now.
		if now, _ := f.find(name); err != nil || now == t {
			return err
		}
	}
}

// confirm acknowledges a stored write if its table is still there.
func (s *Server) confirm(ctx context.Context, name, id string) error {
	if now, err := s.load(ctx, name); err != nil || now.ID != id {
		return ErrUnsure
	}
	return nil
}

// admit slows a writer while compactions lag, and holds it while they or the flushes are far behind.
func (f *follower) admit(ctx context.Context, name string, t *table, bytes int) error {
	const patience = 30 // heartbeats
	var timeout <-chan time.Time
	for {
		f.mu.RLock()
		runs, relieved, dropped := len(t.stored.Runs), f.relieved, f.tables[name] != t
		f.mu.RUnlock()
		if dropped || runs < maxRuns && f.unflushed.Load() < stallFactor*f.server.flushBytes {
			if runs > slowRuns {
				time.Sleep(time.Duration(runs-slowRuns) * (100*time.Microsecond + time.Duration(bytes)*20*time.Nanosecond))
			}
			return nil
		}
		if timeout == nil {
			timeout = time.After(patience * f.server.config.Heartbeat)
		}
		select {
		case <-relieved:
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-f.ctx.Done():
			return ErrGone
		case <-timeout:
			if runs >= maxRuns {
				return refuse(ErrBusy, "the table %s takes no writes until its %d runs are compacted, which needs a worker", name, runs)
			}
			return refuse(ErrBusy, "the tables take no writes until they are flushed, which needs a leading coordinator and room on the stores")
		}
	}
}

func (s *Server) changed(ctx context.Context, name string) error {
	return s.with(ctx, func(f *follower) error { return f.append(ctx, entry{kind: changedEntry, table: name}) })
}
