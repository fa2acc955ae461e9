package sched

import (
	"slices"
	"time"

	"example.com/drover/coordinator/internal/job"
	"example.com/drover/runtime/task"
)

// noteStarts puts new attempts in the journal, so that they count even if a
// restart cuts them off. They go with a job's other events or, failing that, in
// writes of their own: on average one a tick at most.
func (s *Scheduler) noteStarts() {
	for _, r := range s.live {
		r.unnoted = slices.DeleteFunc(r.unnoted, func(a *liveAttempt) bool { return s.attempts[a.ID] != a })
		if len(r.unnoted) > 0 && (r.recorded || s.spareWrite()) {
			s.NoteStarts(r.Job)
		}
		r.recorded = false
	}
}

// spareWrite takes a write from an allowance that holds a heartbeat's worth.
func (s *Scheduler) spareWrite() bool {
	if oldest := s.now.Add(-s.cfg.Heartbeat); s.spent.Before(oldest) {
		s.spent = oldest
	}
	if !s.spent.Before(s.now) {
		return false
	}
	s.spent = s.spent.Add(s.cfg.Heartbeat / TicksPerBeat)
	return true
}

// NoteStarts records a job's running attempts now. Call it before they are shown.
func (s *Scheduler) NoteStarts(j *job.Job) {
	r := s.liveByID[j.ID]
	if r == nil {
		return
	}
	var starts []job.Start
	for _, a := range r.unnoted {
		if s.attempts[a.ID] == a && !j.Awaits(a.ID) {
			starts = append(starts, a.start())
		}
	}
	if r.unnoted = r.unnoted[:0]; len(starts) > 0 {
		s.apply(j.ID, job.Event{Begun: starts})
	}
}

func (a *liveAttempt) start() job.Start {
	return job.Start{
		ID: a.ID, Stage: a.Task.Stage, Task: a.Task.Index, Worker: a.Worker, Host: a.Host,
		At: job.At(a.started), Backup: a.posting.backup,
	}
}

// orphans lists the attempts that began under another leader, and that no worker has named since.
func (s *Scheduler) orphans(r *liveJob) (list []job.Start) {
	for id, start := range r.Begun {
		if s.attempts[id] == nil {
			list = append(list, start)
		}
	}
	slices.SortFunc(list, job.Start.Compare)
	return list
}

// loseOrphans ends a job's orphans. No task is to blame for them.
func (s *Scheduler) loseOrphans(r *liveJob) {
	for _, o := range s.orphans(r) {
		a := task.Attempt{ID: o.ID, Task: task.ID{Job: r.ID, Stage: o.Stage, Index: o.Task}, Worker: o.Worker, Host: o.Host}
		s.recordEnding(r.ID, job.Ending{
			Report: task.Report{Attempt: a, Outcome: task.Lost, Error: "cut off by a restart"}, Started: o.At, Backup: o.Backup, Excused: true,
		})
	}
}

// reapOrphans loses all orphans, once their workers have had the time to name them.
func (s *Scheduler) reapOrphans() {
	if s.adoptsUntil.IsZero() || s.now.Before(s.adoptsUntil) {
		return
	}
	s.adoptsUntil = time.Time{}
	for _, r := range s.live {
		s.loseOrphans(r)
	}
}
