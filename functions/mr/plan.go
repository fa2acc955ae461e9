package mr

import (
	"slices"
	"strings"
)

// A Plan is a function's stages. Apart from the code it is plain data, which
// is all that the coordinator sees.
type Plan struct {
	// Stages run in order. The last one writes the job's output; each other
	// one emits records for later stages.
	Stages []Stage `json:"stages"`

	// Loop, if set, repeats one stage.
	Loop *Loop `json:"loop,omitempty"`

	// Pure promises that what a task emits depends only on its input, the
	// options and the shipped files, so that it may be cached.
	Pure bool `json:"pure,omitempty"`

	// Format declares what the last stage writes. For CSV and TSV, each part gets
	// Columns as its header; without them, each task must write the header first.
	Format  Format   `json:"format,omitempty"`
	Columns []string `json:"columns,omitempty"`

	// Header is short for the Format [Delimited].
	Header bool `json:"header,omitempty"`

	// PartPrefix replaces "part-r-" or "part-m-" in the names of parts.
	PartPrefix string `json:"part_prefix,omitempty"`

	// OmitEmpty leaves out parts that hold nothing.
	OmitEmpty bool `json:"omit_empty,omitempty"`
}

// Result returns the format that the plan declares.
func (p *Plan) Result() Format {
	if p.Format == Plain && p.Header {
		return Delimited
	}
	return p.Format
}

// A Stage is a set of tasks that run the same code. It has Read or From.
type Stage struct {
	Name string `json:"name"`

	// Read gives the stage one task for each split of the job's input.
	Read *Read `json:"read,omitempty"`

	// From names earlier stages. Task p gets their partition p, merged in key
	// order; equal keys come in the order of From, then of tasks, then as
	// they were emitted.
	From []string `json:"from,omitempty"`

	// Side names earlier stages whose whole output every task may read. A
	// stage is used as a side or in From, never both.
	Side []string `json:"side,omitempty"`

	// Tasks fixes the number of tasks of a From stage. With 0 it is the job's
	// reducer count. Stages that share a From stage must agree.
	Tasks int `json:"tasks,omitempty"`

	// Memory is the least that a task needs, in bytes, if that may be more
	// than a slot's share of the worker's budget.
	Memory int64 `json:"memory,omitempty"`

	// Run is the body of one task.
	Run func(*Task) error `json:"-"`

	// Partition picks one of n partitions for an emitted key. By default the
	// key's group is hashed.
	Partition func(key []byte, n int) int `json:"-"`

	// Group returns the prefix of an emitted key by which keys are partitioned
	// and grouped; the rest only orders the values. By default it is the key.
	Group func(key []byte) []byte `json:"-"`

	// Fold merges the emitted values of equal keys as they arrive.
	Fold *Fold `json:"-"`

	// Combine shrinks emitted records before they are shuffled. It reads sorted
	// records as a From stage does, emits in their place, and may run any
	// number of times. What it emits is partitioned and sorted afresh. A stage
	// has Fold or Combine, not both.
	Combine func(*Task) error `json:"-"`
}

// Read says how a stage takes the job's input.
type Read struct {
	// Inputs selects INPUT arguments by position. Empty means all.
	Inputs []int `json:"inputs,omitempty"`

	// Sample reads only small windows spread evenly over the input.
	Sample bool `json:"sample,omitempty"`

	// Scan marks a stage that finds where records start in a format whose
	// records may span lines. It sees only the pieces that another piece of the
	// same file follows, and calls [Piece.Transition] for each. The next stage
	// that reads the input finds the outcome in [Source.State].
	Scan bool `json:"scan,omitempty"`

	// Aside marks a first look at input that a later stage reads in earnest. As
	// with Sample and Scan, its counters and rejects are not the job's.
	Aside bool `json:"aside,omitempty"`

	// LinesPerSplit cuts the input by lines instead of bytes.
	LinesPerSplit int `json:"lines_per_split,omitempty"`

	// WholeUpTo keeps a file of at most this many bytes in one piece, whatever
	// the split size and however many blocks it has.
	WholeUpTo int64 `json:"whole_up_to,omitempty"`

	// OneFile gives each file tasks of its own, however small it is.
	OneFile bool `json:"one_file,omitempty"`

	// SkipUnderscore skips files and folders whose names begin with "_".
	SkipUnderscore bool `json:"skip_underscore,omitempty"`

	// Raw reads tables as plain lines, their headers among them. Headers reads
	// plain files as [Delimited] tables.
	Raw     bool `json:"raw,omitempty"`
	Headers bool `json:"headers,omitempty"`

	// Documents makes this a per-file stage, the only one of its plan.
	Documents *Documents `json:"documents,omitempty"`
}

// FormatOf returns the format in which the stage reads a file of a declared one.
// A file with a header is kept in one piece, unless a scan finds its rows.
func (r *Read) FormatOf(declared Format) Format {
	switch {
	case r.Raw:
		return Plain
	case r.Headers && declared == Plain:
		return Delimited
	}
	return declared
}

// Documents says how input files are gathered into documents, each of which
// becomes one output file.
type Documents struct {
	// Match lists the extensions to take, in lower case with the dot. Other
	// files are counted as skipped. Empty means all.
	Match []string `json:"match,omitempty"`

	// Ext is the output's extension, with the dot.
	Ext string `json:"ext"`

	// ByFolder makes one document of each folder, its files in natural order.
	ByFolder bool `json:"by_folder,omitempty"`

	// Manifest is the location of a table that lists each document's files.
	Manifest string `json:"manifest,omitempty"`
}

// Takes reports whether a file's name has one of the extensions in Match.
func (d *Documents) Takes(name string) bool {
	return len(d.Match) == 0 || slices.ContainsFunc(d.Match, func(ext string) bool {
		return strings.EqualFold(name[max(len(name)-len(ext), 0):], ext)
	})
}

// Internal begins the name of a counter that only carries a total to later
// stages or to a [Loop]. A job's status leaves it out.
const Internal = "internal:"

// A Loop repeats a stage. From the second round on the stage reads its own
// previous round in place of the last stage of its From. Stages after it see
// its last round.
type Loop struct {
	Stage     string `json:"stage"`
	MaxRounds int    `json:"max_rounds"`

	// Counter, if set, ends the loop after a round whose total is at most AtMost.
	Counter string `json:"counter,omitempty"`
	AtMost  int64  `json:"at_most,omitempty"`
}
