package keyed

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"example.com/drover/blocks"
	"example.com/drover/blocks/internal/rig"
	"example.com/drover/blocks/namespace"
	"example.com/drover/blocks/object"
)

var ctx = context.Background()

// A world is a namespace and a log in memory. The tests in e2e have the real ones.
type world struct {
	*testing.T
	ns    *namespace.Namespace
	sites []object.Site

	mu  sync.Mutex
	log *records
}

type records struct {
	id     string
	first  uint64
	all    [][]byte // from position 1
	echoes []func(uint64, []byte)
}

func newWorld(t *testing.T) *world {
	w := &world{T: t, sites: rig.Sites("a"), log: &records{id: newID(), first: 1}}
	w.ns = namespace.New(new(rig.KV), blocks.NewStores(w.sites, blocks.Config{BlockSize: 1 << 20}))
	return w
}

// server returns one that does nothing on a timer, unless it is given a heartbeat.
func (w *world) server(memory int64, heartbeat ...time.Duration) *Server {
	s := NewServer(w.ns, Config{Log: w.open, Memory: memory, Heartbeat: append(heartbeat, time.Hour)[0], Logger: slog.New(slog.DiscardHandler)})
	w.Cleanup(s.Close)
	return s
}

// A lossyLog echoes half of its records.
type lossyLog struct {
	*world
	*records
	from, to uint64
}

func (w *world) open(_ context.Context, echo func(uint64, []byte)) (Log, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.log.echoes = append(w.log.echoes, echo)
	return lossyLog{w, w.log, w.log.first, uint64(len(w.log.all))}, nil
}

func (l lossyLog) ID() string                   { return l.id }
func (l lossyLog) Bounds() (first, last uint64) { return l.from, l.to }
func (lossyLog) Shared() bool                   { return true }

func (l lossyLog) do(fn func() bool) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.log != l.records || !fn() {
		return ErrGone
	}
	return nil
}

func (l lossyLog) Append(_ context.Context, record []byte) (position uint64, err error) {
	err = l.do(func() bool {
		l.all = append(l.all, record)
		position = uint64(len(l.all))
		for _, echo := range l.echoes {
			if rand.IntN(2) == 0 {
				echo(position, record)
			}
		}
		return true
	})
	return position, err
}

func (l lossyLog) End(context.Context) (end uint64, err error) {
	err = l.do(func() bool { end = uint64(len(l.all)); return true })
	return end, err
}

func (l lossyLog) Read(_ context.Context, position uint64) (record []byte, err error) {
	err = l.do(func() bool { record = l.all[position-1]; return position >= l.first })
	return record, err
}

func (l lossyLog) Trim(_ context.Context, position uint64) error {
	return l.do(func() bool { l.first = max(l.first, position); return true })
}

func (l lossyLog) Discard(context.Context) error {
	return l.do(func() bool { l.log = &records{id: newID(), first: 1}; return true })
}
