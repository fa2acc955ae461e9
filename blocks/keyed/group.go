package keyed

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

// A shared call is made once for all who wait for it.
type shared struct {
	done chan struct{}
	err  error
}

func (s *shared) wait(ctx context.Context) error {
	select {
	case <-s.done:
		return s.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// groups gathers the entries that come while the log is busy into one record, and so one sync.
type groups struct {
	mu      sync.Mutex
	waiting []*group
	senders int

	entries  int           // that are waiting
	expected int           // as many as were under way when the last record was stored
	took     time.Duration // to store that
	gathered chan struct{} // so many have come
}

type group struct {
	shared
	record  []byte
	entries int
	closed  bool // it takes no more
}

// append stores an entry, and returns once this follower has applied it. An entry that
// is not of rows has its record to itself, so that layers end where records do.
func (f *follower) append(ctx context.Context, e entry) error {
	q := &f.groups
	q.mu.Lock()
	n := len(q.waiting)
	if n == 0 || e.kind != rowsEntry || q.waiting[n-1].closed || len(q.waiting[n-1].record)+e.size() > maxRecord {
		record := append(make([]byte, 0, max(e.size()+1, 2<<10)), recordVersion)
		q.waiting, n = append(q.waiting, &group{shared: shared{done: make(chan struct{})}, record: record, closed: e.kind != rowsEntry}), n+1
	}
	g := q.waiting[n-1]
	if g.entries, q.entries = g.entries+1, q.entries+1; q.entries >= q.expected || n > 1 {
		signal(q.gathered)
	}
	if g.record = e.append(g.record); q.senders < f.maxSenders() {
		q.senders++
		go f.send()
	}
	q.mu.Unlock()
	return g.wait(ctx)
}

// maxSenders is how many records may be on their way. A log in this process has no network to wait for.
func (f *follower) maxSenders() int {
	if f.log.Shared() {
		return 3
	}
	return 1
}

func (f *follower) send() {
	for q := &f.groups; ; {
		q.mu.Lock()
		if f.maxSenders() == 1 {
			q.gather()
		}
		if len(q.waiting) == 0 {
			q.senders--
			q.mu.Unlock()
			return
		}
		g := q.waiting[0]
		q.waiting[0], q.waiting = nil, q.waiting[1:]
		q.entries -= g.entries
		q.mu.Unlock()
		began := time.Now()
		g.err = f.store(g.record)
		q.mu.Lock()
		q.expected, q.took = g.entries+q.entries, time.Since(began)
		q.mu.Unlock()
		close(g.done)
	}
}

// gather gives the writers that were last answered a moment to come back. Otherwise they
// would fall into two halves, each waiting through the other's sync. It unlocks mu meanwhile.
func (q *groups) gather() {
	const longest = 2 * time.Millisecond
	if len(q.waiting) != 1 || q.waiting[0].closed || q.entries >= q.expected {
		return
	}
	select {
	case <-q.gathered: // of an earlier record
	default:
	}
	patience := min(q.took, longest)
	q.mu.Unlock()
	defer q.mu.Lock()
	select {
	case <-q.gathered:
	case <-time.After(patience):
	}
}

// errBehind means that a record is stored, and that the follower could not apply it.
var errBehind = errors.New("the server is behind the tables' log")

func (f *follower) store(record []byte) error {
	if f.ctx.Err() != nil {
		return ErrGone
	}
	position, err := f.log.Append(f.server.ctx, record)
	switch {
	case errors.Is(err, ErrGone):
		f.stop()
		return err
	case errors.Is(err, ErrBusy):
		return err
	case err != nil:
		return fmt.Errorf("%w: %v", ErrUnsure, err) //nolint:errorlint // the cause must not pass for a refusal
	}
	f.inbox.put(position, record)
	if err := f.reach(f.ctx, position); err != nil {
		if !f.log.Shared() { // its readers rely on its having applied what it has acknowledged
			f.stop()
		}
		return fmt.Errorf("%w: %v", errBehind, err) //nolint:errorlint // likewise
	}
	return nil
}

// rounds has the readers that come while the log is asked for its end share the next question.
type rounds struct {
	mu     sync.Mutex
	next   *shared
	asking int
}

// catchUp returns once every record that was acknowledged before the call has been applied.
func (f *follower) catchUp(ctx context.Context) error {
	if !f.log.Shared() {
		return nil
	}
	r := &f.rounds
	r.mu.Lock()
	if r.next == nil {
		r.next = &shared{done: make(chan struct{})}
	}
	round := r.next
	if r.asking < 2 {
		r.asking++
		go f.ask()
	}
	r.mu.Unlock()
	return round.wait(ctx)
}

func (f *follower) ask() {
	for r := &f.rounds; ; {
		r.mu.Lock()
		round := r.next
		if r.next = nil; round == nil {
			r.asking--
			r.mu.Unlock()
			return
		}
		r.mu.Unlock()
		end, err := f.log.End(f.ctx)
		if err == nil {
			err = f.reach(f.ctx, end)
		}
		if errors.Is(err, ErrGone) || err != nil && f.ctx.Err() != nil {
			f.stop()
			err = ErrGone
		}
		round.err = err
		close(round.done)
	}
}
