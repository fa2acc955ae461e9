package sched

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"example.com/drover/coordinator/internal/job"
	"example.com/drover/runtime/task"
)

// aloneAfter is how many workers a task may lose before it is run alone.
const aloneAfter = 2

// A flight is a task that has been published and has no result yet.
type flight struct {
	queue    *queue
	index    int
	spec     job.TaskSpec
	postings []*posting
	backups  int
}

// A posting is a message in a lane. It takes up room there until its last
// attempt has ended. A redelivery gives it a second attempt.
type posting struct {
	number    uint64
	flight    *flight
	lane      *lane
	published time.Time
	backup    bool
	prompt    bool // it was published to a free slot
	ahead     bool // a worker may take it before it has a slot
	attempts  []*liveAttempt
}

// A liveAttempt is running, as far as the scheduler knows.
type liveAttempt struct {
	task.Attempt
	posting       *posting
	worker        *worker
	started, seen time.Time
}

// suspect reports whether a task may be what kills its workers.
func (q *queue) suspect(i int) bool { return q.stage.Trouble(i).Losses >= aloneAfter }

func (t *posting) suspect() bool { return t.flight.queue.suspect(t.flight.index) }

func (q *queue) sortedFlights() []*flight {
	return slices.SortedFunc(maps.Values(q.flights), func(a, b *flight) int { return cmp.Compare(a.index, b.index) })
}

// launch returns a task's flight, which it begins if need be.
func (s *Scheduler) launch(q *queue, i int) *flight {
	if q.flights[i] == nil {
		s.unqueue(q, i)
		q.flights[i] = &flight{queue: q, index: i, spec: q.stage.Spec(i)}
	}
	return q.flights[i]
}

func (s *Scheduler) openPosting(f *flight, l *lane, number uint64) *posting {
	t := &posting{number: number, flight: f, lane: l, published: s.now}
	s.postings[number] = t
	f.postings = append(f.postings, t)
	l.postings = append(l.postings, t)
	f.queue.job.load++
	return t
}

// publish puts a task in a lane.
func (s *Scheduler) publish(f *flight, l *lane) *posting {
	s.issued++
	r, stage := f.queue.job, f.queue.stage
	r.served = s.issued
	p := Publication{Lane: l.name, Task: task.Task{
		ID: task.ID{Job: r.ID, Stage: stage.Number, Index: f.index}, Posting: s.issued, Stage: &stage.Fixed().Shared,
		Split: f.spec.Split, States: f.spec.States, Share: f.spec.Share,
		Cache: f.spec.Fingerprint != "", Earlier: f.spec.Earlier, Alone: f.queue.suspect(f.index), Avoid: s.shunned(r),
	}}
	for _, n := range stage.From {
		if stage.Merge {
			p.Task.Merge = r.Stage(n).Joining(f.spec.Joins)
		} else {
			p.From = append(p.From, stage.Input(r.Stage(n), &f.spec))
		}
	}
	for _, n := range stage.Side {
		p.Side = append(p.Side, job.Input{Snapshot: r.Stage(n).Snapshot()})
	}
	if src := f.spec.Source; src != nil {
		p.Task.Upstream = &task.Upstream{
			Task: task.ID{Job: r.ID, Stage: src.Stage, Index: src.Index},
			Run:  r.Stage(src.Stage).Result(src.Index).Output, Path: f.spec.Label, Input: src.Input, Format: src.Format,
		}
	}
	if !p.Task.Alone {
		p.Task.Ahead = s.ahead(l, f.queue)
	}
	s.out.Publish = append(s.out.Publish, p)
	t := s.openPosting(f, l, s.issued)
	t.prompt, t.ahead = l.taken() <= l.slots, p.Task.Ahead > 0
	return t
}

// withdraw removes a posting's message, which no worker is going to ack, from its lane.
func (s *Scheduler) withdraw(t *posting) {
	s.out.Withdraw = append(s.out.Withdraw, Posting{t.lane.name, t.number})
}

// closePosting frees a posting's room.
func (s *Scheduler) closePosting(t *posting) {
	f := t.flight
	delete(s.postings, t.number)
	f.postings = remove(f.postings, t)
	t.lane.postings = remove(t.lane.postings, t)
	f.queue.job.load--
	s.wake(t.lane)
	if len(f.postings) == 0 {
		delete(f.queue.flights, f.index)
	}
}

// recall takes back a posting that no worker has started.
func (s *Scheduler) recall(t *posting) {
	s.withdraw(t)
	s.closePosting(t)
	if f := t.flight; len(f.postings) == 0 {
		s.push(f.queue, f.index)
	}
}

// detach forgets an attempt, and closes its posting if it was the last.
func (s *Scheduler) detach(a *liveAttempt) {
	delete(s.attempts, a.ID)
	a.worker.attempts = remove(a.worker.attempts, a)
	if a.posting.attempts = remove(a.posting.attempts, a); len(a.posting.attempts) == 0 {
		s.closePosting(a.posting)
	}
}

// ground ends a flight whose task needs no more work, and cancels its attempts.
func (s *Scheduler) ground(f *flight) {
	for _, t := range slices.Clone(f.postings) {
		if len(t.attempts) == 0 {
			s.withdraw(t)
			s.closePosting(t)
		}
		for _, a := range slices.Clone(t.attempts) {
			s.judgePace(a, false)
			s.cancel(a.Attempt)
			s.detach(a)
			s.recordEnding(f.queue.job.ID, job.Ending{
				Report: task.Report{Attempt: a.Attempt, Outcome: task.Returned}, Started: job.At(a.started), Backup: t.backup, Cancelled: true,
			})
		}
	}
}

func (s *Scheduler) cancel(a task.Attempt) {
	s.out.Orders = append(s.out.Orders, Order{a.Worker, task.Order{Cancel: []string{a.ID}}})
}

// Started takes note of a running attempt. One that the scheduler did not ask
// for, such as the last leader's, is adopted if nobody else is at its task.
func (s *Scheduler) Started(started task.Attempt) {
	if a := s.attempts[started.ID]; a != nil {
		a.seen, a.Alone = s.now, a.Alone || started.Alone // it may have had to wait for that
		return
	}
	w, r := s.workerByID[started.Worker], s.liveByID[started.Task.Job]
	if w == nil {
		return // its first heartbeat will name the attempt again
	}
	var q *queue
	if r != nil && r.Open(started.Task) != nil && w.refused == "" {
		q = r.queue(started.Task.Stage)
	}
	i, t := started.Task.Index, s.postings[started.Posting]
	if q == nil || q.stage.Reported(i, started.ID) || t == nil && q.flights[i].running() > 0 {
		s.cancel(started)
		return
	}
	if t == nil {
		f := s.launch(q, i)
		queued := slices.Clone(f.postings)
		t = s.openPosting(f, w.lane, started.Posting)
		for _, other := range queued {
			s.withdraw(other)
			s.closePosting(other)
		}
	}
	a := &liveAttempt{Attempt: started, posting: t, worker: w, started: s.now, seen: s.now}
	s.attempts[a.ID] = a
	t.attempts = append(t.attempts, a)
	w.attempts = append(w.attempts, a)
	r.unnoted = append(r.unnoted, a)
	w.lane.newest = s.now
	s.delivered(w.lane)
	if r.Started == 0 {
		r.Started = job.At(s.now)
	}
	s.out.Changed = append(s.out.Changed, r.ID)
}

func (f *flight) running() (n int) {
	if f != nil {
		for _, t := range f.postings {
			n += len(t.attempts)
		}
	}
	return n
}
