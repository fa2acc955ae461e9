package sched

import (
	"fmt"
	"slices"

	"example.com/drover/coordinator/internal/job"
	"example.com/drover/runtime/task"
)

// Limits on mishaps that are not the task's own failures.
const (
	maxLosses      = 12
	maxAloneLosses = 2
	maxReopenings  = 10
)

// Report takes an attempt's report. Reports may come twice, late or out of order.
func (s *Scheduler) Report(report *task.Report) {
	id := report.Attempt.Task
	r := s.liveByID[id.Job]
	var q *queue
	// A worker of another build may have been given the task by the last leader.
	if r != nil && r.Open(id) != nil && report.Build == s.cfg.Build {
		q = r.queue(id.Stage)
	}
	if q == nil || q.stage.Reported(id.Index, report.Attempt.ID) {
		s.ignore(report)
		return
	}

	delete(q.unheard, id.Index)
	report = q.settleErrand(report)
	e := job.Ending{Report: *report, Started: job.At(s.now.Add(-report.Took))}
	e.Report.Build, e.Report.Busy, e.Report.Queued = "", 0, 0 // spares the journal
	t := s.postings[report.Attempt.Posting]
	e.Backup = t != nil && t.backup
	var from *lane
	if a := s.attempts[report.Attempt.ID]; a != nil {
		from = a.posting.lane
		if report.Outcome == task.Succeeded {
			s.judgePace(a, true)
		}
		s.detach(a)
	} else if t != nil && len(t.attempts) == 0 { // the report has overtaken the start
		from = t.lane
		s.delivered(from)
		s.closePosting(t)
	}

	if report.Outcome == task.Succeeded {
		s.noteLag(q, t, report)
		s.succeed(q, e)
		return
	}
	doubted := s.doubts(r, report)
	mishap := report.Outcome == task.Failed || report.Outcome == task.Stalled || doubted
	if mishap {
		e.Excused = s.blame(report.Attempt)
	}
	s.recordEnding(r.ID, e)
	failures := q.stage.Trouble(id.Index).Failures
	retryAt := s.now.Add(s.backoff(failures))
	if report.Outcome == task.Stalled {
		if retryAt = s.now.Add(s.cfg.Heartbeat); !e.Excused {
			q.outage.add(report.Error, s.now.Add(-report.Waited), retryAt)
		}
	}
	switch {
	case q.outage.outlasts(r):
		s.fail(r, "%s: %s", s.describe(q, id.Index, false), q.outage.verdict(r))
	case report.Words != "":
		s.failInWords(r, q.stage.Step, report.Words)
	case report.Outcome == task.Fatal:
		s.fail(r, "%s: %s", s.describe(q, id.Index, false), report.Error)
	case failures >= r.Spec.MaxAttempts:
		s.fail(r, "%s failed %s: %s", s.describe(q, id.Index, false), times(failures), report.Error)
	case report.Outcome == task.Starved && !doubted:
		s.recompute(q, report)
	}
	s.requeue(q, id.Index)
	if mishap && q.isPending[id.Index] {
		s.unqueue(q, id.Index)
		q.retries = append(q.retries, retry{id.Index, retryAt, from})
	}
}

// ignore deals with a report that cannot count. The history gets its attempt and
// log, unless it has them. Its staged files are discarded, once the journal makes
// sure that the attempt is never accepted later.
func (s *Scheduler) ignore(report *task.Report) {
	id := report.Attempt.Task
	j := s.jobs.Get(id.Job)
	if j == nil {
		return
	}
	stage, staged := j.Stage(id.Stage), !report.Staged.IsZero()
	if stage != nil && staged && stage.Result(id.Index).Attempt == report.Attempt.ID {
		return
	}
	// A success without staged files cannot be told from a repeat of the one that counts.
	unknown := stage != nil && (staged || report.Outcome != task.Succeeded) && !stage.Reported(id.Index, report.Attempt.ID)
	if unknown || j.Awaits(report.Attempt.ID) {
		s.recordEnding(j.ID, job.Ending{
			Report: task.Report{Attempt: report.Attempt, Outcome: task.Returned, Log: report.Log}, Started: job.At(s.now.Add(-report.Took)),
		})
	}
	if staged {
		s.out.Discard = append(s.out.Discard, report.Staged)
	}
}

func (s *Scheduler) recordEnding(id string, e job.Ending) {
	if !s.job(id).Presumed(e.Report.Attempt.ID) { // or else it has been counted
		s.attemptCount[string(e.Report.Outcome)]++
	}
	s.record(id, job.Event{Attempt: &e})
}

