// Package mr is the SDK for Drover functions. The built-in functions use
// nothing else, and it needs only the standard library.
//
// A [Function] turns a job's options into a [Plan] of stages. Each stage runs
// as parallel tasks, and its Run code reads and emits through a [Task].
package mr

// A Function is what "drover run" runs.
type Function struct {
	Name    string   `json:"name"`
	Summary string   `json:"summary,omitempty"`
	Options []Option `json:"options,omitempty"`

	// Ships says that the function takes --file, --archive, --env and --secret.
	Ships bool `json:"ships,omitempty"`

	// Hidden leaves the function out of help.
	Hidden bool `json:"hidden,omitempty"`

	// Inputs, of a built-in function, returns the inputs that its options name: each a
	// location or an earlier step. They are the step's first inputs, in this order, and
	// those that the user gives follow. There may be none at all; a stage that reads
	// then has no tasks. It must do no I/O, and give as many whether or not it can list.
	Inputs func(Options, Scope) ([]string, error) `json:"-"`

	// Table is set for a built-in function whose result is a table.
	Table *Tabular `json:"-"`

	// OwnErrors says that a built-in function's fatal errors tell its user all that
	// matters. They are shown with their lines, and without the stage and the task.
	OwnErrors bool `json:"-"`

	// Copies says that a built-in function, given no options, writes its input
	// unchanged, so that it can bring another step's result to an output.
	Copies bool `json:"-"`

	// NeedsCode says that a built-in function reaches beyond its locations, so that only a
	// token made with --code may run it. So does any function that Ships.
	NeedsCode bool `json:"-"`

	// Compacts says that a built-in function's result replaces runs of the keyed table
	// that it reads: all of them or, with its option due, those that are due.
	Compacts bool `json:"-"`

	// Outputless says that a built-in function writes somewhere else, and takes no output.
	Outputless bool `json:"-"`

	// Adds names the option with which a built-in function adds to its output; see [Task.BeginAddition].
	Adds string `json:"-"`

	// HadoopFS says that a built-in function's commands may read files with "hadoop fs".
	HadoopFS bool `json:"-"`

	// Plan checks the options and lays out the stages. It is called at
	// submission and again for every task, so it must be quick, do no I/O and
	// give the same plan for the same Setup.
	Plan func(Setup) (*Plan, error) `json:"-"`
}

// Scope is what a step's options may refer to.
type Scope struct {
	Steps []string // the names of the earlier ones
	Given int      // how many inputs the user has given

	// List returns the names in a folder, and whether it can be seen from here.
	List func(folder string) (names []string, seen bool)
}

// Setup is what a plan may depend on.
type Setup struct {
	Options Options `json:"options,omitempty"`

	// InputBytes has the rough size of each INPUT argument, rounded up to a
	// power of two, or -1 where it is unknown or the input is compressed.
	InputBytes []int64 `json:"input_bytes,omitempty"`

	// Formats has each format that occurs in the input, once. Only built-in
	// functions get it, and not yet at submission.
	Formats []Format `json:"formats,omitempty"`

	// Reducers is the user's --reducers, or 0.
	Reducers int `json:"reducers,omitempty"`

	// Shape is how a [Tabular] function is to write its result. Without it, that is parts of CSV.
	Shape Shape `json:"shape,omitzero"`

	// Columns are those of the keyed table that a built-in's tasks load. A plan must not depend on them.
	Columns []string `json:"columns,omitempty"`
}
