package worker

import (
	"example.com/drover/blocks"
	"example.com/drover/runtime/task"
)

// runErrand runs an attempt at some upkeep of blocks.
func (r *runner) runErrand(a *attempt) *task.Report {
	var e blocks.Errand
	if err := task.Decode(a.task.Split.Data, &e); err != nil {
		return a.failure(err)
	}
	outcome := r.access.Stores.Do(a.ctx, &e, a.budget/2, a.progress) // the rest is for Go's collector
	if a.ctx.Err() != nil {
		return a.failure(nil)
	}
	report := &task.Report{Outcome: task.Succeeded, Errand: task.Encode(outcome)}
	if len(outcome.Silent) > 0 {
		report.Outcome, report.Error = task.Stalled, oneLine(outcome.Failure)
	}
	return report
}