func (s *Scheduler) succeed(q *queue, e job.Ending) {
	report := &e.Report
	i := report.Attempt.Task.Index
	spec := q.stage.Spec(i)
	e.Near = s.nearness(report.Attempt.Host, s.hosts(q, spec))
	s.recordEnding(q.job.ID, e)
	s.unqueue(q, i)
	if f := q.flights[i]; f != nil {
		s.ground(f)
	}
	if w := s.workerByID[report.Attempt.Worker]; w != nil {
		w.failures = 0
	}
	q.outage = outage{}
	q.timed++
	q.took += report.Took
	q.bytes += spec.Bytes
	if s.taskSeconds == 0 {
		s.taskSeconds = report.Took.Seconds()
	}
	s.taskSeconds += (report.Took.Seconds() - s.taskSeconds) / 16
	// A task with rejects depends on the job's limit, and its list expires with the job.
	switch {
	case spec.Fingerprint == "" || report.Rejected > 0:
	case report.Part != nil:
		s.out.Cache = append(s.out.Cache, CacheEntry{spec.Fingerprint, job.Result{Part: report.Part}})
	case q.stage.Shared.Output == nil:
		s.out.Cache = append(s.out.Cache, CacheEntry{spec.Fingerprint, job.ResultOf(report)})
	}
}

func (s *Scheduler) nearness(host string, hosts []string) job.Nearness {
	rack := s.cfg.Racks[host]
	switch {
	case slices.Contains(hosts, host):
		return job.SameHost
	case rack != "" && slices.ContainsFunc(hosts, func(h string) bool { return s.cfg.Racks[h] == rack }):
		return job.SameRack
	}
	return job.Remote
}

// requeue makes a task pending again, unless another posting of it is still out.
func (s *Scheduler) requeue(q *queue, i int) {
	if q.flights[i] == nil {
		s.unqueue(q, i)
		s.push(q, i)
	}
}

// recompute reopens the task whose output an attempt could not read. A second
// miss on one store, or its silence, is taken for the store's death, and reopens
// all that the stage has there.
func (s *Scheduler) recompute(q *queue, report *task.Report) {
	r, missing := q.job, report.Missing
	stage := r.Stage(missing.Stage)
	if !slices.Contains(q.needs, missing.Stage) || missing.Index < 0 || missing.Index >= stage.Total() {
		s.fail(r, "%s: %s", s.describe(q, report.Attempt.Task.Index, false), report.Error)
		return
	}
	lost := stage.Result(missing.Index).Output
	if !stage.IsDone(missing.Index) || lost.Key != report.MissingKey {
		return // already in hand
	}
	tasks := []int{missing.Index}
	if q.misses[lost.Store]++; q.misses[lost.Store] > 1 || report.SilentStore != "" {
		tasks = nil
		for i, result := range stage.Snapshot().Results {
			if result.Output.Store == lost.Store {
				tasks = append(tasks, i)
			}
		}
	}
	s.record(r.ID, job.Event{Reopened: &job.Selection{Stage: stage.Number, Tasks: tasks}})
}

// reopened queues tasks whose results have been lost.
func (s *Scheduler) reopened(r *liveJob, lost *job.Selection) {
	stage, q := r.Stage(lost.Stage), r.queue(lost.Stage)
	for _, i := range lost.Tasks {
		if stage != nil && stage.Trouble(i).Reopenings > maxReopenings {
			s.fail(r, "the result of task %d of %s was lost %s; check the stores", i, r.Describe(stage), times(maxReopenings))
		}
		if q != nil {
			s.requeue(q, i)
		}
	}
}

// lose ends an attempt that will not be heard from. It counts against the task
// only if the worker died, and against it alone only if the worker ran nothing else.
func (s *Scheduler) lose(a *liveAttempt, died, sole bool) {
	f := a.posting.flight
	q := f.queue
	// A redelivery may be running already. There must be no more, since only a
	// new posting can say that the task is to run alone.
	s.withdraw(a.posting)
	s.detach(a)
	a.Alone = a.Alone && sole
	s.recordEnding(q.job.ID, job.Ending{
		Report: task.Report{Attempt: a.Attempt, Outcome: task.Lost}, Started: job.At(a.started), Backup: a.posting.backup, Excused: !died,
	})
	if t := q.stage.Trouble(f.index); t.Losses >= maxLosses || t.AloneLosses >= maxAloneLosses {
		s.fail(q.job, "%s lost its worker %s; it may be what kills them, for instance by using too much memory",
			s.describe(q, f.index, true), times(t.Losses))
	}
	s.requeue(q, f.index)
}

// describe names a task for a message. A worker's own errors already name the input.
func (s *Scheduler) describe(q *queue, i int, withInput bool) string {
	text := fmt.Sprintf("task %d of %s", i, q.job.Describe(q.stage))
	if label := q.stage.Spec(i).Label; withInput && label != "" {
		text += " (" + label + ")"
	}
	return text
}

func times(n int) string {
	if n == 1 {
		return "once"
	}
	return fmt.Sprintf("%d times", n)
}
