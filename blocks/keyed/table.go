package keyed

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"example.com/drover/blocks"
	"example.com/drover/functions/table/cells"
	"example.com/drover/functions/table/sorted"
)

// A table is what a follower knows of one. The follower's mu guards all but view and flushing.
type table struct {
	server   *Server
	stored   *stored
	position uint64 // of the follower's log, up to which the runs hold it
	clock    int64
	pending  []*layer // that the runs do not hold, oldest first

	runs  map[string]sorted.Layer // by id, so that what is cached of them outlasts a manifest
	files map[string]*atomic.Pointer[blocks.File]

	view     atomic.Pointer[view]
	flushing sync.Mutex
}

// A layer is a stretch of the log that one commit will flush: changes to rows, or a load.
// Every follower cuts the log at the same places, so any may flush for all.
type layer struct {
	sorted.Layer
	memory      *memory // unless it is a load
	job         string
	first, last uint64
	clock       int64 // at its end
	since       time.Time
	sealed      bool
}

// install takes a later state of the table's folder, and lets go of the layers that it holds.
func (t *table) install(s *stored, log string) {
	if t.stored, t.position, t.clock = s, 0, max(t.clock, s.Clock); s.Log == log {
		t.position = s.Position
	}
	t.pending = slices.DeleteFunc(t.pending, func(l *layer) bool { return l.last <= t.position })
	files, runs := map[string]*atomic.Pointer[blocks.File]{}, map[string]sorted.Layer{}
	for name, f := range s.files {
		if files[name] = t.files[name]; files[name] == nil {
			files[name] = new(atomic.Pointer[blocks.File])
		}
		files[name].Store(&f) // its replicas may have moved
	}
	t.files = files
	for _, run := range s.Runs {
		runs[run.ID] = t.open(run)
	}
	for _, l := range t.pending {
		if l.memory == nil {
			runs[l.job] = l.Layer
		}
	}
	t.runs = runs
	t.publish()
}

func (t *table) open(run sorted.Run) sorted.Layer {
	if open := t.runs[run.ID]; open != nil && open.Time() == run.Time {
		return open
	}
	catalog, name := t.server.Catalog, t.stored.name
	return run.Open(func(f sorted.File) sorted.Source {
		in := t.files[f.Name]
		return func(ctx context.Context, p []byte, offset int64) error {
			if in == nil {
				return catalog.readAt(ctx, name, new(blocks.File), p, offset)
			}
			return catalog.readAt(ctx, name, in.Load(), p, offset)
		}
	}, t.server.cache)
}

func (t *table) publish() {
	v := &view{Manifest: t.stored.Manifest}
	for _, l := range slices.Backward(t.pending) {
		v.layers = append(v.layers, l.Layer)
	}
	for _, run := range t.stored.Runs {
		v.layers = append(v.layers, t.runs[run.ID])
	}
	t.view.Store(v)
}

func (t *table) apply(position uint64, e entry) error {
	switch {
	case position <= t.position:
	case e.kind == rowsEntry:
		return t.addRows(position, e)
	case e.kind == sealEntry:
		t.seal()
	case e.kind == loadEntry:
		t.load(position, e)
	}
	return nil
}

func (t *table) addRows(position uint64, e entry) error {
	if n := len(t.pending); n == 0 || t.pending[n-1].sealed {
		m := newMemory(t.stored.Versions)
		t.pending = append(t.pending, &layer{Layer: m, memory: m, first: position, since: time.Now()})
		t.publish()
	}
	l := t.pending[len(t.pending)-1]
	for rest := e.body; rest != ""; {
		t.clock = tick(t.clock, e.time)
		l.last, l.clock = position, t.clock
		key, row, more, err := cells.CutRow(rest)
		if err == nil {
			err = l.memory.add(key, row, t.clock)
		}
		if rest = more; err != nil {
			return err
		}
	}
	return nil
}

func (t *table) seal() {
	if n := len(t.pending); n > 0 {
		t.pending[n-1].sealed = true
	}
}

// load ignores a job that is no longer staged or is pending: an earlier entry has placed it.
func (t *table) load(position uint64, e entry) {
	part := t.stored.loads[e.body]
	if part == nil || slices.ContainsFunc(t.pending, func(l *layer) bool { return l.job == e.body }) {
		return
	}
	t.seal()
	t.clock = tick(t.clock, e.time)
	run := t.open(sorted.Run{ID: e.body, Time: t.clock, Files: part.Files})
	t.runs[e.body] = run
	t.pending = append(t.pending, &layer{Layer: run, job: e.body, first: position, last: position, clock: t.clock, sealed: true})
	t.publish()
}

// bytes returns the memory that the table's changes take.
func (t *table) bytes() (n int64) {
	for _, l := range t.pending {
		if l.memory != nil {
			n += l.memory.bytes.Load()
		}
	}
	return n
}
