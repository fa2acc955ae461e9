package sched

import (
	"slices"

	"example.com/drover/coordinator/internal/job"
)

// maxReplans is how many coordinators may stop while they plan one stage.
const maxReplans = 3

// Restarted tells the scheduler that its process is new. A job that the last
// process was planning may be what killed it, and gets only so many more.
func (s *Scheduler) Restarted() {
	for _, r := range s.live {
		for i := 0; i < len(r.Steps) && r.Verdict == nil; i++ {
			c, due := r.Due(i)
			if !due || !c.Kind.Plans() {
				continue
			}
			if s.record(r.ID, job.Event{Replanned: true}); r.Replans >= maxReplans {
				s.fail(r, "the coordinator stopped %s while it tried to %s; the job may be what kills it, for instance by needing too much memory",
					times(r.Replans), c.Kind)
			}
			break
		}
	}
}

// Ahead takes out of the next effects the chores that may begin before the journal has
// their cause: they change nothing that counts, and their outcome is journalled after it.
// A job with a new stage waits, so that its memory is counted before it gets another.
func (s *Scheduler) Ahead() (ahead []job.Chore) {
	s.solve()
	s.out.Chores = slices.DeleteFunc(s.out.Chores, func(c job.Chore) bool {
		early := (c.Kind.Plans() || c.Kind == job.Reserve) &&
			!slices.ContainsFunc(s.out.Records, func(r Record) bool { return r.Job == c.Job && r.Event.Stage != nil })
		if early {
			ahead = append(ahead, c)
		}
		return early
	})
	return ahead
}

// Postpone takes back a chore that cannot be done yet, for a reason that is no
// failure, and asks for it again after a heartbeat.
func (s *Scheduler) Postpone(c *job.Chore, why error) {
	r := s.liveByID[c.Job]
	step := &r.steps[c.Step]
	step.busy, step.retryAt = "", s.now.Add(s.cfg.Heartbeat)
	s.touch(r)
	s.Await(c, why)
}

// budget is the least memory that a worker has for each of its slots, or 0 if there is none.
func (s *Scheduler) budget() (least int64) {
	for _, w := range s.workers {
		if share := w.Memory / int64(max(w.Slots, 1)); w.offered > 0 && (least == 0 || share < least) {
			least = share
		}
	}
	return least
}
