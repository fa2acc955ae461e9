// Package task holds the messages between the coordinator and its workers.
package task

import (
	"fmt"
	"time"

	"example.com/drover/functions/mr"
)

// An ID names a task. A stage that is voided and planned again gets a new
// number, so the number is also the stage's generation.
type ID struct {
	Job   string `json:"job"`
	Stage int    `json:"stage"`
	Index int    `json:"index"`
}

func (id ID) String() string { return fmt.Sprintf("%s/%d/%d", id.Job, id.Stage, id.Index) }

// A StageID names one generation of a stage.
type StageID struct {
	Job   string `json:"job"`
	Stage int    `json:"stage"`
}

// StageID returns the task's stage.
func (id ID) StageID() StageID { return StageID{id.Job, id.Stage} }

// A Task is the message that a worker takes from its lane.
type Task struct {
	ID      ID     `json:"id"`
	Posting uint64 `json:"ticket"` // names this message; a task may be posted again
	Stage   *Stage `json:"stage"`

	// Split is a Read stage's input: an encoded input.Split.
	Split Blob `json:"split,omitzero"`
	// States has the mr.Source.State of each piece of the split; missing ones are 0.
	States []uint8 `json:"states,omitempty"`
	// Upstream is, in place of Split, the text that a task of an earlier step wrote.
	Upstream *Upstream `json:"upstream,omitempty"`

	// From and Side name the outputs of earlier stages. The task reads its Share of
	// each From output, by default partition ID.Index, and all of each Side one.
	From  []Dataset `json:"from,omitempty"`
	Side  []Dataset `json:"side,omitempty"`
	Share *Share    `json:"share,omitempty"`

	// Merge is set in the tasks of a merge stage, which run no function.
	Merge *Merge `json:"merge,omitempty"`

	// Cache stores the output where it outlives the job or, if that is a part, reports where it will be.
	Cache bool `json:"cache,omitempty"`
	// Earlier is the part that an equal task has written. If it is still there, this one only copies it.
	Earlier *Part `json:"earlier,omitempty"`
	// Avoid names stores that other hosts cannot reach, and that its run should go to only for want of others.
	Avoid []string `json:"avoid,omitempty"`
	// Alone runs the task with nothing beside it: it is suspected of killing workers.
	Alone bool `json:"alone,omitempty"`
	// Ahead is how many such tasks a worker should take for each slot, beyond those that
	// run, to hide their round trips.
	Ahead int `json:"ahead,omitempty"`
}

// A Stage holds what the tasks of one stage share.
type Stage struct {
	Function string   `json:"function"`
	Setup    mr.Setup `json:"setup"`
	Name     string   `json:"name"`
	Round    int      `json:"round,omitempty"`
	Tasks    int      `json:"tasks"`
	// Errands says that there is no function: each task's Split holds a blocks.Errand.
	Errands bool `json:"errands,omitempty"`

	// Code is a shipment holding a user's Go function, one
	// executable for each platform, named GOOS-GOARCH. Built-ins have none.
	Code Blob `json:"code,omitzero"`
	// Files is a shipment: what --file and --archive named.
	Files Blob     `json:"files,omitzero"`
	Env   []string `json:"env,omitempty"`
	// Secrets names those that the tasks get, and OtherSecrets the rest of the job's, which they only hide.
	Secrets      []string `json:"secrets,omitempty"`
	OtherSecrets []string `json:"other_secrets,omitempty"`

	// Growth is set if the stage is not in its function's plan, but was added later.
	Growth *Growth `json:"growth,omitempty"`
	// Aliases has, by number, the name of a stage that a loop has put in another's place.
	Aliases map[int]string `json:"aliases,omitempty"`

	Totals map[string]int64 `json:"totals,omitempty"`
	Text   Text             `json:"text,omitzero"`
	Sample bool             `json:"sample,omitempty"` // read only windows of an Upstream

	// Partitions is how many the tasks emit to. It is 0 in a step's last stage,
	// whose tasks stage a part at Output or, if that is nil, store their text
	// for later steps as partition 0 of Report.Output.
	Partitions int     `json:"partitions,omitempty"`
	Output     *Output `json:"output,omitempty"`
	Sends      bool    `json:"sends,omitempty"`    // unsorted batches
	Measured   bool    `json:"measured,omitempty"` // reports must have Sizes

	MaxRejects int64         `json:"max_rejects,omitempty"`
	Timeout    time.Duration `json:"timeout"`          // without progress
	Memory     int64         `json:"memory,omitempty"` // the least that a task needs
	Inline     int           `json:"inline,omitempty"` // the most bytes that a report may carry in each Blob or Run
}

// A Growth is what a worker needs to make the code of a stage that was added to a plan.
type Growth struct {
	Config Blob `json:"config,omitzero"`
	// Makers has the Config of each such stage whose records it merges, by name.
	Makers map[string]Blob `json:"makers,omitempty"`

	Format  mr.Format `json:"format,omitempty"` // of the step's result
	Columns []string  `json:"columns,omitempty"`
}

