package sched

import (
	"slices"
	"time"

	"example.com/drover/runtime/task"
)

const (
	// maxDelayBeats caps how long a free slot waits before it takes a task from its rack.
	// For a task from anywhere it waits twice as long.
	maxDelayBeats = 1.5
	// prefetchSpan is how much work a lane holds beyond its slots when tasks are
	// short, so that they are stored and journalled in batches.
	prefetchSpan = 20 * time.Millisecond
	maxPrefetch  = 16 // for each slot
)

// fill gives tasks to the lanes that have room: first what is near each lane,
// one task a lane in turn, and then the rest.
func (s *Scheduler) fill() {
	if s.now.Before(s.opens) {
		return
	}
	lanes := s.woken
	for _, l := range lanes {
		l.woken = false
	}
	if s.fresh {
		lanes = s.lanes
	}
	s.woken, s.fresh = nil, false
	for _, far := range []bool{false, true} {
		for open := slices.Clone(lanes); len(open) > 0; {
			open = slices.DeleteFunc(open, func(l *lane) bool { return l.slots == 0 || !s.feed(l, far) })
		}
	}
}

// feed publishes one task to a lane, from the job furthest below its fair share.
func (s *Scheduler) feed(l *lane, far bool) bool {
	taken := l.taken()
	if taken >= l.slots*(1+maxPrefetch) {
		return false
	}
	s.rank()
	for _, r := range s.live {
		for _, q := range r.queues {
			if q.pending+len(q.retries) == 0 || q.blocked() {
				continue
			}
			// A job that must wait for a free slot keeps later jobs from queuing ahead of it.
			if taken >= s.window(l, q) {
				return false
			}
			i := s.near(l, q)
			if i >= 0 {
				l.denied = time.Time{}
			} else if far {
				i = s.far(l, q, taken)
			}
			// Two suspects in one lane could meet on one worker, and share the blame.
			if i >= 0 && (!q.suspect(i) || !slices.ContainsFunc(l.postings, (*posting).suspect)) {
				s.publish(s.launch(q, i), l)
				return true
			}
		}
	}
	return false
}

// window is how many postings a lane may hold: its slots and, while there is
// work for every slot, a few more to hide the round trip.
func (s *Scheduler) window(l *lane, q *queue) int {
	if n := s.ahead(l, q); n > 0 {
		return l.slots * (1 + n)
	}
	if s.pending <= s.slots || l.slow() {
		return l.slots
	}
	if expected := q.expected(0); expected > 0 && expected < prefetchSpan {
		return l.slots * (1 + min(int(prefetchSpan/expected), maxPrefetch))
	}
	return l.slots + (l.slots+1)/2
}

func (l *lane) slow() bool {
	return !slices.ContainsFunc(l.workers, func(w *worker) bool { return w.offered > 0 && !w.slow })
}

// near returns a task that has no better lane than this one, or -1.
func (s *Scheduler) near(l *lane, q *queue) int {
	for _, r := range q.retries {
		if overdue := s.now.Sub(r.at); overdue >= 0 && (r.avoid != l || l.slots == s.slots || overdue > s.cfg.Heartbeat) {
			return r.index
		}
	}
	if i := q.top(q.byHost[l.name]); i >= 0 {
		return i
	}
	i := q.top(&q.all)
	if i >= 0 && slices.ContainsFunc(s.hosts(q, q.stage.Spec(i)), s.staffed) {
		return -1
	}
	return i
}

func (s *Scheduler) staffed(host string) bool {
	l := s.laneByName[host]
	return l != nil && l.slots > 0
}

// far is delay scheduling: a lane with nothing near it takes a task from its
// rack, and later any task, once its slot has been free for about as long as
// the task's own hosts should need to get to it. No task is ever near the
// shared lane, so it need not wait.
func (s *Scheduler) far(l *lane, q *queue, taken int) int {
	if l.name == task.SharedLane {
		return q.top(&q.all)
	}
	if taken >= l.slots || q.pending == 0 {
		return -1
	}
	if l.denied.IsZero() {
		l.denied = s.now
	}
	delay := s.beats(maxDelayBeats)
	if expected := q.expected(0); expected > 0 {
		delay = min(delay, expected)
	}
	waited := s.now.Sub(l.denied)
	if i := q.top(q.byRack[s.cfg.Racks[l.name]]); i >= 0 && waited >= delay {
		return i
	}
	if waited >= 2*delay {
		return q.top(&q.all)
	}
	return -1
}
