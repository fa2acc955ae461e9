package job

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/drover/blocks/files"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/spec"
	"example.com/drover/functions/mr"
	"example.com/drover/runtime/documents"
)

// Heading returns as much of the job's status as an [api.Filter] looks at, at no cost.
func (j *Job) Heading() api.Job {
	heading := api.Job{ID: j.ID, Name: j.Spec.Name, Owner: cmp.Or(j.Spec.Owner, api.AdminName), State: api.Queued}
	if j.Ended != 0 {
		heading.State = j.Verdict.State
	} else if j.Started != 0 {
		heading.State = api.Running
	}
	return heading
}

// Status returns what the journal knows of the job. The scheduler adds what is running.
func (j *Job) Status() api.Job {
	heading := j.Heading()
	status := api.Job{
		ID: j.ID, Name: heading.Name, Owner: heading.Owner, State: heading.State, Counters: map[string]int64{}, Outputs: []string{}, Notes: slices.Clip(j.Notes),
		Submitted: j.Submitted.Time(), Started: j.Started.Time(), Ended: j.Ended.Time(),
		Tasks: api.Tasks{Attempts: len(j.History), Speculative: j.Backups}, Cost: j.cost.shown(), Earlier: slices.Clip(j.Earlier),
	}
	if call := j.Spec.Call; call != nil {
		status.Function, status.Version, status.Trigger = call.Function, call.Version, call.Trigger
	}
	for i, step := range j.Steps {
		s := &j.Spec.Steps[i]
		if s.Output != "" && !s.Passing {
			status.Outputs = append(status.Outputs, s.ShownOutput())
		}
		if s.Ticket != "" {
			status.Tickets = append(status.Tickets, s.Ticket)
		}
		if s.Given == files.Stdout && !spec.IsLocal(s.Output) {
			status.Printed = s.Output
		}
		progress := j.progress(i)
		status.Progress += progress / float64(len(j.Steps))
		if s.Name != "" {
			j.addStep(&status, i, progress)
		}
		for _, stage := range step.Stages {
			stage.addTo(&status, s)
		}
	}
	if j.Ended != 0 {
		status.Error, status.Partial = j.Verdict.Error, j.Verdict.Partial
		if status.Mistake = j.Verdict.Mistake; j.Resumable() {
			_, err := j.Afresh()
			status.Resumable = err == nil
		}
		if status.Cleared = j.Cleared; !j.Resumable() && j.Cleared == "" {
			status.Progress = 1
		}
	}
	return status
}

// addStep shows a step as its user wrote it: one that only delivers another's result is part of that one.
func (j *Job) addStep(status *api.Job, i int, progress float64) {
	s := &j.Spec.Steps[i]
	shown := api.StepStatus{Name: s.Name, Function: s.Function, State: api.Queued, Progress: progress}
	if !s.Passing {
		shown.Output = s.ShownOutput()
	}
	switch begun := j.Steps[i].Layout != nil; {
	case status.State == api.Succeeded:
		shown.State, shown.Progress = api.Succeeded, 1
	case begun && progress == 1 && j.Steps[i].complete() && j.Steps[i].rejected() <= s.MaxRejects:
		shown.State = api.Succeeded
	case begun && j.Ended != 0:
		shown.State = status.State
	case begun:
		shown.State = api.Running
	}
	if s.Delivers {
		maker := &status.Steps[len(status.Steps)-1]
		if maker.Output = shown.Output; maker.State == api.Succeeded && shown.State != api.Queued {
			maker.State = shown.State
		}
		return
	}
	for _, from := range s.Needs() {
		shown.Needs = append(shown.Needs, j.Spec.Steps[from].Name)
	}
	slices.Sort(shown.Needs)
	shown.Needs = slices.Compact(shown.Needs)
	status.Steps = append(status.Steps, shown)
}

func (s *Stage) addTo(status *api.Job, step *spec.Step) {
	status.Stages = append(status.Stages, api.Stage{
		Number: s.Number, Step: step.Name, Name: s.Shared.Name, Round: s.Shared.Round, Total: s.Total(), Done: s.Done,
	})
	status.Tasks.Total += s.Total()
	status.Tasks.Done += s.Done
	status.Tasks.Cached += s.Cached
	if step.Delivers && !step.Passing { // the step before has counted all else
		status.Counters["output_bytes"] += s.Counters["output_bytes"]
	}
	if s.Aside {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(s.Counters)) {
		n := s.Counters[name]
		if note, ok := strings.CutPrefix(name, mr.Note); ok && n > 0 {
			status.Notes = append(status.Notes, fmt.Sprintf("%s: %d", note, n))
		} else if note, ok := strings.CutPrefix(name, mr.NoteIfNone); ok && n == 0 && s.Complete() {
			status.Notes = append(status.Notes, note)
		}
	}
	if step.Delivers {
		return
	}
	if s.Reads {
		status.Locality.Host += s.Near[SameHost]
		status.Locality.Rack += s.Near[SameRack]
		status.Locality.Remote += s.Near[Remote]
	}
	status.Rejects += s.Rejected
	for name, n := range s.Counters {
		if !strings.HasPrefix(name, mr.Internal) && (name != "output_bytes" || !step.Passing) {
			status.Counters[name] += n
		}
	}
	if skipped := s.Skipped + s.Counters[documents.Unchanged]; skipped > 0 {
		status.Counters["input_skipped"] = max(status.Counters["input_skipped"], skipped)
	}
}

// progress guesses how much of a step is done, taking its stages to be equal work.
func (j *Job) progress(i int) float64 {
	step := &j.Steps[i]
	if len(step.Stages) == 0 {
		return 0
	}
	if j.finished(i) {
		return 1
	}
	var done, planned float64
	for _, s := range step.Stages {
		if !s.Aside {
			done += float64(s.Done) / float64(max(s.Total(), 1))
			planned++
		}
	}
	last := step.last()
	g := step.graph(last.Pass)
	for i := range g.Stages {
		if !g.Aside(i) && step.at[spot{last.Pass, i, 0}] == nil {
			planned++
		}
	}
	if g.Open {
		planned++
	}
	if repeat := j.Spec.Steps[i].Repeat; repeat != nil {
		planned *= float64(repeat.Max) / float64(last.Pass+1)
	}
	return done / max(planned, 1)
}
