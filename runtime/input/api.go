// Package input lists a step's input, cuts it into splits, and reads them.
package input

import (
	"context"

	"example.com/drover/functions/mr"
	"example.com/drover/runtime/location"
	"example.com/drover/runtime/task"
)

// A Request names a step's input.
type Request struct {
	Job        string   // also names the lease that holds dfs:// snapshots
	Inputs     []string // locations; "" holds the place of an earlier step
	Output     string   // if set, a location that no input may overlap
	AllowEmpty bool
}

// Check is the quick test at submission: every input exists, can be reached,
// has a file and does not overlap the output. What the user must mend is a
// *location.Refusal.
func Check(ctx context.Context, a *location.Access, r Request) error { panic("pending") }

// CheckText refuses an unknown --encoding.
func CheckText(text task.Text) error { panic("pending") }

// A Listing is a step's input, pinned. It is small, and meant for the journal:
// the files are in blobs under the job's work prefix.
type Listing struct {
	Inputs []Listed `json:"inputs"`
}

// Listed describes one INPUT argument.
type Listed struct {
	Files      int64 `json:"files,omitempty"`
	Bytes      int64 `json:"bytes,omitempty"`
	Skipped    int64 `json:"skipped,omitempty"`
	Compressed bool  `json:"compressed,omitempty"` // some file is
}

// List lists and pins the input. It refuses all that Check does.
func List(ctx context.Context, a *location.Access, r Request) (*Listing, error) { panic("pending") }

// A Cut says how to divide a listing into splits.
type Cut struct {
	Job    string
	Read   mr.Read
	Size   int64        // of a split, in bytes
	Output *task.Output // of a per-file step, for --update
}

// A Planned split is what the coordinator knows of one task's input.
type Planned struct {
	Split    []byte // for Task.Split
	Label    string // for messages: "a.txt", or "a.txt and 12 more files"
	Bytes    int64
	Hosts    []string // that hold most of it
	Identity string   // of its content, paths and ranges; empty if any is unknown

	// Continues says of each piece whether it continues the piece before it,
	// which may be the last of the previous split.
	Continues []bool
	// Scan says that some piece is followed by another of the same file. A scan
	// stage needs a task only for such splits; Report.Transitions is nil for
	// the other pieces.
	Scan bool
}

// Splits calls yield for each split, in order. Cuts that differ only in
// Read.Scan give the same pieces. It returns how many files were skipped in
// all, for the counter input_skipped.
func (l *Listing) Splits(ctx context.Context, a *location.Access, c Cut, yield func(Planned) error) (skipped int64, err error) {
	panic("pending")
}

// A Cargo names what to ship to each task.
type Cargo struct {
	Job      string
	Files    []string // LOCATION or LOCATION#NAME; for Stage.Code, LOCATION#GOOS-GOARCH
	Archives []string // LOCATION or LOCATION#DIR
}

// CheckCargo is the quick test at submission.
func CheckCargo(ctx context.Context, a *location.Access, c Cargo) error { panic("pending") }

// Ship pins a cargo. It returns a blob for Stage.Files or Stage.Code, zero if
// there is nothing to ship, and the identity of the content.
func Ship(ctx context.Context, a *location.Access, c Cargo) (b task.Blob, identity string, err error) {
	panic("pending")
}
