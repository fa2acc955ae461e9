package sched

import (
	"maps"
	"slices"
	"time"

	"example.com/drover/coordinator/api"
	"example.com/drover/runtime/task"
)

const (
	// restAfter is how many attempts in a row a worker may fail, while others
	// fail none, before it is set aside.
	restAfter = 3
	// slowFactor is how much longer than expected a task takes on a slow worker.
	slowFactor = 3
	// Workers that have fallen silent are shown for lostLife, and at most maxLost of them.
	lostLife = time.Hour
	maxLost  = 100
)

// fleet is the live workers and their lanes.
type fleet struct {
	workers    []*worker
	workerByID map[string]*worker
	lanes      []*lane
	laneByName map[string]*lane
	woken      []*lane      // that have gained room since the last fill
	slots      int          // of the workers that take tasks
	lost       []api.Worker // oldest first
}

func newFleet() fleet {
	return fleet{workerByID: map[string]*worker{}, laneByName: map[string]*lane{}}
}

type worker struct {
	task.Heartbeat
	lane     *lane
	seen     time.Time
	attempts []*liveAttempt
	offered  int    // slots counted in its lane
	refused  string // why

	failures  int    // in a row
	failedJob string // the last
	restUntil time.Time
	slow      bool
}

// A lane is the part of the queue that a host's workers pull from.
type lane struct {
	name     string
	workers  []*worker
	postings []*posting
	slots    int
	woken    bool

	lastStart time.Time // when it last started a task, or had no free slot
	newest    time.Time // when its last attempt began
	denied    time.Time // since when it has had a free slot and no task near it
	jam       jam
	lag       time.Duration
}

func (s *Scheduler) wake(l *lane) {
	if !l.woken {
		l.woken = true
		s.woken = append(s.woken, l)
	}
}

// Heartbeat takes a worker's heartbeat.
func (s *Scheduler) Heartbeat(beat task.Heartbeat) {
	w := s.workerByID[beat.Worker]
	if w == nil {
		l := s.laneByName[beat.Lane]
		if l == nil {
			l = &lane{name: beat.Lane}
			s.lanes, s.laneByName[l.name] = append(s.lanes, l), l
		}
		w = &worker{lane: l}
		s.workers, s.workerByID[beat.Worker] = append(s.workers, w), w
		l.workers = append(l.workers, w)
		s.lost = slices.DeleteFunc(s.lost, func(lost api.Worker) bool { return lost.ID == beat.Worker })
	}
	if !maps.Equal(w.Outages, beat.Outages) || !maps.Equal(w.Headway, beat.Headway) {
		for _, a := range beat.Running {
			s.out.Changed = append(s.out.Changed, a.Task.Job) // what it waits for, or how far it is
		}
	}
	if w.QueueTrouble != beat.QueueTrouble {
		s.changeAll()
	}
	running := beat.Running
	beat.Running = nil
	w.Heartbeat, w.seen = beat, s.now
	s.judge(w)
	for _, a := range running {
		s.Started(a)
	}
	if w.resting(s.now) {
		s.rest(w)
	}
	s.offer(w)
	if over := slices.DeleteFunc(slices.Clone(beat.Broadcasts), s.underWay); len(over) > 0 {
		s.out.Orders = append(s.out.Orders, Order{w.Worker, task.Order{Over: over}})
	}
}

// underWay reports whether a stage has tasks left to run.
func (s *Scheduler) underWay(id task.StageID) bool {
	j := s.jobs.Get(id.Job)
	if j == nil || j.Verdict != nil {
		return false
	}
	stage := j.Stage(id.Stage)
	return stage != nil && !stage.Complete()
}

func (w *worker) resting(now time.Time) bool { return now.Before(w.restUntil) }

// offer brings a lane's slots up to date with one of its workers.
func (s *Scheduler) offer(w *worker) {
	slots := w.Slots
	if w.Draining || w.Gone || w.refused != "" || w.resting(s.now) || s.closed(w.lane) {
		slots = 0
	}
	if slots == w.offered {
		return
	}
	w.lane.slots += slots - w.offered
	s.slots += slots - w.offered
	w.offered, w.lane.lastStart = slots, s.now
	s.fresh = true
	if w.lane.slots == 0 {
		for _, t := range w.lane.unstarted() {
			s.recall(t)
		}
	}
	s.changeAll()
}

func (l *lane) unstarted() []*posting {
	return slices.DeleteFunc(slices.Clone(l.postings), func(t *posting) bool { return len(t.attempts) > 0 })
}

