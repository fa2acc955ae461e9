package job

import (
	"example.com/drover/coordinator/spec"
	"example.com/drover/runtime/task"
)

// OfErrands returns a job of one given stage, which has no plan, input or output.
// Its events are never journalled, and it has no status.
func OfErrands(id string, s spec.Job, shared task.Stage, tasks []TaskSpec, at Time) *Job {
	j := &Job{ID: id}
	s.Steps = make([]spec.Step, 1)
	j.Apply(Event{At: at, Submitted: &Submission{Spec: s}})
	j.Steps[0].at = map[spot]*Stage{}
	for _, e := range AddStage(StageSpec{Shared: shared}, tasks) {
		j.Apply(e)
	}
	return j
}

// Ended is how many attempts have reported anything but success.
func (t Trouble) Ended() int { return len(t.reported) }
