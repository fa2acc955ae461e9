package job_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/internal/job"
	"example.com/drover/coordinator/sched"
	"example.com/drover/coordinator/spec"
	"example.com/drover/functions/mr"
	"example.com/drover/runtime/task"
)

func TestARerunOfWhatAPlanHasRead(t *testing.T) {
	for digest, fails := range map[uint64]bool{1: false, 2: true} {
		jobs := job.NewTable()
		jobs.Apply("j", job.Event{Submitted: &job.Submission{Spec: spec.Job{Steps: []spec.Step{{Step: api.Step{Output: "/out"}}}}}})
		j := jobs.Get("j")
		succeed := func(digest uint64, size int64) {
			report := task.Report{Outcome: task.Succeeded, Output: task.Run{Digest: digest}, Sizes: task.PackSizes([]int64{0, size})}
			j.Apply(job.Event{Attempt: &job.Ending{Report: report}})
		}
		j.Apply(job.Event{Laid: &job.Layout{Plan: job.Plan{Grows: true, Stages: []job.Planned{{Name: "small", Sends: true, Partitions: 2}}}}})
		for _, e := range job.AddStage(job.StageSpec{Shared: task.Stage{Name: "small", Partitions: 2, Measured: true}}, make([]job.TaskSpec, 1)) {
			j.Apply(e)
		}
		succeed(1, 10)
		c, _ := j.Due(0)
		if p := c.Progress()[0]; c.Kind != job.Grow || !slices.Equal(p.Sizes, []int64{0, 10}) || !slices.Equal(p.TaskSizes, []int64{10}) {
			t.Fatalf("%s, with %+v", c.Kind, p)
		}
		j.Apply(c.Grown(&mr.Growth{Stages: []mr.Stage{{Name: "end"}}, Last: true}, c.Stages))
		j.Apply(job.Event{Reopened: &job.Selection{Tasks: []int{0}}})
		if c, due := j.Due(0); due {
			t.Errorf("with a result lost, it is due to %s", c.Kind)
		}
		succeed(digest, 11)
		e, decided := j.Decide()
		if c, _ = j.Due(0); decided != fails || fails && !strings.Contains(e.Verdict.Error, "came out differently") || c.Kind != job.Build {
			t.Errorf("digest %d: %+v, and then %q", digest, e.Verdict, c.Kind)
		}
		j.Apply(job.Event{Verdict: &job.Verdict{State: api.Failed}})
		j.Apply(job.Event{Ended: true, At: 1})
		err := sched.New(sched.Config{Heartbeat: time.Second}, jobs, time.Unix(1, 0)).Resume(j)
		if c, _ = j.Due(0); err != nil || (c.Kind == job.Lay) != fails {
			t.Errorf("digest %d: a resume is due to %s: %v", digest, c.Kind, err)
		}
	}
}

func TestReadyStagesArePlannedTogether(t *testing.T) {
	j := &job.Job{}
	j.Apply(job.Event{Submitted: &job.Submission{Spec: spec.Job{Steps: []spec.Step{{Step: api.Step{Output: "/out"}}}}}})
	j.Apply(job.Event{Laid: &job.Layout{Plan: job.Plan{Stages: []job.Planned{{Name: "a"}, {Name: "of a", From: []string{"a"}}, {Name: "b"}, {Name: "end"}}}}})
	c, _ := j.Due(0)
	var names []string
	for _, one := range c.Builds() {
		names = append(names, one.Planned().Name)
	}
	if !slices.Equal(names, []string{"a", "b"}) {
		t.Errorf("the first chore plans %q", names)
	}
}
