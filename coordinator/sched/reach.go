package sched

import (
	"maps"
	"slices"
	"time"

	"example.com/drover/runtime/task"
)

// shunBeats is how long a job writes no run to a store that it has found silent.
const shunBeats = 600

// A silence is what a job knows of a store that does not answer. The fault may as well lie
// with the host that says so, and a store that is cut off may still answer its own host.
type silence struct {
	witness string    // the first host
	since   time.Time // when it was borne out, or zero
}

// doubts reports whether a starved attempt's word that a store is silent should wait for
// that of another host. Otherwise one host that is half cut off would have every result made again.
func (s *Scheduler) doubts(r *liveJob, report *task.Report) bool {
	if report.SilentStore == "" {
		return false
	}
	host, known := report.Attempt.Host, r.silences[report.SilentStore]
	if s.shuns(known) {
		return false
	}
	if known.witness == "" || !known.since.IsZero() {
		known = silence{witness: host}
	}
	alone := !slices.ContainsFunc(s.workers, func(w *worker) bool { return w.offered > 0 && w.Host != host })
	if known.witness != host || alone {
		known.since = s.now
	}
	if r.silences == nil {
		r.silences = map[string]silence{}
	}
	r.silences[report.SilentStore] = known
	return known.since.IsZero()
}

func (s *Scheduler) shuns(known silence) bool {
	return !known.since.IsZero() && s.now.Sub(known.since) < s.beats(shunBeats)
}

// shunned lists the stores that a job's tasks should not write their runs to.
func (s *Scheduler) shunned(r *liveJob) []string {
	if len(r.silences) == 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.silences)), func(store string) bool { return !s.shuns(r.silences[store]) })
}
