package reader

import (
	"container/list"
	"context"
	"sync"
	"time"

	"example.com/drover/blocks/files"
)

const (
	// fetchesAtOnce is how many of a worker's early reads are under way.
	fetchesAtOnce = 96
	// stockIdle is how long a stock outlasts its use.
	stockIdle = 10 * time.Second
)

// A Stock holds ranges of remote files that a worker has fetched before its tasks ask
// for them. A job's tasks share them, and no other job does. The files used longest ago
// make room, but stay whole for the tasks that have them.
type Stock struct {
	Limit int64 // bytes

	mu       sync.Mutex
	files    map[stockKey]*remoteFile
	byUse    list.List        // of *remoteFile, the latest first
	bytes    int64            // of all ranges
	jobBytes map[string]int64 // likewise
	queue    []*extent        // not yet asked for
	fetching int
	idle     *time.Timer
}

type stockKey struct{ job, path string }

// file returns a job's entry for a file, which it adds unless it has that version.
func (s *Stock) file(job string, system *files.System, f files.File) *remoteFile {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := stockKey{job, f.String()}
	r := s.files[key]
	if r != nil && !r.is(f) {
		s.remove(r)
		r = nil
	}
	if r == nil {
		if s.files == nil {
			s.files, s.jobBytes = map[stockKey]*remoteFile{}, map[string]int64{}
		}
		r = &remoteFile{stock: s, key: key, system: system, file: f}
		s.files[key], r.use = r, s.byUse.PushFront(r)
		s.charge(r, fileCost)
	}
	s.touch(r)
	return r
}

// find returns a job's entry for a path, or nil.
func (s *Stock) find(job, path string) *remoteFile {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.files[stockKey{job, path}]
	if r != nil {
		s.touch(r)
	}
	return r
}

func (s *Stock) touch(r *remoteFile) {
	if s.byUse.MoveToFront(r.use); s.idle == nil {
		s.idle = time.AfterFunc(stockIdle, s.clear)
	}
	s.idle.Reset(stockIdle)
}

func (s *Stock) clear() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.files {
		s.remove(r)
	}
}

// fileCost is about what an entry takes without its ranges.
const fileCost = 1 << 10

// charge counts more bytes of a file, and makes room for them.
func (s *Stock) charge(r *remoteFile, bytes int64) {
	r.bytes += bytes
	s.jobBytes[r.key.job] += bytes
	s.byUse.MoveToFront(r.use)
	for s.bytes += bytes; s.bytes > s.Limit && s.byUse.Len() > 1; {
		s.remove(s.byUse.Back().Value.(*remoteFile))
	}
}

func (s *Stock) remove(r *remoteFile) {
	delete(s.files, r.key)
	s.byUse.Remove(r.use)
	s.bytes, r.removed = s.bytes-r.bytes, true
	if s.jobBytes[r.key.job] -= r.bytes; s.jobBytes[r.key.job] == 0 {
		delete(s.jobBytes, r.key.job)
	}
}

// enqueue has an extent fetched in its turn.
func (s *Stock) enqueue(e *extent) {
	if s.queue = append(s.queue, e); s.fetching == fetchesAtOnce {
		return
	}
	s.fetching++
	go func() {
		for e, wanted := s.next(); e != nil; e, wanted = s.next() {
			if wanted {
				e.fetch(context.Background()) // with no patience: a task that misses it waits in its own name
			}
			close(e.done)
		}
	}()
}

func (s *Stock) next() (e *extent, wanted bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.queue) == 0 {
		s.fetching, s.queue = s.fetching-1, nil
		return nil, false
	}
	e, s.queue[0], s.queue = s.queue[0], nil, s.queue[1:]
	return e, !e.of.removed
}
