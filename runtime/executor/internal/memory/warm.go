package memory

import (
	"slices"
	"sync"
	"time"

	"example.com/drover/functions/mr/driver/pages"
)

// warmFor is how long a buffer waits for the next task.
const warmFor = 100 * time.Millisecond

// A Pool holds buffers whose pages are in memory already. Getting new pages from
// the system costs a task about as much as filling them.
type Pool struct {
	mu      sync.Mutex
	buffers []*spare
}

type spare struct {
	data  []byte
	timer *time.Timer
}

// Put frees a buffer, unless it is soon taken again.
func (p *Pool) Put(b []byte) {
	if b == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	s := &spare{data: b}
	s.timer = time.AfterFunc(warmFor, func() { pages.Unmap(p.take(func(other *spare) bool { return other == s })) })
	p.buffers = append(p.buffers, s)
}

// Get returns a buffer of a length from least to most, as it was put, or nil.
func (p *Pool) Get(least, most int) []byte {
	b := p.take(func(*spare) bool { return true })
	if len(b) < least || len(b) > most {
		pages.Unmap(b) // a new one takes its place in the budget
		return nil
	}
	return b
}

func (p *Pool) take(wanted func(*spare) bool) []byte {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.IndexFunc(p.buffers, wanted)
	if i < 0 {
		return nil
	}
	s := p.buffers[i]
	s.timer.Stop()
	p.buffers = slices.Delete(p.buffers, i, i+1)
	return s.data
}

var buffers Pool

// Recycle frees what [ReuseBuffer] returned, unless that is soon called again.
func Recycle(b []byte) { buffers.Put(b) }

// ReuseBuffer is [MapBuffer] for a caller that needs no zeros.
func ReuseBuffer(n int) []byte {
	if b := buffers.Get(n, n); b != nil {
		return b
	}
	return MapBuffer(n)
}
