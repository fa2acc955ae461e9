package memory

import (
	"slices"
	"sync"
	"time"

	"example.com/drover/functions/mr/driver/pages"
)

// warmFor is how long a buffer waits for the next task.
const warmFor = 100 * time.Millisecond

// warm holds buffers whose pages are in memory already. Getting new pages from
// the system costs a sorting task about as much as filling them.
var warm struct {
	sync.Mutex
	buffers []*spare
}

type spare struct {
	data  []byte
	timer *time.Timer
}

// Recycle frees what [ReuseBuffer] returned, unless that is soon called again.
func Recycle(b []byte) {
	if b == nil {
		return
	}
	warm.Lock()
	defer warm.Unlock()
	s := &spare{data: b}
	s.timer = time.AfterFunc(warmFor, func() { pages.Unmap(take(func(other *spare) bool { return other == s })) })
	warm.buffers = append(warm.buffers, s)
}

// ReuseBuffer is [MapBuffer] for a caller that needs no zeros.
func ReuseBuffer(n int) []byte {
	b := take(func(*spare) bool { return true })
	if len(b) == n {
		return b
	}
	pages.Unmap(b) // the new one takes its place in the budget
	return MapBuffer(n)
}

func take(wanted func(*spare) bool) []byte {
	warm.Lock()
	defer warm.Unlock()
	i := slices.IndexFunc(warm.buffers, wanted)
	if i < 0 {
		return nil
	}
	s := warm.buffers[i]
	s.timer.Stop()
	warm.buffers = slices.Delete(warm.buffers, i, i+1)
	return s.data
}
