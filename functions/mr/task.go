package mr

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
)

// Info tells a task about itself.
type Info struct {
	Job        string
	Attempt    string
	Stage      string
	Round      int // of a loop, from 0
	Index      int // of this task within its stage
	Tasks      int // in the stage; a pure function's output may not depend on it or, in a Read stage, on Index
	Partitions int // that the task emits to; 0 in the last stage

	// MaxRejects is the job's --max-rejects.
	MaxRejects int64

	// Totals holds the counters of the finished stages named in From and Side.
	Totals map[string]int64

	Dir    string   // a private folder that holds the shipped files
	Env    []string // for child processes: K=V, without the cluster's credentials
	Memory int64    // the attempt's budget, in bytes; the function may hold a quarter of it
}

// Getenv returns the value of a variable in Env, such as one from --env.
func (i *Info) Getenv(name string) (value string) {
	for _, setting := range i.Env {
		if v, ok := strings.CutPrefix(setting, name+"="); ok {
			value = v
		}
	}
	return value
}

// A Task is one attempt at a stage's work.
type Task struct {
	Info
	Engine
	Options Options
	ctx     context.Context
	input   Input
	pieces  int // how many have been read
}

// NewTask is for the executor.
func NewTask(ctx context.Context, info Info, options Options, input Input, engine Engine) *Task {
	return &Task{Info: info, Engine: engine, Options: options, ctx: ctx, input: input}
}

// Context ends when the attempt is cancelled or times out.
func (t *Task) Context() context.Context { return t.ctx }

// A Piece is the part of one file that lies in a task's split.
type Piece struct {
	Source
	input Input
	index int
}

// Pieces calls fn for each piece of the task's split, in order.
func (t *Task) Pieces(fn func(*Piece) error) error {
	return drain(t.input.NextPiece, func(s Source) error {
		t.pieces++
		p := &Piece{s, t.input, t.pieces - 1}
		if s.Format.HasHeader() && s.Offset == 0 {
			if err := p.readHeader(); err != nil {
				return err
			}
		}
		return fn(p)
	})
}

// Chunks calls fn for each chunk of the piece. Those of a table hold whole rows,
// and not its header.
func (p *Piece) Chunks(fn func(Chunk) error) error {
	if p.Header != "" {
		return p.rowChunks(fn)
	}
	return drain(func() (Chunk, error) { return p.input.NextChunk(false) }, fn)
}

// Beyond returns lines that follow the piece, for a record that runs past its
// end, or io.EOF at the end of the file.
func (p *Piece) Beyond() (Chunk, error) { return p.input.NextChunk(true) }

// Head returns the first lines of the piece's file: at least n bytes, unless
// the file is shorter.
func (p *Piece) Head(n int) ([]byte, error) { return p.input.Head(n) }

// Tail returns the lines that start in the last n bytes of the piece, or nothing
// if its file can be read only from the start.
func (p *Piece) Tail(n int) ([]byte, error) { return p.input.Tail(n) }

// ReadAt is [io.ReaderAt] over the stored bytes of the piece's whole file, which
// are neither unpacked nor decoded. It may be called at any time until the task
// ends, from many goroutines, and does not disturb the reading of lines. Each call
// may be a request to a store, so ask for much at once.
func (p *Piece) ReadAt(b []byte, offset int64) (int, error) {
	if offset < 0 {
		return 0, fmt.Errorf("%s: a read at byte %d", p.Path, offset)
	}
	return p.input.ReadFileAt(p.index, b, offset)
}

// Transition gives a scan stage's result: a parser in state s at the piece's
// first line is in state next[s] after its last.
func (p *Piece) Transition(next ...uint8) error { return p.input.Transition(next) }

// Reject lists the record at a line of the piece as bad. If the job allows no
// more rejects it returns an error, which the function should return. Unlike
// reading, it may be done after the task has moved on to later pieces.
func (p *Piece) Reject(line int64, record []byte, reason error) error {
	return p.input.Reject(p.index, line, record, reason.Error())
}

// Position names the file and place of a line of the piece.
func (p *Piece) Position(line int64) string { return p.input.Position(p.index, line) }

// drain passes each value of next to fn, until io.EOF or an error.
func drain[T any](next func() (T, error), fn func(T) error) error {
	for {
		v, err := next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = fn(v)
		}
		if err != nil {
			return err
		}
	}
}
