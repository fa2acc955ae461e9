package sched

import (
	"cmp"
	"slices"
	"time"

	"example.com/drover/runtime/task"
)

// A lane's lag is how much longer its tasks are out than they keep a slot busy: the round trips
// to publish and pull one, fetch its input, store its output, and report it. Where that weighs,
// the lane holds enough tasks to cover it, and its workers take them ahead of their slots.

const (
	// maxLagBeats also bounds the tasks that are worth taking ahead, since none waits over a heartbeat.
	maxLagBeats = 0.5
	// heldBeats is how long a worker may have a task that it has taken ahead, and not begun.
	heldBeats = 1.5

	// Tasks of under smallTask bytes share chunks and pages with their neighbours,
	// of which so many in a row go to one host if they can.
	smallTask, neighbours = 1 << 20, 16
)

// noteLag learns from a task that has succeeded.
func (s *Scheduler) noteLag(q *queue, t *posting, report *task.Report) {
	busy := cmp.Or(report.Busy, report.Took)
	q.busy += busy
	if t == nil {
		return
	}
	// A task that had others before it may have waited in the lane too, so it shows only that the lag
	// is overrated. Without those, a full lane would keep for good the lag of one slow moment.
	lag := min(max(s.now.Sub(t.published)-busy-report.Queued, 0), s.beats(maxLagBeats))
	if t.prompt || lag < t.lane.lag/2 {
		t.lane.lag = (cmp.Or(t.lane.lag, lag) + lag) / 2
	}
}

// ahead returns the [task.Task.Ahead] for a stage's tasks in a lane.
func (s *Scheduler) ahead(l *lane, q *queue) int {
	if q.timed == 0 || l.lag < prefetchSpan || l.slow() || q.stage.Shared.Errands {
		return 0
	}
	if s.now.Sub(l.newest) > s.beats(maxLagBeats) && l.idle() == 0 { // whatever the stage's others took, its slots have long tasks
		return 0
	}
	busy := max(q.busy/time.Duration(q.timed), 1)
	// The last tasks of a stage go to whichever slot is free, unless they would take longer to get there than to run.
	if busy > min(8*l.lag, s.beats(maxLagBeats)) || s.pending <= s.slots && busy > l.lag {
		return 0
	}
	return int(min(l.lag/busy+1, maxPrefetch))
}

// recallAhead tells workers of a stage that needs no more work, if they may have tasks of it that they have not begun.
func (s *Scheduler) recallAhead(q *queue) {
	var lanes []*lane
	for _, f := range q.sortedFlights() {
		for _, t := range f.postings {
			if t.ahead && len(t.attempts) == 0 && !slices.Contains(lanes, t.lane) {
				lanes = append(lanes, t.lane)
			}
		}
	}
	for _, l := range lanes {
		for _, w := range l.workers {
			s.out.Orders = append(s.out.Orders, Order{w.Worker, task.Order{Over: []task.StageID{{Job: q.job.ID, Stage: q.stage.Number}}}})
		}
	}
}

// pushAll queues the unfinished tasks of a stage from first on, in their order. A small
// one goes before the rest at one of its hosts.
func (s *Scheduler) pushAll(q *queue, first int) {
	type choice struct {
		index int
		host  string
	}
	var small []choice
	for i := q.stage.Total() - 1; i >= first; i-- {
		if q.stage.IsDone(i) {
			continue
		}
		if spec := s.push(q, i); spec.Bytes < smallTask && len(spec.Hosts) > 1 {
			small = append(small, choice{i, spec.Hosts[i/neighbours%len(spec.Hosts)]})
		}
	}
	for _, c := range small {
		pushOn(q.byHost, c.host, c.index)
	}
}
