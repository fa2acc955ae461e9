// Package reader reads a task's split for its function, and numbers the lines
// that the function rejects.
package reader

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"example.com/drover/blocks/files"
	"example.com/drover/blocks/files/packing"
	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/driver"
	"example.com/drover/functions/mr/driver/pages"
	"example.com/drover/runtime/documents"
	"example.com/drover/runtime/input"
	"example.com/drover/runtime/internal/shuffle"
	"example.com/drover/runtime/internal/text"
	"example.com/drover/runtime/internal/versioned"
	"example.com/drover/runtime/task"
)

// An Env is what a Reader needs of the attempt that it serves.
type Env = documents.Env

// A Result is what reading adds to an attempt's report.
type Result struct {
	documents.Result
	Transitions [][]uint8
	Span        *task.Span
}

// A Reader is the executor.Input of one attempt. A task that is not of a Read stage
// has no pieces.
type Reader struct {
	*documents.Converter
	Tallies *Tallies // may be replaced by a shared one
	Pages   *Pages   // likewise
	Stock   *Stock   // of the worker, or nil
	// Admit, if set, is asked for the memory of a long line, as that grows.
	Admit func(bytes int) error
	input.Split
	ctx      context.Context
	upstream *text.Source

	current  int          // piece
	text     *text.Range  // of it, once it is read
	table    *tableLines  // in its place, for a keyed table
	lines    int64        // that it has given
	ownLines int64        // that start in it; -1 until it has been read to its end
	strayed  bool         // lines has some from beyond it
	last     *text.Source // that has been read
	digests  digests
	ahead    lookahead

	endsBegun int // the first piece whose file's ends have not been asked for

	mu      sync.Mutex // Reject and ReadFileAt may overlap the rest
	taken   []*visit   // the pieces that NextPiece has returned
	handles []*files.Handle
	result  Result
	err     error
}

// Open returns the reader of a task's input, which the caller must close.
func Open(ctx context.Context, a Env) (r *Reader, err error) {
	r = &Reader{Tallies: &Tallies{}, Pages: &Pages{}, ctx: ctx, current: -1, ownLines: -1}
	r.result.Counters = map[string]int64{}
	if !a.Task.Split.IsZero() {
		r.Split, err = versioned.Load[input.Split](ctx, a.Access, a.Task.Split)
	}
	if r.Converter = documents.NewConverter(ctx, a, r.Documents); a.Task.Upstream != nil {
		err = r.openUpstream(a.Task.Upstream)
	}
	if r.Scan {
		r.result.Transitions = make([][]uint8, len(r.Pieces))
	}
	return r, err
}

func (r *Reader) openUpstream(u *task.Upstream) error {
	part, err := shuffle.Find(r.ctx, r.Access, u.Task, u.Run, 0)
	if err != nil {
		return err
	}
	size := part.Size()
	r.upstream = &text.Source{Name: u.Path, Size: size, Plain: true, Text: task.Text{KeepCR: true}}
	r.upstream.Open = func(offset, length int64) (io.ReadCloser, error) { return part.Open(offset, length), nil }
	whole := input.Piece{File: files.File{At: files.Location{Path: u.Path}, Size: size, Format: u.Format}, Input: u.Input, Length: size}
	if r.Sample = r.Task.Stage.Sample; !r.Sample {
		r.Pieces = []input.Piece{whole}
		return nil
	}
	// A fixed share, so that larger parts weigh more.
	for ; whole.Offset < size; whole.Offset += 256 * input.WindowBytes {
		whole.Length = min(4*input.WindowBytes, size-whole.Offset)
		r.Pieces = append(r.Pieces, whole)
	}
	return nil
}

// Close frees the reader.
func (r *Reader) Close() {
	r.closeText()
	r.digests.close()
	r.Converter.Close()
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, h := range r.handles {
		_ = h.Close() // it was only read
	}
}

// Result returns what was read, or the first fault that the reader met, which
// stands whatever the function has made of it.
func (r *Reader) Result() (Result, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.Documents) > 0 {
		converted, err := r.Converter.Result()
		return Result{Result: converted}, cmp.Or(r.err, err)
	}
	if r.result.Span = r.span(); len(r.taken) > 0 && !r.Scan && !r.Sample {
		r.result.Counters["input_bytes"] = r.bytesRead()
	}
	return r.result, r.err
}

// fail notes a fault, and returns the first.
func (r *Reader) fail(err error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.err == nil {
		r.err = files.NoEOF(err)
	}
	return r.err
}

// check shows progress, and returns the reason to stop, if there is one.
func (r *Reader) check() error {
	r.Progress()
	return r.fail(r.ctx.Err())
}

// count adds to a counter, unless another stage will read the same input.
func (r *Reader) count(name string, n int64) {
	if !r.Scan && !r.Sample {
		r.result.Counters[name] += n
	}
}

func (r *Reader) closeText() {
	if r.text != nil {
		r.text.Close()
		r.text = nil
	}
	if r.table != nil {
		r.table.stop()
		r.table = nil
	}
}

