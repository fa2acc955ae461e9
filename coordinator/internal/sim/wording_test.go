package sim

import (
	"fmt"
	"strings"

	"example.com/drover/coordinator/internal/job"
	"example.com/drover/runtime/task"
)

// say adds a line to a transcript.
func (s *script) say(who, format string, args ...any) {
	_, _ = fmt.Fprintf(&s.out, "%4.1fs %-8s %s\n", s.now.Sub(s.began).Seconds(), who, fmt.Sprintf(format, args...))
}

func (s *script) taskName(id task.ID) string {
	name := "voided"
	if stage := s.loop.Jobs.Get(id.Job).Stage(id.Stage); stage != nil {
		name = stage.Shared.Name
	}
	return fmt.Sprintf("%s/%s/%d", id.Job, name, id.Index)
}

func (s *script) sayEvent(id string, e *job.Event) {
	var text string
	switch {
	case e.Submitted != nil:
		text = "submitted"
	case e.Laid != nil:
		text = "input listed"
	case e.Tasks != nil: // the stage follows
		return
	case e.Stage != nil:
		text = fmt.Sprintf("stage %s added, %d wide", e.Stage.Shared.Name, e.Stage.Shared.Tasks)
	case e.Begun != nil:
		for _, start := range e.Begun {
			text += start.ID + " "
		}
		text += "begun"
	case e.Attempt != nil:
		r := &e.Attempt.Report
		outcome := string(r.Outcome)
		if e.Attempt.Cancelled {
			outcome = "cancelled"
		}
		text = fmt.Sprintf("%s %s, at %s", r.Attempt.ID, outcome, s.taskName(r.Attempt.Task))
		if e.Attempt.Backup {
			text += ", a backup"
		}
		if r.Error != "" {
			text += ": " + r.Error
		}
	case e.Reopened != nil:
		for _, i := range e.Reopened.Tasks {
			text += s.taskName(task.ID{Job: id, Stage: e.Reopened.Stage, Index: i}) + " "
		}
		text += "reopened"
	case e.Sealed != nil:
		text = "sealed"
	case e.Committed != nil:
		text = "committed"
	case e.Verdict != nil:
		text = strings.TrimSpace(fmt.Sprintf("verdict %s %s", e.Verdict.State, e.Verdict.Error))
	case e.Ended:
		text = "ended"
	default:
		s.Fatalf("there are no words for %+v", e)
	}
	s.say("journal", "%s: %s", id, text)
}

func (s *script) sayStatus(id string) {
	status := s.loop.Sched.Status(s.loop.Jobs.Get(id))
	tasks, near := status.Tasks, status.Locality
	text := fmt.Sprintf("%d of %d done, %d running, %d attempts", tasks.Done, tasks.Total, tasks.Running, tasks.Attempts)
	if near.Host+near.Rack > 0 {
		text += fmt.Sprintf("; input read from the host %d, the rack %d, afar %d", near.Host, near.Rack, near.Remote)
	}
	if status.Waiting != "" {
		text += "; waiting " + status.Waiting
	}
	s.say("status", "%s: %s, %s", id, status.State, text)
}