// Text says how input bytes become lines.
type Text struct {
	Encoding string `json:"encoding,omitempty"`
	KeepCR   bool   `json:"keep_cr,omitempty"` // --newline lf
}

// Output is where a step's result goes.
type Output struct {
	Job         string `json:"job"`
	Location    string `json:"location"`
	PartPrefix  string `json:"part_prefix,omitempty"`
	Compression string `json:"compression,omitempty"` // "gzip" or "zstd"
	Overwrite   bool   `json:"overwrite,omitempty"`
	Update      bool   `json:"update,omitempty"`
	PerFile     bool   `json:"per_file,omitempty"`
	OmitEmpty   bool   `json:"omit_empty,omitempty"` // stage no part that holds nothing
	// File says that Location is the one part itself, and has no markers.
	File bool `json:"file,omitempty"`
	// Adds says that earlier jobs' parts stay, and that a mark is committed with the new one.
	Adds bool `json:"adds,omitempty"`
	// PartSuffix follows a part's number. Partitioned parts are in folders named key=value.
	PartSuffix  string `json:"part_suffix,omitempty"`
	Partitioned bool   `json:"partitioned,omitempty"`
	// Recipe covers all that decides a per-file step's outputs, apart from their documents.
	Recipe string `json:"recipe,omitempty"`
	// Origin is the folder on a client for which the output is made, if any. Kept is
	// then the location of the list of the files there that have not been sent.
	Origin string `json:"origin,omitempty"`
	Kept   string `json:"kept,omitempty"`
	// Compacts, if set, says that the parts replace runs of the keyed table at Location.
	Compacts Compaction `json:"compacts,omitempty"`
}

// A Compaction says which of a keyed table's runs are merged.
type Compaction string

// The kinds of compaction.
const (
	CompactAll Compaction = "all"
	CompactDue Compaction = "due"
)

// A Dataset is the output of every task of one stage.
type Dataset struct {
	Stage int    `json:"stage"`
	Name  string `json:"name"` // of the stage, within its plan
	Tasks int    `json:"tasks"`
	Runs  Blob   `json:"runs"`            // an encoded []Holding, without the empty ones, in the order of their first makers
	Merge int    `json:"merge,omitempty"` // the stage that wrote those which have Makers

	Partitions int  `json:"partitions,omitempty"`
	Sends      bool `json:"sends,omitempty"`
}

// Upstream is one part of an earlier step's result.
type Upstream struct {
	Task  ID     `json:"task"`
	Run   Run    `json:"run"`
	Path  string `json:"path"`  // for messages
	Input int    `json:"input"` // which of this step's inputs it belongs to

	Format mr.Format `json:"format,omitempty"`
}

// A Run is one attempt's output: a checksummed object on one store
// or, if small, the same bytes inline. With neither, every partition is empty.
type Run struct {
	Store  string `cbor:"1,keyasint,omitempty"`
	Key    string `cbor:"2,keyasint,omitempty"`
	Data   []byte `cbor:"3,keyasint,omitempty"`
	Size   int64  `cbor:"4,keyasint,omitempty"`
	Digest uint64 `cbor:"5,keyasint,omitempty"` // equal for equal content, wherever it is kept

	Version int `cbor:"6,keyasint,omitempty"` // of its format
	// An object's partitions are found by their stored Sizes or, if those are too many
	// for a report, by a table at its end, which has so many partitions.
	Sizes Sizes `cbor:"7,keyasint,omitempty"`
	Table int   `cbor:"8,keyasint,omitempty"`
}

// A Holding is a run, and whose output it holds.
type Holding struct {
	Run  Run `cbor:"1,keyasint"`
	Task int `cbor:"2,keyasint,omitempty"` // that wrote it
	// Makers, if set, says that Task is of a merge stage, and has joined the runs of these tasks. They ascend.
	Makers []int `cbor:"3,keyasint,omitempty"`
}

// A Merge asks for some runs of a stage to be joined into one.
type Merge struct {
	Stage int       `json:"stage"`
	Runs  []Holding `json:"runs"`
}

// A Blob is a few bytes inline, or a range of an object kept on several stores.
type Blob struct {
	Data   []byte   `cbor:"1,keyasint,omitempty"`
	Stores []string `cbor:"2,keyasint,omitempty"`
	Key    string   `cbor:"3,keyasint,omitempty"`
	Offset int64    `cbor:"4,keyasint,omitempty"`
	Size   int64    `cbor:"5,keyasint,omitempty"`
	Sum    uint64   `cbor:"6,keyasint,omitempty"`
}

// IsZero reports whether the blob is empty.
func (b Blob) IsZero() bool { return len(b.Data) == 0 && b.Size == 0 }
