package mr

import "example.com/drover/functions/mr/driver"

// Tabular describes a built-in function whose result is a table. An OUTPUT that
// ends in a format's extension is one file.
type Tabular struct {
	// Shape settles how the result is written, given what the output's name asks for.
	Shape func(o Options, asked Shape) (Shape, error)

	// Printed, if set, is the format of a result that is printed, unless an option "format" says otherwise.
	Printed Format

	// Reads says that the function reads tables of every format.
	Reads bool

	// Relay, if set, returns the options with which the function writes its one input
	// as it would write its result. Functions with Reads then get that result as Parquet.
	Relay func(Options) Options
}

// A Shape says how a table is written.
type Shape struct {
	Format Format `json:"format,omitempty"`
	// Whole has one task write one part.
	Whole bool `json:"whole,omitempty"`
	// Partitioned parts are in folders named key=value.
	Partitioned bool `json:"partitioned,omitempty"`
	// Suffixed parts are named part-NUMBER.FORMAT.
	Suffixed bool `json:"suffixed,omitempty"`
}

// BeginPart has a task of a built-in's last stage write to a new part, in a folder of the
// output or, for "", at its top. The part is kept even if it stays empty. No folder may come twice.
func (t *Task) BeginPart(folder string) error { return t.engine.BeginPart(driver.Part{Folder: folder}) }

// BeginSpare is BeginPart for the only part of the stage's first task, which is
// published only if no other task writes one.
func (t *Task) BeginSpare() error { return t.engine.BeginPart(driver.Part{Spare: true}) }

// MarkFile is the name in [Info.Dir] of the mark that the output of a function that Adds has, if it has one.
const MarkFile = "mark"

// BeginAddition is BeginPart for the only task of a function that Adds. It counts its runs from 0, in its marks.
func (t *Task) BeginAddition(run int) error { return t.engine.BeginPart(driver.Part{Run: run}) }

// BeginMark has that task write what its next run is to know. It is committed with the part, if there is one.
func (t *Task) BeginMark(run int) error { return t.engine.BeginPart(driver.Part{Run: run, Mark: true}) }

// The counters of rows that a job's summary gives.
const RowsImported, RowsExported, RowsUpdated = "rows_imported", "rows_exported", "rows_updated"
