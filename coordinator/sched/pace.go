package sched

import (
	"example.com/drover/coordinator/internal/job"
	"example.com/drover/coordinator/spec"
)

// due returns the chore that a step needs now. After a per-file step has published
// to a store, the files of further tasks wait a heartbeat and go together, since a
// commit takes round trips and leaves old manifests, however little it adds.
func (s *Scheduler) due(r *liveJob, i int) (job.Chore, bool) {
	step := &r.steps[i]
	if waiting := r.Unpublished(i); waiting > 0 && waiting < job.PublishedAtOnce && s.now.Before(step.publishAt) {
		r.retrying = true
		return r.DueBesidesPublish(i)
	}
	c, ok := r.Due(i)
	if ok && c.Kind == job.Publish && !spec.IsLocal(c.StepSpec().Output) {
		step.publishAt = s.now.Add(s.cfg.Heartbeat)
	}
	return c, ok
}
