package sched

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/internal/job"
	"example.com/drover/coordinator/spec"
	"example.com/drover/runtime/task"
)

const (
	// errandStalls is how many attempts at an errand may find a store silent, before
	// its outcome is taken as it is. Another host may reach that store.
	errandStalls  = 3
	errandTimeout = 10 * time.Minute
	errandLog     = 4 << 10
	// urgentBeats is how long urgent errands wait for a slot before they take one.
	urgentBeats = 60
)

// errands is the state of a job that is in neither the table nor the journal.
type errands struct {
	what   string
	urgent bool
	ran    time.Time // when one was last seen running
}

// SubmitErrands starts the tasks of some upkeep, which share the cluster as one job would.
// They are not journalled: the next leader cancels them, and finds anew what is left to do.
func (s *Scheduler) SubmitErrands(id, what string, tasks []job.TaskSpec, memory int64, urgent bool) {
	shared := task.Stage{Name: what, Errands: true, Memory: memory, Timeout: errandTimeout, Inline: errandLog}
	settings := spec.Job{Name: what, MaxAttempts: 2 * errandStalls, TaskTimeout: errandTimeout}
	s.admit(job.OfErrands(id, settings, shared, tasks, job.At(s.now)))
	s.liveByID[id].errands = &errands{what: what, urgent: urgent, ran: s.now}
}

// CancelErrands stops those that have not ended.
func (s *Scheduler) CancelErrands(id string) {
	if r := s.liveByID[id]; r != nil {
		s.fail(r, "nobody waits for it")
	}
}

func (s *Scheduler) advanceErrands(r *liveJob) {
	r.errands.ran = s.now // something has happened to one
	if s.syncQueues(r); len(r.queues) == 0 {
		s.apply(r.ID, job.Event{Ended: true, Verdict: cmp.Or(r.Verdict, &job.Verdict{State: api.Succeeded})})
		s.live = remove(s.live, r)
		delete(s.liveByID, r.ID)
	}
}

// makeWayForErrands hands back the youngest attempt of a job, once a heartbeat, while
// long tasks keep urgent errands from every slot. That uses up none of its attempts.
func (s *Scheduler) makeWayForErrands() {
	for _, r := range s.live {
		e := r.errands
		if e == nil || !e.urgent {
			continue
		}
		if len(s.Running(r.Job)) > 0 || len(s.attempts) == 0 || slices.ContainsFunc(s.lanes, func(l *lane) bool { return l.idle() > 0 }) {
			e.ran = s.now
		}
		if s.now.Sub(e.ran) < s.beats(urgentBeats) {
			continue
		}
		e.ran = e.ran.Add(s.cfg.Heartbeat)
		s.cancel(slices.MaxFunc(slices.Collect(maps.Values(s.attempts)), func(a, b *liveAttempt) int {
			return cmp.Or(a.started.Compare(b.started), cmp.Compare(a.ID, b.ID))
		}).Attempt)
	}
}

// settleErrand makes a success of an errand's last stall. Other reports pass unchanged.
func (q *queue) settleErrand(report *task.Report) *task.Report {
	if report.Errand == nil || q.stage.Trouble(report.Attempt.Task.Index).Ended()+1 < errandStalls {
		return report
	}
	settled := *report
	settled.Outcome = task.Succeeded
	return &settled
}

// job returns a job of the table, or one of errands.
func (s *Scheduler) job(id string) *job.Job {
	if r := s.liveByID[id]; r != nil {
		return r.Job
	}
	return s.jobs.Get(id)
}

func (s *Scheduler) upkeep() (list []api.Upkeep) {
	for _, r := range s.live {
		if r.errands == nil {
			continue
		}
		u := api.Upkeep{What: r.errands.what, Tasks: r.Stage(0).Total(), Done: r.Stage(0).Done}
		if len(s.Running(r.Job)) == 0 {
			if u.Waiting = s.waiting(r); s.anyQueueTrouble() != "" {
				u.Waiting = "for the queue: " + s.anyQueueTrouble()
			}
		}
		list = append(list, u)
	}
	return list
}
