// Package job is the durable state of jobs: the events of the journal, the state
// that they add up to, and the chores that a state calls for. It is pure.
// Restart, takeover and resume all apply the same events in the same order.
package job

import (
	"time"

	"example.com/drover/blocks/files"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/spec"
	"example.com/drover/functions/mr"
	"example.com/drover/runtime/input"
	"example.com/drover/runtime/task"
)

// A Time is nanoseconds since 1970, or 0 for never.
type Time int64

// At converts a time.
func At(t time.Time) Time { return Time(t.UnixNano()) }

// Time converts back.
func (t Time) Time() time.Time {
	if t == 0 {
		return time.Time{}
	}
	return time.Unix(0, int64(t)).UTC()
}

// An Event is one accepted fact about a job. Beside At, one field is set.
type Event struct {
	At Time `json:"at"`

	Submitted *Submission `json:"submitted,omitempty"`
	Laid      *Layout     `json:"laid,omitempty"`
	Grown     *Growth     `json:"grown,omitempty"`
	Tasks     *TaskBatch  `json:"tasks,omitempty"` // of the stage that follows
	Stage     *StageSpec  `json:"stage,omitempty"`
	Extended  *Extension  `json:"extended,omitempty"`
	Begun     []Start     `json:"begun,omitempty"`
	Attempt   *Ending     `json:"attempt,omitempty"`
	Reopened  *Selection  `json:"reopened,omitempty"`  // their results are lost
	Voided    *int        `json:"voided,omitempty"`    // a step that begins again, from listing its input
	Noted     string      `json:"noted,omitempty"`     // for the job's user
	Published *Selection  `json:"published,omitempty"` // tasks of a per-file stage
	Sealed    *int        `json:"sealed,omitempty"`    // a step whose results are now its commit plan
	Committed *int        `json:"committed,omitempty"` // a step
	Verdict   *Verdict    `json:"verdict,omitempty"`   // nothing more will run
	Ended     bool        `json:"ended,omitempty"`     // the outputs are settled, and the verdict shows
	Resumed   bool        `json:"resumed,omitempty"`
	Replanned bool        `json:"replanned,omitempty"` // a new process has found a stage still to be planned
	Cleared   string      `json:"cleared,omitempty"`   // why the work that a resume would need has been dropped
	Removed   []string    `json:"removed,omitempty"`   // jobs; only under Removals
}

// A Submission begins a job.
type Submission struct {
	Spec spec.Job `json:"spec"`
	Key  string   `json:"key,omitempty"` // the client's idempotency key

	Given spec.Given `json:"given,omitempty"`
}

// A Layout is what is fixed when a step starts: its pinned input, its plan and its sizes.
type Layout struct {
	Step      int           `json:"step"`
	Setup     mr.Setup      `json:"setup"`
	Plan      Plan          `json:"plan"`
	Listing   input.Listing `json:"listing"`
	Reducers  int           `json:"reducers"`
	SplitSize int64         `json:"split_size"`
	Code      task.Blob     `json:"code,omitzero"`
	Files     task.Blob     `json:"files,omitzero"`
	// Identity covers the code and shipped files. It is empty if results may not be cached.
	Identity string `json:"identity,omitempty"`
	// Recipe is the [task.Output.Recipe] of a per-file step.
	Recipe string `json:"recipe,omitempty"`
}

// A Growth is what one call of a plan's Grow has decided.
type Growth struct {
	Step int `json:"step"`
	Pass int `json:"pass,omitempty"`
	// Seen lists, by index, the stages that it was the first to see done.
	Seen []int `json:"seen,omitempty"`
	// Read has, by index, the digest of each stage whose batches it read.
	Read map[int]uint64 `json:"read,omitempty"`

	Stages  []Planned `json:"stages,omitempty"`
	Last    bool      `json:"last,omitempty"`
	Format  mr.Format `json:"format,omitempty"`
	Columns []string  `json:"columns,omitempty"`
	Aside   []string  `json:"aside,omitempty"`
	Notes   []string  `json:"notes,omitempty"`
}

// A Position places a stage in its job.
type Position struct {
	Step  int `json:"step"`
	Pass  int `json:"pass,omitempty"`  // of a repeated step
	Index int `json:"index,omitempty"` // in the step's plan
	Round int `json:"round,omitempty"` // of the plan's loop
}

