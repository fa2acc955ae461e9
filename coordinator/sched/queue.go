package sched

import (
	"slices"
	"time"

	"example.com/drover/coordinator/internal/job"
)

// A queue holds the unfinished tasks of one stage. Each of them is pending,
// waiting to be retried, or in flight.
type queue struct {
	job   *liveJob
	stage *job.Stage
	needs []int

	// A pending task is in the stack of each of its hosts and racks, and in all.
	// Taking it clears only its flag; the other entries are dropped when met.
	isPending      []bool
	pending        int
	all            stack
	byHost, byRack map[string]*stack

	retries []retry
	flights map[int]*flight
	outage  outage

	// Sums over the attempts that have succeeded.
	timed      int
	took, busy time.Duration
	bytes      int64

	// misses counts, by store, the results of this stage's inputs that could not be read.
	misses map[string]int
	// unheard counts, by task, the reports in a row that the queue has lost.
	unheard map[int]int
}

type stack []int32

// A retry is a task that has failed in a lane, and should try another.
type retry struct {
	index int
	at    time.Time
	avoid *lane
}

// syncQueues gives a job a queue for each stage that has work left.
func (s *Scheduler) syncQueues(r *liveJob) {
	active := r.Verdict == nil
	r.queues = slices.DeleteFunc(r.queues, func(q *queue) bool {
		if active && r.Stage(q.stage.Number) != nil && !q.stage.Complete() {
			return false
		}
		s.pending -= q.pending
		s.recallAhead(q)
		for _, f := range q.sortedFlights() {
			s.ground(f)
		}
		s.fresh = true // stages that read this one may go on
		return true
	})
	if !active {
		return
	}
	for stage := range r.Stages {
		if !stage.Complete() && r.queue(stage.Number) == nil {
			q := &queue{
				job: r, stage: stage, needs: stage.Needs(), isPending: make([]bool, stage.Total()),
				byHost: map[string]*stack{}, byRack: map[string]*stack{}, flights: map[int]*flight{}, misses: map[string]int{},
				unheard: map[int]int{},
			}
			r.queues = append(r.queues, q)
			s.pushAll(q, 0)
		}
	}
}

func (r *liveJob) queue(stage int) *queue {
	for _, q := range r.queues {
		if q.stage.Number == stage {
			return q
		}
	}
	return nil
}

// blocked reports whether the job's output is not yet reserved, or a stage that
// this one reads has lost a result.
func (q *queue) blocked() bool {
	return !q.job.held() || slices.ContainsFunc(q.needs, func(n int) bool { return !q.job.Stage(n).Complete() })
}

// extendQueues queues the tasks that a job's stages have gained, behind those that wait already.
func (s *Scheduler) extendQueues(r *liveJob) {
	for _, q := range r.queues {
		first, waiting := len(q.isPending), q.all
		if first == q.stage.Total() {
			continue
		}
		q.isPending, q.all = append(q.isPending, make([]bool, q.stage.Total()-first)...), nil
		s.pushAll(q, first)
		q.all = append(q.all, waiting...)
	}
}

// push makes a task the next to be taken, and returns its spec.
func (s *Scheduler) push(q *queue, i int) job.TaskSpec {
	spec := q.stage.Spec(i)
	q.isPending[i] = true
	q.pending++
	s.pending++
	s.fresh = true
	q.all = append(q.all, int32(i))
	for _, host := range s.hosts(q, spec) {
		pushOn(q.byHost, host, i)
		if rack := s.cfg.Racks[host]; rack != "" {
			pushOn(q.byRack, rack, i)
		}
	}
	return spec
}

func pushOn(stacks map[string]*stack, key string, i int) {
	st := stacks[key]
	if st == nil {
		st = &stack{}
		stacks[key] = st
	}
	*st = append(*st, int32(i))
}

// hosts lists where a task's input is.
func (s *Scheduler) hosts(q *queue, spec job.TaskSpec) []string {
	src := spec.Source
	if q.stage.Merge {
		src = &job.Source{Stage: q.stage.From[0], Index: spec.Joins[0]}
	}
	if src != nil && q.job.Stage(src.Stage) != nil {
		if host, ok := s.cfg.StoreHosts[q.job.Stage(src.Stage).Result(src.Index).Output.Store]; ok {
			return []string{host}
		}
	}
	return spec.Hosts
}

// top returns the next pending task of a stack, or -1.
func (q *queue) top(st *stack) int {
	for st != nil && len(*st) > 0 {
		if i := (*st)[len(*st)-1]; q.isPending[i] {
			return int(i)
		}
		*st = (*st)[:len(*st)-1]
	}
	return -1
}

// unqueue stops a task from waiting, if it does.
func (s *Scheduler) unqueue(q *queue, i int) {
	if q.isPending[i] {
		q.isPending[i] = false
		q.pending--
		s.pending--
	}
	q.retries = slices.DeleteFunc(q.retries, func(r retry) bool { return r.index == i })
}

// expected is how long a task of a size should take, or 0 while no task has finished.
func (q *queue) expected(bytes int64) time.Duration {
	if q.timed == 0 {
		return 0
	}
	mean := q.took / time.Duration(q.timed)
	if meanBytes := q.bytes / int64(q.timed); meanBytes > 0 && bytes > meanBytes {
		return time.Duration(float64(mean) * float64(bytes) / float64(meanBytes))
	}
	return mean
}
