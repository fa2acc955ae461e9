package keyed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"example.com/drover/blocks/tree"
	"example.com/drover/functions/table/column"
)

// A follower holds the tables as one log has them. When that has moved on without it, a new one takes its place.
type follower struct {
	server *Server
	log    Log
	ctx    context.Context
	stop   context.CancelFunc
	inbox  inbox
	groups groups
	rounds rounds

	applying chan struct{} // held by whoever applies records
	applied  atomic.Uint64
	reading  chan struct{} // held by whoever reads folders, so that a later state is never followed by an earlier
	stale    chan struct{} // some folder has changed

	mu        sync.RWMutex
	tables    map[string]*table
	broken    map[string]error // tables whose folders cannot be read
	unflushed atomic.Int64     // bytes
	relieved  chan struct{}    // closed at the next change of a folder
}

func (s *Server) follow() (f *follower, err error) {
	f = &follower{
		server: s, applying: make(chan struct{}, 1), reading: make(chan struct{}, 1), stale: make(chan struct{}, 1),
		tables: map[string]*table{}, broken: map[string]error{}, relieved: make(chan struct{}),
		groups: groups{gathered: make(chan struct{}, 1)},
		inbox:  inbox{records: map[uint64][]byte{}, arrived: make(chan struct{}, 1)},
	}
	f.ctx, f.stop = context.WithCancel(s.ctx)
	if f.log, err = s.config.Log(f.ctx, f.inbox.put); err == nil {
		// The folders are read after the log's bounds, so they hold all that it has dropped.
		first, last := f.log.Bounds()
		f.applied.Store(first - 1)
		if err = f.refresh(f.ctx, ""); err == nil {
			err = f.reach(f.ctx, last)
		}
	}
	if err != nil {
		f.stop()
		return nil, err
	}
	s.running.Go(f.applyEchoes)
	s.running.Go(f.watchFolders)
	return f, nil
}

