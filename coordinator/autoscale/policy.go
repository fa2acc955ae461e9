// Package autoscale decides how many workers are wanted, and keeps a fleet at
// that size.
package autoscale

import (
	"cmp"
	"math"
	"slices"

	"example.com/drover/coordinator/api"
)

const (
	// horizonSeconds is the time in which the fleet should clear the tasks in
	// hand. Work that takes less is done before a new worker would help.
	horizonSeconds = 3

	// longSeconds is the task time past which a draining worker is likely to
	// hand tasks back unfinished.
	longSeconds = 20

	// assumedSlots is the size of a worker that nobody has seen or described.
	assumedSlots = 4
)

// A Pool is the part of the workers that is scaled. The others run anyway, and
// take their share of the work first.
type Pool struct {
	// Has reports whether a worker belongs to the pool; nil means all do.
	Has func(api.Cluster, api.Worker) bool

	// Slots is a worker's size while the pool is empty, or 0 if unknown.
	Slots int
}

// Storeless reports whether a worker runs on a host that has no store.
func Storeless(c api.Cluster, w api.Worker) bool {
	return !slices.ContainsFunc(c.Stores, func(s api.Store) bool { return s.Host == w.Host })
}

// Demand is the policy's answer, and what it was worked out from.
type Demand struct {
	Wanted      int     `json:"wanted" doc:"Workers wanted now: 0 when idle. Smooth it before scaling down."`
	Live        int     `json:"live" doc:"Workers that are neither draining nor refused."`
	Slots       int     `json:"slots" doc:"The slots counted on for each worker."`
	Jobs        int     `json:"jobs" doc:"Jobs that have not ended."`
	Waiting     int     `json:"waiting" doc:"Tasks that no worker has started."`
	Running     int     `json:"running"`
	TaskSeconds float64 `json:"task_seconds"`
}

// Want is the policy. It is a pure function of the cluster's state.
func Want(c api.Cluster, pool Pool) Demand {
	q := c.Queue
	d := Demand{Jobs: q.Jobs, Waiting: q.Waiting, Running: q.Running, TaskSeconds: q.TaskSeconds}
	var slots, busy, others int
	for _, w := range c.Workers {
		switch {
		case w.State == "refused":
		case w.State == "draining":
			q.Running -= min(w.Running, q.Running) // they will finish there, or wait again
		case pool.Has == nil || pool.Has(c, w):
			d.Live++
			slots += w.Slots
			busy += min(w.Running, 1)
		case w.State == "active":
			others += w.Slots
		}
	}
	d.Slots = cmp.Or(slots/max(d.Live, 1), pool.Slots, assumedSlots)
	d.Wanted = (max(slotsNeeded(q)-others, 0) + d.Slots - 1) / d.Slots
	if q.TaskSeconds > longSeconds {
		d.Wanted = max(d.Wanted, busy)
	}
	return d
}

func slotsNeeded(q api.Queue) int {
	if q.Jobs+q.Waiting+q.Running == 0 { // upkeep has tasks and is no job
		return 0
	}
	share := 1.0 // of a slot, for each task
	if q.TaskSeconds > 0 {
		share = min(1, q.TaskSeconds/horizonSeconds)
	}
	// A job between two stages has no tasks, and still needs a worker.
	return max(int(math.Ceil(float64(q.Waiting+q.Running)*share)), q.Running, 1)
}
