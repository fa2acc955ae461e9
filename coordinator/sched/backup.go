package sched

import "slices"

const (
	// stragglerFactor is how much longer than expected an attempt runs before it gets a backup.
	stragglerFactor = 1.5
	maxBackups      = 2 // of one task
)

// backUpStragglers gives slots that nothing else wants a second attempt at
// tasks that are taking too long. The first to finish wins.
func (s *Scheduler) backUpStragglers() {
	free := slices.DeleteFunc(slices.Clone(s.lanes), func(l *lane) bool { return l.taken() >= l.slots || l.slow() })
	if len(free) == 0 || len(s.workers) < 2 || s.now.Before(s.opens) {
		return
	}
	for _, r := range s.live {
		for _, q := range r.queues {
			if r.Spec.NoBackups || q.pending > 0 || q.blocked() {
				continue
			}
			for _, f := range q.sortedFlights() {
				if !s.straggles(f) {
					continue
				}
				if l := s.backupLane(f, free); l != nil {
					f.backups++
					s.publish(f, l).backup = true
				}
			}
		}
	}
}

// straggles reports whether every attempt at a task is overdue or on a slow worker.
func (s *Scheduler) straggles(f *flight) bool {
	q := f.queue
	if f.backups >= maxBackups || q.suspect(f.index) {
		return false
	}
	typical := q.timed > 0 && 2*q.stage.Done >= q.stage.Total()
	for _, t := range f.postings {
		if len(t.attempts) == 0 {
			return false
		}
		for _, a := range t.attempts {
			limit := max(stragglerFactor*a.expected().Seconds(), s.cfg.Heartbeat.Seconds())
			if !a.worker.slow && (!typical || s.now.Sub(a.started).Seconds() <= limit) {
				return false
			}
		}
	}
	return true
}

// backupLane picks a lane with a free slot: near the input if it can, and the
// straggler's own only if it must and another worker may take the task.
func (s *Scheduler) backupLane(f *flight, free []*lane) (best *lane) {
	hosts := s.hosts(f.queue, f.spec)
	rank := func(l *lane) int {
		if slices.ContainsFunc(f.postings, func(t *posting) bool { return t.lane == l }) {
			return -1
		}
		return int(s.nearness(l.name, hosts))
	}
	for _, l := range free {
		if l.taken() < l.slots && (rank(l) >= 0 || len(l.workers) > 1) && (best == nil || rank(l) > rank(best)) {
			best = l
		}
	}
	return best
}
