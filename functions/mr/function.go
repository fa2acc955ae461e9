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

	// Ships says that the function takes --file, --archive and --env.
	Ships bool `json:"ships,omitempty"`

	// Hidden leaves the function out of help.
	Hidden bool `json:"hidden,omitempty"`

	// Plan checks the options and lays out the stages. It is called at
	// submission and again for every task, so it must be quick, do no I/O and
	// give the same plan for the same Setup.
	Plan func(Setup) (*Plan, error) `json:"-"`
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
}
