package sched

import (
	"cmp"
	"fmt"

	"example.com/drover/runtime/task"
)

// refusal says why a worker is given no tasks, or is "" if it is given them.
func (s *Scheduler) refusal(w *worker) string {
	if w.Build == s.cfg.Build {
		return w.Misfit
	}
	return fmt.Sprintf("it was built from other source (%s) than the coordinator (%s)", cmp.Or(w.Build, "not stated"), s.cfg.Build)
}

// judge takes or refuses a worker, at each of its heartbeats, and tells a refused one why.
func (s *Scheduler) judge(w *worker) {
	why := s.refusal(w)
	if why != "" {
		s.out.Orders = append(s.out.Orders, Order{w.Worker, task.Order{Refused: why}})
	}
	if why == w.refused {
		return
	}
	w.refused = why
	s.changeAll()
}

// noWorker says why no worker takes tasks.
func (s *Scheduler) noWorker() string {
	for _, w := range s.workers {
		if w.refused != "" && !w.Gone {
			return fmt.Sprintf("for a worker: %s is refused, since %s", w.Worker, w.refused)
		}
	}
	return "for a worker: there is none that takes tasks"
}
