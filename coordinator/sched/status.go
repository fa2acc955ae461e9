package sched

import (
	"maps"
	"slices"
	"time"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/internal/job"
)

// Status returns a job's status.
func (s *Scheduler) Status(j *job.Job) api.Job {
	status := j.Status()
	r := s.liveByID[j.ID]
	if r == nil {
		return status
	}
	for _, a := range s.Running(j) {
		status.Tasks.Running++
		if j.Presumed(a.ID) {
			continue // it was taken for lost, and counted then
		}
		status.Tasks.Attempts++
		if a.Backup {
			status.Tasks.Speculative++
		}
	}
	for _, q := range r.queues {
		s.addHeadway(&status, q)
	}
	if cause := s.awaitedQueue(r, status.Tasks.Running == 0); cause != "" {
		status.Waiting = "for the queue: " + cause
	} else if cause := s.awaitedStorage(r); cause != "" {
		status.Waiting = "for storage: " + cause
	} else if status.Tasks.Running == 0 {
		status.Waiting = s.waiting(r)
	}
	return status
}

// waiting says why a job has nothing running.
func (s *Scheduler) waiting(r *liveJob) string {
	for _, step := range r.steps {
		if step.trouble != "" {
			return step.trouble
		}
		if step.busy != "" {
			return "to " + string(step.busy)
		}
	}
	for _, q := range r.queues {
		if len(q.retries) > 0 {
			return "to try a failed task again"
		}
	}
	if s.slots == 0 {
		return s.noWorker()
	}
	return "for a free slot"
}

// Running lists a job's running attempts, with those of the last leader that may still be.
func (s *Scheduler) Running(j *job.Job) (running []job.Start) {
	r := s.liveByID[j.ID]
	if r == nil {
		return nil
	}
	for _, q := range r.queues {
		for _, f := range q.flights {
			for _, t := range f.postings {
				for _, a := range t.attempts {
					running = append(running, a.start())
				}
			}
		}
	}
	return append(running, s.orphans(r)...)
}

// Alive reports whether a worker's heartbeats arrive.
func (s *Scheduler) Alive(worker string) bool {
	w := s.workerByID[worker]
	return w != nil && !w.Gone
}

// Oldest returns when the oldest job that has not ended was submitted, or zero.
func (s *Scheduler) Oldest() (oldest time.Time) {
	for _, r := range s.live {
		if at := r.Submitted.Time(); r.errands == nil && (oldest.IsZero() || at.Before(oldest)) {
			oldest = at
		}
	}
	return oldest
}

// Owned returns the jobs of scoped tokens that have no verdict yet, by owner.
func (s *Scheduler) Owned() map[string][]*job.Job {
	owned := map[string][]*job.Job{}
	for _, r := range s.live {
		if r.Spec.Owner != "" && r.Verdict == nil {
			owned[r.Spec.Owner] = append(owned[r.Spec.Owner], r.Job)
		}
	}
	return owned
}

// Slots is how many tasks the workers can run at once.
func (s *Scheduler) Slots() int { return s.slots }

// Cluster returns the workers and the queue.
func (s *Scheduler) Cluster() api.Cluster {
	c := api.Cluster{Build: s.cfg.Build, Workers: []api.Worker{}, Queue: api.Queue{
		Jobs: len(s.live), Running: len(s.attempts), Attempts: maps.Clone(s.attemptCount), Ended: maps.Clone(s.endedCount),
		Trouble: s.anyQueueTrouble(),
	}}
	var age float64
	for _, w := range s.workers {
		state := "active"
		switch {
		case w.Gone:
			continue
		case w.refused != "":
			state = "refused"
		case w.Draining:
			state = "draining"
		case w.resting(s.now):
			state = "resting"
		}
		c.Workers = append(c.Workers, w.shown(state))
		for _, a := range w.attempts {
			age += s.now.Sub(a.started).Seconds() / float64(len(s.attempts))
		}
	}
	c.Queue.TaskSeconds = max(s.taskSeconds, age)
	c.Upkeep, c.Lost = s.upkeep(), slices.Clone(s.lost)
	c.Queue.Jobs -= len(c.Upkeep)
	for _, r := range s.live {
		for _, q := range r.queues {
			c.Queue.Waiting += q.pending + len(q.retries)
			for _, f := range q.flights {
				if f.running() == 0 {
					c.Queue.Waiting++
				}
			}
		}
	}
	return c
}

func (w *worker) shown(state string) api.Worker {
	return api.Worker{
		ID: w.Worker, Host: w.Host, Platform: w.Platform, Slots: w.Slots, Running: len(w.attempts), Memory: w.Memory, State: state,
		Build: w.Build, Reason: w.refused,
	}
}