// NextPiece implements executor.Input.
func (r *Reader) NextPiece() (mr.Source, error) {
	r.closeText()
	if err := r.check(); err != nil {
		return mr.Source{}, err
	}
	i := r.current + 1
	for i < len(r.Pieces) && r.Scan && !r.Pieces[i].Followed() {
		i++
	}
	if i >= len(r.Pieces) {
		return mr.Source{}, io.EOF
	}
	source := r.reach(i)
	r.fetchEnds(i)
	v := &visit{index: i, source: source, stocked: r.stocked(r.Pieces[i])}
	r.mu.Lock()
	r.current, r.lines, r.taken = i, 0, append(r.taken, v)
	if old := len(r.taken) - 1 - filesAhead; old >= 0 { // or the task would keep them all
		r.taken[old].stocked = nil
	}
	r.ownLines, r.strayed = -1, false
	r.mu.Unlock()
	p := r.Pieces[i]
	s := mr.Source{Path: p.File.String(), Name: p.File.Name, Input: p.Input, Offset: p.Offset, Length: p.Length, Size: p.File.Size, Pieces: len(r.Pieces), Format: p.File.Format}
	if i < len(r.Task.States) {
		s.State = r.Task.States[i]
	}
	if p.Offset == 0 && r.upstream == nil {
		r.count("input_files", 1)
	}
	if r.Digest {
		var err error
		if s.SHA256, s.Damage, err = r.digest(i); err != nil {
			return s, r.fail(err)
		}
	}
	return s, nil
}

var errNoPiece = errors.New("the function reads before it has taken a piece")

// NextChunk implements executor.Input.
func (r *Reader) NextChunk(beyond bool) (c mr.Chunk, err error) {
	if r.current < 0 {
		return c, errNoPiece
	}
	if err := r.check(); err != nil {
		return c, err
	}
	if r.Pieces[r.current].File.At.Kind == files.Table {
		return r.nextTableChunk(beyond)
	}
	if r.text == nil {
		p := r.Pieces[r.current]
		// The windows of a sample need look at the start of their file only once.
		v := r.taken[len(r.taken)-1]
		v.lines = true
		s := v.source
		s.Follow(r.last)
		r.last = s
		if r.Sample && p.Offset > 0 && !s.Plain {
			if kind, err := s.Kind(); err != nil {
				return c, r.fail(err)
			} else if kind != packing.Plain {
				p.Offset = 0 // a small file, which the plan took for text
			}
		}
		if r.text, err = s.Lines(p.Offset, p.Length); err != nil {
			return c, r.fail(err)
		}
		r.text.Admit = r.Admit
	}
	limit := r.text.End
	r.strayed = r.strayed || beyond
	if beyond || r.text.Whole && !r.Sample {
		limit = text.NoLimit
	}
	switch c.Data, err = r.text.Read(limit); {
	case errors.Is(err, io.EOF):
		if !r.strayed {
			r.ownLines = r.lines
		}
		return mr.Chunk{}, io.EOF
	case errors.Is(err, text.ErrLongLine):
		return mr.Chunk{}, r.fail(fatalf("%s: %w", describe(r.locate(r.current, r.lines)), err))
	case err != nil:
		return mr.Chunk{}, r.fail(err)
	}
	c.Offset, c.CRLF, c.CR = r.text.Last()
	return r.countLines(c, beyond), nil
}

func (r *Reader) countLines(c mr.Chunk, beyond bool) mr.Chunk {
	n := text.CountLines(c.Data)
	if c.Line, r.lines = r.lines, r.lines+n; !beyond {
		r.count("input_lines", n)
	}
	return c
}

// Head implements executor.Input.
func (r *Reader) Head(n int) (head []byte, err error) {
	if r.current < 0 {
		return nil, errNoPiece
	} else if r.Pieces[r.current].File.At.Kind == files.Table {
		return r.tableHead(n)
	}
	t, err := r.source(r.Pieces[r.current]).Lines(0, int64(n))
	if err != nil {
		return nil, r.fail(err)
	}
	defer t.Close()
	t.Admit = r.Admit
	for len(head) < n {
		data, err := t.Read(t.Pos() + int64(n-len(head)))
		if errors.Is(err, io.EOF) {
			break
		}
		if errors.Is(err, text.ErrLongLine) {
			err = fatalf("%s line %d: %w", r.Pieces[r.current].File, text.CountLines(head)+1, err)
		}
		if err != nil {
			return nil, r.fail(err)
		}
		head = pages.Move(head, data)
	}
	return slices.Grow(head, driver.ChunkSlack), nil
}

// Tail implements executor.Input.
func (r *Reader) Tail(n int) (tail []byte, err error) {
	if r.current < 0 {
		return nil, errNoPiece
	}
	p := r.Pieces[r.current]
	if p.File.At.Kind == files.Table {
		return nil, nil
	}
	s, length := r.source(p), min(int64(n), p.Length)
	t, err := s.Lines(p.Offset+p.Length-length, length)
	if err != nil {
		return nil, r.fail(err)
	}
	defer t.Close()
	t.Admit = r.Admit
	for !t.Whole {
		data, err := t.Read(t.End)
		switch {
		case errors.Is(err, io.EOF):
			return tail, nil
		case errors.Is(err, text.ErrLongLine): // reading the chunks will say where
			return nil, nil
		case err != nil:
			return nil, r.fail(err)
		}
		tail = pages.Move(tail, data)
	}
	return nil, nil
}

// Transition implements executor.Input.
func (r *Reader) Transition(next []uint8) error {
	if !r.Scan || r.current < 0 {
		return fmt.Errorf("stage %s gives a transition, but is not scanning a piece", r.Task.Stage.Name)
	}
	r.result.Transitions[r.current] = append([]uint8{}, next...)
	return nil
}
