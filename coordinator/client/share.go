package client

import (
	"context"
	"sync"
)

const (
	// So many gets and writes may be on their way to a table. Calls that come meanwhile share the next
	// request. A write that waits here misses a sync of the server's, which is why those are more.
	getsAtOnce, writesAtOnce = 2, 32
	// sharedBytes is the size at which a request takes no more. A query must fit in a server's limit on headers.
	sharedBytes = 32 << 10
)

// A sharing makes one request of the calls that goroutines make at the same time.
type sharing[In, Out any] struct {
	atOnce int
	mu     sync.Mutex
	tables map[string]*line[In, Out]
}

type line[In, Out any] struct {
	waiting []*waiter[In, Out]
	sending int
}

type waiter[In, Out any] struct {
	ctx  context.Context
	in   In
	size int
	out  Out
	err  error
	done chan struct{}
}

// A sender returns an outcome for each call of a request.
type sender[In, Out any] func(context.Context, []In) ([]Out, error)

// do returns the outcome of one call. Every call to a table must give the same send.
func (s *sharing[In, Out]) do(ctx context.Context, table string, in In, size int, send sender[In, Out]) (out Out, err error) {
	if size < sharedBytes {
		s.mu.Lock()
		l := s.line(table)
		if l.sending == s.atOnce {
			w := &waiter[In, Out]{ctx: ctx, in: in, size: size, done: make(chan struct{})}
			l.waiting = append(l.waiting, w)
			s.mu.Unlock()
			select {
			case <-w.done:
				return w.out, w.err
			case <-ctx.Done():
				return out, ctx.Err()
			}
		}
		l.sending++
		s.mu.Unlock()
		defer func() {
			if next := s.take(table); next != nil {
				go s.serve(table, next, send)
			}
		}()
	}
	all, err := send(ctx, []In{in})
	if err != nil {
		return out, err
	}
	return all[0], nil
}

func (s *sharing[In, Out]) line(table string) *line[In, Out] {
	if s.tables == nil {
		s.tables = map[string]*line[In, Out]{}
	}
	if s.tables[table] == nil {
		s.tables[table] = new(line[In, Out])
	}
	return s.tables[table]
}

// take returns the calls of the next request or, if there are none, gives up the caller's turn.
func (s *sharing[In, Out]) take(table string) (next []*waiter[In, Out]) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l := s.tables[table]
	for size := 0; len(l.waiting) > 0 && size < sharedBytes; l.waiting = l.waiting[1:] {
		if w := l.waiting[0]; w.ctx.Err() == nil {
			next, size = append(next, w), size+w.size
		}
	}
	if next == nil {
		if l.sending--; l.sending == 0 {
			delete(s.tables, table)
		}
	}
	return next
}

func (s *sharing[In, Out]) serve(table string, calls []*waiter[In, Out], send sender[In, Out]) {
	for ; calls != nil; calls = s.take(table) {
		in := make([]In, len(calls))
		for i, w := range calls {
			in[i] = w.in
		}
		out, err := send(context.Background(), in) // the client's patience bounds it
		for i, w := range calls {
			if w.err = err; err == nil {
				w.out = out[i]
			}
			close(w.done)
		}
	}
}
