package worker

import (
	"errors"
	"fmt"

	"example.com/drover/blocks/object"
	"example.com/drover/runtime/internal/shuffle"
	"example.com/drover/runtime/task"
)

// merge runs a task of a merge stage. Readers can do without its run, so if the
// store has no room for that, it succeeds with none.
func (r *runner) merge(a *attempt, h *host) (report *task.Report, err error) {
	report = &task.Report{Outcome: task.Succeeded}
	if err = shuffle.Join(a.ctx, r.access, a.Task.Job, a.task.Merge, h.run, a.progress); err == nil {
		report.Output, err = h.run.Commit()
	}
	if errors.Is(err, shuffle.ErrStore) && object.IsFull(err) {
		_, _ = fmt.Fprintf(a, "%v; the runs stay as they are\n", err)
		return &task.Report{Outcome: task.Succeeded}, nil
	}
	return report, err
}