func hold(ctx context.Context, lock chan struct{}) error {
	select {
	case lock <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// reach returns once the records up to a position have been applied.
func (f *follower) reach(ctx context.Context, position uint64) error {
	if f.applied.Load() >= position {
		return nil
	}
	if err := hold(ctx, f.applying); err != nil {
		return err
	}
	defer func() { <-f.applying }()
	for next := f.applied.Load() + 1; next <= position; next++ {
		record, ok := f.inbox.get(next)
		var err error
		if !ok {
			record, err = f.fetch(ctx, next, position)
		}
		if err == nil {
			err = f.apply(ctx, next, record)
		}
		if errors.Is(err, ErrGone) {
			f.stop()
		}
		if err != nil {
			return err
		}
		f.applied.Store(next)
		f.inbox.done(next)
	}
	return nil
}

// fetch reads a record that has not been echoed, and with it some that follow.
func (f *follower) fetch(ctx context.Context, from, to uint64) (record []byte, err error) {
	const atOnce = 32
	err = each(int(min(to-from+1, atOnce)), atOnce, func(i int) error {
		if _, ok := f.inbox.get(from + uint64(i)); ok && i > 0 {
			return nil
		}
		data, err := f.log.Read(ctx, from+uint64(i))
		if i == 0 {
			record = data
		} else if err == nil {
			f.inbox.put(from+uint64(i), data)
		}
		return err
	})
	return record, err
}

// apply does all that can fail before it changes anything, so it may be tried again.
func (f *follower) apply(ctx context.Context, position uint64, record []byte) error {
	entries, err := parseRecord(column.Borrow(record))
	if err != nil {
		return err
	}
	for _, e := range entries {
		t, _ := f.find(e.table)
		switch {
		case e.kind == flushedEntry:
			signal(f.stale)
		case e.kind == changedEntry, e.kind == loadEntry, t == nil || t.view.Load().ID != e.id:
			if err := f.refresh(ctx, e.table); err != nil {
				return err
			}
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, e := range entries {
		if t := f.tables[e.table]; t != nil && t.stored.ID == e.id {
			before := t.bytes()
			if err := t.apply(position, e); err != nil {
				return fmt.Errorf("record %d of the tables' log: %w", position, err)
			}
			f.unflushed.Add(t.bytes() - before)
		}
	}
	if f.unflushed.Load() >= f.server.flushBytes {
		signal(f.server.full)
	}
	return nil
}

func (f *follower) find(name string) (*table, error) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	if t := f.tables[name]; t != nil {
		return t, nil
	}
	return nil, cmp.Or(f.broken[name], missing(name))
}

// table returns a table, even one that was made a moment ago elsewhere.
func (f *follower) table(ctx context.Context, name string) (*table, error) {
	if t, err := f.find(name); err == nil {
		return t, nil
	}
	if err := f.refresh(ctx, name); err != nil {
		return nil, err
	}
	return f.find(name)
}

// refresh reads the folder of a table again or, for "", those of all.
//
// A folder that cannot be read fails only a call that names it. If the log has a record
// of that table, it is applied no further until the folder can be read.
func (f *follower) refresh(ctx context.Context, only string) error {
	if err := hold(ctx, f.reading); err != nil {
		return err
	}
	defer func() { <-f.reading }()
	snapshot, err := f.server.ns.Snapshot(ctx)
	if err != nil {
		return err
	}
	all, err := folders(ctx, snapshot)
	if err != nil {
		return err
	}
	all = slices.DeleteFunc(all, func(e tree.Entry) bool { return only != "" && e.Name() != only })
	found, faults := make([]*stored, len(all)), make([]error, len(all))
	_ = each(len(all), readsAtOnce, func(i int) error {
		if t, _ := f.find(all[i].Name()); t != nil && t.stored.folder == *all[i].Folder {
			found[i] = t.stored
		} else if s, err := f.server.read(ctx, snapshot, all[i]); err == nil {
			found[i] = s
		} else {
			faults[i] = unlessMissing(err)
		}
		return nil
	})
	if err := f.checkEnd(ctx, found); err != nil {
		return err
	}
	f.install(only, all, found, faults)
	if only != "" {
		return errors.Join(faults...)
	}
	return ctx.Err()
}

// checkEnd discards a log that has lost its end, as one from a backup has: new writes would pass for flushed ones.
func (f *follower) checkEnd(ctx context.Context, found []*stored) error {
	var flushed uint64
	for _, s := range found {
		if s != nil && s.Log == f.log.ID() {
			flushed = max(flushed, s.Position)
		}
	}
	if _, last := f.log.Bounds(); flushed <= max(last, f.applied.Load()) {
		return nil
	}
	end, err := f.log.End(ctx)
	if err == nil && end < flushed {
		err = cmp.Or(f.log.Discard(ctx), ErrGone)
	}
	if errors.Is(err, ErrGone) {
		f.stop()
	}
	return err
}

func (f *follower) install(only string, all []tree.Entry, found []*stored, faults []error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	before := maps.Clone(f.tables)
	maps.DeleteFunc(f.tables, func(name string, _ *table) bool { return only == "" || name == only })
	maps.DeleteFunc(f.broken, func(name string, _ error) bool { return only == "" || name == only })
	for i, s := range found {
		name := all[i].Name()
		switch t := before[name]; {
		case faults[i] != nil && t == nil:
			f.broken[name] = faults[i]
		case faults[i] != nil, t != nil && t.stored == s:
			f.tables[name] = t
		case s != nil:
			if t == nil || t.stored.ID != s.ID {
				t = &table{server: f.server}
			}
			t.install(s, f.log.ID())
			f.tables[name] = t
		}
	}
	var bytes int64
	for _, t := range f.tables {
		bytes += t.bytes()
	}
	f.unflushed.Store(bytes)
	close(f.relieved)
	f.relieved = make(chan struct{})
}

func (f *follower) applyEchoes() {
	for {
		select {
		case <-f.ctx.Done():
			return
		case <-f.inbox.arrived:
			_ = f.reach(f.ctx, f.inbox.latest.Load()) // whoever needs those records tries again
		}
	}
}

// An inbox holds records until they are applied. It may drop any.
type inbox struct {
	mu      sync.Mutex
	records map[uint64][]byte
	bytes   int
	applied uint64
	latest  atomic.Uint64
	arrived chan struct{}
}

func (in *inbox) put(position uint64, record []byte) {
	const maxBytes = 40 << 20
	in.mu.Lock()
	defer in.mu.Unlock()
	if _, known := in.records[position]; position > in.applied && !known && in.bytes < maxBytes {
		in.records[position], in.bytes = record, in.bytes+len(record)+rowOverhead
	}
	if position > in.latest.Load() {
		in.latest.Store(position)
		signal(in.arrived)
	}
}

func (in *inbox) get(position uint64) ([]byte, bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	record, ok := in.records[position]
	return record, ok
}

func (in *inbox) done(position uint64) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if record, ok := in.records[position]; ok {
		in.bytes -= len(record) + rowOverhead
		delete(in.records, position)
	}
	in.applied = position
}
