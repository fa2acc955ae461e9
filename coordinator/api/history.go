package api

import (
	"context"
	"strings"
)

// A Historian answers questions about past jobs. Every [Service] of Drover's is one.
type Historian interface {
	// Spec returns a job's spec as it was submitted, with [Masked] for each value of env.
	Spec(ctx context.Context, id string) (Spec, error)
	// Find lists the jobs that pass a filter, newest first.
	Find(ctx context.Context, filter Filter, page Page) (List[Job], error)
}

// A LogFinder lists some of a job's logs. A server's [Service] is one, and so is its client.
type LogFinder interface {
	// FindLogs is Logs for the attempts of one [LogGroup].
	FindLogs(ctx context.Context, id string, group LogGroup, page Page) (List[Log], error)
}

// A LogGroup is the attempts that have some outcomes. The empty one has all.
type LogGroup string

// The groups of logs.
const (
	FailedLogs  LogGroup = "failed" // also fatal, starved, stalled and lost
	RunningLogs LogGroup = "running"
	OtherLogs   LogGroup = "other" // succeeded and returned
)

// Has reports whether the attempts with an outcome are in the group.
func (g LogGroup) Has(outcome string) bool {
	switch outcome {
	case "running":
		return g == "" || g == RunningLogs
	case "succeeded", "returned":
		return g == "" || g == OtherLogs
	}
	return g == "" || g == FailedLogs
}

// Masked stands for a value of env in a spec that is shown. A spec that has
// RerunOf may hold it in place of the value.
const Masked = "(masked)"

// A Filter chooses jobs. An empty field chooses all.
type Filter struct {
	State State
	Name  string // any part of it, in either case
	Owner string
}

// Check refuses a filter that no job could pass.
func (f Filter) Check() error {
	switch f.State {
	case "", Queued, Running, Succeeded, Failed, Cancelled:
		return nil
	}
	return Errorf(Invalid, "state", "%q is not queued, running, succeeded, failed or cancelled", f.State)
}

// Passes reports whether the filter chooses a job.
func (f Filter) Passes(j Job) bool {
	return (f.State == "" || f.State == j.State) && (f.Owner == "" || f.Owner == j.Owner) &&
		strings.Contains(strings.ToLower(j.Name), strings.ToLower(f.Name))
}

// Cost is what a job has used of the cluster. Cached tasks cost nothing, and a task that ran twice costs twice.
type Cost struct {
	SlotSeconds   float64 `json:"slot_seconds" doc:"The time of all attempts that have ended, the failed ones and backups too."`
	ReadBytes     int64   `json:"read_bytes" doc:"Of input, by the attempts that succeeded."`
	ShuffledBytes int64   `json:"shuffled_bytes" doc:"What they left for later stages."`
	WrittenBytes  int64   `json:"written_bytes" doc:"Of output."`
}
