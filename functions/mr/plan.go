package mr

import (
	"math"
	"slices"
	"strings"
)

// A Plan is a function's stages. Apart from the code it is plain data, which
// is all that the coordinator sees.
type Plan struct {
	// A stage starts when those that it reads, which come before it here, are
	// complete. The last one waits for all, and writes the job's output.
	Stages []Stage `json:"stages"`

	// Loop, if set, repeats some stages.
	Loop *Loop `json:"loop,omitempty"`

	// Grow, which only a built-in may have, leaves the plan open: none of Stages
	// writes the output. It is called on the coordinator after stages have ended,
	// until it closes the plan. What it returns is kept and never asked for again,
	// and calls may be in different processes, so it must keep no state.
	Grow func(*Progress) (Growth, error) `json:"-"`

	// Grown returns the code of a stage that Grow has added, for each task. Only
	// the result's functions and Fold are used.
	Grown func(name string, config []byte) (Stage, error) `json:"-"`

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

// A Stage is a set of tasks that run the same code. It has Read, From or neither.
type Stage struct {
	Name string `json:"name"`

	// Read gives the stage one task for each split of the job's input.
	Read *Read `json:"read,omitempty"`

	// From names earlier stages. Task p gets their partition p, merged in key
	// order; equal keys come in the order of From, then of tasks, then as
	// they were emitted.
	From []string `json:"from,omitempty"`

	// Side names earlier stages whose whole output every task may read. Other
	// stages may have them in From.
	Side []string `json:"side,omitempty"`

	// Tasks fixes the number of tasks of a stage without Read. With 0 it is the
	// number of partitions in From if that is settled, or else the job's reducer
	// count; without From it is 1. Stages that share a From stage must agree.
	Tasks int `json:"tasks,omitempty"`

	// Shares, if set, gives the stage one task for each, which reads that share
	// of From. Those stages must have their Partitions settled.
	Shares []Share `json:"shares,omitempty"`

	// Partitions is how many the stage emits to. With 0 it is the number of tasks
	// of the stages that are planned with it and have it in From, or else 1.
	Partitions int `json:"partitions,omitempty"`

	// Sends says that the tasks send unsorted batches, and emit no records.
	Sends bool `json:"sends,omitempty"`

	// Config is what [Plan.Grown] makes the stage's code from.
	Config []byte `json:"config,omitempty"`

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

	// Files, unless nil, keeps only the files of those inputs that have one of
	// these values as their [Source.Path].
	Files []string `json:"files,omitzero"`

	// Binary says that the files are not text. They are cut by bytes, without a
	// look at what they hold, for [Piece.ReadAt]. A table's header is not read,
	// unless WholeUpTo keeps every file whole.
	Binary bool `json:"binary,omitempty"`

	// Digest has each file read before its piece is given, for [Source.SHA256]. It
	// needs Binary, and a WholeUpTo that keeps every file whole.
	Digest bool `json:"digest,omitempty"`

	// SplitBytes is the stage's split size, unless the job has a --split-size.
	SplitBytes int64 `json:"split_bytes,omitempty"`

	// Sample reads only small windows spread evenly over the input.
	Sample bool `json:"sample,omitempty"`

	// Scan marks a stage that finds where records start in a format whose
	// records may span lines. It sees only the pieces that another piece of the
	// same file follows, and calls [Piece.Transition] for each. Later stages
	// with the same Inputs and Files are cut alike, and find the outcome in [Source.State].
	Scan bool `json:"scan,omitempty"`

	// Aside marks a first look at input that a later stage reads in earnest. As
	// with Sample and Scan, its counters and rejects are not the job's.
	Aside bool `json:"aside,omitempty"`

	// LinesPerSplit cuts the input by lines instead of bytes. The job gets a
	// stage before this one, which counts them.
	LinesPerSplit int `json:"lines_per_split,omitempty"`

	// WholeUpTo keeps a file of at most this many bytes in one piece, whatever
	// the split size and however many blocks it has.
	WholeUpTo int64 `json:"whole_up_to,omitempty"`

	// Glance is how the names end of files of which the stage reads little. Those that
	// stay whole share tasks, however large they are.
	Glance string `json:"glance,omitempty"`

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
	case r.Raw, r.Binary && declared.HasHeader() && r.WholeUpTo < math.MaxInt64:
		return Plain
	case r.Headers && !r.Binary && declared == Plain:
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

	// Companions are further outputs of each document, which are published with its own.
	Companions []Companion `json:"companions,omitempty"`

	// Slow says that a document takes about a second or more, so that tasks get few.
	Slow bool `json:"slow,omitempty"`

	// Reuses says that the function asks for [Document.Earlier] where it has [DocumentInfo.HadOCR],
	// so that a client sends those.
	Reuses bool `json:"reuses,omitempty"`
}

// A Companion is a kind of file that lies beside each document's output.
type Companion struct {
	// Ext takes the place of the output's extension. It may end in that, as
	// ".small.pdf" does, but not in another companion's.
	Ext string `json:"ext"`

	// Recipe holds the options that matter to it alone, which should have [Option.Selects].
	// When it changes, --update makes the companion again, and nothing else.
	Recipe string `json:"recipe,omitempty"`
}

// CompanionName returns the name of the companion with an extension, given the output's.
func (d *Documents) CompanionName(output, ext string) string {
	return strings.TrimSuffix(output, d.Ext) + ext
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

// These begin the name of a counter whose rest is a note for the job's summary. The
// first is given with its total. The second is given if its stage ends with a total of 0.
const (
	Note       = Internal + "note:"
	NoteIfNone = Internal + "note if none:"
)

// A Loop repeats the stages from Stage to Through. From the second round on,
// they read the previous round's Through in place of Replaces, and under that
// name. Stages after the loop see its last round.
type Loop struct {
	Stage     string `json:"stage"`
	Through   string `json:"through,omitempty"`  // by default Stage
	Replaces  string `json:"replaces,omitempty"` // by default the last in Stage's From
	MaxRounds int    `json:"max_rounds"`

	// Counter, if set, ends the loop after a round whose total is at most AtMost.
	Counter string `json:"counter,omitempty"`
	AtMost  int64  `json:"at_most,omitempty"`
}
