package sched

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/drover/runtime/task"
)

// A Mend asks the queue to make a lane anew, or all of them. Tasks in them may be lost.
type Mend struct {
	Lane string
	All  bool
}

// The remedies for jams grow harsher. The first jam gets none but a new posting,
// since the old one may just have been lost.
const (
	mendLaneAfter = 2
	mendAllAfter  = 4
)

// A jam counts how often tasks have not reached workers that were asking for
// them, since one last did.
type jam struct {
	count int
	last  time.Time
}

// delivered notes that a worker has taken a task from a lane.
func (s *Scheduler) delivered(l *lane) { l.lastStart, l.jam, s.jam = s.now, jam{}, jam{} }

// withholds reports whether a worker has long been asking while a posting was in its lane.
func (s *Scheduler) withholds(t *posting) bool {
	return slices.ContainsFunc(t.lane.workers, func(w *worker) bool {
		return min(w.Asking, w.seen.Sub(t.published)) > s.beats(deadBeats/2)
	})
}

// unjam has a lane mended, and meanwhile leaves its tasks to the others.
func (s *Scheduler) unjam(l *lane) {
	l.jam = jam{l.jam.count + 1, s.now}
	if s.now.Sub(s.jam.last) > s.beats(deadBeats) { // lanes that jam together count once
		s.jam = jam{s.jam.count + 1, s.now}
	}
	if max(l.jam.count, s.jam.count) >= mendLaneAfter {
		for _, t := range l.postings {
			s.withdraw(t) // or the new lane would deliver again what is running
		}
		s.out.Mend = append(s.out.Mend, Mend{Lane: l.name, All: s.jam.count >= mendAllAfter})
	}
	for _, w := range l.workers {
		s.offer(w)
	}
}

// closed reports whether a lane that has jammed is still to be given no task.
func (s *Scheduler) closed(l *lane) bool {
	return l.jam.count > 0 && s.now.Sub(l.jam.last) < s.cfg.Heartbeat<<min(l.jam.count-1, 4)
}

// loseReport ends an attempt whose worker has stored a report that never came.
func (s *Scheduler) loseReport(a *liveAttempt) {
	q, i := a.posting.flight.queue, a.posting.flight.index
	s.lose(a, false, false)
	if q.unheard[i]++; q.unheard[i] >= maxLosses {
		s.fail(q.job, "the queue lost the report of %s %s; check NATS", s.describe(q, i, true), times(q.unheard[i]))
	}
	if q.unheard[i] > 1 && q.isPending[i] {
		s.unqueue(q, i)
		q.retries = append(q.retries, retry{i, s.now.Add(s.backoff(q.unheard[i])), nil})
	}
}

// SetQueueTrouble says what keeps the coordinator from using the queue, or "".
func (s *Scheduler) SetQueueTrouble(cause string) {
	if cause != s.queueTrouble {
		s.queueTrouble = cause
		s.changeAll()
	}
}

// awaitedQueue returns the trouble with the queue that holds up a job, or "".
func (s *Scheduler) awaitedQueue(r *liveJob, idle bool) string {
	for _, q := range r.queues {
		for _, i := range slices.Sorted(maps.Keys(q.unheard)) {
			if n := q.unheard[i]; n > 1 && !q.stage.IsDone(i) {
				return cmp.Or(s.queueTrouble, fmt.Sprintf("it has lost the report of %s %s", s.describe(q, i, false), times(n)))
			}
		}
	}
	if idle {
		return s.anyQueueTrouble()
	}
	return cmp.Or(s.queueTrouble, s.workersTrouble(func(w *worker) bool {
		return slices.ContainsFunc(w.attempts, func(a *liveAttempt) bool { return a.Task.Job == r.ID })
	}))
}

func (s *Scheduler) anyQueueTrouble() string {
	return cmp.Or(s.queueTrouble, s.workersTrouble(func(*worker) bool { return true }), s.jamTrouble())
}

func (s *Scheduler) workersTrouble(matters func(*worker) bool) string {
	for _, w := range s.workers {
		if w.QueueTrouble != "" && matters(w) {
			return "worker " + w.Worker + ": " + w.QueueTrouble
		}
	}
	return ""
}

func (s *Scheduler) jamTrouble() string {
	for _, l := range s.lanes {
		if s.closed(l) || l.jam.count > 0 && len(l.unstarted()) > 0 {
			name := "the lane of " + l.name
			if l.name == task.SharedLane {
				name = "the shared lane"
			}
			return name + " delivers no tasks, and is being mended"
		}
	}
	return ""
}