// A StageSpec adds a stage, made of the task batches before it. Stages are
// named by number.
type StageSpec struct {
	Position
	Shared task.Stage `json:"shared"`

	From    []int `json:"from,omitempty"`
	Side    []int `json:"side,omitempty"`
	Sources []int `json:"sources,omitempty"` // the stages whose text the tasks read
	// After lists the stages from whose results this one was planned.
	After []int `json:"after,omitempty"`

	Reads   bool  `json:"reads,omitempty"`   // the tasks read input, and count in the job's locality
	Aside   bool  `json:"aside,omitempty"`   // a sample or a scan, whose counters and rejects do not count
	Merge   bool  `json:"merge,omitempty"`   // the tasks join the runs of the one stage in From
	Skipped int64 `json:"skipped,omitempty"` // input files
	// Unlisted has the lines of _skipped.jsonl.
	Unlisted []task.Blob `json:"unlisted,omitempty"`
	// Settled is the [output.Previous.Settled] of its planning.
	Settled uint64 `json:"settled,omitempty"`
	// Listing says that the input is still being listed, so that more tasks are to come.
	Listing bool `json:"listing,omitempty"`
	// Table is the manifest that named the stage's documents.
	Table *files.File `json:"table,omitempty"`
}

// A TaskBatch carries tasks in pieces small enough for the journal.
type TaskBatch struct {
	First int      `json:"first"`
	Specs [][]byte `json:"specs"` // each an encoded TaskSpec
}

// A TaskSpec is what sets one task apart from the rest of its stage.
type TaskSpec struct {
	Split  task.Blob `cbor:"1,keyasint,omitzero"`
	States []uint8   `cbor:"2,keyasint,omitempty"`
	Source *Source   `cbor:"3,keyasint,omitempty"`
	Label  string    `cbor:"4,keyasint,omitempty"`
	Bytes  int64     `cbor:"5,keyasint,omitempty"`
	Hosts  []string  `cbor:"6,keyasint,omitempty"`

	Fingerprint string     `cbor:"7,keyasint,omitempty"` // set if the result may be cached
	Known       []byte     `cbor:"8,keyasint,omitempty"` // an encoded Result that needs no attempt
	Earlier     *task.Part `cbor:"10,keyasint,omitempty"`

	Share *task.Share `cbor:"9,keyasint,omitempty"`
	Joins []int       `cbor:"15,keyasint,omitempty"` // in a merge stage, the makers whose runs it joins
}

// A Source is the task of an earlier step whose text a task reads.
type Source struct {
	Stage int `json:"stage"`
	Index int `json:"index"`
	Input int `json:"input"`

	Format mr.Format `json:"format,omitempty"`
}

// A Nearness says where an attempt ran, seen from its input.
type Nearness uint8

// The degrees of nearness.
const (
	Remote Nearness = iota
	SameRack
	SameHost
)

// A Start records that an attempt is running. A short one may have only its ending.
type Start struct {
	ID     string `cbor:"1,keyasint"`
	Stage  int    `cbor:"2,keyasint,omitempty"`
	Task   int    `cbor:"3,keyasint,omitempty"`
	Worker string `cbor:"4,keyasint"`
	Host   string `cbor:"5,keyasint"`
	At     Time   `cbor:"6,keyasint"`
	Backup bool   `cbor:"7,keyasint,omitempty"`
}

// An Ending records how an attempt ended. The first success of a task is its result.
type Ending struct {
	Report  task.Report `json:"report"`
	Started Time        `json:"started"`
	Backup  bool        `json:"backup,omitempty"`
	Near    Nearness    `json:"near,omitempty"`
	// Excused attempts count towards none of the task's limits.
	Excused bool `json:"excused,omitempty"`
	// Cancelled says that the coordinator ended the attempt. A later ending of
	// such an attempt, or of a lost one, takes its place in the history.
	Cancelled bool `json:"cancelled,omitempty"`
}

// A Selection is some tasks of one stage.
type Selection struct {
	Stage int   `json:"stage"`
	Tasks []int `json:"tasks"`
}

// A Verdict is how a job ends.
type Verdict struct {
	State   api.State `json:"state"`
	Error   string    `json:"error,omitempty"`
	Partial bool      `json:"partial,omitempty"`
	Mistake bool      `json:"mistake,omitempty"`
}

// Notes returns the events that tell a job's user those of the texts that are not empty.
func Notes(texts ...string) (events []Event) {
	for _, text := range texts {
		if text != "" {
			events = append(events, Event{Noted: text})
		}
	}
	return events
}

// batchBytes keeps an event well under JetStream's limit on a message.
const batchBytes = 256 << 10

// AddStage returns the events that add a stage.
func AddStage(stage StageSpec, tasks []TaskSpec) (events []Event) {
	stage.Shared.Tasks = len(tasks)
	specs := make([][]byte, len(tasks))
	first, size := 0, 0
	for i := range tasks {
		specs[i] = task.Encode(&tasks[i])
		if size += len(specs[i]); size >= batchBytes || i == len(specs)-1 {
			events = append(events, Event{Tasks: &TaskBatch{First: first, Specs: specs[first : i+1]}})
			first, size = i+1, 0
		}
	}
	return append(events, Event{Stage: &stage})
}
