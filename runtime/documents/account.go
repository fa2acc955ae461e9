package documents

import (
	"fmt"

	"example.com/drover/blocks/files"
	"example.com/drover/runtime/blob"
	"example.com/drover/runtime/output"
	"example.com/drover/runtime/task"
)

const (
	accountBlobBytes = 4 << 20
	inlineBytes      = 32 << 10
)

// An Account is what the planning of a per-file step has to tell its user.
type Account struct {
	Changed  output.Names // outputs that differ from their entries, and will be made again
	Unlisted output.Names // inputs that the step's manifest does not list
	Lines    []task.Blob  // of _skipped.jsonl, one for each of those
	Table    *files.File  // the version of that manifest which was read
	Settled  uint64       // as in [output.Previous]

	pending []byte
}

func (a *Account) unlist(g *gatherer, f files.File, reason string) error {
	a.Unlisted.Add(f.Name)
	if a.pending = (output.Reject{File: f.String(), Reason: reason}).Append(a.pending); len(a.pending) < accountBlobBytes {
		return nil
	}
	return a.store(g)
}

func (a *Account) store(g *gatherer) error {
	if len(a.pending) == 0 {
		return nil
	}
	b, err := blob.Put(g.ctx, g.access, blob.WorkPrefix(g.Job), a.pending, inlineBytes)
	a.Lines, a.pending = append(a.Lines, b), nil
	return err
}

// Notes puts the account into words, for a step with an output. Some may be empty.
func (a *Account) Notes(out string) []string {
	notes := []string{a.Changed.Remade(out)}
	if a.Unlisted.Count > 0 {
		notes = append(notes, fmt.Sprintf("not in the manifest, and skipped: %v; see %s/%s", a.Unlisted, out, files.SkippedName))
	}
	return notes
}
