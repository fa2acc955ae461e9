package sched

import (
	"math"
	"time"

	"example.com/drover/coordinator/api"
	"example.com/drover/runtime/documents"
	"example.com/drover/runtime/task"
)

// addHeadway adds to a job's status what the running attempts of a per-file stage have
// done, and the time that the stage will still take with as many tasks running.
func (s *Scheduler) addHeadway(status *api.Job, q *queue) {
	stage := q.stage
	if out := stage.Shared.Output; out == nil || !out.PerFile || len(q.flights) == 0 {
		return
	}
	var pages, bytes int64
	var tasks float64
	spent, running := q.took, 0
	for _, f := range q.sortedFlights() {
		if h, took, ok := s.headway(f); ok {
			pages, bytes, tasks = pages+h.Pages, bytes+h.Bytes, tasks+float64(h.Bytes)/float64(max(f.spec.Bytes, 1))
			spent, running = spent+took, running+1
		}
	}
	// Bytes tell a long document from a short one, but also a gray page from a black and white one.
	share := func(tasks float64, bytes int64) float64 {
		byTasks := tasks / float64(stage.Total())
		if stage.Bytes == 0 {
			return byTasks
		}
		return min((byTasks+float64(bytes)/float64(stage.Bytes))/2, 1)
	}
	done := share(float64(stage.Done)+tasks, stage.DoneBytes+bytes)
	status.Progress += (done - float64(stage.Done)/float64(stage.Total())) / float64(len(q.job.Steps))
	if pages += stage.Counters[documents.Pages]; pages > 0 && done > 0 {
		status.Pages.Done += pages
		status.Pages.Expected += int64(math.Round(float64(pages) / done))
	}
	// What was done before a restart or a resume has not been timed.
	if timed := share(float64(q.timed)+tasks, q.bytes+bytes); timed > 0 && running > 0 {
		status.SecondsLeft = max(status.SecondsLeft, int64(math.Ceil(spent.Seconds()/timed*(1-done)/float64(running))))
	}
}

// headway returns that of the attempt at a task which has come furthest, and how long it has run.
func (s *Scheduler) headway(f *flight) (best task.Headway, took time.Duration, ok bool) {
	for _, t := range f.postings {
		for _, a := range t.attempts {
			if h := a.worker.Headway[a.ID]; !ok || h.Bytes > best.Bytes {
				best, took, ok = h, s.now.Sub(a.started), true
			}
		}
	}
	return best, took, ok
}

// expected is how long an attempt should take. A document's size says little of its
// pages, so one that shows them gets the stage's usual time for each, and for the next.
func (a *liveAttempt) expected() time.Duration {
	f := a.posting.flight
	q, bySize := f.queue, f.queue.expected(f.spec.Bytes)
	if pages := q.stage.Counters[documents.Pages]; pages > 0 {
		return max(bySize, q.took/time.Duration(pages)*time.Duration(a.worker.Headway[a.ID].Pages+1))
	}
	return bySize
}
