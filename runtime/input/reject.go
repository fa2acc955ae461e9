package input

import (
	"errors"
	"fmt"
	"io"

	"example.com/drover/runtime/output"
)

const (
	// maxCountBytes is how much of a file is read to find a line's number.
	maxCountBytes = 1 << 30
	// maxRecordShown is how much of a bad record _rejects.jsonl holds.
	maxRecordShown = 64 << 10
	// maxRejectBytes bounds the list of one task.
	maxRejectBytes = 64 << 20
)

// locate returns the place of a line of piece i.
func (r *Reader) locate(i int, line int64) output.Reject {
	p := r.Pieces[i]
	at := output.Reject{File: p.File.String(), Line: line + 1}
	if p.Offset == 0 {
		return at
	}
	if p.Offset > maxCountBytes {
		at.AfterByte = p.Offset
		return at
	}
	r.mu.Lock()
	before, known := r.before[i]
	r.mu.Unlock()
	if !known {
		var err error
		if before, err = r.linesBefore(p); err != nil {
			_ = r.fail(err) // or else the list would depend on luck
			at.AfterByte = p.Offset
			return at
		}
		r.mu.Lock()
		r.before[i] = before
		r.mu.Unlock()
	}
	at.Line += before
	return at
}

func (r *Reader) linesBefore(p piece) (n int64, err error) {
	t, err := r.source(p).lines(0, p.Offset)
	if err != nil {
		return 0, err
	}
	defer t.close()
	for r.ctx.Err() == nil {
		r.Progress()
		data, err := t.read(t.end)
		if errors.Is(err, io.EOF) {
			return n, nil
		}
		if err != nil {
			return 0, err
		}
		n += countLines(data)
	}
	return 0, r.ctx.Err()
}

func describe(at output.Reject) string {
	if at.AfterByte > 0 {
		return fmt.Sprintf("%s line %d after byte %d", at.File, at.Line, at.AfterByte)
	}
	return fmt.Sprintf("%s line %d", at.File, at.Line)
}

// piece returns the index in the split of the nth piece that was taken, or -1.
func (r *Reader) piece(n int) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	if n < 0 || n >= len(r.taken) {
		return -1
	}
	return r.taken[n]
}

// Position implements mr.Input.
func (r *Reader) Position(piece int, line int64) string {
	i := r.piece(piece)
	if i < 0 {
		return "the input"
	}
	return describe(r.locate(i, line))
}

// Reject implements mr.Input. The coordinator checks the sum over all tasks.
func (r *Reader) Reject(piece int, line int64, record []byte, reason string) error {
	i := r.piece(piece)
	if i < 0 {
		return errNoPiece
	}
	if r.Scan || r.Sample {
		return nil // the stage that reads all of the input will meet it
	}
	reject := r.locate(i, line)
	reject.Reason, reject.Truncated = reason, len(record) > maxRecordShown
	reject.Record = new(string(record[:min(len(record), maxRecordShown)]))
	rejected, listed := r.list(reject)
	switch limit := r.Task.Stage.MaxRejects; {
	case limit == 0:
		return r.fail(fatalf("%s: %s", describe(reject), reason))
	case rejected > limit:
		return r.fail(fatalf("%s: %s (more than --max-rejects %d)", describe(reject), reason, limit))
	case listed > maxRejectBytes:
		return r.fail(fatalf("%s: %s (one task's rejects pass the limit of %d MiB; a smaller --split-size spreads them)", describe(reject), reason, maxRejectBytes>>20))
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
