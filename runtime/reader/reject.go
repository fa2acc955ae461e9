package reader

import (
	"fmt"

	"example.com/drover/blocks/files"
	"example.com/drover/functions/mr"
	"example.com/drover/runtime/output"
)

const (
	// maxRecordShown is how much of a bad record _rejects.jsonl holds.
	maxRecordShown = 64 << 10
	// maxRejectBytes bounds the list of one task.
	maxRejectBytes = 64 << 20
)

// rejectAt says where a line of piece i is, counted from the piece's start.
func (r *Reader) rejectAt(i int, line int64) output.Reject {
	return output.Reject{File: r.Pieces[i].File.String(), Line: line + 1, AfterByte: r.Pieces[i].Offset}
}

// locate is rejectAt, counted from the file's start. It may read all that comes before
// the piece, so it is for the message with which a task fails.
func (r *Reader) locate(i int, line int64) output.Reject {
	p, at := r.Pieces[i], r.rejectAt(i, line)
	if p.Offset == 0 || p.Offset > maxCountBytes || p.File.At.Kind == files.Table {
		return at
	}
	before, err := r.linesBefore(p)
	if err != nil {
		_ = r.fail(err) // or else the message would depend on luck
		return at
	}
	at.Line, at.AfterByte = at.Line+before, 0
	return at
}

func describe(at output.Reject) string {
	if at.AfterByte > 0 {
		return fmt.Sprintf("%s line %d after byte %d", at.File, at.Line, at.AfterByte)
	}
	return fmt.Sprintf("%s line %d", at.File, at.Line)
}

// visit returns the nth piece that was taken, or nil.
func (r *Reader) visit(n int) *visit {
	r.mu.Lock()
	defer r.mu.Unlock()
	if n < 0 || n >= len(r.taken) {
		return nil
	}
	return r.taken[n]
}

// Position implements executor.Input.
func (r *Reader) Position(piece int, line int64) string {
	v := r.visit(piece)
	if v == nil {
		return "the input"
	}
	return describe(r.locate(v.index, line))
}

// Reject implements executor.Input. The coordinator checks the sum over all tasks, and
// gives the lines their numbers in the file by a [Numbering].
func (r *Reader) Reject(piece int, line int64, record []byte, reason string) error {
	v := r.visit(piece)
	if v == nil {
		return errNoPiece
	}
	if r.Scan || r.Sample {
		return nil // the stage that reads all of the input will meet it
	}
	reject := r.rejectAt(v.index, line)
	reject.Reason, reject.Truncated = reason, len(record) > maxRecordShown
	reject.Record = new(string(record[:min(len(record), maxRecordShown)]))
	rejected, listed := r.list(reject)
	switch limit := r.Task.Stage.MaxRejects; {
	case limit == 0:
		return r.fail(fatalf("%s: %s", r.Position(piece, line), reason))
	case rejected > limit:
		return r.fail(fatalf("%s: %s (more than --max-rejects %d)", r.Position(piece, line), reason, limit))
	case listed > maxRejectBytes:
		return r.fail(fatalf("%s: %s (one task's rejects pass the limit of %d MiB; a smaller --split-size spreads them)", r.Position(piece, line), reason, maxRejectBytes>>20))
	}
	return r.fail(nil)
}

// list adds a reject, and returns the count and the bytes of all so far.
func (r *Reader) list(reject output.Reject) (count int64, bytes int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.result.Rejected++
	r.result.Rejects = reject.Append(r.result.Rejects)
	return r.result.Rejected, len(r.result.Rejects)
}

// fatalf returns an error that another attempt would meet again.
func fatalf(format string, args ...any) error { return mr.Fatal(fmt.Errorf(format, args...)) }