// taken is how much of the lane's room is in use. What a draining or resting
// worker still runs takes none.
func (l *lane) taken() int {
	n := len(l.postings)
	for _, w := range l.workers {
		if w.offered == 0 {
			n -= len(w.attempts)
		}
	}
	return n
}

// idle is how many of the lane's slots run nothing.
func (l *lane) idle() (n int) {
	for _, w := range l.workers {
		if !slices.ContainsFunc(w.attempts, func(a *liveAttempt) bool { return a.Alone }) {
			n += max(w.offered-len(w.attempts), 0)
		}
	}
	return n
}

// reapWorkers ends the workers and attempts that have gone unheard.
func (s *Scheduler) reapWorkers() {
	dead := s.beats(deadBeats)
	s.lost = slices.DeleteFunc(s.lost, func(w api.Worker) bool { return s.now.Sub(w.Heard) > lostLife })
	for _, w := range slices.Clone(s.workers) {
		silent := s.now.Sub(w.seen) > dead
		sole := len(w.attempts) == 1
		for _, a := range slices.Clone(w.attempts) {
			if silent {
				s.lose(a, !w.Draining && !w.Gone, sole)
			} else if w.seen.Sub(a.seen) > dead { // a live worker no longer names it
				s.loseReport(a)
			}
		}
		if silent && !w.Gone {
			lost := w.shown("lost")
			lost.Heard = w.seen.UTC()
			s.lost = append(s.lost[max(0, len(s.lost)+1-maxLost):], lost)
		}
		if silent || w.Gone && len(w.attempts) == 0 {
			w.Gone = true
			s.workers, w.lane.workers = remove(s.workers, w), remove(w.lane.workers, w)
			delete(s.workerByID, w.Worker)
		}
		s.offer(w)
	}
}

// reclaimPostings takes back what waits in a lane for no good reason: the queue
// has lost the message, or the lane is busy while another has nothing to do.
func (s *Scheduler) reclaimPostings() {
	spare := 0
	if s.pending == 0 {
		for _, l := range s.lanes {
			spare += max(l.slots-l.taken(), 0)
		}
	}
	for _, l := range s.lanes {
		busy, jammed := l.idle() == 0, false
		if busy {
			l.lastStart = s.now
		}
		for _, t := range l.unstarted() {
			age := s.now.Sub(t.published)
			switch {
			case min(age, s.now.Sub(l.lastStart)) > s.beats(deadBeats):
				jammed = jammed || s.withholds(t)
				s.recall(t)
			case busy && spare > 0 && l.taken() > l.slots && age > s.beats(0.2) && (!t.ahead || age > s.beats(heldBeats)):
				spare--
				s.recall(t)
			}
		}
		if jammed {
			s.unjam(l)
		}
	}
}

// blame counts a failure against its worker, and sets aside one that fails
// everything. It reports whether the worker was already under suspicion, so
// that the failure should not count against the task.
func (s *Scheduler) blame(a task.Attempt) (excused bool) {
	w := s.workerByID[a.Worker]
	if w == nil {
		return false
	}
	w.failures++
	w.failedJob = a.Task.Job
	sound := slices.ContainsFunc(s.workers, func(other *worker) bool { return other.offered > 0 && other.failures == 0 })
	if !sound || w.failures < restAfter {
		return false
	}
	w.restUntil = s.now.Add(s.cfg.Heartbeat << min(1+w.failures-restAfter, 8))
	s.rest(w)
	s.offer(w)
	return w.failures > restAfter
}

// rest is repeated at each heartbeat, so that a pardon soon takes effect.
func (s *Scheduler) rest(w *worker) {
	s.out.Orders = append(s.out.Orders, Order{w.Worker, task.Order{Rest: min(w.restUntil.Sub(s.now), s.beats(1.5))}})
}

// pardon clears the workers that failed at a job which has itself failed.
func (s *Scheduler) pardon(r *liveJob) {
	for _, w := range s.workers {
		if w.failedJob == r.ID && r.Resumable() {
			w.failures, w.restUntil = 0, time.Time{}
		}
	}
}

// judgePace notes whether a worker is slow, from an attempt that finished or was overtaken.
func (s *Scheduler) judgePace(a *liveAttempt, finished bool) {
	expected, took := a.expected(), s.now.Sub(a.started)
	if slow := expected > 0 && took > max(slowFactor*expected, s.beats(0.5)); slow || finished {
		a.worker.slow = slow
	}
}
