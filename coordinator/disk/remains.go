// Package disk accounts for the stores, and frees what ended jobs keep. It serves
// both a coordinator and a data folder, whose jobs each have a coordinator of their own.
package disk

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/drover/blocks/files"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/cache"
	"example.com/drover/coordinator/internal/job"
	"example.com/drover/coordinator/spec"
	"example.com/drover/runtime/blob"
	"example.com/drover/runtime/task"
)

// Remains describes what an ended job keeps.
type Remains struct {
	Job string `json:"job"`
	// Outputs are all of the job's, and Staging those where it may have unpublished files.
	Outputs []string `json:"outputs,omitempty"`
	Staging []string `json:"staging,omitempty"`
	// Shown is the job as its removal is reported.
	Shown api.RemovedJob `json:"-"`
	// Uploads and Results are folders of dfs:// through which its client's files pass.
	Uploads []string `json:"uploads,omitempty"`
	Results []string `json:"results,omitempty"`

	// Bytes is what only a resume needs. It is 0 if that may not be dropped.
	Bytes     int64     `json:"bytes,omitempty"`
	Succeeded bool      `json:"succeeded,omitempty"`
	Worked    time.Time `json:"worked"` // when it last got further
	// Work is equal for one client's jobs that compute the same, and Target for those that write the same.
	Work   string `json:"work,omitempty"`
	Target string `json:"target,omitempty"`
}

// Of returns what the journal shows of a job's remains. Measure completes it.
func Of(j *job.Job) Remains {
	r := Remains{Job: j.ID, Succeeded: j.Succeeded(), Worked: j.Submitted.Time()}
	for _, a := range slices.Backward(j.History) {
		if a.Outcome.Value() == task.Succeeded {
			r.Worked = a.Ended.Time()
			break
		}
	}
	status := j.Status()
	r.Shown = api.RemovedJob{Outputs: status.Outputs, Tickets: status.Tickets}
	r.Uploads, r.Results = carried(j.Spec, files.UploadsFolder), carried(j.Spec, files.ResultsFolder)
	r.Work, r.Target = identify(j.Spec, j.Spec.Owner+api.ClientOf(j.Key))
	for i, step := range j.Steps {
		if out := j.Spec.Steps[i].Output; out != "" {
			if r.Outputs = append(r.Outputs, out); !step.Committed {
				r.Staging = append(r.Staging, out)
			}
		}
	}
	// No other run will have the files that arrived for this one.
	if !j.Clearable() || slices.ContainsFunc(j.Spec.Steps, func(s spec.Step) bool { return s.Arrivals != "" }) {
		return r
	}
	r.Bytes = 1
	for s := range j.Stages {
		if out := s.Shared.Output; out != nil && !out.PerFile && !j.Steps[s.Step].Committed {
			r.Bytes += s.Counters["output_bytes"]
		}
	}
	return r
}

// Measure adds what the job keeps on the stores, as far as they answer.
func (r *Remains) Measure(ctx context.Context, a *files.Access) {
	if r.Bytes == 0 {
		return
	}
	r.Bytes += blob.Size(ctx, a, blob.WorkPrefix(r.Job))
	if len(r.Uploads) == 0 {
		return
	}
	if now, err := a.Namespace.Snapshot(ctx); err == nil {
		for _, folder := range r.Uploads {
			if e, err := now.Stat(ctx, folder); err == nil {
				r.Bytes += e.Size()
			}
		}
	}
}

// carried lists the children of a folder of dfs:// that a spec names.
func carried(j *spec.Job, folder string) (paths []string) {
	if j.Call != nil && j.Call.Folder != "" && folder == files.UploadsFolder {
		paths = append(paths, j.Call.Folder)
	}
	for i := range j.Steps {
		step := &j.Steps[i]
		names := slices.Concat(step.Input, step.Files, step.Archives, step.LocationOptions(), []string{step.Output})
		if step.Code != nil {
			names = slices.AppendSeq(names, maps.Values(step.Code.Executables))
		}
		for _, name := range names {
			at, _ := files.Parse(name)
			if path, ok := at.Within(folder); ok {
				paths = append(paths, path)
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// identify returns a job's Work and Target, by the names that its user gave. Those
// of a client's own files mean something else to every other client.
func identify(j *spec.Job, client string) (work, target string) {
	var outputs, sources []string
	steps, shared, printed := slices.Clone(j.Steps), false, false
	for i := range steps {
		step := &steps[i]
		if step.Ticket != "" {
			outputs = append(outputs, client)
		}
		if *step = step.AsGiven(); step.Output != "" {
			outputs, shared, printed = append(outputs, step.Output), shared || step.PerFile, printed || step.Output == files.Stdout
		}
		shared = shared || step.Outputless
		sources = append(append(sources, step.Function), step.Input...)
		step.Output, step.Overwrite = "", false
	}
	text, _ := json.Marshal(steps) // a spec has been JSON
	work = cache.Fingerprint([]string{client, string(text)})
	switch {
	case shared: // jobs with other input add to the same folder
		outputs = append(outputs, work)
	case printed:
		outputs = append(outputs, strings.Join(sources, "\x00"))
	}
	return work, cache.Fingerprint(outputs)
}
