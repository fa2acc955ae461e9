// Package output stages, publishes and discards the results of steps.
package output

import (
	"context"

	"example.com/drover/runtime/location"
	"example.com/drover/runtime/task"
)

// A Phase says how far a step had got when its output is reserved.
type Phase int

// The phases of a step.
const (
	Fresh      Phase = iota // nothing has run
	Resumed                 // by a restart, a takeover or job resume
	Committing              // the journal says that Commit may have begun
)

// A Reservation is one job's hold on an output. It dies with the process. Only
// Publish may be called at the same time as itself.
type Reservation struct {
	// Lost says, when resuming, that what was staged earlier is gone: tasks of
	// the last stage whose results are unpublished must run again.
	Lost bool
}

// Reserve checks an output and holds it; call it at submission. An output that
// may not be written is a *location.Refusal. Out.Job names the dfs:// lease.
func Reserve(ctx context.Context, a *location.Access, out task.Output, phase Phase) (*Reservation, error) {
	panic("pending")
}

// A Result is what the accepted report of one task gives to the output.
type Result struct {
	Staged, Manifest, Rejects task.Blob
	// Published spares Commit the work of publishing Staged again.
	Published bool
}

// Publish makes the files of one per-file task visible. It may be repeated.
func (r *Reservation) Publish(ctx context.Context, staged task.Blob) error { panic("pending") }

// Commit publishes a step, given the results of all its stages in order, and
// discards all else that was staged. It writes _SUCCESS, last, if success is
// set. It may be repeated after an error or a crash, and releases the
// reservation when it succeeds.
func (r *Reservation) Commit(ctx context.Context, results []Result, success bool) error {
	panic("pending")
}

// Abandon ends a failed or cancelled step, and releases the reservation. It keeps the
// staged parts in results for a resume, and discards the rest. A per-file step's
// results are published and listed in _manifest.jsonl, for --update.
func (r *Reservation) Abandon(ctx context.Context, results []Result) error { panic("pending") }

// Release gives up the reservation and changes nothing else. It may be repeated.
func (r *Reservation) Release() { panic("pending") }

// Discard removes what an attempt that does not count has staged. It needs no
// reservation, and may be called after the job has ended.
func Discard(ctx context.Context, a *location.Access, staged task.Blob) error { panic("pending") }

// Purge removes all that a job has left staged, when it can no longer be
// resumed. Call it before deleting blob.JobPrefix.
func Purge(ctx context.Context, a *location.Access, out task.Output) error { panic("pending") }
