package sched

import "example.com/drover/coordinator/internal/job"

// Clear notes that the work of a job which has ended is being dropped, and why.
func (s *Scheduler) Clear(id, why string) { s.record(id, job.Event{Cleared: why}) }

// Removed notes that jobs have been taken out of the journal.
func (s *Scheduler) Removed(ids []string) { s.record(job.Removals, job.Event{Removed: ids}) }
