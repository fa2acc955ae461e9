package keyed

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"
)

// In heartbeats: how long a change stays in memory and the log alone, and how often
// a follower looks for what it has not been told.
const flushAge, lookEvery = 10, 5

func (s *Server) flush(ctx context.Context, name string) error {
	return s.with(ctx, func(f *follower) error {
		if err := f.refresh(ctx, name); err != nil {
			return err
		}
		return f.flush(ctx, name)
	})
}

func (f *follower) flush(ctx context.Context, name string) error {
	if err := f.catchUp(ctx); err != nil {
		return err
	}
	t, err := f.find(name)
	if err != nil {
		return err
	}
	t.flushing.Lock()
	defer t.flushing.Unlock()
	f.mu.RLock()
	s, open := t.stored, len(t.pending) > 0 && !t.pending[len(t.pending)-1].sealed
	f.mu.RUnlock()
	var entries []entry
	for _, job := range slices.Sorted(maps.Keys(s.loads)) {
		entries = append(entries, entry{loadEntry, name, s.ID, time.Now().UnixMicro(), job})
	}
	if open {
		entries = append(entries, entry{kind: sealEntry, table: name, id: s.ID})
	}
	for _, e := range entries {
		if err := f.append(ctx, e); errors.Is(err, errBehind) {
			return ErrGone
		} else if err != nil {
			return refuse(ErrBusy, "cannot flush the table %s: %v", name, err)
		}
	}

	f.mu.RLock()
	layers := slices.DeleteFunc(slices.Clone(t.pending), func(l *layer) bool { return !l.sealed })
	f.mu.RUnlock()
	for _, l := range layers {
		if err := f.commit(ctx, s, l); err != nil {
			return err
		}
	}
	if len(layers) == 0 {
		return nil
	}
	if f.log.Shared() {
		go func() { _ = f.append(f.ctx, entry{kind: flushedEntry, table: name}) }() // or else they find it at their next look
	}
	return f.refresh(ctx, name)
}

// commit makes a layer part of its table's runs, unless another server has. The layers before it must be.
func (f *follower) commit(ctx context.Context, s *stored, l *layer) error {
	return f.server.update(ctx, s.name, func(e *edit) error {
		if e.ID != s.ID || e.Log == f.log.ID() && e.Position >= l.last {
			return errUnchanged
		}
		e.Log, e.Position, e.Clock = f.log.ID(), l.last, max(e.Clock, l.clock)
		if l.memory == nil {
			e.adopt(l.job, l.clock)
			return nil
		}
		return e.addRows(ctx, l.memory)
	})
}

// watchFolders frees what others have flushed, and finds what a server died before it could tell.
func (f *follower) watchFolders() {
	ticker := time.NewTicker(lookEvery * f.server.config.Heartbeat)
	defer ticker.Stop()
	for {
		select {
		case <-f.ctx.Done():
			return
		case <-f.stale:
		case <-ticker.C:
			_ = f.catchUp(f.ctx) // the log reports its own trouble
		}
		_ = f.refresh(f.ctx, "") // so do the namespace and the stores
	}
}

// Drain refuses any more writes, and waits for those that are under way.
func (s *Server) Drain() {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.drained = true
}

// FlushAll flushes every table, for a server that is about to stop.
func (s *Server) FlushAll(ctx context.Context) error {
	if used, err := s.inUse(ctx); err != nil || !used {
		return err
	}
	return s.with(ctx, func(f *follower) error {
		if err := f.reachEnd(ctx); err != nil {
			return err
		}
		return f.flushEach(ctx, func(*table) bool { return true })
	})
}

// reachEnd applies the writes that were stored and never acknowledged, too.
func (f *follower) reachEnd(ctx context.Context) error {
	end, err := f.log.End(ctx)
	if err != nil {
		return err
	}
	return f.reach(ctx, end)
}

// inUse reports whether there is reason to open the log.
func (s *Server) inUse(ctx context.Context) (bool, error) {
	if s.current.Load() != nil {
		return true, nil
	}
	snapshot, err := s.ns.Snapshot(ctx)
	if err != nil {
		return false, err
	}
	all, err := folders(ctx, snapshot)
	return len(all) > 0, err
}

// flushEach flushes the tables that have something pending, and that due picks while it holds the follower's lock.
func (f *follower) flushEach(ctx context.Context, due func(*table) bool) error {
	const atOnce = 4
	var names []string
	f.mu.RLock()
	for name, t := range f.tables {
		if len(t.pending) > 0 && due(t) {
			names = append(names, name)
		}
	}
	f.mu.RUnlock()
	faults := make([]error, len(names))
	_ = each(len(names), atOnce, func(i int) error {
		faults[i] = unlessMissing(f.flush(ctx, names[i]))
		return nil
	})
	return errors.Join(faults...)
}

// Maintain is the leader's work, until ctx ends: it flushes by size and by age, and trims the log.
// About once a heartbeat it passes compact each table for which a compaction is due.
func (s *Server) Maintain(ctx context.Context, compact func(Info)) {
	ticker := time.NewTicker(s.config.Heartbeat)
	defer ticker.Stop()
	var trim trimmer
	for beat, said := 0, ""; ; {
		select {
		case <-ctx.Done():
			return
		case <-s.full:
		case <-ticker.C:
			beat++
		}
		if s.current.Load() == nil {
			if beat%lookEvery != 1 {
				continue
			} else if used, _ := s.inUse(ctx); !used {
				continue
			}
		}
		err := s.with(ctx, func(f *follower) error {
			failure := f.flushDue(ctx)
			for _, info := range f.dueForCompaction() {
				compact(info)
			}
			return errors.Join(failure, trim.step(ctx, f))
		})
		if err == nil {
			said = ""
		} else if ctx.Err() == nil {
			if err.Error() != said {
				s.config.Logger.Warn("cannot flush the keyed tables", "error", err)
			}
			said = err.Error()
			<-ticker.C
		}
	}
}

func (f *follower) flushDue(ctx context.Context) error {
	total := f.unflushed.Load()
	return f.flushEach(ctx, func(t *table) bool {
		oldest := t.pending[0]
		return oldest.sealed || time.Since(oldest.since) >= (flushAge-1)*f.server.config.Heartbeat ||
			total >= f.server.flushBytes && t.bytes() >= total/int64(2*len(f.tables))
	})
}

func (f *follower) dueForCompaction() (due []Info) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	for name, t := range f.tables {
		if Due(t.stored.Manifest, time.Now()) > 0 {
			due = append(due, Info{name, t.stored.Manifest})
		}
	}
	return due
}

// A trimmer drops the records that were flushed a while ago, by when other followers have read them.
type trimmer struct {
	of         *follower
	at         time.Time
	next, done uint64
}

func (t *trimmer) step(ctx context.Context, f *follower) (err error) {
	if t.of != f {
		*t = trimmer{of: f}
	} else if time.Since(t.at) < lookEvery*f.server.config.Heartbeat {
		return nil
	}
	if t.next > t.done {
		if err = f.log.Trim(ctx, t.next); err == nil {
			t.done = t.next
		}
	}
	t.at, t.next = time.Now(), f.applied.Load() // the last record stays, to tell the log's end
	f.mu.RLock()
	defer f.mu.RUnlock()
	for _, table := range f.tables {
		if len(table.pending) > 0 {
			t.next = min(t.next, table.pending[0].first)
		}
	}
	return err
}
