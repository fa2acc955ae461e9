package job

import "example.com/drover/runtime/task"

// What a job costs a coordinator in memory, with the slack that Go's collector
// needs. At its peak, a job of 100,000 small tasks was seen to take 1.3 KB for each.
const (
	// TaskBytes pays for a task whose spec and result have up to usualEncoded bytes.
	TaskBytes    = 1536
	usualEncoded = 384
	// A job that will never run again has shed most of that.
	endedTaskBytes = 256
	attemptBytes   = 192
	shareBytes     = 64
)

// Footprint returns the memory that some tasks take, given their encoded size.
func Footprint(tasks, encoded int64) int64 {
	return tasks*TaskBytes + 2*max(encoded-tasks*usualEncoded, 0)
}

// Footprint returns the memory that the job takes once its present stages are done.
func (j *Job) Footprint() (n int64) {
	if j.Ended != 0 && !j.Resumable() {
		for s := range j.Stages {
			n += int64(len(s.tasks)) * endedTaskBytes
		}
		return n + int64(len(j.History))*attemptBytes
	}
	for s := range j.Stages {
		n += Footprint(int64(s.Total()), s.encoded)
	}
	for _, step := range j.Steps {
		for _, g := range step.grown {
			n += g.bytes
		}
	}
	return n
}

// Weight is about the encoded size of a task and its result.
func (t *TaskSpec) Weight() int64 {
	earlier := 0
	if t.Earlier != nil {
		earlier = len(task.Encode(t.Earlier))
	}
	return int64(earlier + usualEncoded*3/4 + len(t.Label) + len(t.States) + len(t.Known) + len(t.Split.Data))
}
