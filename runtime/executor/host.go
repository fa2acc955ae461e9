// Package executor runs one attempt: records, function, combine, sort, spill
// and merge. It sees only readers, writers, a scratch folder and a memory
// budget, and needs only the standard library and the SDK.
package executor

import (
	"io"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/driver"
)

// Work is what an attempt is to do. The stage to run is Info.Stage.
type Work struct {
	Setup   mr.Setup
	Info    mr.Info
	Scratch string // a folder for spills, made at first use, which the caller removes

	// Runs lists, for each stage in From or Side, how many runs the host has
	// for this task. FromStages is From as it applies to this round of a loop.
	Runs       map[string]int
	FromStages []string

	// Reserved is the part of the budget that broadcasts and the host's buffers have taken already.
	Reserved int64

	// Scope is equal only for attempts with the same options, shipped files and
	// user's environment. They may share a child process, and so its variables.
	Scope string
}

// Input is the part of a host that serves a Read stage.
type Input = driver.Input[mr.Source, mr.Chunk, mr.DocumentInfo]

// A Host gives an attempt its input and takes its output. The bytes of a run
// are the executor's own format; the host stores and checks them.
type Host interface {
	Input

	// OpenRun opens one of this task's runs of an earlier stage: what one task
	// there put in one partition. They are numbered by partition, then by task.
	// It should not wait for a store, but start to fetch the run's first bytes.
	OpenRun(stage string, i int) (io.ReadCloser, error)

	// WriteRun appends to the run of a partition. Partitions come in ascending
	// order, and empty ones are left out.
	WriteRun(partition int, p []byte) error

	// WriteOutput appends to the part of a task of the last stage.
	WriteOutput(p []byte) error

	// Broadcasts returns what the attempt shares with others of its stage.
	Broadcasts() *Broadcasts

	// Log is the attempt's log. Writing to it, even nothing, shows progress.
	// It may be used at any time.
	Log() io.Writer
}

// A PartHost is a host that can give a task several parts. With any other they run together.
type PartHost interface {
	BeginPart(driver.Part) error
}
